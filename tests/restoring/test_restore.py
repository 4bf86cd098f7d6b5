import re

import pytest

from tests.docs.pages import declared, example
from tests.permissions.test_permissions_resilience import privileges
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
LATEST = {"backup": "latest"}


def lose(sim, vmid):
    sim.call("root", "DELETE", sim.path(vmid))
    sim.settle()
    sim.refresh_listing()


def lost_vm(sim, **config):
    add_vm(sim, **config)
    volume = sim.add_backup(101)
    lose(sim, 101)
    return volume


def refusal(run, **arguments):
    run.sim.clear_requests()
    checked, real = (run.error("guest", **arguments, check=check) for check in (True, False))
    assert (checked, run.sim.writes) == (real, [])
    return real


@both_releases
def test_the_pages_vm_comes_back_from_its_newest_backup_and_is_reconciled(sim, run):
    add_vm(sim, 130, "db1", scsi1="local-lvm:2,backup=0", ide2="local-lvm:cloudinit", cipassword="secret", cores=2)
    sim.add_backup(130, ctime=1_700_000_000)
    sim.call("root", "PUT", f"{sim.path(130)}/config", onboot=1)
    newest, nic = sim.add_backup(130, ctime=1_800_000_000), sim.config(130)["net0"]
    lose(sim, 130)
    options = declared("docs/protect/restoring.md", "backup: latest")
    result = converges(run, "guest", checker="operator", name="db1", **options)
    assert result["sent"][0] == ("qemu", {"archive": newest, "name": "db1", "storage": "local-lvm", "vmid": "130"})
    assert example("docs/protect/restoring.md", "+backup").splitlines()[-1][1:] in result["diff"]["after"].splitlines()
    config = sim.config(130)
    assert (config["net0"], config["onboot"], config["cores"], sim.guest(130).running) == (nic, 1, 4, True)
    assert "lacks scsi1" in result["warnings"][0]


