"""guest_after: the order of a run, and what a failure means for the guests that come later."""

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.predecessors import predecessors
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.ordering import Progress, order_refusals
from tests.docs.pages import example
from tests.support.evacuation import evacuate
from tests.support.guests import add_vm
from tests.support.saved_plans import Playbooks

IDS = {"web": 101, "app": 102, "db1": 103, "db2": 104}
GROUPS = {"all": list(IDS), "db": ["db1", "db2"]}
AFTER_DB = yaml.safe_load(example("docs/change/order.md", "guest_after"))["guest_after"]


@pytest.fixture
def playbooks(run, sim, tmp_path):
    for name, vmid in IDS.items():
        add_vm(sim, vmid, name)
    return Playbooks(run, tmp_path / "plan.json")


def tiers(common, **own):
    after = {"web": "app", "app": AFTER_DB}
    return {name: {"name": name, "after": after.get(name), **common, **own.get(name, {})} for name in IDS}


def written(sim):
    return list(dict.fromkeys(name for write in sim.writes for name in IDS if f"/{IDS[name]}" in write.path))


@pytest.mark.parametrize(
    ("serial", "batches"), [(None, [["db1", "db2"], ["app"], ["web"]]), (1, [["db1"], ["db2"], ["app"], ["web"]])]
)
def test_predecessors_come_first(playbooks, sim, serial, batches):
    assert playbooks.apply(tiers({"config": {"cores": 2}}), groups=GROUPS, guest_serial=serial) == {}
    assert playbooks.batches == batches
    assert written(sim) == ["db1", "db2", "app", "web"]


def test_a_failure_reaches_through_a_host_without_work(playbooks, sim):
    sim.fail_task("qmstart", "no memory")
    failures = playbooks.apply(tiers({"state": "started"}, app={"state": "stopped"}), groups=GROUPS)
    assert set(failures) == {"db1", "web"}
    assert "web: not tried, as db1 failed" in failures["web"]
    assert written(sim) == ["db1", "db2"]


def test_a_refusal_stands_in_the_plan_and_holds_the_successors(playbooks, sim):
    hosts = tiers({"config": {"cores": 2}}, db2={"config": {"cores": "many"}})
    saved = playbooks.plan(hosts, groups=GROUPS)
    assert saved["guests"]["web"]["action"] == "refused"
    assert "web: not tried, as db2 failed" in playbooks.apply(hosts, groups=GROUPS)["web"]
    assert written(sim) == ["db1"]


def test_a_predecessor_without_work_must_still_report_its_address(playbooks, sim, clock):
    add_vm(sim, 110, "dns", agent=1, running=True)
    sim.fail_agent(110, "QEMU guest agent is not running", times=None)
    hosts = {
        "web": {"name": "web", "config": {"cores": 2}, "after": "dns"},
        "dns": {"name": "dns", "wait_for_ip": True},
    }
    with clock.hurried():
        failures = playbooks.apply(hosts, groups=GROUPS)
    assert "web: not tried, as dns failed" in failures["web"]
    assert sim.writes == []


def test_a_saved_plan_keeps_the_order(playbooks, sim):
    hosts = tiers({"config": {"cores": 2}})
    playbooks.plan(hosts, groups=GROUPS)
    assert playbooks.apply(hosts, groups=GROUPS, guest_plan_file=playbooks.file) == {}
    assert written(sim) == ["db1", "db2", "app", "web"]


def test_predecessors_are_destroyed_last(playbooks, sim):
    assert playbooks.apply(tiers({}), playbook="destroy", groups=GROUPS) == {}
    assert written(sim) == ["web", "app", "db1", "db2"]


def test_predecessors_stay_if_a_successor_cannot_be_destroyed(playbooks, sim):
    sim.edit_config(IDS["app"], protection=1)
    assert set(playbooks.apply(tiers({}), playbook="destroy", groups=GROUPS)) == {"app", "db1", "db2"}
    assert set(sim.guests()) == {IDS["app"], IDS["db1"], IDS["db2"]}


def test_a_clone_waits_for_its_source_and_for_what_that_waits_for(playbooks):
    hosts = {
        "copy": {"name": "copy", "clone": {"source": "web"}},
        "web": {"name": "web", "config": {"cores": 2}, "after": "db1"},
        "db1": {"name": "db1", "config": {"cores": 2}},
    }
    assert playbooks.apply(hosts, groups=GROUPS) == {}
    assert playbooks.batches == [["db1"], ["web"], ["copy"]]


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ({"db1": {"after": "web"}}, "app waits for db1 waits for web waits for app"),
        ({"db1": {"after": "db1"}}, "db1 waits for db1"),
        ({"web": {"after": "ap"}}, "no host or group 'ap', which web names. Did you mean app?"),
    ],
)
def test_a_cycle_and_an_unknown_name_refuse_the_run(playbooks, own, words):
    assert words in playbooks.refusal(tiers({"config": {"cores": 2}}, **own), groups=GROUPS)


@pytest.mark.parametrize(
    ("named", "before"),
    [
        (dict.fromkeys(IDS, ("db",)), {"web": {"db1", "db2"}, "db1": set()}),
        (dict.fromkeys(IDS, ("db1",)), {"web": {"db1"}, "db1": set()}),
        ({"web": ("app",), "app": ("db2",), "db1": ("db",)}, {"web": {"app", "db2"}, "db1": {"db2"}}),
    ],
)
def test_shared_variables_and_hosts_outside_the_limit(named, before):
    found = predecessors(named, GROUPS, ["web", "db1"])
    assert {host: found[host] for host in before} == before


def test_an_evacuation_keeps_the_order(playbooks, run):
    result = evacuate(run, tiers({"node": "auto"}), groups=GROUPS)
    assert result.failed == {}
    assert result.batches == [["db1", "db2"], ["app"], ["web"]]


@pytest.mark.parametrize(
    ("db", "refused", "words"),
    [
        (Progress(is_unfinished=True), "web", "the role does not order the hosts"),
        (Progress(has_failed=True), "web", "not tried, as db1 failed"),
        (Progress(is_removed=True, is_unfinished=True), "db1", "it waits for web"),
        (Progress(), None, ""),
    ],
)
def test_the_role_refuses_to_break_the_order(db, refused, words):
    refusals = order_refusals({"web": Progress(("db1",), is_unfinished=True), "db1": db}, GROUPS, ["web", "db1"])
    assert list(refusals) == ([refused] if refused else [])
    assert words in refusals.get(refused, "")
