"""The playbook restore: which backup each missing guest gets, and what becomes of it."""

import re

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from tests.docs.pages import as_options, example
from tests.permissions.test_permissions_resilience import privileges
from tests.pvesim import SECRET
from tests.support.backups import add_login
from tests.support.disturbances import sent
from tests.support.doctor import Advice
from tests.support.guests import add_vm, edit
from tests.support.rebuilds import cloned_vm
from tests.support.restores import CLONE, DAY, HOUR, ago, lose, named, restored

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
WEB = {"vmid": 101, **CLONE}
KEY = "aa:" * 31 + "aa"


@both_releases
def test_missing_guests_come_back_and_are_reconciled_and_the_others_are_untouched(sim, restores):
    add_vm(sim, 102, "kept", cores=1)
    add_vm(sim, 101, "web", cores=1)
    sim.add_backup(101, "pbs", ctime=ago(3 * DAY))
    content = sim.write_volume(101, "scsi0")
    newest = sim.add_backup(101, "pbs", ctime=ago(9 * HOUR + 60))
    sim.lose(101)
    box, gone = lose(sim, 201, "box", type="ct"), lose(sim, 103, "gone")
    declared = {"config": {"cores": 4}, "state": "started"}
    hosts = {
        "web": {**WEB, **declared},
        "box": {"type": "ct", "create": {"ostemplate": "local:vztmpl/gone.tar.gz"}, **declared},
        "kept": {"vmid": 102, **CLONE, **declared},
        "gone": {"vmid": 103, "state": "absent"},
    }
    assert restores.check(hosts) == {}
    assert f"+guest: restore of {newest}\n+backup.storage: pbs\n+backup.age: 9 hours, taken " in restores.output
    assert gone not in restores.output
    assert restores.restore(hosts) == {}
    assert restored(sim) == {101: newest, 201: box}
    assert sim.volume(101, "scsi0").content == content
    for vmid in (101, 201):
        assert sim.config(vmid)["cores"] == 4
        assert sim.guest(vmid).running
        assert "description" not in sim.config(vmid)
    assert [write for write in sim.writes if "/102" in write.path] == []
    assert restores.restore(hosts) == {}
    assert sim.writes == []


def test_a_guest_that_is_declared_absent_is_not_destroyed(sim, restores):
    add_vm(sim)
    assert restores.restore({"web": {"vmid": 101, "state": "absent"}}) == {}
    assert sim.writes == []


@pytest.mark.parametrize("which", [{"vmid": 102}, {}])
def test_a_guest_without_a_backup_fails_alone_and_is_never_created_empty(sim, restores, which):
    add_vm(sim, 9000, "tpl", template=True)
    volume = lose(sim)
    failures = restores.restore({"web": WEB, "db": {**CLONE, **which, "start_empty": True}})
    assert list(failures) == ["db"]
    assert "there is no backup of" in failures["db"]
    assert restored(sim) == {101: volume}
    assert set(sim.guests()) == {101, 9000}


def test_a_damaged_and_an_unfinished_backup_are_passed_over_and_named(sim, restores):
    add_vm(sim)
    sound = sim.add_backup(101, "pbs", ctime=ago(3 * DAY), verification="ok")
    damaged = sim.add_backup(101, "pbs", ctime=ago(2 * DAY), verification="failed")
    unfinished = sim.add_backup(101, "pbs", ctime=ago(DAY), unfinished=True)
    sim.lose(101)
    assert restores.converges({"web": CLONE}) == {101: sound}
    assert f"{unfinished} is unfinished; {damaged} has failed its verification" in restores.output


@pytest.mark.parametrize(
    ("before", "index"),
    [("2026-03-02", 0), ("2026-03-02T02:00:00Z", 0), ("2026-03-02 2:01 UTC", 1), ("2026-03-02T03:30+0200", 0)],
)
def test_a_date_takes_the_newest_backup_before_it(sim, restores, monkeypatch, before, index):
    add_vm(sim)
    volumes = [sim.add_backup(101, "pbs", ctime=1772330400 + day * DAY) for day in range(3)]  # 2026-03-01 02:00 UTC
    sim.lose(101)
    assert restores.converges({"web": {**WEB, "restore_before": before}}) == {101: volumes[index]}


@pytest.mark.parametrize(
    ("before", "words"),
    [("2001-01-01", "none is from before"), ("03/02/2026", "is not a date"), ("2026-02-30", "is not a date")],
)
def test_a_date_without_a_backup_or_a_meaning_is_refused(sim, restores, before, words):
    lose(sim)
    assert words in restores.refused("web", {**WEB, "restore_before": before})


def test_the_pages_plan_and_settings(sim, restores, monkeypatch):
    add_vm(sim, 130, "db", scsi1="local-lvm:2,backup=0")
    taken = 1769738400  # 2026-01-30 02:00 UTC
    oldest = sim.add_backup(130, "pbs", ctime=taken - DAY)
    sim.add_backup(130, "pbs", ctime=taken)
    sim.add_backup(130, "pbs", ctime=taken + DAY, verification="failed")
    sim.lose(130)
    monkeypatch.setattr("time.time", lambda: taken + 31 * HOUR)
    restores.check({"db": CLONE})
    assert set(example("docs/protect/restoring.md", "+backup").splitlines()) <= set(restores.output.splitlines())
    settings = as_options(yaml.safe_load(example("docs/protect/restoring.md", "concurrency")))
    assert restores.converges({"db": {**CLONE, **settings}}) == {130: oldest}


