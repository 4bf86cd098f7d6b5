"""The properties. Each takes a played trial, and asserts on the server's state and the requests sent."""

import re

import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._guest.handle import read_handle
from ansible_collections.steady.proxmox.plugins.module_utils._model.sizes import GIB, MIB, read_size
from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files
from tests.properties.trial import VMID, VOLUME_KEY, others_volumes, parts_of, without_waiting_note

_LABELS = ("size", "format")  # re-read or dropped by the server whenever it touches a drive
_OFF = dict.fromkeys(("iothread", "quota", "ro", "shared", "ssd"), "0")


def check_mode_is_the_real_plan(trial):
    assert trial.check_writes == []
    assert trial.real.get("msg") == trial.check.get("msg")
    if trial.refused:
        assert trial.real_writes == []
        return
    planned = [each for each in trial.check["changes"] if each in trial.real["changes"] or not _is_rounding(each)]
    # Such a slot is reported step by step, so a removal that was taken back names the volume before its move.
    rounded = {each["key"].partition(".")[0] for each in trial.check["changes"] if each not in planned}
    real, meant = (
        [{**each, "after": None} if each["key"] in rounded else each for each in side]
        for side in (trial.real["changes"], planned)
    )
    assert (real, trial.real["pending"]) == (meant, trial.check["pending"])
    assert trial.real["diff"] == trial.check["diff"] or planned != trial.check["changes"]
    assert "did not show" not in str(trial.real.get("warnings"))
    assert trial.real["changed"] == trial.check["changed"] == bool(trial.real_writes) == bool(trial.check["changes"])


def _is_rounding(change):
    """A move can round a volume up by as much as it was to grow afterwards."""
    sizes = [change["before"], change["after"]] if change["key"].endswith(".size") else [None]
    return all(sizes) and read_size(sizes[1], 1) - read_size(sizes[0], 1) < 4 * MIB


def prediction_is_true(trial):
    predicted = None if trial.refused else read_handle(trial.check["guest"]).predicted
    if predicted is None:
        return
    after = trial.after
    assert predicted.power is None or predicted.power.running == after.running
    assert set(predicted.deletes) == {key for key, value in after.pending.items() if value is None}
    _assert_alike(predicted.pending, {key: str(value) for key, value in after.pending.items() if value is not None})
    _assert_alike(without_waiting_note(predicted.config), after.in_force)


def _assert_alike(predicted, found):
    unused = [[key for key in side if key.startswith("unused")] for side in (predicted, found)]
    assert len(unused[0]) == len(unused[1])
    assert set(predicted) - set(unused[0]) == set(found) - set(unused[1])
    for key in set(predicted) - {*unused[0], "cipassword"}:
        ours, theirs = parts_of(key, predicted[key]), parts_of(key, found[key])
        if key == "tags":
            ours, theirs = ({"": ";".join(sorted(side[""].split(";")))} for side in (ours, theirs))
        if VOLUME_KEY.fullmatch(key):
            _assert_drive_alike(key, ours, theirs)
        assert set(ours) == set(theirs), key
        for name, text in ours.items():
            assert re.fullmatch(re.escape(text).replace(r"\(new\)", ".+"), theirs[name], re.DOTALL), (key, name)


def _assert_drive_alike(key, ours, theirs):
    """Compares what the server chooses or rounds, and takes that out."""
    sizes = [side.pop("size", None) for side in (ours, theirs)]
    for side in (ours, theirs):
        side.pop("format", None)
    if all(sizes) and "media" not in ours and not key.startswith(("efi", "tpm")):
        assert abs(read_size(sizes[0], 1) - read_size(sizes[1], 1)) < 4 * MIB, key
    if "(new" in ours["volume"]:
        shapes = [
            (volume.partition(":")[0], "cloudinit" in volume, volume.endswith(".qcow2"))
            for volume in (ours.pop("volume"), theirs.pop("volume"))
            if not re.search(r":[\d.]+$", volume)  # a container allocates a pending volume only at its start
        ]
        assert shapes[0] == shapes[-1], key


def second_run_sends_no_write(trial):
    if not trial.real.get("failed"):
        again, writes = trial.play(trial.declaration)
        assert (again.get("msg"), again["changed"], writes) == (None, False, [])


