"""New system disks for a guest that keeps all else."""

import json
from itertools import cycle

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.rebuilds import (
    NEW,
    NEW_LABEL,
    OLD_LABEL,
    ORIGINS,
    cloned_ct,
    cloned_vm,
    contents,
    created_ct,
    imported_vm,
    leftovers,
    old_vm,
    uefi_vm,
)
from tests.support.saved_plans import Playbooks

GIB = 2**30
both_types = pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])


def snapshot(sim, name):
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname=name)


def build_of(run, vmid=101):
    return run("guest_info", vmid=vmid)["guests"][0].get("build")


def system(sim):
    return "rootfs" if "rootfs" in sim.config(101) else "scsi0"


def without_volumes(config):
    return {key: text for key, text in config.items() if ":vm-101-disk" not in str(text) and key != "description"}


@pytest.mark.parametrize(("origin", "discard"), list(zip(ORIGINS, cycle([False, True]))))
def test_the_sources_disks_are_new_and_all_else_is_kept(sim, run, origin, discard):
    declaration = origin(sim)
    config, before, sources = sim.config(101), contents(sim), sim.volumes(9000)
    supplied = {system(sim), *(contents(sim, 9000) if sources else ())}
    result = converges(run, "guest", **declaration, rebuild_discard=discard)

    after = contents(sim)
    assert {slot for slot in before if after[slot] != before[slot]} == supplied
    former = {content for slot, content in after.items() if slot not in before}
    assert former == (set() if discard else {before[slot] for slot in supplied})
    for slot in supplied:  # with their options and size
        assert sim.config(101)[slot].split(",")[1:] == config[slot].split(",")[1:]
        assert changes(result)[slot][0].endswith("(destroyed)" if discard else "(detached)")
    assert without_volumes(sim.config(101)) == without_volumes(config)
    described = sim.config(101)["description"].partition("[steady.proxmox system disks")[0]
    assert described.rstrip() == config["description"].rstrip().replace(OLD_LABEL, NEW_LABEL)
    assert (sim.guest(101).running, sim.guest(101).starts, sim.pending(101)) == (True, 2, {})
    assert (leftovers(sim), sim.volumes(9000)) == ([], sources)


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_the_plan_lists_what_is_replaced_and_what_is_kept(sim, run):
    result = converges(run, "guest", **uefi_vm(sim))
    assert changes(result) == {
        "rebuild.from": (None, "clone of vm tpl (9000)"),
        "rebuild.replaces": (None, "efidisk0, scsi0"),
        "rebuild.keeps": (None, "scsi1, its settings"),
        "efidisk0": ("local-lvm:vm-101-disk-0 (detached)", "local-lvm:(new)"),
        "scsi0": ("local-lvm:vm-101-disk-1, 8G (detached)", "local-lvm:(new), 8G"),
        "build": ("old", "new"),
        "power": ("running", "restarted"),
    }
    for slot in ("scsi0", "efidisk0"):
        assert sim.volume(101, slot).origin == sim.volume(9000, slot).content
    calls = [call for call, _ in result["sent"]]
    assert calls[calls.index("shutdown") :] == ["shutdown", "config", "start", "config", "config"]


def test_the_new_system_first_starts_with_the_runs_other_changes(sim, run):
    disks = {"scsi0": {"size": 12, "storage": "shared", "ssd": True}, "scsi2": {"size": 1, "storage": "local-lvm"}}
    declared = {"disks": disks, "config": {"cores": 4, "description": "More"}, "state": "started", "restart": "always"}
    run("guest", **cloned_vm(sim), **declared)
    booted, disk = sim.guest(101).started_with, sim.volume(101, "scsi0")
    assert (booted["cores"], "ssd=1" in booted["scsi0"], "scsi2" in booted) == (4, True, True)
    assert (disk.storage, disk.size, sim.guest(101).starts) == ("shared", 12 * GIB, 2)
    assert sim.config(101)["description"] == f"More\n\n{NEW_LABEL}"