def test_the_plan_says_what_becomes_of_each_disk_that_the_backup_lacks(sim, restores):
    lose(sim, scsi1="local-lvm:2,backup=0", scsi2="local-lvm:3,backup=0")
    lose(sim, 201, "box", type="ct", mp0="local-lvm:1,mp=/data")
    disks = {slot: {"storage": "local-lvm", "size": "2G"} for slot in ("scsi1", "scsi3")}
    restores.converges({"web": {**WEB, "disks": disks}, "box": {"type": "ct"}})
    fates = dict(re.findall(r"^\+backup\.(\w+\d): (.*)$", restores.output, re.MULTILINE))
    assert fates.keys() == {"scsi1", "scsi2", "scsi3", "mp0"}
    assert fates["scsi1"].endswith("does not come back; a new, empty disk takes its slot")
    assert fates["scsi2"].endswith("does not come back")
    assert fates["scsi3"].endswith("a new, empty disk takes its slot")
    assert fates["mp0"].endswith("comes back empty")
    assert {"scsi1", "scsi2", "scsi3"} & sim.config(101).keys() == {"scsi1", "scsi3"}


def test_the_storage_to_search_tells_two_namespaces_apart(sim, restores):
    sim.add_backup_server("staging", sim.add_backup_server(namespace="live"), namespace="staging")
    live, _ = lose(sim, age=DAY), lose(sim, storage="staging")
    assert "backup_storage: pbs" in restores.refused("web", WEB)
    assert "Those are local, pbs, staging" in restores.refused("web", {**WEB, "restore": {"backup_storage": "psb"}})
    assert restores.converges({"web": {**WEB, "restore": {"backup_storage": "pbs"}}}) == {101: live}


def test_a_server_that_is_down_or_lacks_its_key_does_not_lead_to_an_older_backup(sim, restores):
    datastore = sim.add_backup_server(key=KEY)
    add_vm(sim)
    sim.add_backup(101, "local", ctime=ago(DAY))
    sim.add_backup(101, "pbs")
    sim.lose(101)
    sim.add_backup_server("pbs", datastore)
    assert "pvesm set pbs --encryption-key" in restores.refused("web", WEB)
    assert "cannot be read" in restores.refused("web", CLONE)
    datastore.is_reachable = False
    assert "the backups on pbs cannot be read now" in restores.refused("web", WEB)


def test_a_login_that_cannot_see_backups_is_told_the_privilege(sim, restores):
    lose(sim)
    assert "VM.Backup on /vms/101" in restores.refused("web", WEB, who="auditor")
    assert "VM.Backup on /vms and" in restores.refused("web", CLONE, who="auditor")


@both_releases
def test_the_documented_privileges_are_enough(sim, restores):
    volume = lose(sim)
    added = re.search(r'--privs "(.*?)"', example("docs/protect/restoring.md", "pveum"))[1].split()
    sim.add_token("manage", {"/": [*privileges("SteadyManage", sim.release), *added]})
    assert restores.converges({"web": {**CLONE, "state": "started"}}, who="manage") == {101: volume}


def test_a_guest_that_someone_brings_back_meanwhile_is_left_alone(sim, restores):
    volume = lose(sim, cores=1)

    def by_hand():
        sim.call("root", "POST", "/nodes/pve1/qemu", vmid=101, archive=volume)

    failures = restores.restore({"web": {**WEB, "config": {"cores": 4}}}, meanwhile=by_hand)
    assert "left alone" in failures["web"]
    assert sim.writes == []


# What the guest was before


def test_a_linked_clone_comes_back_whole_without_its_template_and_a_template_as_one(sim, restores, run):
    add_vm(sim, 9000, "tpl", template=True)
    run("guest", vmid=101, name="web", clone={"source": "tpl", "full": False, "pool": "team"})
    volumes = {vmid: sim.add_backup(vmid, "pbs") for vmid in (101, 9000)}
    for vmid in (101, 9000):
        sim.lose(vmid)
    hosts = {"web": {"clone": {"source": "tpl", "full": False, "pool": "team"}}, "tpl": {"state": "template"}}
    assert restores.converges(hosts) == volumes
    assert sim.volume(101, "scsi0").parent is None
    assert sim.guest(101).pool == "team"
    assert sim.config(9000)["template"] == 1


def test_an_outdated_build_is_restored_and_not_rebuilt(sim, restores, run):
    add_vm(sim, 9000, "tpl", template=True)
    run("guest", **WEB, name="web", build="one")
    content = sim.write_volume(101, "scsi0")
    sim.add_backup(101, "pbs")
    sim.lose(101)
    assert restores.restore({"web": {**WEB, "build": "two", "rebuild": "if_outdated", "rebuild_discard": True}}) == {}
    assert sim.volume(101, "scsi0").content == content
    assert sim.config(101)["description"].strip() == "[steady.proxmox build: one]"


