"""Stale listings, dead nodes, late writes, failing tasks and interceptions."""

from __future__ import annotations

import math

import pytest
import requests

from tests.pvesim import Simulator

from .support import Client, make_ct, make_vm, until


def test_listing_is_nameless_then_stale_then_shows_a_former_guest(sim: Simulator, client: Client) -> None:
    sim.set(listing_seconds=math.inf)
    path = make_vm(sim, template=True)
    assert client.listed(100) == {"id": "qemu/100", "vmid": 100, "node": "pve1", "type": "qemu", "status": "unknown"}
    sim.refresh_listing()
    sim.edit_config(100, name="renamed", tags="live")
    assert {"name": "vm100", "tags": "live"}.items() <= client.listed(100).items()
    sim.call("root", "DELETE", path)
    assert client.listed(100) == {}
    make_ct(sim, 100)
    assert {"type": "lxc", "name": "vm100", "template": 1}.items() <= client.listed(100).items()
    sim.set(listing_seconds=0.01)
    until(lambda: client.listed(100)["name"] == "ct100")


def test_offline_node(sim: Simulator, client: Client) -> None:
    template, far = make_vm(sim, 9000, template=True, scsi0="shared:1"), make_vm(sim, 100, node="pve2")
    sim.set_offline("pve2")
    reply = client.send("GET", f"{far}/config")
    assert (reply.status_code, reply.reason, reply.text) == (595, "No route to host", "")
    assert [node["status"] for node in client.data("GET", "/nodes")] == ["online", "offline"]
    assert client.listed(100)["name"] == "vm100"
    assert client.outcome("POST", f"{template}/clone", newid=101, target="pve2") == "OK"
    sim.set(time_scale=1e-15)
    assert client.listed(100)["status"] == client.listed(101)["status"] == "unknown"
    sim.set_online("pve2", caught_up=False)
    assert client.send("GET", f"{sim.path(101)}/config").reason.endswith("does not exist")
    sim.set_online("pve2")
    assert client.send("GET", f"{sim.path(101)}/config").ok


def test_write_outlives_the_proxy(sim: Simulator, client: Client) -> None:
    path = f"{make_ct(sim)}/config"
    sim.set(time_scale=0.001, volume_seconds=1)
    assert client.outcome("PUT", path, mp0="local-lvm:1,mp=/a") == "596 Connection timed out"
    sim.settle()
    assert sim.config(200)["mp0"] == "local-lvm:vm-200-disk-1,mp=/a,size=1G"


@pytest.mark.parametrize(("with_digest", "volumes"), [(True, 2), (False, 3)])
def test_resending_a_late_write(sim: Simulator, client: Client, with_digest: bool, volumes: int) -> None:
    path = f"{make_ct(sim)}/config"
    write = {"mp0": "local-lvm:1,mp=/a", **({"digest": client.data("GET", path)["digest"]} if with_digest else {})}
    sim.late_write("PUT", "*/config", 0.1)
    assert client.send("PUT", path, **write).status_code == 596
    assert client.send("PUT", path, **write).ok != with_digest
    assert len(sim.volumes(200)) == volumes


def test_planted_failure_and_warning(sim: Simulator, client: Client) -> None:
    path = make_vm(sim)
    sim.fail_task("qmstart", "start failed", log=["kvm: no memory"], vmid=100)
    sim.warn_task("qmstart", "old firmware")
    logs = []
    for expected in ("start failed", "WARNINGS: 1"):
        upid = client.data("POST", f"{path}/status/start")
        assert client.wait(upid) == expected
        logs += [line["t"] for line in client.data("GET", f"/nodes/pve1/tasks/{upid}/log")]
    assert logs == ["kvm: no memory", "TASK ERROR: start failed", "WARN: old firmware", "TASK WARNINGS: 1"]
    assert sim.guest(100).starts == 1


def test_guest_that_ignores_shutdown(sim: Simulator, client: Client) -> None:
    status = f"{make_vm(sim, start=True)}/status"
    sim.settle()
    sim.ignore_shutdown(100)
    assert client.outcome("POST", f"{status}/shutdown", timeout=0) == "VM quit/powerdown failed - got timeout"
    waiting = client.data("POST", f"{status}/shutdown", timeout=600)
    assert client.outcome("POST", f"{status}/stop", **{"overrule-shutdown": 1}) == "OK"
    assert client.wait(waiting) != "OK"
    sim.call("root", "POST", f"{status}/start")
    assert client.outcome("POST", f"{status}/shutdown", timeout=0, forceStop=1) == "OK"
    assert not sim.guest(100).running


def test_late_agent_and_refused_unplug(sim: Simulator, client: Client) -> None:
    path = make_vm(sim, agent=1, start=True)
    sim.settle()
    sim.set(agent_seconds=math.inf, time_scale=0.001)
    assert client.outcome("GET", f"{path}/agent/network-get-interfaces") == "500 QEMU guest agent is not running"
    sim.set(agent_seconds=0)
    eth0 = client.data("GET", f"{path}/agent/network-get-interfaces")["result"][1]
    assert eth0["ip-addresses"][0] == {"ip-address": "198.51.100.50", "ip-address-type": "ipv4", "prefix": 24}
    sim.refuse_unplug(100)
    assert "error on hot-unplugging device 'net0'" in client.outcome("POST", f"{path}/config", delete="net0")
    assert sim.pending(100)["net0"] is None


def test_ha_request_takes_effect_after_its_task(sim: Simulator, client: Client) -> None:
    path = make_vm(sim)
    sim.set_ha(100, "stopped")
    sim.set(ha_seconds=0.01)
    assert client.outcome("POST", f"{path}/status/start") == "OK"
    sim.settle()
    sim.set(ha_seconds=math.inf)
    assert client.outcome("POST", f"{path}/status/stop") == "OK"
    assert sim.guest(100).running
    assert [task.type for task in sim.tasks()] == ["qmcreate", "hastart", "qmstart", "hastop"]


def test_interception_answers_or_runs_first(sim: Simulator, client: Client) -> None:
    path = f"{make_vm(sim)}/config"
    rule = sim.intercept("GET", "/version", nth=2, times=2, status=502, body="<html>Bad Gateway</html>")
    assert [client.send("GET", "/version").status_code for _ in range(4)] == [200, 502, 502, 200]
    assert rule.hits == 2
    sim.intercept("PUT", before=lambda request: sim.call("root", "PUT", path, cores=8))
    assert "checksum mismatch" in client.outcome("PUT", path, cores=2, digest=client.data("GET", path)["digest"])


@pytest.mark.parametrize(("drop", "cores"), [("before", 1), ("after", 2)])
def test_an_interruption_lasts_until_healed(sim: Simulator, client: Client, drop: str, cores: int) -> None:
    path = f"{make_vm(sim)}/config"
    sim.interrupt(2, drop)
    client.data("PUT", path, cores=1)
    for lost in (2, 3):
        with pytest.raises(requests.ConnectionError):
            client.send("PUT", path, cores=lost)
    sim.heal()
    assert client.data("GET", path)["cores"] == cores


def test_faults_that_never_fired_are_remembered(sim, client):
    vm = make_vm(sim)
    fired, missed = sim.fail_task("qmstart", "no"), sim.kill_task("qmclone")
    sim.slow_task("qmstop", 1, optional=True)
    assert client.outcome("POST", f"{vm}/status/start") == "no"
    sim.heal()
    interruption = sim.interrupt(5)
    sim.reset()
    assert fired.hits == 1
    assert sim.unfired_faults(forget=True) == [missed, interruption]
    assert sim.unfired_faults() == []