@pytest.mark.parametrize(("running", "state"), [(False, "present"), (True, "stopped"), (False, "started")])
def test_the_power_ends_as_found_or_as_declared(sim, run, running, state):
    converges(run, "guest", **cloned_vm(sim, running=running), state=state)
    assert (sim.guest(101).running, build_of(run)) == (state == "started", "new")


def test_a_linked_disk_stays_with_its_template_and_a_qcow2_disk_keeps_its_format(sim, run):
    add_vm(sim, 9000, "linkable", template=True, scsi0="shared:2,format=qcow2")
    add_vm(sim, 9001, "raw", template=True, scsi0="local-lvm:2")
    old_vm(sim)
    converges(run, "guest", **NEW, clone={"source": "linkable", "full": False})
    assert sim.volume(101, "scsi0").parent == sim.volume(9000, "scsi0").volid
    converges(run, "guest", **{**NEW, "build": "newer"}, clone={"source": "raw"})
    disk = sim.volume(101, "scsi0")
    assert (disk.storage, disk.format, disk.parent, leftovers(sim)) == ("shared", "qcow2", None, [])


def test_a_clone_of_a_template_without_disks_gets_its_image_again(sim, run):
    add_vm(sim, 9000, "bare", template=True, scsi0=None)
    old_vm(sim)
    before = contents(sim)
    disks = {slot: {"import_from": "local:import/cloud.qcow2"} for slot in ("scsi0", "scsi1")}
    run("guest", **NEW, clone={"source": "bare"}, disks=disks)
    assert (contents(sim)["unused0"], contents(sim)["scsi1"]) == (before["scsi0"], before["scsi1"])


@both_types
def test_a_login_that_is_limited_to_a_pool_rebuilds_its_guests(sim, run, origin):
    declaration = origin(sim, pool="team")
    sim.call("root", "PUT", "/pools/team", vms="9000")
    converges(run, "guest", **declaration, who="pooled", rebuild_discard=True, vmid_range="500-500")
    assert (build_of(run), leftovers(sim)) == ("new", [])


@both_types
@pytest.mark.parametrize("declared", [{}, {"ha": True, "state": "started"}], ids=["undeclared", "declared"])
def test_ha_firewall_and_jobs_stay(sim, run, origin, declared):
    sim.set(ha_seconds=0, replication_seconds=0)
    sim.add_storage("tank", "zfspool")
    volumes = ("scsi0", "scsi1") if origin is cloned_vm else ("rootfs",)
    declaration = origin(sim, **dict.fromkeys(volumes, "tank:4"), ide2=None, mp0=None)
    sim.set_ha(101, "started")
    sim.set_firewall(101, enable=1, rules=[{"type": "in", "action": "ACCEPT", "macro": "SSH"}])
    sim.set_firewall(9000, enable=0, aliases={"gate": "192.0.2.1"})
    sim.add_backup_job("nightly", 101)
    sim.add_replication(101, "pve2")
    sim.settle()

    def around():
        return sim.ha(101), sim.firewall(101), sim.backup_jobs(), list(sim.replication(101))

    before = around()
    converges(run, "guest", **declaration, **declared)
    sim.settle()
    assert (around(), sim.guest(101).running, sim.guest(101).starts) == (before, True, 2)
    assert (sim.volume(101, system(sim)).storage, build_of(run)) == ("tank", "new")


def test_the_seed_of_custom_user_data_stays(sim, run):
    declaration = {**cloned_vm(sim, running=False), "user_data": {"packages": ["nginx"]}}
    run("guest", **{**declaration, "rebuild": "never"})
    seed = sim.volume(101, "scsi30")
    converges(run, "guest", **declaration, rebuild_discard=True)
    assert (sim.volume(101, "scsi30"), build_of(run), leftovers(sim)) == (seed, "new", [])


