"""Plans what goes into an empty slot.

No other disk planner sends `STORAGE:SIZE`, because that value replaces whatever a slot holds.
"""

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
from .guards import checked_options, refuse_protected_container, require_unlimited_size_support
from .iso_images import ImportByPath, iso_volume_of, path_of
from .new_volumes import require_importable, require_replicable
from .operations import AddDrive, AllocateVolume, ImportVolume
from .ova import ImportFromOva, archive_of, disk_in_ova, working_storage
from .size import grow

# Also matches a file name whose folder import/ was forgotten.
_IMAGE_FILE = re.compile(r"import/.*|(?!(vm|base)-\d)[^/]+\.(qcow2|raw|vmdk|img|ova)")
_REQUIRED_ON_IMPORT = {"efidisk0": ("efitype", "pre-enrolled-keys"), "tpmstate0": ("version",)}
_NEW_TPM = {"version": "v2.0"}  # the API's default is v1.2, which Windows 11 refuses


def fill_slot(draft: Draft, entry: DiskEntry) -> None:
    """Plan to give an empty slot the declared CD-ROM, host path, imported image or blank volume."""
    options = draft.guest.type.record(entry.slot).patched({}, entry.options)
    if entry.iso or entry.path:
        _add_medium(draft, entry, options)
    else:
        _add_volume(draft, entry, options)


def _add_medium(draft: Draft, entry: DiskEntry, options: Parts) -> None:
    parts = checked_options(draft, entry.slot, {}, {**options, **medium(draft, entry)})
    refuse_protected_container(draft)
    if entry.path and draft.guest.type is VM:
        require_replicable(draft, None, options)
    add_write(draft, AddDrive(Write({entry.slot: draft.guest.type.record(entry.slot).print(parts)}), entry.slot))


def _add_volume(draft: Draft, entry: DiskEntry, options: Parts) -> None:
    slot, record = entry.slot, draft.guest.type.record(entry.slot)
    storage = _storage_of(draft, entry)
    options = checked_options(draft, slot, {}, options)
    refuse_protected_container(draft)
    _check_firmware(draft, entry, options)
    options = _with_defaults(entry, options)
    known = require_storage(draft.cluster, draft.guest.node, storage, volume_content(draft.guest.type), entry.format)
    if known:
        require_replicable(draft, known, options)
    require_tpm_format(draft, slot, entry.format)
    is_raw = is_always_raw(draft.cluster, slot)
    iso_volume = iso_volume_of(draft.cluster, draft.guest.node, entry)
    sent, size = _request(draft, entry, storage, iso_volume)
    # An imported image keeps its format if the storage supports that format.
    source = sent.get("import-from", "")
    source_format = Drive(slot, {VOLUME: source}).format if ":" in source and not iso_volume else None
    image_format = entry.format or (known.format_for(source_format) if known and not is_raw else None)
    if entry.format and not is_raw:
        sent["format"] = entry.format
    predicted = {VOLUME: predicted_volume(storage, f"{slot}made", image_format)}
    if size is not None:
        predicted["size"] = show_size(size)
    write = Write({slot: record.print({**options, **sent})}, stored={slot: record.print({**options, **predicted})})
    if not entry.import_from:
        add_write(draft, AllocateVolume(write, slot, storage))
        return
    if archive := archive_of(entry.import_from):
        add_write(
            draft, ImportFromOva(write, slot, storage, entry.import_from, working_storage(draft, archive, storage))
        )
    elif iso_volume:
        add_write(draft, ImportByPath(write, slot, storage, entry.import_from))
    else:
        add_write(draft, ImportVolume(write, slot, storage, entry.import_from))
    grow(draft, entry, Drive(slot, predicted))


def _with_defaults(entry: DiskEntry, options: Parts) -> Parts:
    """Return the options with the defaults that Proxmox's web interface gives a new TPM or mount point."""
    if entry.slot == "tpmstate0" and "version" not in entry.options:
        return {**_NEW_TPM, **options}
    if family(entry.slot) == "mp" and "backup" not in entry.options:
        return {**options, "backup": "1"}
    return options


def medium(draft: Draft, entry: DiskEntry) -> Parts:
    """Return the sub-options that name a CD-ROM's medium or a host path. Plans an ISO's download if needed."""
    if not entry.iso:
        return {VOLUME: entry.path or ""}
    if ":" in entry.iso:
        provide_file(draft, draft.guest.node, entry.iso, "iso", entry.download)
    return {VOLUME: entry.iso, "media": "cdrom"}


def _check_firmware(draft: Draft, entry: DiskEntry, options: Parts) -> None:
    if entry.import_from:
        lacking = [name for name in _REQUIRED_ON_IMPORT.get(entry.slot, ()) if name not in options]
        if lacking:
            raise Refusal(f"Proxmox cannot tell {listed(lacking)} from an image. Give that beside import_from.")
    elif entry.slot == "efidisk0":
        if truth(options.get("pre-enrolled-keys")) and entry.options.get("ms-cert") not in (None, "2023k"):
            raise Refusal("ms-cert: Proxmox chooses it for a new volume with pre-enrolled-keys. Leave it out.")
        arch = draft.spec(Config).setting("arch")
        if arch and not arch.field.same(arch.text, draft.guest.values.get("arch")) and arch.text != "x86_64":
            raise Refusal("would be created for the VM's present arch. Apply arch in a run without this entry first.")


def _storage_of(draft: Draft, entry: DiskEntry) -> str:
    """Return the storage for a new volume. Refuse an entry that lacks the storage or a required size."""
    needs_size = not (entry.size or entry.unlimited or entry.import_from or entry.slot in FIRMWARE_SLOTS)
    if entry.storage and not needs_size:
        return entry.storage
    missing = " and ".join(word for word, lacks in (("size", needs_size), ("storage", not entry.storage)) if lacks)
    occupied = [f"{drive.slot} ({drive})" for drive in draft.guest.drives() if not drive.unused]
    raise Refusal(
        f"is empty, and a new disk needs {missing}. If you meant an existing one, "
        f"the occupied slots are: {listed(occupied)}."
    )


def _request(draft: Draft, entry: DiskEntry, storage: str, iso_volume: str | None) -> tuple[Parts, int | None]:
    """Return the sub-options that create the volume, and the size that it will have if that is known."""
    source = entry.import_from
    if iso_volume:  # the size is unknown: the storage reports that of the file, which may be a qcow2
        return {VOLUME: f"{storage}:0", "import-from": path_of(draft, entry, iso_volume)}, None
    if archive := archive_of(source):
        source, size = disk_in_ova(draft, entry, archive)
        return {VOLUME: f"{storage}:0", "import-from": source}, size
    if source:
        if _IMAGE_FILE.fullmatch(source.partition(":")[2]) or entry.download:
            provide_file(draft, draft.guest.node, source, "import", entry.download)
            size = draft.cluster.volume_size(draft.guest.node, source)
        else:
            require_importable(draft, source)
            size = None if source.startswith("/") else size_of_source(draft, source)
        return {VOLUME: f"{storage}:0", "import-from": source}, size
    if entry.unlimited:
        require_unlimited_size_support(draft.cluster.storages(draft.guest.node).get(storage))
        return {VOLUME: f"{storage}:0"}, 0
    if entry.slot in FIRMWARE_SLOTS or not entry.size:
        return {VOLUME: f"{storage}:1"}, None  # Proxmox chooses their size
    return {VOLUME: f"{storage}:{in_gibibytes(entry.size)}"}, round_up(entry.size, MIB)
