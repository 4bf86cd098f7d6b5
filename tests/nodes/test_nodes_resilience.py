"""Clones onto other nodes, and guest_placement."""

from contextlib import ExitStack

import pytest

from tests.support.disturbances import STORAGE_LOCK, names, sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes

ADD = {"vm": add_vm, "ct": add_ct}
SLOT = {"vm": "scsi0", "ct": "rootfs"}
both_types = pytest.mark.parametrize("kind", ["vm", "ct"])


@pytest.fixture(autouse=True)
def storages(sim):
    sim.add_storage("ceph", "rbd")
    sim.add_storage("far", "lvmthin", nodes=["pve2"])
    sim.add_storage("far-zfs", "zfspool", nodes=["pve2"])
    sim.add_storage("near", "lvmthin", nodes=["pve1"])


def template(sim, kind, storage, **config):
    ADD[kind](sim, 9000, "tpl", template=True, **{SLOT[kind]: f"{storage}:2"}, **config)


def converge(sim, run, module, **options):
    """Check mode with the read-only token tells the same as the real run, and the second run has nothing to do."""
    plan = run(module, check=True, who="auditor", **options)
    assert (plan["changed"], sim.writes) == (True, [])
    result = run(module, **options)
    assert (result["diff"], result["pending"], result["guest"]["node"]) == (
        plan["diff"],
        plan["pending"],
        plan["guest"]["node"],
    )
    writes = sim.writes
    assert not run(module, **options)["changed"]
    assert sim.writes == writes
    return [request.path.rpartition("/")[2] for request in writes]


def refused(sim, run, module, **options):
    message = run.error(module, **options)
    assert run.error(module, check=True, who="auditor", **options) == message
    assert sim.writes == []
    return message


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@both_types
@pytest.mark.parametrize(
    ("home", "storage", "calls"),
    [
        ("ceph", None, "clone"),
        ("ceph", "shared", "clone"),
        ("ceph", "local-lvm", "clone migrate config"),
        ("ceph", "far", "clone migrate move config"),
        ("local-lvm", None, "clone migrate config"),
        ("local-lvm", "far", "clone migrate config"),
        ("near", "far", "clone migrate config"),
        ("local-lvm", "far-zfs", "clone migrate move config"),
    ],
)
def test_a_clone_lands_on_another_node(sim, run, kind, home, storage, calls):
    template(sim, kind, home, description="golden")
    made = converge(sim, run, f"{kind}_clone", name="web", source="tpl", node="pve2", storage=storage)
    assert [call.partition("_")[0] for call in made] == calls.split()
    assert sim.writes[0].path.startswith("/nodes/pve1/")
    assert (sim.guest(100).node, sim.config(100)["description"].strip()) == ("pve2", "golden")
    assert [(volume.storage, volume.origin) for volume in sim.volumes(100)] == [
        (storage or home, sim.volume(9000, SLOT[kind]).content)
    ]


@pytest.mark.parametrize("storage", ["far", "far-zfs", "ceph"])
def test_a_qcow2_template_with_firmware_and_cloud_init_lands_whole(sim, run, storage):
    drives = {"scsi0": "local:2,format=qcow2", "ide2": "local:cloudinit", "efidisk0": "local:1", "tpmstate0": "local:1"}
    add_vm(sim, 9000, "tpl", template=True, **drives)
    converge(sim, run, "vm_clone", name="web", source="tpl", node="pve2", storage=storage)
    assert [volume.storage for volume in sim.volumes(100)] == [storage] * 4
    assert (sim.guest(100).node, "description" in sim.config(100)) == ("pve2", False)


@both_types
@pytest.mark.parametrize(("storage", "complaint"), [("far-zfs", "cannot migrate"), (None, "near")])
def test_a_clone_that_could_not_arrive_is_not_begun(sim, run, kind, storage, complaint):
    template(sim, kind, "near")
    assert complaint in refused(sim, run, f"{kind}_clone", name="web", source="tpl", node="pve2", storage=storage)


def test_a_shared_storage_that_the_target_lacks_is_refused(sim, run):
    sim.add_storage("nas", "nfs", nodes=["pve1"])
    template(sim, "vm", "nas")
    assert "'nas'" in refused(sim, run, "vm_clone", name="web", source="tpl", node="pve2")


