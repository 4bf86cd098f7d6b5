"""An evacuation that was interrupted is finished by the next, and no guest moves twice."""

import pytest

from tests.pvesim.api.hardware import check_start
from tests.pvesim.errors import ApiError
from tests.support.evacuation import IN_STEP, evacuate
from tests.support.guests import add_ct, add_vm
from tests.support.ha import QUICK, add_guest, places

HOSTS = {"web": {}, "box": {"type": "ct", "restart": "if_pending"}, "guest102": {}, "guest103": {}}


def furnish(sim):
    sim.reset(**QUICK)
    sim.add_node("pve3")
    add_vm(sim, running=True)
    add_ct(sim, running=True)
    sim.add_ha_rule("pair", *(add_guest(sim, vmid=vmid, ha=True) for vmid in (102, 103)), affinity="positive")
    sim.settle()
    sim.set(**IN_STEP)


def fail_to_boot(call, guest):
    raise ApiError("no boot")


def migrations(sim):
    return sum(task.type in ("qmigrate", "vzmigrate") for task in sim.tasks())


@pytest.mark.parametrize("drop", ["before", "after"])
@pytest.mark.parametrize("nth", [1, 2, 3])
def test_an_interruption_at_any_write(sim, run, clock, nth, drop):
    furnish(sim)
    data = sim.volume(101, "scsi0").content, sim.volume(201, "rootfs").content
    sim.intercept(
        where=lambda request: request.is_write,
        nth=nth,
        drop=drop,
        before=lambda _: sim.intercept(times=None, drop="before", optional=True),
    )
    with clock.hurried():
        assert "Could not see what is still on pve1" in " ".join(evacuate(run, HOSTS).failed.values())
    sim.heal()
    done = evacuate(run, HOSTS)
    assert (done.failed, done.left, migrations(sim)) == ({}, [], 4)
    assert {running for _, running in places(sim).values()} == {True}
    assert (sim.volume(101, "scsi0").content, sim.volume(201, "rootfs").content) == data


@pytest.mark.parametrize("host, vmid", [("web", 101), ("box", 201), ("guest102", 102)])
def test_a_migration_that_is_still_under_way_is_waited_for(sim, run, clock, monkeypatch, host, vmid):
    furnish(sim)
    sim.slow_task("vzmigrate" if host == "box" else "qmigrate", 600, vmid=vmid)
    sim.intercept("POST", "*/migrate", drop="after", before=lambda _: sim.intercept(times=None, drop="before"))
    with clock.hurried():
        run.error("guest", name=host, **HOSTS[host], node="pve3", migrate=True)
    with (monitor := sim.cluster.scheduler.monitor):
        assert monitor.wait_for(lambda: sim.config(vmid).get("lock") == "migrate", 60)
    sim.heal()
    monkeypatch.setattr(clock, "sleep", lambda _: sim.finish_tasks())
    done = evacuate(run, {host: HOSTS[host]}, guest_evacuate_strict=False)
    assert ("migrate the guest to pve2" in done.plan, done.failed) == (True, {})
    assert places(sim)[vmid] == ("pve3", True)
    # A container restarts when it migrates, so the note of that restart is left to remove.
    assert [write.params.get("delete") for write in sim.writes] == ["description"] * (host == "box")


@pytest.mark.parametrize("serial, left", [(None, []), (1, [101])])
def test_a_rolling_run_stops_at_a_container_that_gets_no_address(sim, run, clock, serial, left):
    add_ct(sim, running=True)
    add_vm(sim, running=True)
    sim.set_addresses(201)
    with clock.hurried():
        done = evacuate(run, {name: HOSTS[name] for name in ("box", "web")}, guest_serial=serial)
    assert (done.left, "address" in done.failed.get("box", ""), places(sim)[201]) == (left, bool(left), ("pve2", True))


@pytest.mark.parametrize("serial", [1, None])
def test_a_container_that_did_not_start_on_its_new_node_comes_first_in_the_next_run(sim, run, monkeypatch, serial):
    hosts = dict.fromkeys(("box", "tin"), HOSTS["box"])
    add_ct(sim, running=True)
    add_ct(sim, 202, "tin", running=True)
    monkeypatch.setattr("tests.pvesim.api.hardware.check_start", fail_to_boot)
    for _ in range(2):
        assert list(evacuate(run, hosts, guest_serial=serial).failed) == ["box", "tin"]
        assert places(sim) == {201: ("pve2", False), 202: ("pve1", True)}
    monkeypatch.setattr("tests.pvesim.api.hardware.check_start", check_start)
    assert evacuate(run, hosts, guest_serial=serial).failed == {}
    assert places(sim) == {201: ("pve2", True), 202: ("pve2", True)}


@pytest.mark.parametrize("who", ["admin", "mover"])
@pytest.mark.parametrize(("serial", "own"), [(1, {}), (None, {"wait_for_ip": "ipv4"})])
def test_the_next_run_waits_again_for_the_address_of_a_container_that_has_moved(sim, run, clock, who, serial, own):
    sim.add_token("mover", {"/": ["PVEVMAdmin", "PVEDatastoreUser", "PVESDNUser"]})
    hosts = {name: {**HOSTS["box"], **own} for name in ("box", "tin")}
    add_ct(sim, running=True)
    add_ct(sim, 202, "tin", running=True)
    sim.set_addresses(201)
    for _ in range(2):
        with clock.hurried():
            done = evacuate(run, hosts, who=who, guest_serial=serial)
        assert "reported no" in done.failed["box"]
    assert sim.writes == []
    assert places(sim)[202] == ("pve1", True)
    sim.set_addresses(201, "192.0.2.7")
    assert evacuate(run, hosts, who=who, guest_serial=serial).failed == {}
    assert places(sim) == {201: ("pve2", True), 202: ("pve2", True)}


def test_a_container_that_was_never_on_the_node_is_not_waited_for(sim, run):
    add_ct(sim, node="pve2", running=True)
    add_vm(sim, running=True)
    sim.set_addresses(201)
    done = evacuate(run, {name: HOSTS[name] for name in ("box", "web")}, guest_serial=1)
    assert done.failed == {}
    assert done.batches == [["web"]]
