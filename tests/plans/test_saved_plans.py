"""What a saved plan holds, and which runs it refuses."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.engine import in_role_words
from tests.docs.pages import example
from tests.restoring.test_restore import lose
from tests.support.ansible import ROOT
from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import add_guest
from tests.support.saved_plans import Playbooks

FORMAT_1 = Path(__file__).with_name("saved") / "format-1.json"  # stored data: never written again
PAGE = (ROOT / "docs/develop/plan-file.md").read_text()
PASSWORD = "correct horse"
SSH, WEB, DNS = ({"type": "in", "action": "ACCEPT", "macro": macro} for macro in ("SSH", "Web", "DNS"))
ANY_SWITCH = {"allow_inactive_firewall": True}


@pytest.fixture
def playbooks(run, tmp_path):
    return Playbooks(run, tmp_path / "plan.json")


def certify(sim, **fingerprints):
    for node, digit in fingerprints.items():
        sim.cluster.nodes[node].fingerprint = ":".join([digit * 2] * 32)


def own_ids(vmid):
    return {"smbios1": f"uuid=00000000-0000-4000-8000-{vmid:012}", "vmgenid": "0"}


@pytest.fixture
def hosts(sim):
    """The fleet that the fixture of format 1 was planned for."""
    certify(sim, pve1="A", pve2="B")
    add_vm(sim, 9000, "tpl", template=True, **own_ids(9000))
    add_vm(sim, 101, "web", running=True, scsi1="local-lvm:2", **own_ids(101))
    add_vm(sim, 102, "old", **own_ids(102))
    add_vm(sim, 103, "db", ide2="local-lvm:cloudinit", cipassword=PASSWORD, **own_ids(103))
    add_vm(sim, 104, "dns", cores=1, **own_ids(104))
    return {
        "new": {"name": "new", "clone": {"source": "tpl"}, "config": {"cores": 2}},
        "web": {"name": "web", "config": {"cores": 4}, "disks": {"scsi1": "absent"}, "restart": "if_pending"},
        "old": {"name": "old", "state": "absent"},
        "db": {"name": "db", "cipassword": PASSWORD},
        "dns": {"name": "dns", "config": {"cores": 1}},
    }


def is_carried_out(sim):
    names = {guest.name for guest in sim.guests().values()}
    return (names, sim.config(101)["cores"], "scsi1" in sim.config(101)) == (
        {"tpl", "new", "web", "db", "dns"},
        4,
        False,
    )


def test_a_file_of_format_1_is_carried_out_also_in_two_runs(sim, playbooks, hosts):
    shutil.copy(FORMAT_1, playbooks.file)
    some = {name: hosts[name] for name in ("web", "db")}
    assert playbooks.apply(some, guest_plan_file=playbooks.file, groups={"all": list(hosts)}) == {}
    assert (playbooks.apply(hosts), is_carried_out(sim)) == ({}, True)


def test_a_file_of_format_1_finishes_the_restart_that_it_holds(sim, playbooks, hosts):
    shutil.copy(FORMAT_1, playbooks.file)
    sim.fail_task("qmstart", "no room", vmid=101, times=2)
    assert "no room" in playbooks.apply(hosts)["web"]
    assert not sim.guest(101).running
    assert playbooks.apply(hosts) == {}
    assert is_carried_out(sim)
    assert sim.guest(101).running


def test_a_file_of_format_1_still_binds(sim, playbooks, hosts):
    shutil.copy(FORMAT_1, playbooks.file)
    hosts["db"]["cipassword"], hosts["web"]["config"] = "another", {"cores": 8}
    message = playbooks.refusal(hosts)
    assert "db: a secret has changed" in message
    assert "web: cores from unset to 8 was not planned" in message


def test_the_file_is_sorted_and_the_same_each_time(playbooks, hosts):
    saved, text = playbooks.plan(hosts), playbooks.file.read_text()
    assert (saved["format"], text) == (1, json.dumps(saved, indent=1, sort_keys=True) + "\n")
    assert playbooks.plan(dict(reversed(hosts.items()))) == saved
    described = set(re.findall(r"`(\w+)`", PAGE.partition("## The file")[2]))
    assert {*saved, *saved["guests"]["web"]} <= described


def test_the_pages_output(playbooks, hosts):
    playbooks.plan(hosts)
    assert playbooks.output.endswith(example("docs/change/plans.md", "Harm (4)").rstrip())


def replace_old(sim, hosts):
    lose(sim, 102)
    add_vm(sim, 102, "old")


def replace_template(sim, hosts):
    lose(sim, 9000)
    add_vm(sim, 9000, "tpl", template=True)


def grow(sim, hosts):
    sim.call("root", "PUT", f"{sim.path(101)}/resize", disk="scsi1", size="50G")


STALE = {
    "dns: cores from 3 to 1 was not planned": lambda sim, hosts: edit(sim, 104, cores=3),
    "web: cores from 2 to 4 was planned from another value": lambda sim, hosts: edit(sim, 101, cores=2),
    "web: it would destroy the volume local-lvm:vm-101-disk-1 (scsi1, 50G)": grow,
    "old: it would destroy the volume local-lvm:vm-102-disk-1": lambda sim, hosts: edit(sim, 102, scsi3="local-lvm:1"),
    "old: it would stop the guest": lambda sim, hosts: sim.call("root", "POST", f"{sim.path(102)}/status/start"),
    "old: another guest has taken its id and name": replace_old,
    "old: is now refused": lambda sim, hosts: edit(sim, 102, protection=1),
    "old: has approved work, but has left the inventory": lambda sim, hosts: hosts.pop("old"),
    "new: the source of its clone is another guest": replace_template,
    "new: cores from unset to 2 is no longer planned": lambda sim, hosts: hosts["new"].pop("config"),
    "more: guest from unset to": lambda sim, hosts: hosts.update(more={**hosts["new"], "name": "more"}),
    "db: a secret has changed": lambda sim, hosts: hosts["db"].update(cipassword="another"),
    "db: its secrets cannot be compared": lambda sim, hosts: certify(sim, pve1="C"),
    "is from another cluster": lambda sim, hosts: certify(sim, pve1="C", pve2="D"),
}


@pytest.mark.parametrize("named", STALE)
def test_a_difference_on_any_host_stops_all(sim, playbooks, hosts, named):
    playbooks.plan(hosts)
    STALE[named](sim, hosts)
    message = playbooks.refusal(hosts)
    assert named in message
    assert message.partition("\n")[0].endswith("Nothing was changed. Run the playbook plan again.")


def test_what_makes_no_difference_to_the_work(sim, playbooks, hosts):
    playbooks.plan(hosts)
    sim.add_node("a-first")
    certify(sim, pve2="C")
    edit(sim, 104, description="not declared")
    lose(sim, 102)
    hosts["web"]["config"] = {"cores": "4"}
    assert (playbooks.apply(hosts), is_carried_out(sim)) == ({}, True)


def test_an_edit_after_the_comparison_stops_that_guest(sim, playbooks):
    add_vm(sim, memory=1024)
    hosts = {"web": {"vmid": 101, "config": {"cores": 2, "memory": 1024}}}
    playbooks.plan(hosts)
    failures = playbooks.apply(hosts, meanwhile=lambda: edit(sim, 101, memory=2048))
    assert ("would now also change memory" in failures["web"], sim.writes) == (True, [])


def test_a_file_that_cannot_be_used(playbooks, hosts):
    saved, text = playbooks.plan(hosts), playbooks.file.read_bytes()
    web = saved["guests"]["web"]
    entries = [[], {}, {**web, "action": "x"}, {**web, "cluster": []}, {**web, "harms": [{"damage": "x"}]}]
    odd = [{**saved, "guests": {"web": entry}} for entry in entries]
    odd += [[], None, {"format": 1}, {**saved, "format": 0}, {**saved, "format": float("inf")}]
    truncated = [text[:length] for length in range(0, len(text) - 1, 97)]
    for content in [*truncated, b"\xff\x00\xfe", b"[" * 100_000, *(json.dumps(each).encode() for each in odd)]:
        playbooks.file.write_bytes(content)
        assert f"{playbooks.file} is truncated, damaged or no saved plan" in playbooks.refusal(hosts), content
    playbooks.file.write_text('{"format": 3, "hosts": []}')
    assert "has the format 3, and this release reads up to 2" in playbooks.refusal(hosts)
    playbooks.file.unlink()
    assert f"cannot read {playbooks.file}" in playbooks.refusal(hosts)


@pytest.mark.parametrize("given", [lambda plan: plan, json.dumps], ids=["a mapping", "text"])
def test_guest_approved_binds_as_the_file_does(sim, playbooks, hosts, given):
    approved = given(playbooks.plan(hosts))
    edit(sim, 104, cores=3)
    assert "dns: cores" in playbooks.refusal(hosts, guest_approved=approved)
    for empty in ({}, True):
        assert "guest_approved is truncated" in playbooks.refusal(hosts, guest_approved=empty)
    edit(sim, 104, cores=1)
    assert (playbooks.apply(hosts, guest_approved=approved), is_carried_out(sim)) == ({}, True)


@pytest.mark.parametrize("who", ["auditor", "admin"])
def test_no_secret_is_saved_or_printed(sim, playbooks, who):
    add_vm(sim, ide2="local-lvm:cloudinit", cipassword="former-secret")
    add_ct(sim, env="KEY=former-secret")
    create = {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm", "password": "root-secret"}
    hosts = {
        "web": {"vmid": 101, "cipassword": "web-secret", "config": {"description": "Log in with web-secret"}},
        "box": {"type": "ct", "vmid": 201, "config": {"env": {"KEY": "box-secret"}}},
        "new": {"type": "ct", "name": "new", "node": "pve1", "create": create, "config": {"env": {"A": "new-secret"}}},
        "bad": {"name": "bad", "cipassword": "bad-secret", "config": {"cores": "bad-secret"}},
    }
    before = playbooks.plan(hosts, who)["guests"]
    assert [entry["action"] for entry in before.values()].count("refused") == 1
    assert "-secret" not in playbooks.file.read_text() + playbooks.output + playbooks.complaints["bad"]
    del hosts["bad"]
    playbooks.plan(hosts, who)
    for host, place, key in (("box", hosts["box"]["config"]["env"], "KEY"), ("new", create, "password")):
        place[key] += "!"
        assert f"{host}: a secret has changed" in playbooks.refusal(hosts)
    certify(sim, pve1="C")
    after = playbooks.plan(hosts, who)["guests"]
    assert [before["web"][key] == after["web"][key] for key in ("secrets", "declaration")] == [False, False]
    assert "CC:CC" not in playbooks.file.read_text()


def test_a_password_that_the_plan_could_not_compare_may_be_written(sim, playbooks):
    add_vm(sim, ide2="local-lvm:cloudinit", cipassword="former")
    hosts, former = {"web": {"vmid": 101, "cipassword": PASSWORD}}, sim.config(101)["cipassword"]
    assert playbooks.plan(hosts)["guests"]["web"]["unknown"] == ["cipassword"]
    assert (playbooks.apply(hosts), sim.config(101)["cipassword"] != former) == ({}, True)


def test_input_is_doubted_and_secrets_are_checked_as_in_the_role(sim, run, playbooks):
    add_vm(sim)
    for options in ({"vmid": 101, "config": {"description": 1.10}}, {"vmid": 101, "cipassword": 1.10}):
        playbooks.plan({"web": options})
        (host,), alone = playbooks.fleet.hosts, run.attempt("guest_plan", check=True, who="auditor", **options)
        said = [[each.get(key) for key in ("msg", "warnings")] for each in (host.plan.result, in_role_words(alone))]
        assert (said[0], any(said[0])) == (said[1], True)


def test_a_restore_that_the_plan_could_not_see_is_bound_to_its_declaration(sim, playbooks):
    add_vm(sim)
    sim.add_backup(101)
    lose(sim, 101)
    hosts = {"web": {"vmid": 101, "restore": {"backup": "latest"}, "config": {"cores": 2}}}
    playbooks.plan(hosts)
    assert "its declaration has changed" in playbooks.refusal({"web": {**hosts["web"], "config": {"cores": 8}}})
    hosts["web"]["disks"] = {"scsi0": "absent"}
    playbooks.plan(hosts)
    assert "it would destroy the volume" in playbooks.refusal(hosts)


def test_a_restore_that_the_plan_has_seen_is_bound_to_its_backup_but_not_to_that_ones_firewall(sim, playbooks):
    add_vm(sim)
    sim.set_firewall(101, rules=[WEB])
    sim.add_backup(101, ctime=1_700_000_000)
    newest = sim.add_backup(101, ctime=1_800_000_000)
    lose(sim, 101)
    hosts = {"web": {"vmid": 101, "restore": {"backup": "latest"}, "firewall": {"rules": [SSH]}, **ANY_SWITCH}}
    playbooks.plan(hosts, "operator")
    sim.call("root", "DELETE", f"/nodes/pve1/storage/local/content/{newest}")
    assert "web: guest from unset to restore of" in playbooks.refusal(hosts)
    playbooks.plan(hosts, "operator")
    assert (playbooks.apply(hosts), [rule["macro"] for rule in sim.firewall(101)["rules"]]) == ({}, ["SSH"])


def test_every_firewall_rule_is_shown_and_binds(sim, playbooks):
    add_vm(sim)
    sim.set_firewall(101, rules=[SSH])
    playbooks.plan({"web": {"vmid": 101, "firewall": {"rules": [SSH, WEB, DNS]}, **ANY_SWITCH}})
    assert re.findall(r"^\+firewall.rules: .*?(SSH|Web|DNS)", playbooks.output, re.MULTILINE) == ["SSH", "Web", "DNS"]
    message = playbooks.refusal({"web": {"vmid": 101, "firewall": {"rules": [SSH, DNS]}, **ANY_SWITCH}})
    assert re.search(r"firewall.rules \(line 2\) from unset to [^;]*DNS", message)


def test_a_clone_does_not_go_without_the_rules_that_it_was_to_inherit(sim, playbooks):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[SSH])
    hosts = {"web": {"name": "web", "clone": {"source": "tpl"}, "firewall": {"enable": True}, **ANY_SWITCH}}
    playbooks.plan(hosts)
    sim.call("root", "DELETE", f"{sim.path(9000)}/firewall/rules/0")
    assert re.search("inherited.firewall.rules .* is no longer planned", playbooks.refusal(hosts))


def test_a_job_that_loses_all_its_members_is_seen_to_go(sim, playbooks):
    sim.add_backup_job("nightly", *(add_vm(sim, 101 + number, name) for number, name in enumerate("abc")))
    hosts = {name: {"name": name, "state": "absent", "purge": True} for name in "ab"}
    playbooks.plan(hosts)
    assert (playbooks.fleet.warnings, "+backup_jobs.nightly" in playbooks.output) == ([], False)
    sim.call("root", "PUT", "/cluster/backup/nightly", vmid="101,102")
    assert "b: backup_jobs.nightly" in playbooks.refusal(hosts)
    playbooks.plan(hosts)
    assert playbooks.output.count("+backup_jobs.nightly: (destroyed)") == len(playbooks.fleet.warnings) == 1


def test_the_summary_gives_no_total_as_whole_that_lacks_an_unused_volume(sim, playbooks):
    add_vm(sim, scsi1="local-lvm:100")
    edit(sim, 101, delete="scsi1")
    playbooks.plan({"web": {"name": "web", "state": "absent"}})
    assert "volumes (at least 8G) destroyed" in playbooks.output


def test_the_summary_counts_only_certain_harm_and_rounds_sizes(sim, playbooks):
    add_vm(sim, 101, "a", running=True)
    add_vm(sim, 102, "b", scsi0="local-lvm:540", efidisk0="local-lvm:1")
    add_vm(sim, 9000, "tpl", template=True, scsi1="local-lvm:1")
    playbooks.plan(
        {
            "a": {"name": "a", "config": {"cores": 2}, "restart": "if_pending", "safeguard": "rollback"},
            "b": {"name": "b", "state": "absent"},
            "c": {"name": "c", "clone": {"source": "tpl"}, "disks": {"scsi1": "absent"}},
            "d\nPlan:": {"name": "d"},
        }
    )
    certain, possible, summary = playbooks.output.split("\n\n")[-3:]
    assert {line.split(":")[0] for line in certain.splitlines()[1:]} == {"  a", "  b"}
    assert "roll" not in certain
    assert possible == "Harm only after a failure (1)\n  a: roll the guest back to steady-safeguard if the run fails"
    counts = "1 to create, 1 to change, 1 to destroy, 0 as declared, 1 refused"
    assert summary == f"Plan: {counts}. 1 restart; 2 volumes (540G) destroyed."
    assert "\nPlan:" not in playbooks.output.removesuffix(summary)


def test_harm_to_another_guest_is_listed_for_a_new_one(sim, playbooks):
    add_guest(sim, vmid=100, ha=True)
    add_guest(sim, vmid=102, ha=True, running=False)
    sim.add_ha_rule("together", 100, 102, affinity="positive")
    add_vm(sim, 9000, "tpl", template=True, scsi0="shared:1")
    ha = {"nodes": ["pve2"], "rules": ["together"]}
    playbooks.plan({"new": {"name": "new", "node": "pve2", "clone": {"source": "tpl"}, "ha": ha, "migrate": True}})
    assert "new: migrate the partner" in playbooks.output, playbooks.output


def test_through_ansible(server, ansible, tmp_path):
    """With text that looks like a template, and an inventory whose safeguard is no obstacle to destroy."""
    add_vm(server, description="{{ 1 / 0 }}")
    file = tmp_path / "approved.yml"
    hosts = {"web": {"guest_safeguard": True, "guest_config": {"description": "plain"}}}
    approved = ansible.play("steady.proxmox.plan", hosts, who="auditor").stats["guest_approved"]
    file.write_text(yaml.safe_dump({"guest_approved": approved}))
    ansible.apply(hosts, args=["-e", f"@{file}"])
    assert (server.config(101)["description"], server.snapshots(101)) == ("plain", {})

    server.clear_requests()
    refused = ansible.apply({"other": {}, "web": {"guest_plan_file": "plan.json"}}, ok=False)
    assert ("guest_plan_file differs between hosts" in refused.output, server.writes) == (True, [])

    ansible.play("steady.proxmox.destroy", hosts, args=["-e", "guest_hosts=web"])
    assert server.guests() == {}