@both_types
def test_a_clone_whose_migration_failed_is_finished_by_the_next_run(sim, run, kind):
    template(sim, kind, "local-lvm")
    sim.fail_task("qmigrate" if kind == "vm" else "vzmigrate", "migration aborted", log=["ERROR: ssh died"])
    declaration = {"type": kind, "name": "web", "node": "pve2", "clone": {"source": "tpl"}, "state": "started"}
    message = run.attempt("guest", **declaration)["msg"]
    assert "ssh died" in message
    assert f"Already done: clone {kind} tpl" in message
    assert (sim.guest(100).node, sim.guest(100).running) == ("pve1", False)
    assert "node: pve2" in run("guest", **declaration, check=True)["diff"]["after"]
    run("guest", **declaration)
    assert (names(sim), sim.guest(100).node, "description" in sim.config(100)) == ({100: "web"}, "pve2", False)


def test_a_migration_that_meets_a_storage_lock_is_sent_again(sim, run):
    add_vm(sim)
    sim.fail_task("qmigrate", "migration aborted", log=[f"[pve2] {STORAGE_LOCK}"], times=2)
    run("guest_placement", vmid=101, node="pve2")
    assert (sim.guest(101).node, len(sim.writes), len(sim.volumes(101))) == ("pve2", 3, 1)


@both_types
def test_an_offline_or_unknown_target_is_refused(sim, run, kind):
    template(sim, kind, "ceph")
    ADD[kind](sim, 101, "there")
    sim.set_offline("pve2")
    assert "pve2 is offline" in refused(sim, run, f"{kind}_clone", name="web", source="tpl", node="pve2")
    assert "pve2 is offline" in refused(sim, run, "guest_placement", vmid=101, node="pve2")
    assert "only pve1, pve2" in refused(sim, run, "guest_placement", vmid=101, node="pve9")


def test_a_dead_target_that_is_still_listed_as_online_gets_no_clone(sim, run):
    template(sim, "vm", "ceph")
    sim.set_offline("pve2", noticed=False)
    sim.intercept("GET", "/nodes/pve2/*", nth=3, before=lambda _: sim.set_offline("pve2"))
    assert "pve2 is offline" in run.error("vm_clone", name="web", source="tpl", node="pve2")
    assert sim.writes == []


@both_types
def test_the_mode_of_a_clone_is_always_sent_and_a_linked_one_names_no_storage(sim, run, kind):
    template(sim, kind, "local-lvm")
    assert "linked clone" in refused(sim, run, f"{kind}_clone", name="a", source="tpl", full=False, storage="local")
    run(f"{kind}_clone", name="a", source="tpl")
    run(f"{kind}_clone", name="b", source="tpl", storage="local")
    placing = [{k: v for k, v in each.params.items() if k in ("full", "storage", "format")} for each in sim.writes]
    assert placing == [{"full": "0"}, {"full": "1", "storage": "local"}]
    assert sim.volume(101, SLOT[kind]).storage == "local"


@both_types
@pytest.mark.parametrize(
    ("before", "wanted", "after"), [(None, "team", "team"), ("other", "team", "team"), ("team", "absent", None)]
)
def test_a_guest_changes_its_pool(sim, run, kind, before, wanted, after):
    ADD[kind](sim, 101, pool=before)
    assert converge(sim, run, "guest_placement", vmid=101, pool=wanted) == ["pools"]
    assert sim.guest(101).pool == after


