"""The backup before a guest is destroyed or rebuilt."""

import pytest

from tests.pvesim import SECRET
from tests.support import ha
from tests.support.backups import add_login, archive, keep, saved
from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.rebuilds import NEW_LABEL, cloned_ct, cloned_vm, contents
from tests.support.role import play_role
from tests.support.saved_plans import Playbooks

END = {"vmid": 101, "state": "absent", "final_backup": "local"}
both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
both_types = pytest.mark.parametrize(("add", "slot"), [(add_vm, "scsi0"), (add_ct, "rootfs")])


def calls(result):
    return [call for call, _ in result["sent"]]


@both_releases
@both_types
def test_a_guest_is_shut_down_backed_up_and_then_destroyed(sim, run, add, slot):
    add(sim, 101, running=True)
    content = sim.write_volume(101, slot)
    result = converges(run, "guest_state", who=add_login(sim, "VM.Backup"), **END)
    (backup,) = sim.backups(101)
    assert calls(result) == ["shutdown", "vzdump", "101"]
    assert changes(result)["final_backup"] == (None, "back it up to local before it is destroyed")
    assert saved(sim, backup) == {slot: content}
    assert backup in result["warnings"][0]
    assert result["final_backup"] == backup
    assert 101 not in sim.guests()


def test_a_template_is_backed_up_too(sim, run):
    add_vm(sim, template=True)
    converges(run, "guest_state", allow_template=True, **END)
    assert len(sim.backups(101)) == 1


@both_releases
@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_guest_under_ha_stays_down_for_its_backup_and_comes_back_from_it(sim, run, kind):
    sim.set(**ha.QUICK)
    ha.add_guest(sim, kind, ha=True)
    result = converges(run, "guest_state", purge=True, **END)
    assert calls(result).index("shutdown") < calls(result).index("vzdump")
    assert 101 not in sim.guests()
    converges(run, "guest", "admin", type=kind, vmid=101, node="pve1", restore={"backup": "latest"})
    assert "description" not in sim.config(101)


@pytest.mark.parametrize(
    ("add", "config", "advice"),
    [
        (add_vm, {"scsi1": "local-lvm:1,backup=0"}, "declare scsi1: {backup: true}"),
        (add_vm, {"efidisk0": "local-lvm:1"}, "set bios: ovmf"),
        (add_ct, {"mp0": "local-lvm:1,mp=/data"}, "declare mp0: {backup: true}"),
    ],
)
def test_a_volume_that_the_backup_would_skip_is_refused(sim, run, add, config, advice):
    add(sim, 101, running=True, **config)
    assert advice in refusal(run, "guest_state", **END)


def test_an_unused_volume_is_refused(sim, run):
    add_vm(sim, scsi1="local-lvm:1")
    edit(sim, 101, delete="scsi1")
    assert "unused0: {state: absent, volume: local-lvm:vm-101-disk-1}" in refusal(run, "guest_state", **END)


def test_a_volume_that_the_shutdown_would_detach_is_refused(sim, run):
    add_vm(sim, running=True, sata1="local-lvm:1", hotplug=0)
    edit(sim, 101, delete="sata1")
    assert "revert the pending change of sata1" in refusal(run, "guest_state", **END)


def test_a_pending_backup_option_counts_since_the_shutdown_applies_it(sim, run):
    add_ct(sim, 101, running=True, mp0="local-lvm:1,mp=/data")
    assert run("ct_disks", vmid=101, disks={"mp0": {"backup": True}})["pending"] == ["mp0"]
    converges(run, "guest_state", **END)
    assert set(saved(sim, sim.backups(101)[0])) == {"rootfs", "mp0"}


def test_a_mount_point_that_the_node_excludes_is_refused(sim, run):
    add_ct(sim, 101, mp0="local-lvm:1,mp=/srv/data,backup=1")
    sim.set(vzdump_conf={"exclude-path": "/var/cache,/srv"})
    assert "excludes /srv." in refusal(run, "guest_state", **END)


def test_what_does_not_go_with_the_guest_need_not_be_in_the_backup(sim, run):
    add_vm(sim, 102, "other")
    add_vm(sim, scsi1="local-lvm:vm-102-disk-0,backup=0", ide2="local-lvm:cloudinit")
    converges(run, "guest_state", **END)
    assert set(saved(sim, sim.backups(101)[0])) == {"scsi0"}


def test_a_seed_of_user_data_need_not_be_in_the_backup(sim, run):
    add_vm(sim)
    sim.call("root", "PUT", "/storage/local", content="images,iso,import,backup,vztmpl")
    run("guest", vmid=101, user_data={"packages": ["git"]})
    converges(run, "guest_state", **END)
    assert len(sim.backups(101)) == 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [("nas", "has no storage 'nas'"), ("local-lvm", "does not hold the content backup"), (True, "takes the name of")],
)
def test_a_storage_that_takes_no_backup_is_refused(sim, run, value, cause):
    add_vm(sim, running=True)
    assert cause in refusal(run, "guest_state", **{**END, "final_backup": value})


@pytest.mark.parametrize("value", [False, "false", "absent", ""])
def test_it_can_be_switched_off(sim, run, value):
    add_vm(sim)
    assert calls(converges(run, "guest_state", **{**END, "final_backup": value})) == ["101"]


def test_a_login_that_may_not_back_up_is_refused_before_the_shutdown(sim, run):
    add_vm(sim, running=True)
    assert "Grant it VM.Backup on /vms/101" in run.error("guest_state", who=add_login(sim), **END)
    assert sim.writes == []


