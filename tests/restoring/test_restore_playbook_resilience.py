"""The playbook restore under a saved plan, interrupted, and with many guests at once."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.turns import TurnTaker
from tests.support.disturbances import end_state
from tests.support.guests import add_vm
from tests.support.restores import CLONE, DAY, ago, lose, named, restored
from tests.support.saved_plans import new_engine, prepare

WEB = {"web": {**CLONE, "config": {"cores": 4}, "state": "started"}}
each_type = pytest.mark.parametrize("kind", ["vm", "ct"])


def back_up_again(sim, volume, **more):
    """Add a backup of the lost guest, as a sync from another server does."""
    sim.call("root", "POST", "/nodes/pve1/qemu", vmid=101, archive=volume)
    newer = sim.add_backup(101, "pbs", **more)
    sim.lose(101)
    return newer


def test_a_saved_plan_restores_the_very_backup_although_it_has_aged_and_a_newer_one_has_come(
    sim, restores, monkeypatch
):
    volume = lose(sim, age=DAY)
    assert restores.save(WEB)["guests"]["web"]["backup"] == volume
    back_up_again(sim, volume)
    later = ago(-3 * DAY)
    monkeypatch.setattr("time.time", lambda: later)
    for expected in ({101: volume}, {}):
        assert restores.restore(WEB, guest_plan_file=restores.file) == {}
        assert restored(sim) == expected
    assert "description" not in sim.config(101)


@pytest.mark.parametrize("change", ["pruned", "earlier date", "another loss"])
def test_a_saved_plan_that_no_longer_fits_restores_nothing(sim, restores, change):
    newest = back_up_again(sim, lose(sim, age=3 * DAY))
    add_vm(sim, 102, "db")
    sim.add_backup(102, "pbs")
    hosts = {**WEB, "db": {}}
    restores.save(hosts)
    if change == "pruned":
        sim.cluster.storages.free("pve1", newest)
    elif change == "earlier date":
        hosts["web"] = {**WEB["web"], "restore_before": newest.rpartition("/")[2]}
    else:
        sim.lose(102)
    message = restores.refusal(named(hosts), playbook="restore")
    assert "The approved plan is stale" in message
    assert f"restore with --check, after you have deleted {restores.file}" in message
    assert "playbook plan" not in message
    approved = restores.file.read_text()
    assert "The approved plan is stale" in "".join(restores.check(hosts, guest_plan_file=restores.file).values())
    assert restores.file.read_text() == approved


def test_check_mode_compares_with_a_saved_plan_and_names_a_newer_backup(sim, restores):
    volume, comment = lose(sim, age=DAY), restores.file.with_suffix(".md")
    restores.save(WEB)
    approved, newer = restores.file.read_text(), back_up_again(sim, volume)
    assert restores.check(WEB, guest_plan_file=restores.file, guest_plan_markdown=comment) == {}
    assert restores.file.read_text() == approved
    assert volume in comment.read_text()
    assert "saved nothing" in restores.fleet.warnings[0]
    assert f"{newer} is newer than {volume}" in restores.fleet.hosts[0].plan.result["warnings"][0]


def test_check_mode_replaces_only_a_file_that_nobody_could_have_approved(sim, restores):
    volume = lose(sim)
    restores.file.write_text("")
    assert list(restores.check({**WEB, "db": {}}, guest_plan_file=restores.file)) == ["db"]
    assert restores.save(WEB)["guests"]["web"]["backup"] == volume
    restores.file.write_text("notes")
    assert "no saved plan" in restores.check(WEB, guest_plan_file=restores.file)["web"]
    assert restores.file.read_text() == "notes"


def test_the_plans_of_apply_and_restore_are_not_taken_for_each_other(sim, restores):
    lose(sim)
    hosts = named({"web": {"vmid": 101, "restore": {"backup": "latest"}}})
    restores.plan(hosts, who="operator")
    assert "is not a plan of the playbook restore" in restores.refusal(hosts, playbook="restore")
    restores.file.unlink()
    restores.save(hosts)
    for playbook in ("apply", "destroy"):
        assert "is a plan of the playbook restore" in restores.refusal(hosts, playbook=playbook)


@each_type
@pytest.mark.parametrize("is_saved", [False, True])
def test_the_next_run_finishes_a_restore_that_was_interrupted_at_any_write(sim, restores, clock, kind, is_saved):
    hosts = {"web": {**WEB["web"], "type": kind, "wait_timeout": 1}}
    approval = {"guest_plan_file": restores.file} if is_saved else {}

    def begin():
        sim.reset()
        sim.add_backup_server()
        lose(sim, type=kind)
        restores.file.unlink(missing_ok=True)
        restores.save(hosts)

    def mark():
        planning.append(len(sim.requests))

    begin()
    planning = []
    assert restores.restore(hosts, meanwhile=mark, **approval) == {}
    writes, expected = [nth for nth, each in enumerate(sim.requests[planning[0] :], 1) if each.is_write], end_state(sim)
    assert len(writes) == 4
    for nth, drop in ((nth, drop) for nth in writes for drop in ("before", "after")):
        begin()
        with clock.hurried():
            assert restores.restore(hosts, meanwhile=lambda: sim.interrupt(nth, drop), **approval)  # noqa: B023
        sim.heal()
        sim.settle()
        assert restores.restore(hosts, **approval) == {}, (nth, drop)
        assert end_state(sim) == expected, (nth, drop)


@each_type
def test_the_next_run_waits_for_a_restore_that_is_still_at_work(sim, restores, clock, kind):
    lose(sim, type=kind)
    hosts = {"web": {**WEB["web"], "type": kind, "wait_timeout": 1}}
    sim.set(task_seconds=math.inf)
    for _ in range(2):
        with clock.hurried():
            assert "wait_timeout" in restores.restore(hosts)["web"]
    assert restores.check(hosts) == {}
    sim.set(task_seconds=0)
    sim.finish_tasks()
    assert restores.restore(hosts) == {}
    assert restored(sim) == {}
    assert sim.guest(101).running


@pytest.mark.parametrize("storage", ["pbs", "local"])
@pytest.mark.parametrize("which", [{"vmid": 101}, {}])
def test_the_next_run_replaces_the_empty_vm_that_a_failed_restore_has_left(sim, restores, storage, which):
    volume, hosts = lose(sim, storage=storage), {"web": {**WEB["web"], **which}}
    restores.save(hosts)
    sim.fail_task("qmrestore", "out of space")
    assert "out of space" in restores.restore(hosts, guest_plan_file=restores.file)["web"]
    assert "scsi0" not in sim.config(101)
    assert restores.restore(hosts, guest_plan_file=restores.file) == {}
    assert restored(sim) == {101: volume}
    assert sim.guest(101).running


@each_type
def test_a_restore_whose_worker_was_killed_is_repeated_once_the_lock_is_cleared(sim, restores, clock, kind):
    volume, hosts = lose(sim, type=kind), {"web": {**WEB["web"], "type": kind, "wait_timeout": 1}}
    sim.kill_task({"vm": "qmrestore", "ct": "vzrestore"}[kind])
    assert restores.restore(hosts)
    with clock.hurried():
        assert "unlock 101" in restores.restore(hosts)["web"]
    sim.edit_config(101, lock=None)
    assert restores.restore(hosts) == {}
    assert restored(sim) == {101: volume}
    assert sim.guest(101).running


def test_a_vm_that_takes_the_place_of_such_remains_is_not_overwritten(sim, restores):
    lose(sim)
    sim.fail_task("qmrestore", "out of space")
    restores.restore(WEB)

    def take_over(_):
        sim.lose(101)
        add_vm(sim, 101, "other")

    failures = restores.restore(WEB, meanwhile=lambda: sim.intercept("GET", "*/extractconfig", before=take_over))
    assert "other" in failures["web"]
    assert [write for write in sim.writes if "force" in write.params] == []
    assert sim.guest(101).name == "other"


def test_a_guest_is_unfinished_until_its_post_tasks_have_passed(sim, restores, run):
    lose(sim)

    def turn():
        store = prepare("restore", run, hosts, "admin", False, {"guest_post_tasks": ["check.yml"]}).store
        return TurnTaker(store, "web") if store.has("turn", "web") else None

    hosts, engine = named(WEB), new_engine(run, "admin", False)
    assert turn().change(engine)["files"] == ("check.yml",)
    second = turn()
    assert second.change(engine)["files"] == ("check.yml",)
    second.end(engine)
    assert "description" not in sim.config(101)
    assert turn() is None


def test_apply_finishes_an_interrupted_restore_too(sim, restores):
    lose(sim)
    sim.fail_task("qmstart", "no memory")
    assert restores.restore(WEB)
    assert "unfinished restore" in sim.config(101)["description"]
    assert restores.apply(named(WEB), guest_serial=None) == {}
    assert "description" not in sim.config(101)


@pytest.mark.parametrize(("limit", "sources", "most"), [(None, 1, 2), (5, 1, 5), (None, 3, 2)])
def test_few_restores_read_or_write_one_storage_at_a_time(sim, run, clock, limit, sources, most):
    """With several sources, it is the one target that holds them back."""
    for number in range(sources):
        sim.add_backup_server(f"pbs{number}")
    for vmid in range(101, 109):
        lose(sim, vmid, f"web{vmid}", storage=f"pbs{vmid % sources}")
    hosts = {f"web{vmid}": {"node": "pve1", "restore": {"concurrency": limit}} for vmid in range(101, 109)}
    store = prepare("restore", run, named(hosts), "admin", False, {}).store
    waiting, seen, all_have_come = set(), [], threading.Event()

    def pause(_):
        waiting.add(threading.get_ident())
        if len(waiting) == len(hosts):
            all_have_come.set()
        threading.Event().wait(0.005)

    clock.sleep = pause
    sim.set(task_seconds=math.inf)
    with ThreadPoolExecutor(len(hosts)) as pool:
        turns = [pool.submit(TurnTaker(store, host).change, new_engine(run, "admin", False)) for host in hosts]
        all_have_come.wait(60)
        seen += [task for task in sim.tasks() if task.type == "qmrestore"]
        sim.set(task_seconds=0)
        sim.finish_tasks()
    assert len(seen) == most
    assert [turn.result().get("msg") for turn in turns] == [None] * len(hosts)
    assert len(sim.guests()) == len(hosts)