def test_a_vm_is_migrated_and_then_rebuilt(sim, run):
    declaration, before = cloned_vm(sim), contents(sim)
    run("guest", **declaration, node="pve2", migrate=True, rebuild_discard=True)
    assert (sim.guest(101).node, list(contents(sim)), leftovers(sim)) == ("pve2", ["scsi0", "scsi1"], [])
    assert (contents(sim)["scsi1"], contents(sim)["scsi0"] == before["scsi0"]) == (before["scsi1"], False)


def test_a_template_that_the_run_makes_comes_first(sim, run, tmp_path):
    old_vm(sim)
    disks = {"scsi0": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm"}}
    template = {"vmid": 9000, "name": "tpl", "node": "pve1", "create": {}, "disks": disks, "state": "template"}
    hosts, playbooks = {"web": {**NEW, "clone": {"source": "tpl"}}, "tpl": template}, Playbooks(run, tmp_path / "plan")
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert sim.volume(101, "scsi0").origin == sim.volume(9000, "scsi0").content


def test_a_saved_plan_is_tied_to_its_template(sim, run, tmp_path):
    hosts, playbooks = {"web": {**cloned_vm(sim), "rebuild_discard": True}}, Playbooks(run, tmp_path / "plan")
    playbooks.plan(hosts)
    assert "1 restart; 1 volume (8G) destroyed" in playbooks.output
    sim.call("root", "DELETE", sim.path(9000))
    add_vm(sim, 9001, "tpl", template=True)
    sim.refresh_listing()
    assert "vm tpl (9001) was not planned" in playbooks.refusal(hosts)


@pytest.mark.parametrize("origin", [cloned_vm, imported_vm, cloned_ct, created_ct])
def test_a_new_guest_is_born_with_its_label(sim, run, origin):
    declaration = {**origin(sim), "vmid": 102, "name": "two", "node": "pve1", "config": {"description": "Mine"}}
    if "disks" in declaration:
        declaration["disks"]["scsi0"]["storage"] = "local-lvm"
    result = converges(run, "guest", **declaration)
    assert next(params for _, params in result["sent"] if "description" in params)["description"] == NEW_LABEL
    assert (changes(result)["build"], changes(result)["description"]) == ((None, "new"), (None, "Mine"))
    assert sim.config(102)["description"].rstrip() == f"Mine\n\n{NEW_LABEL}"


@pytest.mark.parametrize(
    ("was_linked", "full", "is_linked"), [(False, None, False), (False, False, True), (True, None, True)]
)
def test_a_disk_depends_on_its_template_only_if_it_did_or_is_declared_to(sim, run, was_linked, full, is_linked):
    sim.add_storage("tank", "zfspool")
    add_vm(sim, 9000, "tpl", template=True, scsi0="tank:2")
    run("guest", vmid=101, name="web", clone={"source": "tpl", "full": not was_linked}, build="old")
    converges(run, "guest", **NEW, clone={"source": "tpl", "full": full})
    assert ("base-9000" in sim.config(101)["scsi0"], NEW_LABEL in sim.config(101)["description"]) == (is_linked, True)


def test_without_if_outdated_the_build_is_only_pending(sim, run):
    declaration = {**cloned_vm(sim), "rebuild": "never"}
    assert is_settled(run, "guest", **declaration)
    result = run("guest_plan", **declaration)
    assert (result["pending"], "its build is old, not new" in result["warnings"][0]) == (["build"], True)
    sim.clear_requests()
    current = run("guest_plan", **{**declaration, "build": "old", "rebuild": "if_outdated"}, node="pve1")
    assert (current["changed"], current["pending"], "warnings" in current, len(sim.requests)) == (False, [], False, 1)
    assert "no build declared" in run("guest_plan", vmid=101, rebuild="if_outdated")["warnings"][0]


@pytest.mark.parametrize(("add", "module"), [(add_vm, "vm_config"), (add_ct, "ct_config")])
def test_the_label_is_no_part_of_the_description(sim, run, add, module):
    add(sim, 101, description=f"Notes\n\n{OLD_LABEL}")
    assert is_settled(run, module, vmid=101, config={"description": "Notes"})
    assert run("guest_info", vmid=101)["guests"][0]["config"]["description"] == "Notes"
    result = converges(run, module, vmid=101, config={"description": "absent"})
    assert (changes(result)["description"][1], sim.config(101)["description"].rstrip()) == (None, OLD_LABEL)
    found = run("guest_info", vmid=101)["guests"][0]
    assert (found["build"], "description" in {**found["config"], **found["extra_config"]}) == ("old", False)
    result = converges(run, "guest", vmid=101, type=module[:2], build="absent")
    assert (changes(result), "description" in sim.config(101)) == ({"build": ("old", None)}, False)


@pytest.mark.parametrize("label", [2026, " 12.5 [rc] ", "größer: {x}"])
def test_a_label_is_any_line_of_text(sim, run, label):
    converges(run, "guest", **{**cloned_ct(sim), "build": label})
    assert build_of(run) == str(label).strip()


@both_types
@pytest.mark.parametrize("label", ["old", None])
def test_a_rollback_brings_back_the_label_of_its_disks(sim, run, origin, label):
    declaration = {**origin(sim, running=False, description=label and OLD_LABEL), "rebuild_unknown": not label}
    slot = system(sim)
    snapshot(sim, "before")
    former = contents(sim)[slot]
    run("guest", **declaration, snapshots=["after"])
    rebuilt = contents(sim)[slot]
    assert changes(run("guest_rollback", vmid=101, snapshot="before"))["build"] == ("new", label)
    assert (contents(sim)[slot], build_of(run), run("guest_plan", **declaration)["changed"]) == (former, label, True)
    run("guest_rollback", vmid=101, snapshot="after")
    assert (contents(sim)[slot], build_of(run), is_settled(run, "guest", **declaration)) == (rebuilt, "new", True)


@both_types
def test_the_safeguard_goes_back_to_the_former_system_and_its_label(sim, run, origin):
    declaration = {**origin(sim), "safeguard": "rollback", "config": {"description": "Edited"}}
    before, description = contents(sim), sim.config(101)["description"]
    sim.fail_task("qmstart" if origin is cloned_vm else "vzstart", "no bootable device")
    message = run.error("guest", **declaration)
    assert "rolled the guest back" in message
    assert "unfinished" not in message
    assert ({slot: contents(sim)[slot] for slot in before}, sim.guest(101).running) == (before, True)
    assert sim.config(101)["description"].startswith(description.rstrip())
    assert "warnings" not in converges(run, "guest", **declaration)
    assert (build_of(run), sim.snapshots(101), leftovers(sim)) == ("new", {}, [])


def test_the_former_disk_is_kept_until_the_new_system_answers(sim, run):
    declaration = {**cloned_vm(sim), "rebuild_discard": True, "wait_for_ip": True}
    former = contents(sim)["scsi0"]
    sim.set_addresses(101)
    assert "The rebuild is unfinished" in run.error("guest", **declaration, wait_timeout=1)
    rebuilt = contents(sim)
    assert (rebuilt.pop("unused0"), build_of(run)) == (former, "old")
    sim.set_addresses(101, "192.0.2.5")
    assert [call for call, _ in converges(run, "guest", **declaration)["sent"]] == ["config"]
    assert (contents(sim), build_of(run)) == (rebuilt, "new")


def test_a_backup_of_another_build_is_not_restored_and_rebuilt_in_one_run(sim, run):
    declaration = imported_vm(sim)
    sim.add_backup(101)
    sim.call("root", "POST", f"{sim.path(101)}/status/stop")
    sim.call("root", "DELETE", sim.path(101))
    declaration.update(create=None, restore={"backup": "latest"})
    assert "To restore it first, set rebuild: never" in run.error("guest", **declaration)
    assert run("guest", **{**declaration, "rebuild": "never"})["pending"] == ["build"]


def protected(sim):
    return cloned_vm(sim, protection=1)


def protected_container(sim):
    return cloned_ct(sim, protection=1)


def held_by_a_snapshot(sim):
    declaration = cloned_vm(sim)
    snapshot(sim, "golden")
    return {**declaration, "rebuild_discard": True}


def a_template(sim):
    return {**cloned_vm(sim, template=True), "allow_template": True}


def no_source(sim):
    return {**cloned_vm(sim), "clone": None}


def boots_from_another(sim):
    return cloned_vm(sim, boot="order=scsi1")


def borrowed_system(sim):
    declaration = cloned_vm(sim, running=False)
    edit(sim, 101, scsi0=sim.volume(9000, "scsi0").volid)
    return {**declaration, "rebuild_discard": True}


def privileged(sim):
    return cloned_ct(sim, unprivileged=0)


def other_mount(sim):
    add_ct(sim, 9001, "other", template=True, mp0="local-lvm:1,mp=/opt")
    return {**cloned_ct(sim), "clone": {"source": "other"}, "rebuild_disks": "mp0"}


def too_small(sim):
    return {**cloned_vm(sim, scsi0="local-lvm:1"), "disks": {"scsi0": {"size": 1}}}


def replicated_to_thin(sim):
    sim.add_storage("tank", "zfspool")
    declaration = cloned_ct(sim, rootfs="tank:4", mp0=None)
    sim.add_replication(101, "pve2")
    return {**declaration, "clone": {"source": "tpl", "full": False}}


def edited_note(sim):
    note = {"vmid": 101, "node": "pve1", "build": "x", "stops": {"scsi0": "scsi1"}, "drives": {"scsi0": ""}}
    return cloned_vm(sim, description=f"[steady.proxmox rebuilding: {json.dumps(note)}]")


def full_description(sim):
    return cloned_vm(sim, description="x" * 8100 + f"\n{OLD_LABEL}")


@pytest.mark.parametrize(
    ("situation", "more", "way_out"),
    [
        (protected, {}, "protected, so it is not rebuilt. Set protection: false"),
        (protected_container, {}, "protected, so it is not rebuilt. Set protection: false"),
        (held_by_a_snapshot, {}, "part of the snapshot golden. Delete the snapshot first"),
        (a_template, {}, "Create a new template"),
        (no_source, {}, "Declare clone, or a disk's import_from"),
        (boots_from_another, {}, "boots from scsi1, which would stay as it is. Use a source that has that disk"),
        (borrowed_system, {}, "not a disk of its own. To keep that, declare it with borrow"),
        (privileged, {}, "wrong owners. Use a source with the same value of unprivileged"),
        (other_mount, {}, "leave mp0 out of rebuild_disks"),
        (too_small, {}, "Declare 2G or more"),
        (replicated_to_thin, {}, "Declare a ZFS storage"),
        (edited_note, {}, "Restore or delete it"),
        (full_description, {}, "Shorten it by"),
        (cloned_vm, {"rebuild_discard": True, "safeguard": True}, "safeguard: false"),
        (cloned_vm, {"state": "hibernated"}, "Rebuild it with another state first"),
        (cloned_vm, {"vmid_range": "101-101"}, "its spare guest needs an id: vmid_range: every id"),
        (cloned_vm, {"build": "two\nlines"}, "Write it on one line"),
        (cloned_ct, {"node": "pve2", "migrate": True, "restart": "if_pending"}, "in separate runs"),
    ],
)
def test_a_refusal_comes_before_any_write_and_names_the_way_out(sim, run, situation, more, way_out):
    assert way_out in refusal(run, "guest", **{**situation(sim), **more})
