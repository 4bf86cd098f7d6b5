"""HA with many hosts at once, with runs that are interrupted, and with the documented privileges."""

import re
from functools import partial

import pytest

from tests.permissions.test_permissions_resilience import PAGE, privileges
from tests.support.disturbances import at_once, end_state
from tests.support.ha import QUICK, add_guest, ha_state, places
from tests.support.modules import Modules

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)


def test_many_hosts_join_one_rule_at_once(sim, run):
    sim.set(**QUICK)
    add_guest(sim, vmid=100, running=False, ha=True)
    sim.add_ha_rule("left", 100, nodes="pve1", strict=1, comment="theirs")
    before, vmids = sim.ha_rules()["left"], [add_guest(sim, vmid=vmid, running=False) for vmid in range(101, 117)]
    sim.set(answer_seconds=0.002)
    at_once(*(partial(run, "guest_ha", vmid=vmid, node="pve1", ha={"rules": ["left"]}) for vmid in vmids))
    assert sim.ha_rules() == {"left": {**before, "resources": ",".join(f"vm:{vmid}" for vmid in [100, *vmids])}}
    assert any(write.status == 500 for write in sim.writes), "the hosts never met, so nothing is shown"


def test_a_host_that_loses_the_race_for_a_rule_again_and_again_keeps_trying(sim, run):
    for vmid in (101, 102):
        add_guest(sim, vmid=vmid, running=False, ha=True)
    sim.add_ha_rule("left", 102, nodes="pve1")

    def edit(request):
        sim.call("root", "PUT", "/cluster/ha/rules/left", type="node-affinity", comment=str(len(sim.writes)))

    sim.intercept("PUT", "/cluster/ha/rules/left", times=10, before=edit)
    run("guest_ha", vmid=101, ha={"rules": ["left"]})
    assert (sim.ha_rules()["left"]["resources"], len(sim.writes)) == ("vm:101,vm:102", 11)


def joining(sim):
    add_guest(sim, vmid=101)
    rules = {}
    if sim.release == "9.2":
        for vmid in (102, 103):
            add_guest(sim, vmid=vmid, running=False, ha=True)
        sim.add_ha_rule("together", 102, 103, affinity="positive")
        rules = {"rules": ["together"]}
    return {"ha": {"max_restart": 2, "nodes": ["pve1"], **rules}}


def _with_own_nodes(sim):
    add_guest(sim, vmid=101)
    Modules(sim)("guest_ha", vmid=101, ha={"nodes": ["pve1"]})


def moving(sim):
    _with_own_nodes(sim)
    return {"migrate": True, "node": "pve2", "ha": {"nodes": ["pve2"]}}


def leaving(sim):
    _with_own_nodes(sim)
    return {"ha": "absent", "state": "stopped"}


def destroying(sim):
    _with_own_nodes(sim)
    return {"state": "absent", "purge": True}


def furnished(sim, scenario):
    sim.reset(ha_seconds=0)
    declaration = {"vmid": 101, "node": "pve1", **scenario(sim)}
    sim.settle()
    sim.clear_requests()
    return declaration


@both_releases
@pytest.mark.parametrize("scenario", [joining, moving, leaving, destroying])
def test_a_run_is_interrupted_or_loses_a_reply_at_each_request(sim, run, clock, scenario):
    run("guest", **furnished(sim, scenario))
    requests, expected = list(sim.requests), (end_state(sim), ha_state(sim))
    # The others poll the manager a varying number of times, and an interruption at such a read adds no case.
    counts = (lambda request: True) if scenario is joining else (lambda request: request.is_write)
    for nth, request in enumerate(filter(counts, requests), 1):
        for drop, interrupts in (("before", True), ("after", True), ("after", False)):
            declaration = furnished(sim, scenario)
            silence = (lambda request: sim.intercept(times=None, drop="before", optional=True)) if interrupts else None
            fault = sim.intercept(where=counts, nth=nth, drop=drop, before=silence)
            if interrupts:
                with clock.hurried():
                    assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
                sim.heal()
            run("guest", **declaration)
            assert (fault.hits, (end_state(sim), ha_state(sim))) == (1, expected), f"{drop}, {interrupts}: {request}"


@both_releases
def test_the_documented_privileges_are_enough_and_each_is_needed(sim, run):
    sim.set(**QUICK)
    section = PAGE.partition("## High availability")[2].partition("\n## ")[0]
    added = {role: names.split() for role, names in re.findall(r'modify (\w+) --append 1 --privs "(.*?)"', section)}
    for token, role in (("read", "SteadyRead"), ("manage", "SteadyManage")):
        sim.add_token(token, {"/": [*privileges(role, sim.release), *added[role]]})
    add_guest(sim)
    for missing in added["SteadyManage"]:
        name = missing.replace(".", "")
        sim.add_token(name, {"/": {*privileges("SteadyManage", sim.release), *added["SteadyManage"]} - {missing}})
        assert f"{missing} on /" in run.error("guest_ha", vmid=101, ha=True, who=name)
    for declaration in (
        {"ha": {"nodes": ["pve1"]}},
        {"ha": {"nodes": ["pve2"], "max_restart": 3}, "node": "pve2", "migrate": True},
        {"ha": "absent"},
        {"ha": {"nodes": ["pve1"]}},
        {"state": "absent", "purge": True},
    ):
        plan = run("guest", vmid=101, **declaration, who="read", check=True)
        assert (plan["changed"], plan["diff"]) == (True, run("guest", vmid=101, **declaration, who="manage")["diff"])
    assert (places(sim), ha_state(sim)) == ({}, ({}, {}, {}))
