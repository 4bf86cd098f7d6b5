"""A declared HA rule that Proxmox ignores as invalid: after its repair, and in the role, a restore and pruning."""

import pytest

from tests.support.fleet_objects import APART, PURGED, existing, with_options
from tests.support.ha import QUICK, invalid_rules, places, store_rule
from tests.support.restores import Restores, restored
from tests.support.role import play_role

REFUSED = "ha_rules.apart: HA ignores it as invalid"
REPAIR = {"ha_rules": {"two": {"nodes": ["pve2"]}}}


@pytest.fixture
def restores(sim, run, tmp_path):
    sim.add_backup_server()
    return Restores(run, tmp_path / "restore.json")


def invalid_pair(sim, *names, kind="vm", running=False):
    """Return two guests on pve1 that the rule `apart` names, each in one of these rules for pve1."""
    sim.set(**QUICK)
    hosts = existing(sim, 101, 102, kind=kind, ha=True, running=running)
    sim.settle()
    store_rule(sim, "apart", 101, 102, affinity="negative")
    for vmid, name in zip((101, 102), names):
        store_rule(sim, name, vmid, nodes="pve1")
    assert "apart" in invalid_rules(sim)
    return with_options(hosts, type=kind, cluster=APART)


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_the_plan_shows_where_a_repaired_rule_takes_a_guest_that_starts(sim, site, kind):
    hosts = invalid_pair(sim, "one", "two", kind=kind)
    hosts["guest102"].update(state="started", cluster=REPAIR)
    site.converges(hosts)
    assert "guest102: migrate the guest to pve2" in site.plan_output
    assert places(sim)[102] == ("pve2", True)


def test_a_node_that_a_repaired_rule_forbids_is_refused_before_any_write(sim, site):
    hosts = invalid_pair(sim, "one", "two")
    hosts["guest102"].update(state="started", node="pve1", migrate=True, cluster=REPAIR)
    site.plan(hosts)
    assert "HA would take the guest to pve2" in site.complaints["guest102"]


def test_the_plan_shows_the_migration_of_a_guest_that_joins_a_repaired_rule(sim, site):
    hosts = {**invalid_pair(sim, "one", "two"), **existing(sim, 103, ha=True)}
    hosts["guest103"].update(ha={"rules": ["two"]}, cluster=REPAIR)
    site.converges(hosts)
    assert "guest103: migrate the guest to pve2" in site.plan_output


def test_a_guest_is_changed_while_a_repaired_rule_moves_it(sim, site):
    hosts = invalid_pair(sim, "one", "two", running=True)
    hosts["guest102"].update(config={"onboot": True}, ha={"max_restart": 3}, cluster=REPAIR)
    site.converges(hosts)
    assert "migrate the member vm:102 to pve2" in site.plan_output
    assert places(sim) == {101: ("pve1", True), 102: ("pve2", True)}


def test_the_role_refuses_a_guest_that_leaves_the_rule_invalid(sim, run):
    hosts = invalid_pair(sim, "one", "two")
    result, _ = play_role(run, {**hosts["guest101"], "config": {"cores": 3}})
    assert REFUSED in result["msg"]
    assert sim.writes == []


@pytest.mark.parametrize("repair", [{"ha": {"nodes": ["pve2"]}}, {"ha": {"nodes": "absent"}}, {"ha": "absent"}, PURGED])
def test_the_role_lets_a_guest_repair_the_rule(sim, run, repair):
    hosts = invalid_pair(sim, "steady-vm-101", "steady-vm-102")
    result, _ = play_role(run, {**hosts["guest102"], "name": "guest102", **repair})
    assert not result["failed"], result["msg"]
    assert "steady-vm-101" not in invalid_rules(sim)


def restore(restores, hosts):
    """Save the plan of a restore and carry it out. Return the backups that it has restored, by vmid."""
    restores.save(hosts)
    assert restores.restore(hosts, guest_plan_file=restores.file) == {}
    return restored(restores.sim)


def lose(sim, vmid):
    """Back the guest up and lose it. Remove its HA resource, as a restore asks. Return the backup by vmid."""
    volume = sim.add_backup(vmid, "pbs")
    sim.call("root", "DELETE", f"/cluster/ha/resources/{vmid}")
    sim.settle()
    sim.lose(vmid)
    return {vmid: volume}


def test_a_restore_goes_ahead_although_a_declared_rule_is_invalid(sim, restores):
    hosts = {**invalid_pair(sim, "one", "two"), **with_options(existing(sim, 103, ha=True), cluster=APART, ha=True)}
    backups = lose(sim, 103)
    assert restore(restores, hosts) == backups
    assert "apart" in invalid_rules(sim)


def test_a_restore_goes_ahead_without_an_edit_that_proxmox_would_refuse(sim, restores):
    hosts = {**invalid_pair(sim, "one", "two"), **existing(sim, 103, ha=True)}
    backups = lose(sim, 103)
    assert restore(restores, with_options(hosts, cluster={"ha_rules": {"apart": {"comment": "db"}}})) == backups
    assert "ha_rules.apart is not changed: apart would keep" in "\n".join(restores.fleet.warnings)


@pytest.mark.parametrize("sim", ["9.0", "9.2"], indirect=True)
@pytest.mark.parametrize("edit", [{}, {"comment": "db"}])
def test_a_restored_guest_joins_the_rule_that_its_loss_has_left_invalid(sim, restores, site, edit):
    hosts = existing(sim, 101, 102, ha=True, running=False)
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    backups = lose(sim, 102)
    rules = {"ha_rules": {"apart": {"affinity": "negative", **edit}}}
    hosts = with_options(hosts, ha={"rules": ["apart"]}, cluster=rules)
    assert restore(restores, hosts) == backups
    assert site.apply(hosts, guest_plan_file=None) == {}
    assert sim.ha_rules()["apart"] == {**APART["ha_rules"]["apart"], **edit, "resources": "vm:101,vm:102"}


def test_a_restore_with_too_few_nodes_for_a_rule_needs_it_disabled(sim, restores):
    sim.set(**QUICK)
    hosts = with_options(existing(sim, 101, 102, 103, ha=True, running=False), ha={"rules": ["apart"]}, cluster=APART)
    store_rule(sim, "apart", 101, 102, 103, affinity="negative")
    backups = lose(sim, 103)
    assert "would keep 3 guests apart on 2 nodes" in restores.check(hosts, "admin")["guest103"]
    assert restore(restores, with_options(hosts, cluster={"ha_rules": {"apart": {"disable": True}}})) == backups


def owned(run, hosts):
    for options in hosts.values():
        run("guest", vmid=options["vmid"], owner="shop")
    return with_options(hosts, owner="shop", purge=True)


@pytest.mark.parametrize("sim", ["9.0", "9.2"], indirect=True)
def test_pruning_may_repair_the_rule(sim, run, site):
    sim.set(**QUICK)
    hosts = owned(run, with_options(existing(sim, 101, 102, 103, ha=True), cluster=APART))
    sim.settle()
    store_rule(sim, "apart", 101, 102, 103, affinity="negative")
    del hosts["guest103"]
    assert site.apply(hosts, guest_prune=True) == {}
    assert "migrate the partner vm:102 to pve2" in site.output
    assert 103 not in sim.guests()
    assert invalid_rules(sim) == []


def test_nothing_is_pruned_while_the_rule_stays_invalid(sim, run, site):
    hosts = owned(run, {**invalid_pair(sim, "one", "two"), **existing(sim, 103, running=False)})
    del hosts["guest103"]
    assert REFUSED in site.apply(hosts, guest_prune=True)["guest101"]
    assert sim.writes == []
