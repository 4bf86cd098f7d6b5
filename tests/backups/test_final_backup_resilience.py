"""A final backup that fails, is interrupted, or is overtaken by the guest's writes."""

import pytest

from tests.support import ha
from tests.support.backups import add_login, saved, use
from tests.support.disturbances import at_once, begin, sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.rebuilds import NEW_LABEL, cloned_ct, cloned_vm, contents, ct_from_shared_storage
from tests.support.saved_plans import Playbooks

END = {"vmid": 101, "state": "absent", "final_backup": "local"}


def ending_vm(sim):
    add_vm(sim, running=True)
    return END


def ending_ct(sim):
    add_ct(sim, 101, running=True)
    return {**END, "type": "ct"}


def rebuilt_vm(sim):
    return {**cloned_vm(sim), "final_backup": "local", "rebuild_discard": True}


def ct_rebuilt_in_two_swaps(sim):
    declaration = ct_from_shared_storage(sim)
    sim.edit_config(101, mp1=f"{sim.config(101)['mp1']},backup=1")
    return {**declaration, "final_backup": "local", "rebuild_discard": True}


def interrupted(sim, run, clock, declaration, *request, **which):
    """Run the declaration up to that request, after which nothing arrives."""
    sim.intercept(*request, before=lambda _: sim.intercept(times=None, drop="before", optional=True), **which)
    with clock.hurried():
        assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
    sim.heal()


@pytest.fixture
def backed_up(sim, run, clock):
    """A VM whose run was interrupted between its final backup and its end."""
    interrupted(sim, run, clock, ending_vm(sim), "DELETE", drop="before")
    assert len(sim.backups(101)) == 1


@pytest.mark.parametrize("scenario", [ending_vm, ending_ct, rebuilt_vm, ct_rebuilt_in_two_swaps])
def test_after_an_interruption_at_any_write_it_is_taken_once(sim, run, clock, scenario):
    """To the server, an interruption after one write is one before the next."""
    run("guest", **scenario(sim))
    paths = [write.path.rpartition("/")[2] for write in sim.writes]
    for nth in range(paths.index("shutdown") + 1, len(paths) + 1):
        sim.reset()
        declaration, former = scenario(sim), contents(sim)
        interrupted(sim, run, clock, declaration, nth=nth, drop="after", where=lambda request: request.is_write)
        sim.settle()
        run("guest", **declaration)
        assert [saved(sim, backup) for backup in sim.backups(101)] == [former], nth
        assert 101 not in sim.guests() or NEW_LABEL in sim.config(101)["description"], nth


@pytest.mark.parametrize("is_queued", [False, True])
def test_a_rerun_waits_for_the_backup_that_is_still_under_way(sim, run, clock, is_queued):
    declaration = ending_vm(sim)
    add_vm(sim, 102, "other")
    sim.slow_task("vzdump", 60, vmid=102 if is_queued else 101)
    if is_queued:
        begin(sim, "POST", "/nodes/pve1/vzdump", vmid=102)
    interrupted(sim, run, clock, declaration, "POST", "*/vzdump", drop="after")
    sim.intercept("GET", "*/qemu/101/pending", nth=3, before=lambda _: sim.finish_tasks())
    run("guest", **declaration)
    assert 101 not in sim.guests()
    assert len(sim.backups(101)) == 1


def test_a_lost_reply_takes_no_second_backup_even_without_sys_audit(sim, run):
    declaration = ending_vm(sim)
    sim.intercept("POST", "*/vzdump", drop="after")
    run("guest", who=add_login(sim, "VM.Backup"), **declaration)
    assert len(sent(sim, "POST", "*/vzdump")) == 1
    assert 101 not in sim.guests()


def test_a_request_that_never_arrived_is_sent_again(sim, run, clock):
    declaration = ending_vm(sim)
    sim.intercept("POST", "*/vzdump", drop="before")
    with clock.hurried():
        run("guest", **declaration)
    assert len(sim.backups(101)) == 1


@pytest.mark.parametrize("sees_others_tasks", [True, False])
def test_it_is_taken_again_if_the_guest_has_run_since(sim, run, backed_up, sees_others_tasks):
    content = use(sim, 101, "scsi0")
    run("guest", who=add_login(sim, "VM.Backup", *["Sys.Audit"] * sees_others_tasks), **END)
    assert saved(sim, sim.backups(101)[-1]) == {"scsi0": content}


def test_it_is_taken_again_if_the_guest_has_a_new_disk(sim, run, backed_up):
    edit(sim, 101, scsi1="local-lvm:1")
    run("guest", **END)
    assert set(saved(sim, sim.backups(101)[-1])) == {"scsi0", "scsi1"}


def test_that_of_a_former_guest_with_the_id_does_not_count(sim, run, backed_up):
    run("guest", **END)
    add_vm(sim, 9000, "tpl", template=True)
    sim.call("root", "POST", f"{sim.path(9000)}/clone", newid=101, name="web", full=1)
    run("guest", **END)
    assert len(sim.backups(101)) == 2


