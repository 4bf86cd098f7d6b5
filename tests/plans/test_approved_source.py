"""A clone's source is part of the plan that is approved."""

import json
from urllib.parse import quote

import pytest

from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.saved_plans import Playbooks

WEB = {"web": {"name": "web", "clone": {"source": "tpl"}, "state": "started"}}
LOGIN = {"ide2": "local-lvm:cloudinit", "ciuser": "ops", "cipassword": "hunter22", "ipconfig0": "ip=192.0.2.10/24"}
EDITS = {
    "key": {"sshkeys": quote(SSH_KEY, safe="")},
    "password": {"cipassword": "hunter33"},
    "bridge": {"net0": "virtio,bridge=vmbr1"},
}


@pytest.fixture
def playbooks(sim, run, tmp_path):
    add_vm(sim, 9000, "tpl", template=True, **LOGIN)
    return Playbooks(run, tmp_path / "plan.json")


def clones(sim):
    return [write for write in sim.writes if write.path.endswith("/clone")]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize("change", [*EDITS, "setting"])
def test_an_edit_of_the_template_makes_the_plan_stale(sim, playbooks, change):
    assert "hunter22" not in json.dumps(playbooks.plan(WEB))
    edit(sim, 9000, **EDITS.get(change, {"cores": 8}))
    assert "stale. web: its source has changed" in playbooks.refusal(WEB)
    playbooks.plan(WEB)
    assert playbooks.apply(WEB) == {}
    assert sim.guest(100).running


@pytest.mark.parametrize("change", EDITS)
def test_an_edit_while_the_run_waits_for_its_turn_is_not_cloned(sim, playbooks, change):
    playbooks.plan(WEB)
    failures = playbooks.apply(WEB, meanwhile=lambda: edit(sim, 9000, **EDITS[change]))
    assert "has changed since the plan was approved" in failures["web"]
    assert clones(sim) == []


def test_a_container_templates_bridge_counts_too(sim, playbooks):
    add_ct(sim, 9001, "base", template=True)
    hosts = {"box": {"name": "box", "type": "ct", "clone": {"source": "base"}}}
    playbooks.plan(hosts)
    edit(sim, 9001, net0=sim.config(9001)["net0"].replace("vmbr0", "vmbr1"))
    assert "its source has changed (networks" in playbooks.refusal(hosts)


@pytest.mark.parametrize("change", [None, *EDITS])
def test_a_template_that_the_plan_changes_first_may_differ_only_by_that(sim, playbooks, change):
    hosts = {
        "tpl": {"name": "tpl", "state": "template", "config": {"cores": 2, "net0": {"tag": 7, "firewall": True}}},
        **WEB,
    }
    playbooks.plan(hosts)
    if change:
        edit(sim, 9000, **EDITS[change])
        assert "web: its source has changed" in playbooks.refusal(hosts)
    else:
        assert playbooks.apply(hosts) == {}
        assert sim.config(100)["cores"] == 2


def test_a_plan_that_lacks_the_source_and_what_is_inherited_still_applies(sim, playbooks):
    saved = playbooks.plan(WEB)
    entry = saved["guests"]["web"]
    del entry["source_state"]  # as release 1.0.0 wrote it
    entry["changes"] = [change for change in entry["changes"] if not change["key"].startswith("inherited.")]
    playbooks.file.write_text(json.dumps(saved))
    assert playbooks.apply(WEB) == {}
    assert len(clones(sim)) == 1


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_container_templates_env_counts_though_the_planning_login_cannot_see_it(sim, playbooks, is_edited):
    add_ct(sim, 9001, "base", template=True, env="MODE=test")
    hosts = {name: {"name": name, "type": "ct", "clone": {"source": "base"}} for name in ("one", "two")}
    playbooks.plan(hosts)
    if is_edited:
        edit(sim, 9001, env="MODE=production")
        assert "its source has changed (env)" in playbooks.refusal(hosts)
    else:
        assert playbooks.apply(hosts) == {}
        assert len(clones(sim)) == 2
