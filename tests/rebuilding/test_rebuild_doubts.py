"""A rebuild replaces nothing that may be current, and nothing that may be data."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.rebuilds import NEW, NEW_LABEL, cloned_ct, cloned_vm, contents, imported_vm, leftovers, old_vm

FROM_TEMPLATE = {**NEW, "clone": {"source": "tpl"}, "rebuild_discard": True}


def replaced(sim, before):
    return {slot for slot, content in before.items() if contents(sim)[slot] != content}


@pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])
def test_a_guest_whose_notes_were_replaced_is_rebuilt_only_when_asked(sim, run, origin):
    declaration = origin(sim)
    edit(sim, 101, description="Ask Kim before a reboot")
    assert "rebuild_unknown: true" in refusal(run, "guest", **declaration)

    result = run("guest", **{**declaration, "rebuild": "never"})
    assert result["pending"] == ["build"]
    assert "its build is unknown" in result["warnings"][0]

    converges(run, "guest", **declaration, rebuild_unknown=True)
    assert NEW_LABEL in sim.config(101)["description"]


def test_a_rollback_by_hand_makes_the_build_unknown(sim, run):
    declaration = cloned_vm(sim, running=False)
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="before")
    run("guest", **declaration)
    sim.call("root", "POST", f"{sim.path(101)}/snapshot/before/rollback")
    before = contents(sim)

    assert run("guest", **{**declaration, "rebuild": "never"})["pending"] == ["build"]
    assert "rolled back to a former system disk" in refusal(run, "guest", **declaration)
    assert converges(run, "guest", **declaration, rebuild_unknown=True)["pending"] == []
    assert "scsi0" in replaced(sim, before)


def test_a_declared_data_disk_is_kept_although_the_source_has_that_slot(sim, run):
    add_vm(sim, 9000, "tpl", template=True, scsi1="local-lvm:1")
    old_vm(sim)
    before = contents(sim)
    result = converges(run, "guest", **FROM_TEMPLATE, disks={"scsi1": {"size": 20, "storage": "local-lvm"}})
    assert changes(result)["rebuild.keeps"] == (None, "scsi1, its settings")
    assert replaced(sim, before) == {"scsi0"}
    assert leftovers(sim) == []


@pytest.mark.parametrize("slots", [["scsi0"], ["scsi0", "scsi1"]])
def test_a_disk_that_may_be_data_is_refused_until_a_line_says_what_it_is(sim, run, slots):
    add_vm(sim, 9000, "tpl", template=True, scsi1="local-lvm:1")
    old_vm(sim)
    before = contents(sim)
    assert f"rebuild_disks: [{', '.join(slots)}]" in refusal(run, "guest", **FROM_TEMPLATE)
    converges(run, "guest", **FROM_TEMPLATE, rebuild_disks=slots)
    assert replaced(sim, before) == set(slots)


@pytest.mark.parametrize(
    ("kind", "add", "slots", "volume"),
    [("vm", add_vm, ("scsi0", "scsi1"), "local-lvm:1"), ("ct", add_ct, ("rootfs", "mp0"), "local-lvm:1,mp=/opt")],
)
def test_a_disk_that_the_build_supplied_is_replaced_until_it_is_resized(sim, run, kind, add, slots, volume):
    add(sim, 9000, "tpl", template=True, **{slots[1]: volume})
    declaration = {**FROM_TEMPLATE, "type": kind, "name": "web"}
    run("guest", **declaration)
    for build in ("second", "third"):
        before = contents(sim)
        converges(run, "guest", **{**declaration, "build": build})
        assert replaced(sim, before) == set(slots)

    sim.call("root", "PUT", f"{sim.path(101)}/resize", disk=slots[1], size="50G")
    assert is_settled(run, "guest", **{**declaration, "build": "third"})
    assert "may hold data" in refusal(run, "guest", **declaration)


def test_a_data_disk_that_was_once_imported_is_not_imported_again_unasked(sim, run):
    declaration = imported_vm(sim)
    declaration["disks"]["scsi1"] = {"import_from": "local:import/cloud.qcow2"}
    before = contents(sim)
    assert "rebuild_disks: [scsi0]" in refusal(run, "guest", **declaration)
    run("guest", **declaration, rebuild_disks="scsi0")
    assert replaced(sim, before) == {"scsi0"}


@pytest.mark.parametrize(("slots", "says"), [(["scsi7"], "does not supply scsi7"), (["data"], "is not a slot")])
def test_a_mistaken_slot_is_refused(sim, run, slots, says):
    assert says in refusal(run, "guest", **cloned_vm(sim), rebuild_disks=slots)


def test_a_source_with_other_firmware_is_refused_until_that_is_declared(sim, run):
    add_vm(sim, 9000, "tpl", template=True, bios="ovmf")
    old_vm(sim)
    assert "Declare bios: ovmf" in refusal(run, "guest", **FROM_TEMPLATE)
    converges(run, "guest", **FROM_TEMPLATE, config={"bios": "ovmf"})
    assert sim.guest(101).started_with["bios"] == "ovmf"
