"""Plans the changes to a guest's settings."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...._model.defaults import field_with_default
from ...._model.drives import DISK
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest, windows_version
from ...._model.guest_types import CT, VM, family
from ...._model.hotplug import SMALLEST_HOTPLUG_MEMORY, ct_takes_live
from ...._model.notes import PROTECTION_LIFTED, has_note
from ...._model.owners import own_mark, word_in
from ...._model.prediction import Write
from ...._model.seeds import seeds_of
from ...._model.special_values import BOOT, TAGS
from ...._model.values import NEW
from ...draft import Draft
from ...shared.cluster_checks import require_bridge, require_release
from ...shared.config.settings import Setting
from ...shared.config.spec import Config
from ...shared.disks.spec import Disks
from ...shared.placement.ties import ties
from ...shared.power.spec import State
from ...shared.writing import add_write, plugs_devices
from ..disks.operations import RegenerateCloudInit
from ..user_data.planner import plan_user_data
from ..user_data.protection import restore_protection
from ..user_data.retiring import sweep_seeds
from .application import override_image, refuse_slaac, with_managed_nics
from .operations import ChangeSettings
from .password import is_password_due


def plan_unprotect(draft: Draft) -> None:
    """Plan `protection: false` ahead of the work that it unblocks.

    Also restore a protection that an interrupted run left lifted.
    """
    protection = draft.spec(Config).setting("protection")
    restore_protection(draft, wanted=not protection or protection.text == "1")
    if protection and protection.text != "1":
        _plan_settings(draft, [protection])


def plan_former_seeds(draft: Draft) -> None:
    """Plan to destroy the former user-data seeds whose snapshots this run has deleted."""
    if draft.spec(Config).user_data:
        sweep_seeds(draft)


def plan_settings_before_restart(draft: Draft) -> None:
    """Plan the settings that must precede a migration or a container's early restart.

    Some settings tie the guest to its node, and a change generated after the restart would need a second restart.
    """
    tied = ties(draft) if draft.spec(Config).settings else []
    _plan_settings(draft, [setting for setting in draft.spec(Config).settings if setting.key in tied])
    if draft.intent.restarts_early and draft.running:
        guest, settings = draft.guest, draft.spec(Config).settings
        plugs = plugs_devices(draft, [setting.key for setting in settings])
        waiting = []
        for setting in settings:
            with about(setting.key):
                if not ct_takes_live(guest, setting.key, setting.applied_to(guest.values.get(setting.key)), plugs):
                    waiting.append(setting)
        _plan_settings(draft, waiting)


def plan_config(draft: Draft) -> None:
    """Plan the declared settings, then the cloud-init password and user-data, and last the boot order."""
    config, first_step = draft.spec(Config), len(draft.steps)
    if has_note(draft.guest.values.get("description"), PROTECTION_LIFTED):  # vm_config has no stage for this
        plan_unprotect(draft)
    override_image(draft)
    # Protection comes after the seed, as it would block the removal of the drive that the seed replaces.
    protection = config.setting("protection")
    after_seed = [protection] if config.user_data and protection and protection.text == "1" else []
    before_seed = [setting for setting in config.settings if setting.key != "boot" and setting not in after_seed]
    _plan_settings_and_machine(draft, before_seed, first_step)
    if config.cipassword and is_password_due(draft, config.cipassword):
        # The password gets its own request, since how Proxmox stores it depends on the ostype in force.
        _write(draft, Write({"cipassword": config.cipassword}, stored={"cipassword": NEW}))
    if config.user_data:
        with draft.apart():
            plan_user_data(draft, config.user_data)
        _plan_settings(draft, after_seed)
    boot, bootdisk = config.setting("boot"), config.setting("bootdisk")
    if boot:
        with draft.apart("boot"):
            _plan_boot(draft, boot, bootdisk_named=bool(bootdisk and bootdisk.text))
    if draft.declaration.whole and draft.steps:
        _warn_if_unbootable(draft)


def _plan_settings_and_machine(draft: Draft, settings: list[Setting], first_step: int) -> None:
    """Plan the settings, allowing for Proxmox pinning the machine version when `ostype` becomes Windows."""
    ostype = draft.spec(Config).setting("ostype")
    machine = [setting for setting in settings if setting.key == "machine"]
    if ostype and windows_version(ostype.text) and "ostype" not in draft.guest.values:
        # The VM was created empty. Proxmox only pins its machine if that is not in the request with the ostype.
        _plan_settings(draft, machine)
    _plan_settings(draft, settings)
    if any("ostype" in step.operation.keys for step in draft.steps[first_step:]):  # the pin may not be the declared one
        _plan_settings(draft, machine)


def _write(draft: Draft, write: Write) -> None:
    """Plan the write, and make sure that its cloud-init settings reach the VM."""
    operation = ChangeSettings(write)
    add_write(draft, operation)
    guest, edited = draft.guest, operation.cloudinit_keys(draft.guest)
    user_data = draft.spec(Config).user_data
    if user_data and (user_data.content is not None or seeds_of(guest)):  # a new seed or drive follows
        return
    if edited and seeds_of(guest):
        raise Refusal(
            f"{listed(edited)} would not reach the VM, which reads a seed of custom user-data. "
            "Declare user_data too, or user_data: absent."
        )
    if "name" in operation.keys and seeds_of(guest):
        draft.warnings.append(f"{guest} keeps its former hostname, which is in its seed. Declare user_data too.")
    elif edited and draft.running and guest.cloudinit(in_force=True):
        draft.add(RegenerateCloudInit(), completes=())
    elif draft.declaration.whole and not guest.cloudinit() and any(key in guest.values for key in edited):
        _require_cloudinit_drive(draft, edited)


def _require_cloudinit_drive(draft: Draft, edited: list[str]) -> None:
    """Refuse to start a new VM without the drive that brings its cloud-init settings. Warn of any other VM."""
    drive = draft.spec(Disks).cloudinit
    if drive and not drive.present:
        return
    finding = f"{listed(edited)} will not reach {draft.guest}, which has no cloud-init drive."
    advice = "Add cloudinit: {} to its disks, or cloudinit: absent if it is meant to have none."
    if draft.intent.is_new and draft.spec(State).name == "started":
        raise Refusal(f"{finding} {advice}")
    draft.warnings.append(f"{finding} {advice}")


def _plan_settings(draft: Draft, settings: list[Setting]) -> None:
    """Plan one write for those of the settings that differ. A pending change is reverted if that suffices."""
    guest = draft.guest
    context = {**guest.values}
    for setting in settings:
        if setting.key in ("ostype", "vga"):
            with about(setting.key):
                context[setting.key] = setting.applied_to(guest.values.get(setting.key)) or ""
    ostype, settings = context.get("ostype"), with_managed_nics(draft, settings)
    settings = [_keeping_owner(guest, setting) for setting in settings]
    settings = [replace(setting, field=field_with_default(guest.type, setting.key, context)) for setting in settings]
    sets, deletes, reverts = {}, [], []
    for setting in settings:
        key = setting.key
        with draft.apart(key):
            wanted = setting.applied_to(guest.values.get(key))
            if _satisfies(draft, setting, wanted, guest.values.get(key), ostype):
                continue
            if key in guest.waiting and _satisfies(draft, setting, wanted, guest.config.get(key), ostype):
                reverts.append(key)
                continue
            _check_setting(draft, setting, wanted)
            if wanted is None:
                deletes.append(key)
            else:
                sets[key] = wanted
    if sets or deletes or reverts:
        if "ostype" in (*sets, *reverts) and "machine" in guest.deletes and "machine" not in (*sets, *reverts):
            deletes.append("machine")  # otherwise Proxmox would restore the machine while looking for one to pin
        stored = {key: _stored_value(draft, key, text) for key, text in sets.items()}
        _write(draft, Write(sets, tuple(deletes), tuple(reverts), stored=stored))
        with draft.apart():
            if guest.type is VM:
                _check_together(guest, draft.guest, {*sets, *deletes, *reverts})
            else:
                _check_interface_names(draft.guest, sets)


def _keeping_owner(guest: Guest, setting: Setting) -> Setting:
    """Return the setting, with the tag of the guest's owner added to an exact list of tags."""
    mark = own_mark(guest) if setting.key == "tags" and not setting.members else None
    if mark is None:
        return setting
    declared = [tag for tag in TAGS.split(setting.text or "") if word_in(tag) != mark.word]
    kept = [tag for tag in TAGS.split(guest.values["tags"]) if word_in(tag) == mark.word]
    return replace(setting, text=";".join([*declared, *kept]))


