"""The playbook restore on a new cluster, whose nodes, storages and objects differ from the lost one's."""

import pytest

from tests.support.guests import add_vm
from tests.support.ha import QUICK
from tests.support.restores import CLONE, lose, named, restored

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
WEB = {"vmid": 101, **CLONE}


@pytest.fixture
def new_cluster(sim, restores):
    """Return a function that replaces the cluster by one with other nodes, which has only the Backup Server."""

    def replace_cluster():
        datastore = sim.cluster.storages.get("pbs").server.datastore
        sim.reset()
        sim.cluster.nodes.clear()
        for node in ("new1", "new2"):
            sim.add_node(node)
        sim.add_backup_server("pbs", datastore)

    return replace_cluster


@both_releases
def test_the_clusters_objects_come_first_and_a_saved_plan_holds_both(sim, restores, new_cluster):
    rules = {"apart": {"type": "resource-affinity", "affinity": "negative"}} if sim.release == "9.2" else {}
    objects = {
        "pools": ["shop"],
        "backup_jobs": {"nightly": {"schedule": "02:00", "storage": "pbs"}},
        "firewall": {"groups": {"web": {"rules": [{"type": "in", "action": "ACCEPT", "macro": "HTTPS"}]}}},
        "ha_rules": rules,
    }
    member = {
        "cluster": objects,
        "clone": {"source": "tpl", "full": True, "storage": "shared"},
        "pool": "shop",
        "backup_jobs": ["nightly"],
        "firewall": {"rules": [{"type": "group", "action": "web"}]},
        "allow_inactive_firewall": True,
        "config": {"ipconfig0": {"ip": "192.0.2.100-192.0.2.199/24"}},
        "ha": {"rules": list(rules)},
        "state": "started",
    }
    hosts = {"web1": member, "web2": member}
    sim.set(**QUICK)
    add_vm(sim, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
    assert restores.apply(named(hosts), guest_serial=None) == {}
    sim.settle()
    addresses = {vmid: sim.config(vmid)["ipconfig0"] for vmid in (100, 101)}
    volumes = {vmid: sim.add_backup(vmid, "pbs") for vmid in addresses}
    new_cluster()
    sim.set(**QUICK)

    restores.save(hosts)
    assert restores.restore(hosts, guest_plan_file=restores.file) == {}
    assert sim.writes[0].path == "/pools"
    assert restored(sim) == volumes
    assert {vmid: sim.config(vmid)["ipconfig0"] for vmid in volumes} == addresses
    assert {guest.pool for guest in sim.guests().values()} == {"shop"}
    assert sorted(sim.backup_jobs()["nightly"]["vmid"].split(",")) == ["100", "101"]
    sim.settle()
    assert restores.apply(named(hosts), guest_serial=None) == {}
    assert sim.writes == []


def test_it_neither_deletes_an_object_nor_prunes(sim, restores, run):
    add_vm(sim, 102, "stray")
    run("guest", vmid=102, owner="shop")
    volume = lose(sim)
    sim.add_pool("old")
    hosts = {"web": {**WEB, "owner": "shop", "cluster": {"pools": {"old": "absent"}}}}
    assert restores.restore(hosts, guest_prune=True) == {}
    assert restored(sim) == {101: volume}
    assert [write for write in sim.writes if write.method == "DELETE"] == []


def test_a_guest_waits_in_vain_for_one_without_a_backup_but_not_for_one_that_exists(sim, restores):
    add_vm(sim, 103, "db")
    volume, _ = lose(sim), lose(sim, 102, "api")
    failures = restores.restore({"db": {}, "cache": {}, "web": {"after": "db"}, "api": {"after": "cache"}})
    assert "not tried, as cache" in failures["api"]
    assert restored(sim) == {101: volume}


def test_guests_are_spread_over_nodes_with_other_names_unless_they_declare_one(sim, restores, new_cluster):
    volumes = {vmid: lose(sim, vmid, f"web{vmid}") for vmid in range(101, 105)}
    new_cluster()
    assert "-e guest_node=auto" in restores.refused("web101", {"node": "pve1"})
    assert (
        restores.converges({f"web{vmid}": {"clone": {"source": "tpl", "node": "pve1"}} for vmid in volumes}) == volumes
    )
    assert sorted(guest.node for guest in sim.guests().values()) == ["new1", "new1", "new2", "new2"]


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_volumes_go_to_the_declared_storage_if_the_former_is_gone(sim, restores, new_cluster, kind):
    sim.add_storage("old", "lvmthin")
    slot = {"vm": "scsi0", "ct": "rootfs"}[kind]
    lose(sim, type=kind, **{slot: "old:4"})
    new_cluster()
    assert "restore: {storage: NAME}" in restores.refused("web", {"type": kind})
    restores.converges({"web": {"type": kind, "clone": {"source": "tpl", "storage": "local-lvm"}}})
    assert sim.volume(101, slot).storage == "local-lvm"
