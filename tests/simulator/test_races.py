"""Clones that compete for ids and locks, or are interrupted."""

from __future__ import annotations

import math

from tests.pvesim import Simulator

from .support import VMS, Client, in_parallel, make_ct, make_vm, until

FOREVER = math.inf


def test_one_caller_wins_an_id(sim: Simulator, client: Client) -> None:
    template = make_vm(sim, 9000, template=True)
    assert set(in_parallel(lambda _: client.data("GET", "/cluster/nextid"), range(10))) == {"100"}
    outcomes = in_parallel(lambda _: client.outcome("POST", f"{template}/clone", newid=100), range(10))
    assert outcomes.count("OK") == 1
    assert sum("config file already exists" in outcome for outcome in outcomes) == 9
    assert len(sim.volumes(100)) == 1


def test_vm_loses_in_the_task_to_another_node_or_a_container(sim: Simulator, client: Client) -> None:
    template = make_vm(sim, 9000, template=True)
    make_vm(sim, 100, node="pve2")
    make_ct(sim, 101)
    for vmid in (100, 101):
        expected = f"close (rename) atomic file '/etc/pve/nodes/pve1/qemu-server/{vmid}.conf' failed: File exists"
        assert client.outcome("POST", f"{template}/clone", newid=vmid) == expected


def test_container_loses_in_the_reply(sim: Simulator, client: Client) -> None:
    template = make_ct(sim, 9100, template=True)
    make_vm(sim, 100)
    assert client.outcome("POST", f"{template}/clone", newid=100) == "500 VM 100 already exists on node 'pve1'"

    def race(number: int) -> str:
        if number == 0:
            return client.outcome("POST", f"{template}/clone", newid=101)
        until(lambda: "lock" in sim.config(9100))
        return make_vm(sim, 101)

    sim.set(claim_seconds=1)
    assert in_parallel(race, range(2))[0].endswith("lxc/101.conf' failed: File exists")
    assert "lock" not in sim.config(9100)


def test_storage_lock_times_out_and_the_loser_leaves_nothing(sim: Simulator, client: Client) -> None:
    template = make_vm(sim, 9000, template=True)
    sim.set(time_scale=0.001)
    sim.slow_storage("local-lvm", FOREVER)
    client.data("POST", f"{template}/clone", newid=100)
    assert client.outcome("POST", f"{template}/clone", newid=101) == (
        "clone failed: can't lock file '/var/lock/pve-manager/pve-storage-local-lvm' - got timeout"
    )
    assert 101 not in sim.guests()
    assert sim.volumes(101) == []


def test_container_clone_locks_its_template_until_stopped(sim: Simulator, client: Client) -> None:
    template = make_ct(sim, 9100, template=True)
    sim.slow_task("vzclone", FOREVER)
    upid = client.data("POST", f"{template}/clone", newid=200, description="mine")
    assert {"lock": "create", "description": "mine\n"}.items() <= sim.config(200).items()
    assert client.outcome("POST", f"{template}/clone", newid=201) == "500 CT is locked (disk)"
    client.data("DELETE", f"/nodes/pve1/tasks/{upid}")
    assert client.wait(upid).endswith("error: interrupted by signal")
    assert sim.volumes(200) == []
    assert client.outcome("POST", f"{template}/clone", newid=200) == "OK"


def test_vm_clone_starts_as_a_stub_outside_its_pool(sim: Simulator, client: Client) -> None:
    template, pooled = make_vm(sim, 9000, template=True, pool="team"), Client(sim, "pooled")
    sim.slow_task("qmclone", FOREVER)
    upid = pooled.data("POST", f"{template}/clone", newid=400, name="web", description="mine", pool="team")
    assert sim.config(400) == {"lock": "clone", "description": " qmclone temporary file"}
    assert {"name": "VM 400", "lock": "clone"}.items() <= client.data("GET", VMS)[-1].items()
    assert pooled.outcome("GET", f"{VMS}/400/config") == "403 Permission check failed (/vms/400, VM.Audit)"
    assert pooled.listed(400) == {}
    running = pooled.data("GET", "/nodes/pve1/tasks", source="all", typefilter="qmclone", vmid=9000)
    assert [(task["upid"], task["user"]) for task in running] == [(upid, "ansible@pve!pooled")]
    assert pooled.data("GET", "/cluster/tasks") == []
    sim.set(time_scale=0.001)
    assert client.outcome("POST", f"{template}/config", cores=2).endswith("lock-9000.conf' - got timeout")


def test_killed_workers_leave_locks_and_volumes(sim: Simulator, client: Client) -> None:
    vm_template, ct_template = make_vm(sim, 9000, template=True), make_ct(sim, 9100, template=True)
    sim.kill_task("qmclone")
    sim.kill_task("vzclone")
    assert client.outcome("POST", f"{vm_template}/clone", newid=100) == "unexpected status"
    assert client.outcome("POST", f"{ct_template}/clone", newid=200) == "unexpected status"
    assert [sim.config(vmid)["lock"] for vmid in (100, 200, 9100)] == ["clone", "create", "disk"]
    assert "rootfs" not in sim.config(200)
    assert len(sim.volumes(100)) == len(sim.volumes(200)) == 1
    sim.call("root", "PUT", f"{VMS}/100/config", delete="lock", skiplock=True)
    sim.call("root", "DELETE", f"{VMS}/100", **{"destroy-unreferenced-disks": True})
    assert sim.volumes(100) == []


def test_file_lock_time_out_is_in_the_reply_or_the_task(sim: Simulator, client: Client) -> None:
    path, text = make_vm(sim), "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout"
    sim.set(time_scale=0.1)
    with sim.locked(100):
        assert client.outcome("PUT", f"{path}/config", cores=2) == f"500 {text}"
        assert client.outcome("POST", f"{path}/config", cores=2) == text
        assert client.outcome("POST", f"{path}/clone", newid=101) == text
    assert client.outcome("POST", f"{path}/config", cores=2) == "OK"


def test_one_writer_wins_a_digest(sim: Simulator, client: Client) -> None:
    path = f"{make_vm(sim)}/config"
    digest = client.data("GET", path)["digest"]
    sim.set(task_seconds=0.05)
    outcomes = in_parallel(lambda cores: client.outcome("POST", path, cores=cores, digest=digest), range(1, 7))
    assert outcomes.count("OK") == 1
    assert sum("checksum mismatch" in outcome for outcome in outcomes) == 5


def test_a_migration_holds_the_file_lock_and_hides_a_lock_time_out_in_its_log(sim: Simulator, client: Client) -> None:
    path = make_ct(sim)
    sim.set(time_scale=0.001, task_seconds=math.inf)
    with sim.locked(200):
        assert client.outcome("POST", f"{path}/migrate", target="pve2") == "migration aborted"
    assert "can't lock file" in sim.tasks()[-1].log[-2]
    client.data("POST", f"{path}/migrate", target="pve2")
    assert "can't lock file" in client.outcome("PUT", f"{path}/config", cores=2)


def test_an_id_can_join_a_pool_before_it_has_a_guest(sim: Simulator) -> None:
    sim.call("operator", "PUT", "/pools", poolid="team", vms=100)
    make_vm(sim)
    assert sim.guest(100).pool == "team"