def spelling_and_order_do_not_matter(trial):
    assert bool(trial.respelled_check.get("failed")) == trial.refused
    if not trial.real.get("failed"):
        assert [c["key"] for c in trial.respelled_check["changes"]] == [c["key"] for c in trial.check["changes"]]
        again, writes = trial.play(trial.respelled)
        assert (again.get("msg"), again["changed"], writes) == (None, False, [])


def named_sizes_and_storages_are_real(trial):
    for slot, entry in {} if trial.real.get("failed") else trial.declaration["disks"].items():
        volume = trial.after.volume(slot) if slot != "cloudinit" else None
        assert entry.get("borrow", volume) == volume
        if volume and "storage" in entry:
            assert volume.partition(":")[0] == entry["storage"]
        if volume in trial.after.volumes and "size" in entry:
            assert 0 <= trial.after.volumes[volume][1] - read_size(entry["size"], GIB) < 4 * MIB
        assert bool(volume) == ("state" not in entry) or "cloudinit" in f"{slot} {volume}"


def unnamed_is_untouched(trial):
    if trial.after is None:
        return
    before, after, declaration = trial.before.values, trial.after.values, trial.declaration
    after = _without_owner(after) if "owner" in declaration else after
    in_diff = {change["key"].partition(".")[0] for change in trial.check.get("changes", ())}
    named = {**declaration["config"], **declaration["disks"], **dict.fromkeys(_emptied(trial), "absent")}
    reborn = ("template", "name", "hostname", "vmgenid") if "clone" in declaration else ()
    for key in {*before, *after} - {*reborn, "cipassword"}:
        side_effect = key in ("boot", "bootdisk", "machine") and key in in_diff
        if key.startswith("unused") or side_effect or not isinstance(named.get(key, {}), dict):
            continue
        entry = named.get(key, {})
        if "state" in entry or (key in named and key not in before):
            continue
        old, new = (_without_defaults(key, parts_of(key, side[key])) if key in side else {} for side in (before, after))
        free = {*entry, *_LABELS, *_chosen_again(key, entry, bool(reborn))}
        if re.search(r":[\d.]+$", old.get("volume", "")):  # a container's pending volume has no name yet
            free.add("volume")
        assert {n: v for n, v in old.items() if n not in free} == {n: v for n, v in new.items() if n not in free}, key
    _assert_macs_kept(trial)
    _assert_boot_gains_nothing(trial)


def _without_owner(values):
    tags = ";".join(tag for tag in values.get("tags", "").split(";") if tag != "owner.shop")
    description = re.sub(r"\s*\[steady\.proxmox owner: .*\]\s*", "", values.get("description", ""))
    return {key: text for key, text in {**values, "tags": tags, "description": description}.items() if text}


def the_guest_has_its_owner(trial):
    if not trial.real.get("failed"):
        assert "owner.shop" in trial.after.values["tags"].split(";")
        assert f"[steady.proxmox owner: shop, vmid {VMID}, name web]" in trial.after.values["description"]


def _without_defaults(key, parts):
    """Taking back a pending value brings back the spelling in force, which may write a default out."""
    defaults = (
        {**_OFF, "backup": "0" if key.startswith("mp") else "1", "replicate": "1"} if VOLUME_KEY.fullmatch(key) else {}
    )
    return {name: text for name, text in parts.items() if defaults.get(name) != text}


def _chosen_again(key, entry, cloned):
    moved = VOLUME_KEY.fullmatch(key) and (cloned or {"storage", "format", "iso", "path"} & set(entry))
    required = {"agent": "enabled", "cpu": "cputype", "smbios1": "base64"}.get(key) if entry else None
    return ["volume" if moved else None, required, *(("macaddr", "hwaddr", "uuid") if cloned else ())]


def _emptied(trial):
    """Slots that the declaration names other than by their key."""
    disks, slots = trial.declaration["disks"], filter(VOLUME_KEY.fullmatch, {*trial.before.values, *trial.after.values})
    taken = {entry.get("volume") or entry.get("borrow") for entry in disks.values()}
    for slot in slots:
        volumes = [state.volume(slot) or "" for state in (trial.before, trial.after)]
        is_cloudinit = any("cloudinit" in volume for volume in volumes)
        detachable = trial.declaration.get("exclusive") and not volumes[1] and re.match(r"[\w-]+:(?!iso/)", volumes[0])
        if (is_cloudinit and "cloudinit" in disks) or volumes[0] in taken or detachable:
            yield slot