def _satisfies(draft: Draft, setting: Setting, wanted: str | None, found: str | None, ostype: str | None) -> bool:
    """Return whether `found` counts as the wanted value, given how Proxmox rewrites or hides some keys."""
    key, field = setting.key, setting.field
    if field.same(wanted, found):
        return True
    if key == "tags" and wanted and found:
        return field.same(wanted.lower(), found.lower()) and not draft.cluster.tags_keep_case()
    if key == "vmgenid":
        return wanted == "1" and field.meaning(found) is not None
    if key == "machine" and found and windows_version(ostype):  # Proxmox pins the version for Windows
        unpinned = re.sub(r"pc-q35-[^,]+", "q35", re.sub(r"pc-i440fx-[^,]+", "pc", found))
        return setting.patch is not None and field.same(setting.applied_to(unpinned), unpinned)
    if key == "env" and not found and not draft.cluster.may(draft.guest, "VM.Config.Options"):
        draft.cannot_know("env", "env was not compared: Proxmox hides it from a login without VM.Config.Options.")
        return True
    return False


def _check_setting(draft: Draft, setting: Setting, wanted: str | None) -> None:
    """Refuse a new value, or a removal, that Proxmox would reject for this one key."""
    guest, key, field = draft.guest, setting.key, setting.field
    if field.fixed:
        found = field.kind.show(guest.values.get(key) or field.default or "")
        raise Refusal(f"is {found}, and cannot be changed once a container exists. Use another template or create it.")
    if wanted is None:
        if field.required:
            raise Refusal(f"a {guest.type.noun} cannot be without it. Give a value, or leave the key out.")
        return
    require_release(draft.cluster, "it", field)
    record, found_parts = guest.type.record(key), guest.parts(key)
    for name, text in record.parse(wanted).items() if setting.patch and not setting.members else ():
        if text != found_parts.get(name):
            require_release(draft.cluster, name, record.field(name))
            if name == "bridge":
                require_bridge(draft.cluster, guest.node, text)
    if guest.type is CT and family(key) == "net":
        refuse_slaac(record.parse(wanted))
    if key == "smbios1" and len(wanted) > 512:
        raise Refusal(f"is {len(wanted)} characters long, and Proxmox takes 512. Shorten it.")