def test_a_guest_keeps_its_seed_and_its_owner(sim, restores, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.call("root", "PUT", "/storage/local", content="backup,import,iso,vztmpl")
    declared = {**CLONE, "owner": "shop", "user_data": {"packages": ["git"]}, "state": "started"}
    vmid = run("guest", name="web", **declared)["guest"]["vmid"]
    before, volume = sim.config(vmid), sim.add_backup(vmid, "pbs")
    sim.lose(vmid)
    assert "belongs to" in restores.refused("web", {**declared, "owner": "blog"})
    assert restores.converges({"web": declared}) == {vmid: volume}
    for key in ("description", "tags", "scsi30", "net0"):
        assert sim.config(vmid)[key].strip() == before[key].strip()


def test_an_address_that_another_guest_has_got_since_is_refused(sim, restores):
    address = {"ipconfig0": "ip=192.0.2.100/24", "ide2": "local-lvm:cloudinit"}
    lose(sim, **address)
    add_vm(sim, 102, "new", **address)
    assert "vm new (102) has the" in restores.refused("web", WEB)


def test_a_renamed_guest_is_restored_under_its_new_name(sim, restores):
    add_vm(sim)
    edit(sim, 101, name="shop")
    volume = sim.add_backup(101, "pbs")
    sim.lose(101)
    assert restores.converges({"web": {**WEB, "config": {"name": "shop"}}}) == {101: volume}
    assert sim.guest(101).name == "shop"


# The way here from the other playbooks


@pytest.mark.parametrize("declared", [WEB, CLONE, {"vmid": 101}, {**WEB, "restore": {"backup": "latest"}}], ids=str)
def test_a_plan_for_a_lost_guest_leads_to_this_playbook(sim, restores, declared):
    add_vm(sim, 9000, "tpl", template=True)
    sim.add_backup_job("nightly", all=1, storage="pbs")
    lose(sim)
    restores.plan(named({"web": declared}), who="operator")
    assert "run the playbook steady.proxmox.restore" in restores.complaints["web"]


@pytest.mark.parametrize("value", ["latest", True])
def test_a_bare_guest_restore_leads_to_this_playbook(value):
    with pytest.raises(Refusal, match=r"run the playbook steady\.proxmox\.restore"):
        as_options({"guest_restore": value})


def test_settings_for_the_playbook_stand_beside_a_clone_and_are_checked_early(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    assert "restore.concurrency: " in run.error("guest", **WEB, name="web", restore={"concurrency": 0})
    run("guest", **WEB, name="web", restore={"backup_storage": "pbs"})
    assert sim.guest(101).name == "web"


@pytest.mark.parametrize("more", [(), ("VM.Backup",)])
def test_the_doctor_checks_the_privileges_of_such_settings(sim, run, more):
    add_vm(sim)
    login = {"api_token_id": f"ansible@pve!{add_login(sim, *more)}", "api_token_secret": SECRET}
    assert Advice(run, {"web": {}}, **login).lacks == set()
    lacks = Advice(run, {"web": {"restore": {"backup_storage": "local"}}}, **login).lacks
    assert lacks == (set() if more else {("VM.Backup", "/vms")})


def test_a_guest_on_a_dead_node_is_not_restored_and_the_way_on_is_named(sim, restores):
    add_vm(sim, node="pve2")
    sim.add_backup(101, "pbs")
    sim.set_offline("pve2")
    assert "out of /etc/pve/nodes/NODE" in restores.refused("web", WEB)


@pytest.mark.parametrize(("final_backup", "who"), [("pbs", "root"), (None, "admin")])
def test_a_guest_that_was_destroyed_on_purpose_is_created_again_under_a_new_vmid(sim, restores, run, final_backup, who):
    add_vm(sim, 9000, "tpl", template=True)
    sim.add_backup_job("nightly", all=1, storage="pbs")
    add_vm(sim, 100)
    sim.add_backup(100, "pbs", ctime=ago(DAY))
    run("guest", who=who, name="web", state="absent", final_backup=final_backup)
    assert run("guest", who="admin", name="web", **CLONE)["guest"]["vmid"] == 101


def test_a_guest_that_someone_else_has_destroyed_after_its_rebuild_counts_as_lost(sim, restores, run):
    sim.add_backup_job("nightly", all=1, storage="pbs")
    declaration = {**cloned_vm(sim), "final_backup": "pbs", "state": "stopped"}
    run("guest", who="admin", **declaration)
    sim.call("root", "DELETE", sim.path(101))
    assert "backups of it do" in run.error("guest", who="admin", name="web", clone=declaration["clone"])


def test_a_creation_reads_no_backup_whose_notes_name_another_guest(sim, restores, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.add_backup_job("nightly", all=1, storage="pbs")
    lose(sim, 150, "old", notes="old")
    run("guest", name="web", **CLONE)
    assert sent(sim, "GET", "*/extractconfig") == []
    assert "backups of it do" in run.error("guest", name="old", **CLONE)
