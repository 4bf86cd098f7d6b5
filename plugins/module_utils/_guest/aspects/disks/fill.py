"""Plans what goes into an empty slot. Nothing else ever sends `STORAGE:SIZE`, which replaces what a slot holds."""

from __future__ import annotations

import re

from ...._model.disk_keys import VOLUME
from ...._model.drives import FIRMWARE_SLOTS, Drive, predicted_volume
from ...._model.errors import Refusal, listed
from ...._model.guest_types import VM, family
from ...._model.prediction import Write
from ...._model.records import Parts
from ...._model.sizes import MIB, in_gibibytes, round_up, show_size
from ...._model.values import truth
from ...draft import Draft
from ...shared.cluster_checks import require_storage, volume_content
from ...shared.config.spec import Config
from ...shared.disks.spec import DiskEntry
from ...shared.files import provide_file
from ...shared.machines import is_always_raw, require_tpm_format
from ...shared.writing import add_write
from .existing import size_of_source
from .guards import checked_options, refuse_protected_container, require_room_without_limit
from .iso_images import ImportByPath, among_isos, path_of
from .new_volumes import require_importable, require_replicable
from .operations import AddDrive, AllocateVolume, ImportVolume
from .ova import ImportFromOva, archive_of, disk_in_ova, working_storage
from .size import grow

_FILE = re.compile(r"import/.*|(?!(vm|base)-\d)[^/]+\.(qcow2|raw|vmdk|img|ova)")  # or one that lacks its folder
_STATED_ON_IMPORT = {"efidisk0": ("efitype", "pre-enrolled-keys"), "tpmstate0": ("version",)}
_NEW_TPM = {"version": "v2.0"}  # as the web interface makes it; the API's default is v1.2, which Windows 11 refuses


def fill_slot(draft: Draft, entry: DiskEntry) -> None:
    record = draft.guest.type.record(entry.slot)
    options = record.patched({}, entry.options)
    if entry.iso or entry.path:
        parts = checked_options(draft, entry.slot, {}, {**options, **medium(draft, entry)})
        refuse_protected_container(draft)
        if entry.path and draft.guest.type is VM:
            require_replicable(draft, None, options)
        add_write(draft, AddDrive(Write({entry.slot: record.print(parts)}), entry.slot))
        return
    storage = _storage_of(draft, entry)
    options = checked_options(draft, entry.slot, {}, options)
    refuse_protected_container(draft)
    _check_firmware(draft, entry, options)
    if entry.slot == "tpmstate0" and "version" not in entry.options:
        options = {**_NEW_TPM, **options}
    if family(entry.slot) == "mp" and "backup" not in entry.options:  # as the web interface makes it
        options = {**options, "backup": "1"}
    known = require_storage(draft.cluster, draft.guest.node, storage, volume_content(draft.guest.type), entry.format)
    if known:
        require_replicable(draft, known, options)
    require_tpm_format(draft, entry.slot, entry.format)
    is_raw, on_iso = is_always_raw(draft.cluster, entry.slot), among_isos(draft.cluster, draft.guest.node, entry)
    sent, size = _request(draft, entry, storage, on_iso)
    # An image keeps its format where the storage has it.
    source = sent.get("import-from", "")
    source_format = Drive(entry.slot, {VOLUME: source}).format if ":" in source and not on_iso else None
    image_format = entry.format or (known.format_for(source_format) if known and not is_raw else None)
    if entry.format and not is_raw:
        sent["format"] = entry.format
    made = {VOLUME: predicted_volume(storage, f"{entry.slot}made", image_format)}
    made.update({"size": show_size(size)} if size is not None else {})
    write = Write(
        {entry.slot: record.print({**options, **sent})}, stored={entry.slot: record.print({**options, **made})}
    )
    if entry.import_from:
        what, archive = (write, entry.slot, storage, entry.import_from), archive_of(entry.import_from)
        if archive:
            add_write(draft, ImportFromOva(*what, working_storage(draft, archive, storage)))
        else:
            add_write(draft, ImportByPath(*what) if on_iso else ImportVolume(*what))
        grow(draft, entry, Drive(entry.slot, made))
    else:
        add_write(draft, AllocateVolume(write, entry.slot, storage))


def medium(draft: Draft, entry: DiskEntry) -> Parts:
    """The sub-options that name a CD-ROM's medium or a host path."""
    if not entry.iso:
        return {VOLUME: entry.path or ""}
    if ":" in entry.iso:
        provide_file(draft, draft.guest.node, entry.iso, "iso", entry.download)
    return {VOLUME: entry.iso, "media": "cdrom"}


def _check_firmware(draft: Draft, entry: DiskEntry, options: Parts) -> None:
    if entry.import_from:
        lacking = [name for name in _STATED_ON_IMPORT.get(entry.slot, ()) if name not in options]
        if lacking:
            raise Refusal(f"Proxmox cannot tell {listed(lacking)} from an image. Give that beside import_from.")
    elif entry.slot == "efidisk0":
        if truth(options.get("pre-enrolled-keys")) and entry.options.get("ms-cert") not in (None, "2023k"):
            raise Refusal("ms-cert: Proxmox chooses it for a new volume with pre-enrolled-keys. Leave it out.")
        arch = draft.spec(Config).setting("arch")
        if arch and not arch.field.same(arch.text, draft.guest.values.get("arch")) and arch.text != "x86_64":
            raise Refusal("would be made for the VM's present arch. Apply arch in a run without this entry first.")


def _storage_of(draft: Draft, entry: DiskEntry) -> str:
    needs_size = not (entry.size or entry.unlimited or entry.import_from or entry.slot in FIRMWARE_SLOTS)
    if entry.storage and not needs_size:
        return entry.storage
    missing = " and ".join(word for word, lacks in (("size", needs_size), ("storage", not entry.storage)) if lacks)
    occupied = [f"{drive.slot} ({drive})" for drive in draft.guest.drives() if not drive.unused]
    raise Refusal(
        f"is empty, and a new disk needs {missing}. If you meant an existing one, "
        f"the occupied slots are: {listed(occupied)}."
    )


def _request(draft: Draft, entry: DiskEntry, storage: str, on_iso: str | None) -> tuple[Parts, int | None]:
    """The sub-options that make the volume, and the size that it will have."""
    source = entry.import_from
    if on_iso:  # the storage has the size of the file, which may be a qcow2
        return {VOLUME: f"{storage}:0", "import-from": path_of(draft, entry, on_iso)}, None
    if archive := archive_of(source):
        source, size = disk_in_ova(draft, entry, archive)
        return {VOLUME: f"{storage}:0", "import-from": source}, size
    if source:
        if _FILE.fullmatch(source.partition(":")[2]) or entry.download:
            provide_file(draft, draft.guest.node, source, "import", entry.download)
            size = draft.cluster.volume_size(draft.guest.node, source)
        else:
            require_importable(draft, source)
            size = None if source.startswith("/") else size_of_source(draft, source)
        return {VOLUME: f"{storage}:0", "import-from": source}, size
    if entry.unlimited:
        require_room_without_limit(draft.cluster.storages(draft.guest.node).get(storage))
        return {VOLUME: f"{storage}:0"}, 0
    if entry.slot in FIRMWARE_SLOTS or not entry.size:
        return {VOLUME: f"{storage}:1"}, None  # Proxmox chooses their size
    return {VOLUME: f"{storage}:{in_gibibytes(entry.size)}"}, round_up(entry.size, MIB)