def _check_together(before: Guest, after: Guest, written: set[str]) -> None:
    """Refuse a VM's memory and CPU settings that are valid alone but not in combination."""
    memory = int(after.parts("memory").get("current", "512"))
    balloon = int(after.values.get("balloon", "0"))
    if written & {"memory", "balloon"} and balloon > memory:
        raise Refusal(
            f"balloon: {balloon} MiB is more than the memory of {memory} MiB. Lower balloon, or raise memory."
        )
    live = written - set(after.waiting) if after.power and after.power.running else set()
    if (
        "memory" in live
        and before.config.get("memory") != after.config.get("memory")
        and memory < SMALLEST_HOTPLUG_MEMORY
    ):
        raise Refusal(f"memory: a running VM with memory hotplug cannot go below {SMALLEST_HOTPLUG_MEMORY} MiB.")
    cpus = int(before.config.get("sockets", "1")) * int(before.config.get("cores", "1"))
    if "vcpus" in live and int(after.values.get("vcpus", "0")) > cpus:
        raise Refusal(f"vcpus: the VM runs with {cpus} (sockets times cores), so no more can be plugged in. Stop it.")


def _check_interface_names(container: Guest, written: Iterable[str]) -> None:
    """Refuse two interfaces of the same name. Proxmox accepts them, but the container does not start."""
    names = {key: container.parts(key).get("name") for key in sorted(container.values) if family(key) == "net"}
    for key in (key for key in written if key in names):
        twins = [other for other, name in names.items() if name == names[key] and other != key]
        if twins:
            raise Refusal(f"{key}: {twins[0]} is named {names[key]} too. Give one of them another name.")


def _stored_value(draft: Draft, key: str, text: str) -> str:
    """Return the value that Proxmox will store when it is sent `text`."""
    guest_type = draft.guest.type
    if family(key) == "net":
        generated = {guest_type.mac_option: NEW, **({"type": "veth"} if guest_type is CT else {})}
        return guest_type.record(key).print({**generated, **guest_type.record(key).parse(text)})
    if key == "tags" and text != text.lower() and not draft.cluster.tags_keep_case():
        return ";".join(dict.fromkeys(text.lower().split(";")))
    if key == "cpuunits":
        return guest_type.field(key).kind.show(text)
    return NEW if (key, text) == ("vmgenid", "1") else text


def _warn_if_unbootable(draft: Draft) -> None:
    guest = draft.guest
    if guest.type is VM and guest.config.get("boot") == "" and "boot" not in guest.values:
        disks = [drive.slot for drive in guest.drives() if drive.kind == DISK and drive.size and not drive.unused]
        if disks:
            draft.warnings.append(f"{guest} has no boot order. Declare one in its config, such as boot: [{disks[0]}].")


def _plan_boot(draft: Draft, setting: Setting, bootdisk_named: bool) -> None:
    guest, wanted = draft.guest, setting.text
    if _boots_as(guest, wanted, in_force=False):
        return
    listed_devices = BOOT.split(wanted) if wanted and "order=" in wanted else []
    for device in listed_devices:
        if device not in guest.values:
            present = [key for key in guest.values if re.fullmatch(r"(ide|sata|scsi|virtio|net|usb|hostpci)\d+", key)]
            raise Refusal(f"{device} will not exist. Declare it, or choose from: {listed(sorted(present))}.")
    if "boot" in guest.waiting and _boots_as(guest, wanted, in_force=True):
        _write(draft, Write(reverts=("boot", "bootdisk") if "bootdisk" in guest.deletes else ("boot",)))
    elif listed_devices and bootdisk_named:
        raise Refusal("a list of devices replaces bootdisk, which is declared too. Leave bootdisk out.")
    else:
        _write(draft, Write({"boot": wanted}) if wanted else Write(deletes=("boot",)))


def _boots_as(guest: Guest, wanted: str | None, in_force: bool) -> bool:
    """Return whether the guest has the wanted boot order, even if it is stored in the old form with letters.

    An order can outlive a device. A start skips that one, so the wanted order need not have it. That does not hold
    for the order in force, as Proxmox refuses to revert to one with a missing device.
    """
    found = (guest.config if in_force else guest.values).get("boot")
    if found and wanted and BOOT.letters(found) and not BOOT.letters(wanted):
        return guest.boot_devices(in_force) == BOOT.split(wanted)
    order = [] if in_force else guest.listed_boot()
    tried = BOOT.order([device for device in order if device in guest.values]) if order else found
    return any(VM.field("boot").same(wanted, each) for each in (found, tried))