def _assert_macs_kept(trial):
    for key, text in trial.before.values.items():
        mac = re.search(r"\w\w(:\w\w){5}", text) if key.startswith("net") else None
        wanted = str(trial.declaration["config"].get(key))
        if mac and "clone" not in trial.declaration and wanted != "absent" and "addr" not in wanted:
            assert mac[0].lower() in trial.after.values[key].lower()


def _assert_boot_gains_nothing(trial):
    if "boot" not in trial.declaration["config"]:
        old, new = (
            set(re.findall(r"[a-z]+\d+", state.values.get("boot", ""))) for state in (trial.before, trial.after)
        )
        assert new - old <= set(trial.before.pending) | {
            slot for slot, entry in trial.declaration["disks"].items() if {"volume", "borrow"} & set(entry)
        }


def data_goes_only_when_named(trial):
    if trial.after is None or "clone" in trial.declaration:
        return
    before, after, disks = trial.before, trial.after, trial.declaration["disks"]
    slots = [slot for slot in {*before.in_force, *before.values} if VOLUME_KEY.fullmatch(slot)]
    given_up = {
        before.volume(slot, view) for slot in slots for view in (0, 1) if disks.get(slot) == {"state": "absent"}
    }
    given_up -= {entry.get("volume") for entry in disks.values()}
    sizes_by_content = dict(after.volumes.values())
    for volume, (content, size) in before.volumes.items():
        if "cloudinit" in volume:
            assert "cloudinit" in disks or volume in after.volumes
        elif volume not in given_up:
            assert content in sizes_by_content, volume
            assert sizes_by_content[content] >= size or "efidisk0" in disks
    for slot in set(slots) - set(_emptied(trial)):
        old, new = before.volumes.get(before.volume(slot)), after.volumes.get(after.volume(slot))
        if old and new and not slot.startswith("unused") and "cloudinit" not in before.volume(slot):
            assert old[0] == new[0], slot
    assert _orphans(after) <= _orphans(before)


def borrowed_volumes_are_untouched(trial):
    assert others_volumes(trial.sim) == trial.lent


def _orphans(state):
    referenced = " ".join([*state.in_force.values(), *state.values.values()])
    return {volume for volume in state.volumes if volume not in referenced}


def the_diff_names_each_volume_that_leaves_its_slot(trial):
    if trial.after is None or trial.refused or "clone" in trial.declaration:
        return
    before, after = trial.before, trial.after
    for slot in filter(VOLUME_KEY.fullmatch, before.in_force):
        volume = before.volume(slot, in_force=True)
        old, new = before.volumes.get(volume), after.volumes.get(after.volume(slot, in_force=True))
        if old and (not new or old[0] != new[0]) and "cloudinit" not in volume:
            shown = [change["before"] or "" for change in trial.check["changes"] if change["key"] == slot]
            assert any(text.startswith(volume) for text in shown), slot


class InventoryLoader(yaml.SafeLoader):
    pass


InventoryLoader.add_constructor("!unsafe", yaml.SafeLoader.construct_scalar)


def export_changes_nothing(trial):
    if trial.after is None:
        return
    files = inventory_files(trial.run("guest_info", vmid=VMID, node="pve1")["guests"])
    variables = yaml.load(files["host_vars/web.yml"], InventoryLoader)
    exported = {name[len("guest_") :]: value for name, value in variables.items()}
    result, writes = trial.play({"name": "web", **exported})
    assert (result.get("msg"), result["changed"], writes) == (None, False, [])


ALL = (
    check_mode_is_the_real_plan,
    prediction_is_true,
    named_sizes_and_storages_are_real,
    unnamed_is_untouched,
    data_goes_only_when_named,
    borrowed_volumes_are_untouched,
    the_diff_names_each_volume_that_leaves_its_slot,
    second_run_sends_no_write,
    spelling_and_order_do_not_matter,
    export_changes_nothing,
)