def test_a_concurrent_change_of_pool_is_taken_in(sim, run):
    add_vm(sim)
    sim.intercept("PUT", "/pools", before=lambda _: sim.call("root", "PUT", "/pools", poolid="other", vms=101))
    run("guest_placement", vmid=101, pool="team")
    assert sim.guest(101).pool == "team"


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@both_types
@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("ha", [False, True])
def test_a_guest_migrates_with_its_data(sim, run, kind, running, ha):
    sim.set(ha_seconds=0.05, task_seconds=0.02)
    ADD[kind](sim, 101, running=running)
    if ha:
        sim.set_ha(101, "started" if running else "stopped")
    data = sim.volume(101, SLOT[kind]).content
    restart = {"restart": "if_pending"} if kind == "ct" else {}
    calls = ["config", "migrate", "config"] if kind == "ct" and running else ["migrate"]  # a restart is noted
    assert converge(sim, run, "guest_placement", vmid=101, node="pve2", **restart) == calls
    guest = sim.guest(101)
    assert (guest.node, guest.running, guest.starts) == ("pve2", running, running * (1 if kind == "vm" else 2))
    assert [(volume.node, volume.content) for volume in sim.volumes(101)] == [("pve2", data)]
    assert bool(sent(sim, "GET", "/cluster/ha/*")) is ha


def test_a_vm_keeps_its_pending_changes_when_it_migrates(sim, run):
    add_vm(sim, running=True)
    edit(sim, 101, cores=4)
    converge(sim, run, "guest_placement", vmid=101, node="pve2")
    assert (sim.pending(101), sim.guest(101).starts) == ({"cores": 4}, 1)


def test_a_container_takes_its_pending_changes_when_it_migrates(sim, run):
    add_ct(sim, running=True)
    edit(sim, 201, nameserver="192.0.2.53")
    converge(sim, run, "guest_placement", vmid=201, node="pve2", restart="if_pending")
    assert (sim.pending(201), sim.config(201)["nameserver"], sim.guest(201).starts) == ({}, "192.0.2.53", 2)


def test_placing_a_vm_does_not_restart_it_for_a_pending_change_that_the_declaration_takes_back(sim, run):
    add_vm(sim, running=True, cores=2)
    edit(sim, 101, cores=8)
    result = run("guest", vmid=101, pool="team", config={"cores": 2}, restart="if_pending")
    assert "restarted" not in result["diff"]["after"]
    assert (sim.guest(101).starts, sim.config(101)["cores"], sim.pending(101)) == (1, 2, {})


def test_a_running_container_is_not_restarted_unasked(sim, run):
    add_ct(sim, running=True)
    assert "restart: if_pending" in refused(sim, run, "guest_placement", vmid=201, node="pve2", pool="team")


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"ide2": "local:iso/install.iso,media=cdrom"}, "ide2: local:iso/install.iso is only on pve1"),
        ({"scsi1": "/dev/disk/by-id/ata-DISK1"}, "scsi1"),
        ({"usb0": "host=1234:5678"}, "usb0: a device of pve1"),
        ({"scsi1": "near:1"}, "'near'"),
        ({"net1": "virtio,bridge=vmbr7", "running": True}, "net1: pve2 has no bridge 'vmbr7'"),
    ],
)
def test_what_ties_a_guest_to_its_node_is_named(sim, run, config, complaint):
    sim.add_bridge("vmbr7", node="pve1")
    add_vm(sim, **config)
    assert complaint in refused(sim, run, "guest_placement", vmid=101, node="pve2")


def test_a_migration_that_ha_never_carries_out_fails(sim, run, clock):
    sim.set(ha_seconds=600)
    add_vm(sim, running=True)
    sim.set_ha(101)
    with clock.hurried():
        assert "the guest is running on pve1" in run.error("guest_placement", vmid=101, node="pve2")
    assert len(sim.writes) == 1


@both_types
def test_a_repeated_migration_may_find_that_the_first_has_landed(sim, run, kind):
    ADD[kind](sim, 101)
    for here, there in [("pve1", "pve2"), ("pve2", "pve1")] * 50:  # until the first of the two gets the lock first
        sim.intercept("POST", "*/migrate", drop="after")
        with ExitStack() as queue:
            queue.enter_context(sim.locked(101))
            sim.intercept("GET", "*/tasks/*/status", before=lambda _, queue=queue: queue.close())
            assert changes(run("guest_placement", vmid=101, node=there)) == {"node": (here, there)}
        sim.settle()
        assert (sim.guest(101).node, len(sim.volumes(101))) == (there, 1)
        if sim.tasks()[-1].failed:
            break
    assert [task.exitstatus for task in sim.tasks()[-2:]] == ["OK", "migration aborted"]
