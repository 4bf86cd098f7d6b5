"""An id that another guest once had, and a guest that is lost."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
CLONE = {"name": "new", "clone": {"source": "tpl"}}
CREATE = {"name": "new", "node": "pve1", "create": {}}


@pytest.fixture(autouse=True)
def guests(sim):
    sim.add_storage("tank", "zfspool")
    add_vm(sim, 9000, "tpl", template=True)
    add_vm(sim, 100, "old", scsi0="tank:1")


LEFTOVERS = {
    "exclusion": lambda sim: sim.add_backup_job("all", exclude=100),
    "membership": lambda sim: sim.add_backup_job("nightly", 100, 9000),
    "only member": lambda sim: sim.add_backup_job("own", 100),
    "backups": lambda sim: (sim.add_backup_job("all", all=1), sim.add_backup(100)),
    "ha": lambda sim: sim.set_ha(100, "stopped"),
    "replication": lambda sim: sim.add_replication(100, "pve2"),
    "pool": lambda sim: sim.call("root", "PUT", "/pools/team", vms="100"),
    "permissions": lambda sim: sim.add_user("kim", {"/vms/100": ["PVEVMAdmin"]}),
    "firewall": lambda sim: sim.set_firewall(100, enable=1, rules=[SSH]),
}


def leave(sim, leftover):
    LEFTOVERS[leftover](sim)
    sim.settle()
    sim.lose(100)


@pytest.mark.parametrize("leftover", LEFTOVERS)
def test_an_id_that_is_picked_has_no_past(sim, run, leftover):
    leave(sim, leftover)
    jobs = sim.backup_jobs()
    assert converges(run, "guest", **CREATE)["guest"]["vmid"] == 101
    assert sim.backup_jobs() == jobs


def test_a_range_whose_free_ids_all_have_a_past_is_refused(sim, run):
    leave(sim, "exclusion")
    assert "former guest's jobs, backups or permissions (100)" in refusal(run, "guest", **CLONE, vmid_range="100-100")


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_declared_id_leaves_its_former_places_before_the_guest_is_created(sim, run):
    sim.add_backup_job("all", exclude="100,9000")
    sim.add_backup_job("nightly", 100, 9000)
    sim.call("root", "DELETE", sim.path(100))
    result = converges(run, "vm_clone", vmid=100, name="new", source="tpl")
    assert [call for call, _ in result["sent"]] == ["all", "nightly", "clone"]
    assert changes(result)["former.backup_jobs.all"] == ("a former guest's exclusion", None)
    assert sim.backup_jobs()["all"]["exclude"] == "9000"
    assert sim.backup_jobs()["nightly"]["vmid"] == "9000"


def test_a_login_that_may_not_edit_the_job_creates_no_guest(sim, run):
    leave(sim, "exclusion")
    sim.add_token("reader", {"/": ["PVEAuditor", "PVEVMAdmin", "PVEDatastoreUser", "PVESDNUser"]})
    assert "Sys.Modify" in run.error("guest", vmid=100, **CLONE, who="reader")
    assert 100 not in sim.guests()


@pytest.mark.parametrize(
    ("leftover", "says", "line"),
    [
        ("only member", "backup_jobs: [own]", {"backup_jobs": ["own"]}),
        ("ha", "ha-manager remove vm:100", None),
        ("replication", "pvesr delete 100-0 --force", None),
        ("pool", "pool: absent", {"pool": "absent"}),
        ("permissions", "on /vms/100 for kim", {"start_empty": True}),
        ("firewall", "a firewall with enable, rules", {"firewall": {"enable": False, "rules": []}}),
    ],
)
def test_what_no_plan_removes_from_a_declared_id_is_refused(sim, run, leftover, says, line):
    leave(sim, leftover)
    assert says in refusal(run, "guest", vmid=100, **CREATE)
    if line:
        run("guest", vmid=100, **CREATE, **line)
        assert not sim.guest(100).pool


def test_a_clone_does_not_mind_a_firewall_that_was_left(sim, run):
    leave(sim, "firewall")
    converges(run, "guest", vmid=100, **CLONE)
    assert run("guest_info", vmid=100)["guests"][0].get("firewall", {}).get("rules", []) == []


def test_a_restored_guest_keeps_its_own_places(sim, run):
    sim.add_backup(100)
    leave(sim, "membership")
    run("guest", vmid=100, name="old", restore={"backup": "latest"})
    assert sim.backup_jobs()["nightly"]["vmid"] == "100,9000"


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_lost_guest_does_not_come_back_empty_unless_asked(sim, run, kind):
    add_ct(sim, 9001, "base", template=True)
    declared = {"type": kind, "vmid": 120, "name": "db", "clone": {"source": "tpl" if kind == "vm" else "base"}}
    sim.add_backup_job("nightly", 9000)
    run("guest", **declared, backup_jobs=["nightly"])
    volume = sim.add_backup(120)
    sim.lose(120)

    sim.clear_requests()
    for who, check in (("auditor", True), ("admin", True), ("admin", False)):
        message = run.error("guest", **declared, backup_jobs=["nightly"], who=who, check=check)
        assert "start_empty: true" in message
    assert volume in message
    assert volume in run.error(f"{kind}_clone", vmid=120, name="db", **declared["clone"], who="operator")
    sim.add_token("jobs", {"/": ["PVEAuditor", "Datastore.Allocate"]})
    assert "To see whose they are takes VM.Backup" in run.error("guest", **declared, who="jobs")
    assert sim.writes == []

    converges(run, "guest", **declared, backup_jobs=["nightly"], start_empty=True)
    assert is_settled(run, "guest", **declared, backup_jobs=["nightly"])


def test_the_backups_of_another_guest_or_of_a_template_do_not_hold_a_new_guest_up(sim, run):
    leave(sim, "backups")
    assert "gets the vmid of old" in run("guest", vmid=100, **CLONE)["warnings"][0]
    sim.add_backup(9000)
    sim.lose(9000)
    assert run("guest", **{**CREATE, "name": "tpl"}, vmid=9000, state="template")["changed"]


@pytest.mark.parametrize("holder", ["job", "storage"])
def test_a_new_guest_does_not_have_the_backups_of_its_ids_former_owner_pruned(sim, run, holder):
    retention = {"prune-backups": "keep-last=3"}
    sim.add_backup_job("all", all=1, **(retention if holder == "job" else {}))
    sim.call("root", "PUT", "/storage/local", **(retention if holder == "storage" else {}))
    volume = sim.add_backup(100)
    sim.lose(100)
    sim.clear_requests()
    for check in (True, False):
        message = run.error("guest", vmid=100, **CLONE, check=check)
        assert f"the backup job all would prune that guest's backups, such as {volume}" in message
    assert sim.writes == []
    assert run("guest", vmid=100, **CLONE, start_empty=True)["changed"]


@pytest.mark.parametrize("reason", ["protected", "keeps all", "excluded"])
def test_backups_that_no_job_would_prune_leave_their_id_free(sim, run, reason):
    sim.call("root", "PUT", "/storage/local", **{"prune-backups": "keep-last=3"})
    sim.add_backup_job("all", all=1, **({"prune-backups": "keep-all=1"} if reason == "keeps all" else {}))
    sim.add_backup(100, protected=reason == "protected")
    sim.lose(100)
    assert run("guest", vmid=100, **CLONE, backup_jobs={"all": "absent" if reason == "excluded" else True})["changed"]


def restoring(name, backup="latest"):
    return {"vmid": 100, "name": name, "restore": {"backup": backup}}


def test_a_backup_of_another_guest_is_restored_only_by_its_volume(sim, run):
    volume = sim.add_backup(100)
    sim.lose(100)
    sim.clear_requests()
    for check in (True, False):
        assert f"are of old, not of web. If that is the same guest, set backup: {volume}" in run.error(
            "guest", **restoring("web"), check=check
        )
    assert sim.writes == []
    run("guest", **restoring("web", volume))
    assert sim.guest(100).name == "web"


def test_the_latest_backup_is_the_newest_sound_one_of_that_guest(sim, run):
    sound, content = sim.add_backup(100, ctime=1000, verification="ok"), sim.volume(100, "scsi0").content
    sim.write_volume(100, "scsi0")
    damaged = sim.add_backup(100, ctime=2000, verification="failed")
    sim.lose(100)
    add_vm(sim, 100, "payroll")
    sim.add_backup(100, ctime=3000)
    sim.lose(100)
    result = converges(run, "guest", checker="operator", **restoring("OLD"))
    assert result["sent"][0][1]["archive"] == sound
    assert sim.volume(100, "scsi0").content == content
    assert damaged in result["warnings"][0]


def test_an_older_backup_is_not_taken_because_the_guest_was_renamed(sim, run):
    sim.add_backup(100, ctime=1000)
    edit(sim, 100, name="renamed")
    newest = sim.add_backup(100, ctime=2000)
    sim.lose(100)
    assert f"set backup: {newest}" in run.error("guest", **restoring("old"))


def test_a_guest_whose_backups_are_all_damaged_is_refused(sim, run):
    sim.add_backup(100, verification="failed")
    sim.lose(100)
    assert "each of its backups has failed" in run.error("guest", **restoring("old"))


@pytest.mark.parametrize(("storage", "is_refused"), [("local", True), ("vault", False)])
def test_a_node_that_is_offline_stops_a_restore_if_it_may_hold_a_newer_backup(sim, run, storage, is_refused):
    sim.add_storage("vault", "nfs", content=["backup"])
    volume = sim.add_backup(100, storage)
    sim.lose(100)
    sim.set_offline("pve2")
    result = run.attempt("guest", **restoring("old"))
    assert (f"the newest of the others, set backup: {volume}" in result.get("msg", "")) is is_refused
    assert (100 in sim.guests()) is not is_refused