@both_releases
def test_a_containers_plan_names_the_mount_that_comes_back_empty(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/kept,backup=1", mp1="local-lvm:2,mp=/skipped", node="pve2")
    volume = sim.add_backup(201)
    lose(sim, 201)
    arguments = {"type": "ct", "vmid": 201, "name": "box", "backup": volume, "pool": "team"}
    found = changes(converges(run, "guest_restore", checker="operator", **arguments))
    assert [key for key in found if key.startswith("backup")] == ["backup.mp1"]
    assert found["backup.mp1"][1].endswith("comes back empty")
    guest = sim.guest(201)
    assert (guest.node, guest.pool, sim.config(201)["rootfs"][:10]) == ("pve2", "team", "local-lvm:")


def test_a_guest_that_exists_is_never_overwritten_and_costs_no_more(sim, run):
    add_vm(sim)
    sim.add_backup(101)
    assert is_settled(run, "guest", vmid=101, node="pve1", restore=LATEST)
    assert len(sim.requests) == 1


def test_a_guest_that_appears_at_the_last_moment_is_left_alone(sim, run):
    lost_vm(sim)
    sim.intercept("POST", "*/qemu", before=lambda _: add_vm(sim, name="other", cores=3))
    assert "left alone" in run.error("guest", vmid=101, name="web", restore=LATEST)
    assert (sim.guest(101).name, sim.config(101)["cores"]) == ("other", 3)


@pytest.mark.parametrize(("unique", "same"), [(None, False), (False, True)])
def test_a_copy_beside_its_original_gets_new_mac_addresses(sim, run, unique, same):
    add_vm(sim, net0=f"virtio,bridge=vmbr0,link_down={int(same)}")  # only an unplugged NIC may keep its MAC
    restore = {"backup": sim.add_backup(101), "unique": unique}
    found = changes(converges(run, "guest", checker="operator", name="copy", restore=restore))
    assert found["backup.name"] == (None, "web, restored as copy")
    assert (sim.config(100)["net0"] == sim.config(101)["net0"]) is same


def test_a_read_only_token_says_what_it_cannot_know_and_a_blind_run_writes_nothing(sim, run):
    lost_vm(sim)
    sim.add_token("manage", {"/": privileges("SteadyManage", sim.release)})
    declared = {"vmid": 101, "name": "web", "restore": LATEST, "disks": {"scsi0": {"size": "20G"}}, "state": "started"}
    sim.clear_requests()
    plan = run("guest", **declared, check=True, who="auditor")
    found = changes(plan)
    assert (plan["changed"], found["guest"][1], found["scsi0.size"][1]) == (True, "restore of its latest backup", "20G")
    assert "cannot know" in plan["warnings"][0]
    assert "VM.Backup on /vms/101" in run.error("guest", **declared, who="manage")
    made = run("guest_restore", vmid=101, **LATEST, check=True, who="auditor")
    later = run("vm_disks", guest=made["guest"], disks=declared["disks"], check=True, who="auditor")
    assert ("not a plan" in later["warnings"][0], sim.writes) == (True, [])


@both_releases
def test_the_documented_privileges_are_enough(sim, run):
    lost_vm(sim)
    added = re.search(r'--privs "(.*?)"', example("docs/protect/restoring.md", "pveum"))[1].split()
    sim.add_token("manage", {"/": [*privileges("SteadyManage", sim.release), *added]})
    converges(run, "guest", checker="manage", who="manage", vmid=101, name="web", restore=LATEST, state="started")
    assert sim.guest(101).running


def test_what_cannot_be_restored_is_refused_by_name(sim, run):
    volume, web = lost_vm(sim), {"vmid": 101, "name": "web"}
    assert volume in refusal(run, **web, restore={"backup": volume.replace(".vma", "0.vma")})
    assert "there is none of VM 102" in refusal(run, vmid=102, restore=LATEST)
    assert "Give the vmid" in refusal(run, name="web", restore=LATEST)
    assert "Set type: vm" in refusal(run, **web, type="ct", restore={"backup": volume})
    assert "is on pve1, where pve2 cannot" in refusal(run, **web, node="pve2", restore=LATEST)
    assert "no storage 'tank'" in refusal(run, **web, restore={**LATEST, "storage": "tank"})
    assert "backup: '/tmp/x.vma' is not" in refusal(run, **web, restore={"backup": "/tmp/x.vma"})
    assert "clone and restore are both given" in refusal(run, **web, restore=LATEST, clone={"source": "tpl"})
    assert "force" in refusal(run, **web, restore={**LATEST, "force": True})


def test_what_a_failed_restore_leaves_does_not_pass_for_the_guest(sim, run):
    lost_vm(sim)
    sim.fail_task("qmrestore", "out of space")
    assert "out of space" in run.error("guest", vmid=101, restore=LATEST, state="started")
    assert "qm destroy 101" in refusal(run, vmid=101, restore=LATEST, state="started")


def test_only_the_first_copy_of_a_lost_guest_keeps_its_mac_addresses(sim, run):
    restore = {"backup": lost_vm(sim)}
    run("guest", vmid=102, restore=restore)
    assert "vm web (102) has the MAC address" in run.error("guest", vmid=101, restore=restore)
    run("guest", vmid=101, restore={**restore, "unique": True})
    assert sim.config(101)["net0"] != sim.config(102)["net0"]


@pytest.mark.parametrize(("rules", "writes"), [([], ["qemu", "0", "start"]), ([SSH], ["qemu", "start"])])
def test_one_task_reads_the_firewall_that_the_backup_has_brought(sim, run, rules, writes):
    add_vm(sim)
    sim.set_firewall(101, rules=[SSH])
    sim.add_backup(101)
    lose(sim, 101)
    sim.clear_requests()
    run("guest", vmid=101, restore=LATEST, firewall={"rules": rules}, allow_inactive_firewall=True, state="started")
    assert [write.path.rpartition("/")[2] for write in sim.writes] == writes
    assert is_settled(run, "guest", vmid=101, firewall={"rules": rules})


def test_the_role_clears_the_backups_rules_before_the_first_start(ansible, server):
    add_ct(server)
    server.set_firewall(201, rules=[SSH])
    server.add_backup(201)
    lose(server, 201)
    host = {"guest_type": "ct", "guest_vmid": 201, "guest_restore": LATEST, "guest_firewall": {"rules": []}}
    server.clear_requests()
    ansible.apply({"box": {**host, "guest_state": "started"}})
    assert [write.path.rpartition("/")[2] for write in server.writes] == ["lxc", "0", "start"]