def test_the_doctor_names_the_privileges(sim, run):
    add_vm(sim)
    login = {"api_token_id": f"ansible@pve!{add_login(sim)}", "api_token_secret": SECRET}
    advice = Advice(run, {"web": {"final_backup": "local"}}, **login)
    assert advice.lacks == {("VM.Backup", "/vms")}
    assert "not taken again" in advice.text


def test_it_costs_a_guest_that_stays_no_request(sim, run):
    add_vm(sim)
    counts = []
    for more in ({}, {"final_backup": "local"}):
        assert is_settled(run, "guest", vmid=101, **more)
        counts.append(len(sim.requests))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(("more", "is_protected"), [((), True), (("Datastore.Allocate",), False)])
@pytest.mark.parametrize("place", ["storage", "node"])
def test_no_older_backup_is_pruned_although_the_retention_is_full(sim, run, place, more, is_protected):
    add_vm(sim)
    older = [sim.add_backup(101, ctime=day * 86400) for day in (1, 2)]
    keep(sim, "keep-last=1") if place == "storage" else sim.set(vzdump_conf={"prune-backups": "keep-last=1"})
    converges(run, "guest_state", who=add_login(sim, "VM.Backup", *more), **END)
    *kept, final = sim.backups(101)
    assert kept == older
    assert archive(sim, final).protected is is_protected


def test_a_storage_with_no_place_left_for_it_is_refused_before_the_shutdown(sim, run):
    add_vm(sim, running=True)
    for day in range(6):
        sim.add_backup(101, ctime=(day + 1) * 86400, protected=day > 0)
    keep(sim, "keep-last=1")
    assert "Datastore.Allocate on /storage/local" in run.error("guest_state", who=add_login(sim, "VM.Backup"), **END)
    assert sim.writes == []


@pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])
def test_a_rebuild_backs_the_stopped_guest_up_before_it_swaps_a_disk(sim, run, origin):
    declaration = {**origin(sim), "final_backup": "local", "rebuild_discard": True}
    former = contents(sim)
    result = converges(run, "guest_rebuild", **declaration)
    (backup,) = sim.backups(101)
    assert calls(result)[calls(result).index("shutdown") + 1] == "vzdump"
    assert changes(result)["final_backup"] == (None, "back it up to local before its rebuild to new")
    assert saved(sim, backup) == former
    assert NEW_LABEL in sim.config(101)["description"]
    assert sim.guest(101).running


def test_the_safeguard_does_not_count_it_as_a_change_that_it_cannot_undo(sim, run):
    result = run("guest", **cloned_vm(sim), final_backup="local", safeguard=True)
    assert result["warnings"] == [f"vm web (101): its final backup is {sim.backups(101)[0]}."]


def test_a_rebuild_is_refused_only_for_a_volume_that_it_replaces(sim, run):
    declaration = {
        **cloned_vm(sim, scsi0="local-lvm:8,backup=0", scsi1="local-lvm:1,backup=0"),
        "final_backup": "local",
    }
    message = refusal(run, "guest", **declaration)
    assert "leave out scsi0" in message
    assert "scsi1" not in message


@pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])
def test_the_backup_of_a_rebuild_restores_the_former_build(sim, run, origin):
    declaration, former = origin(sim), contents(sim)
    description = sim.config(101)["description"]
    run("guest", **declaration, final_backup="local")
    sim.lose(101)
    back = {"type": declaration.get("type", "vm"), "vmid": 101, "node": "pve1", "build": "old", "state": "started"}
    converges(run, "guest", "admin", restore={"backup": "latest"}, **back)
    assert contents(sim) == former
    assert sim.config(101)["description"].strip() == description.strip()


@both_types
def test_a_final_backup_on_a_backup_server_restores(sim, run, add, slot):
    sim.add_backup_server(namespace="shop")
    add(sim, 101, running=True)
    content, kind = sim.write_volume(101, slot), "vm" if add is add_vm else "ct"
    converges(run, "guest_state", **{**END, "final_backup": "pbs"})
    assert sim.backups(101)[0].startswith(f"pbs:backup/{kind}/101/")
    run("guest_restore", type=kind, vmid=101, node="pve1", backup="latest")
    assert sim.volume(101, slot).content == content


def test_the_role_takes_it_once_for_a_rebuild_and_once_for_the_end(sim, run):
    declaration = {**cloned_vm(sim), "final_backup": "local", "rebuild_discard": True}
    results = [play_role(run, each)[0] for each in (declaration, {**declaration, "state": "absent"})]
    assert not any(result["failed"] for result in results)
    assert [result["final_backup"] for result in results] == sim.backups(101)


def test_a_saved_plan_shows_it_and_is_not_carried_out_without_it(sim, run, tmp_path):
    add_vm(sim, running=True)
    playbooks = Playbooks(run, tmp_path / "plan.json")
    playbooks.plan({"web": END})
    assert "back it up to local before it is destroyed" in playbooks.output
    assert "final_backup" in playbooks.refusal({"web": {**END, "final_backup": None}})
    assert playbooks.apply({"web": END}) == {}
    assert len(sim.backups(101)) == 1


def test_the_playbook_destroy_takes_it(sim, run, tmp_path):
    add_vm(sim)
    hosts = {"web": {"vmid": 101, "final_backup": "local"}}
    playbooks = Playbooks(run, None)
    assert playbooks.apply(hosts, playbook="destroy", guest_hosts="web") == {}
    assert 101 not in sim.guests()
    assert [playbooks.results["web"]["final_backup"]] == sim.backups(101)