def test_a_saved_plan_is_finished_with_the_backup_of_its_interrupted_run(sim, run, tmp_path):
    hosts, playbooks = {"web": ending_vm(sim)}, Playbooks(run, tmp_path / "plan.json")
    playbooks.plan(hosts)
    sim.fail_task("qmdestroy", "storage is busy")
    assert "storage is busy" in playbooks.apply(hosts)["web"]
    assert playbooks.apply(hosts) == {}
    assert len(sim.backups(101)) == 1


def test_nothing_is_destroyed_if_the_guest_ran_during_its_backup(sim, run):
    declaration = ending_vm(sim)
    sim.intercept("GET", "*/extractconfig", before=lambda _: use(sim, 101, "scsi0"))
    assert "may lack its last writes" in run.error("guest", **declaration)
    assert 101 in sim.guests()


def test_it_is_taken_again_if_the_guest_runs_while_its_end_has_to_wait(sim, run):
    declaration, written = ending_vm(sim), []
    sim.intercept("DELETE", drop="before", before=lambda _: written.append(use(sim, 101, "scsi0")))
    run("guest", **declaration)
    assert saved(sim, sim.backups(101)[-1]) == {"scsi0": written[0]}


def test_nothing_is_destroyed_if_the_backup_lacks_a_disk_after_all(sim, run):
    declaration = ending_vm(sim)
    skipped = f"{sim.config(101)['scsi0']},backup=0"
    sim.intercept("POST", "*/vzdump", before=lambda _: sim.edit_config(101, scsi0=skipped))
    assert "does not hold scsi0" in run.error("guest", **declaration)
    assert 101 in sim.guests()


def test_a_failed_backup_leaves_the_guest_with_its_ha_rule(sim, run):
    sim.set(**ha.QUICK)
    ha.add_guest(sim, ha=True)
    ha.prefer(sim, 101, "pve1")
    sim.fail_task("vzdump", "No space left on device")
    assert "No space left on device" in run.error("guest", purge=True, **END)
    assert sim.ha(101)["state"] == "stopped"
    assert ha.node_rules(sim) == {"prefer": {"pve1"}}


@pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])
def test_after_a_failed_backup_a_guest_runs_again_on_its_former_disks(sim, run, origin):
    declaration, former = {**origin(sim), "final_backup": "local"}, contents(sim)
    sim.fail_task("vzdump", "No space left on device")
    assert "could not take its final backup" in run.error("guest", **declaration)
    assert sim.guest(101).running
    assert former.items() <= contents(sim).items()
    run("guest", **declaration)
    assert [saved(sim, backup) for backup in sim.backups(101)] == [former]


def test_former_disks_are_not_discarded_if_the_guest_was_started_just_before_the_swap(sim, run):
    declaration = {**cloned_vm(sim, hotplug=0), "final_backup": "local", "rebuild_discard": True}
    former = sim.volume(101, "scsi0")
    sim.intercept(
        "POST",
        "*/101/config",
        where=lambda request: "scsi0" in request.params,
        before=lambda _: sim.call("root", "POST", f"{sim.path(101)}/status/start"),
    )
    run.error("guest", **declaration)
    assert "rebuild_discard: false" in run.error("guest", **declaration)
    assert former in sim.volumes(101)


def test_waiting_for_the_nodes_other_backups_uses_up_no_wait_timeout(sim, run, clock):
    add_vm(sim)
    add_vm(sim, 102, "other")
    sim.slow_task("vzdump", 60, vmid=102)
    begin(sim, "POST", "/nodes/pve1/vzdump", vmid=102)
    sim.intercept("GET", "/nodes/pve1/tasks*", nth=40, before=lambda _: sim.finish_tasks())
    with clock.hurried():
        run("guest", **END, wait_timeout=5)
    assert sum(clock.pauses) > 5
    assert len(sim.backups(101)) == 1


def test_many_guests_at_once_each_get_theirs(sim, run):
    vmids = range(101, 109)
    for vmid in vmids:
        add_vm(sim, vmid, f"web{vmid}", running=True)
    sim.set(task_seconds=0.01)
    at_once(*(lambda vmid=vmid: run("guest_state", **{**END, "vmid": vmid}) for vmid in vmids))
    assert sim.guests() == {}
    assert [len(sim.backups(vmid)) for vmid in vmids] == [1] * 8


def test_the_result_names_the_backup_of_a_failed_run_and_so_does_the_next(sim, run):
    declaration = ending_vm(sim)
    sim.fail_task("qmdestroy", "storage is busy")
    failed = run.attempt("guest", **declaration)
    assert failed["failed"]
    assert [failed["final_backup"]] == sim.backups(101)
    assert run("guest", **declaration)["final_backup"] == failed["final_backup"]


def test_after_a_failed_backup_the_guest_stays_stopped_and_its_approved_plan_still_holds(sim, run, tmp_path):
    hosts, playbooks = {"web": ending_vm(sim)}, Playbooks(run, tmp_path / "plan.json")
    playbooks.plan(hosts)
    sim.fail_task("vzdump", "No space left on device")
    assert "was not destroyed, and this run does not start it" in playbooks.apply(hosts)["web"]
    assert "final_backup" not in playbooks.results["web"]
    assert not sim.guest(101).running
    assert playbooks.apply(hosts) == {}
    assert 101 not in sim.guests()
