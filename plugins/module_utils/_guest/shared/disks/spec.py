"""Parses the option `disks` into one entry for each slot."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ...._model.downloads import Download, read_download
from ...._model.drives import CDROM, CLOUDINIT, DEVICE, DISK, FIRMWARE_SLOTS
from ...._model.errors import Refusal, Refusals, about, listed, suggestion
from ...._model.guest_types import VM, GuestType, family, natural, spans
from ...._model.mappings import unknown_key
from ...._model.records import Patch
from ...._model.sizes import GIB, TIB, read_size
from ...._model.values import ABSENT, PATH, STORAGE_ID, VOLUME_ID, Choice, Kind, Text, excerpt, is_blank, spellings

PRESENT, DETACHED = "present", "detached"
CLOUDINIT_ENTRY = "cloudinit"
FORMATS = Choice("raw qcow2 vmdk")

_EXISTING = rf"(?![^:]+:[\d.]+$){VOLUME_ID.pattern}"  # STORAGE:SIZE would allocate one
_SHARED_OPTIONS: dict[str, Kind] = {
    "state": Choice("present detached absent"),
    "storage": STORAGE_ID,
    "path": PATH,
    "volume": Text("a volume such as local-lvm:vm-120-disk-1", _EXISTING),
    "borrow": Text("a volume such as san:0.0.1.scsi-3600", _EXISTING),
}
_VM_OPTIONS: dict[str, Kind] = {
    **_SHARED_OPTIONS,
    "format": FORMATS,
    "iso": Text("a volume such as local:iso/install.iso, or none", rf"none|cdrom|(?!https?://){VOLUME_ID.pattern}"),
    "import_from": Text(
        "a volume such as local:import/debian.qcow2 (a download goes in url and checksum beside it), or a path",
        rf"(?!https?://){VOLUME_ID.pattern}|{PATH.pattern}",
    ),
}
_CLOUDINIT_OPTIONS: dict[str, Kind] = {"state": Choice("present absent"), "storage": STORAGE_ID, "slot": Text()}
_REJECTED_OPTIONS = {
    "media": "Use iso for a CD-ROM.",
    "file": "Use volume, iso or path.",
    **{f"bps{way}": f"Proxmox stores it wrongly; use mbps{way}." for way in ("", "_rd", "_wr")},
}
_EXCLUDES = {
    "iso": ("size", "storage", "format", "import_from", "path", "volume"),
    "path": ("size", "storage", "format", "import_from", "volume", "unlimited"),
    "volume": ("import_from",),
    "borrow": ("size", "storage", "format", "import_from", "iso", "path", "volume", "unlimited"),
}


@dataclass(frozen=True)
class DiskEntry:
    """The declaration of one slot. A field that is None was not given; `options` has Proxmox's own sub-options."""

    slot: str
    state: str = PRESENT
    size: int | None = None
    storage: str | None = None
    format: str | None = None
    import_from: str | None = None
    iso: str | None = None
    path: str | None = None
    volume: str | None = None
    borrow: str | None = None  # `volume` then names it too
    unlimited: bool = False  # a container's `size: 0`
    download: Download | None = None
    options: Patch = field(default_factory=dict)

    @property
    def kind(self) -> str | None:
        """Return the kind of drive that is declared, or None if the entry only sets options of whatever is there."""
        if self.iso or self.path:
            return CDROM if self.iso else DEVICE
        disk_options = (self.size, self.unlimited, self.storage, self.format, self.import_from, self.volume)
        return DISK if any(disk_options) else None


@dataclass(frozen=True)
class CloudinitEntry:
    """The declaration of a VM's cloud-init drive."""

    present: bool = True
    storage: str | None = None
    slot: str | None = None


@dataclass(frozen=True)
class Disks:
    """The parsed options `disks` and `exclusive`."""

    entries: tuple[DiskEntry, ...] = ()
    cloudinit: CloudinitEntry | None = None
    exclusive: bool = False
    named: frozenset[str] = frozenset()  # every slot that is written, even with a blank entry

    @property
    def own_volumes(self) -> dict[str, str]:
        """Return the volumes that are named with `volume` rather than `borrow`, by slot."""
        return {entry.slot: entry.volume for entry in self.entries if entry.volume and not entry.borrow}


def by_slot(given: object) -> dict[str, Any]:
    """Return `disks` as a mapping by slot. It may be given as that, as a list of entries with `slot`, or as JSON."""
    if is_blank(given):
        return {}
    if isinstance(given, str):  # a survey or `-e key=value` can only give text
        with suppress(ValueError):
            given = json.loads(given)
    if isinstance(given, Mapping):
        return {str(slot).strip(): entry for slot, entry in given.items()}
    if not isinstance(given, (list, tuple)):
        raise Refusal(f"disks must be a mapping by slot or a list of entries with slot, not {excerpt(given)}.")
    entries: dict[str, Any] = {}
    for number, entry in enumerate(given, 1):
        if not isinstance(entry, Mapping) or is_blank(entry.get("slot")):
            raise Refusal(f"each entry in a list of disks needs a slot, and entry {number} has none.")
        slot = str(entry["slot"]).strip()
        if slot in entries:
            raise Refusal(f"{slot}: is given twice. Keep one.")
        entries[slot] = {option: value for option, value in entry.items() if option != "slot"}
    return entries


def read_disks(guest_type: GuestType, given: object, exclusive: bool = False) -> Disks:
    """Parse `disks`. Raise one refusal that lists every invalid entry."""
    entries, cloudinit = [], None
    with Refusals() as refusals:
        for slot, entry in sorted(by_slot(given).items(), key=lambda pair: natural(pair[0])):
            with refusals.apart(f"disks.{slot}"):
                _refuse_unknown(guest_type, slot, entry)
                if is_blank(entry):
                    continue
                options = _given_options(entry)
                if slot == CLOUDINIT_ENTRY and guest_type is VM:
                    cloudinit = _read_cloudinit(options)
                elif options or not entry:  # an entry of nothing but blanks is not given
                    entries.append(_read_entry(guest_type, slot, options))
        _refuse_double_claims(entries, cloudinit)
    return Disks(tuple(entries), cloudinit, exclusive, frozenset(by_slot(given)))


def _refuse_unknown(guest_type: GuestType, slot: str, entry: object) -> None:
    """Refuse an unknown slot or option. This runs before blanks are dropped, as a typo can leave a key blank."""
    is_cloudinit = slot == CLOUDINIT_ENTRY and guest_type is VM
    if not (is_cloudinit or guest_type.is_slot(slot)):
        names = [*spans(guest_type.slots).values(), *([CLOUDINIT_ENTRY] if guest_type is VM else [])]
        raise Refusal(f"is not a slot of a {guest_type.noun}, which has {listed(names)}.{suggestion(slot, names[-1:])}")
    own = ("size", *_VM_OPTIONS, "url", "checksum") if guest_type is VM else ("size", *_SHARED_OPTIONS)
    record = guest_type.record(slot)
    for key in entry if isinstance(entry, Mapping) else ():
        option = str(key).strip()
        if is_cloudinit:
            if option not in _CLOUDINIT_OPTIONS:
                takes = f"takes {listed(_CLOUDINIT_OPTIONS)}, not {option}."
                raise unknown_key(entry, key, f"{takes} The user, keys and addresses go in config.")
        elif option in _REJECTED_OPTIONS:
            raise Refusal(f"{option} is not supported. {_REJECTED_OPTIONS[option]}")
        elif {*own, *record.fields, *record.aliases}.isdisjoint(spellings(option)):
            raise unknown_key(entry, key, _unknown_option_message(guest_type, slot, option, own))


def _given_options(entry: object) -> dict[str, object]:
    """Return the entry's options without the blank ones. A bare state, such as `absent`, is an entry too."""
    if isinstance(entry, Mapping):
        given = {str(option).strip(): value for option, value in entry.items()}
        removes = str(given.get("state")).strip().lower() in (ABSENT, DETACHED)
        guards = [option for option in ("volume", "borrow") if option in given]
        if removes and is_blank([given[option] for option in guards]):
            raise Refusal(
                f"{guards[0]} is blank, so it would not guard the disk. Write {guards[0]}: STORAGE:NAME, "
                "or leave it out to remove whatever is in the slot."
            )
        return {option: value for option, value in given.items() if not is_blank(value)}
    if entry in (PRESENT, DETACHED, ABSENT):
        return {"state": entry}
    raise Refusal(f"{excerpt(entry)} is not an entry. Write a mapping such as {{size: 32G, storage: local-lvm}}.")


def _read_cloudinit(given: Mapping[str, object]) -> CloudinitEntry:
    read = {}
    for option, value in given.items():
        with about(option):
            read[option] = _CLOUDINIT_OPTIONS[option].read(value)
    slot = read.get("slot")
    if slot and not (VM.is_slot(slot) and family(slot) in ("ide", "sata", "scsi")):
        raise Refusal(f"slot {slot!r} cannot hold the {CLOUDINIT}. Use an ide, sata or scsi slot.")
    return CloudinitEntry(read.get("state") != ABSENT, read.get("storage"), slot)


def _read_entry(guest_type: GuestType, slot: str, given: dict[str, object]) -> DiskEntry:
    if "import-from" in given:
        given["import_from"] = given.pop("import-from")
    kinds = _VM_OPTIONS if guest_type is VM else _SHARED_OPTIONS
    own: dict[str, Any] = {}
    with Refusals() as refusals:
        for option in [option for option in given if option in kinds]:
            with refusals.apart(option):
                own[option] = kinds[option].read(given.pop(option))
        if "size" in given:
            with refusals.apart("size"):
                size = given.pop("size")
                own["unlimited"] = guest_type is not VM and read_size(size, GIB) == 0
                own["size"] = None if own["unlimited"] else read_disk_size(size)
        if guest_type is VM:
            own["download"] = read_download(given.pop("url", None), given.pop("checksum", None))
        entry = DiskEntry(slot, options=guest_type.record(slot).read_patch(given), **own)
    _refuse_contradictions(entry)
    return replace(entry, volume=entry.volume or entry.borrow)


def _unknown_option_message(guest_type: GuestType, slot: str, option: str, own: tuple[str, ...]) -> str:
    others = [
        name.replace("[n]", "N")
        for name in guest_type.slots
        if option in guest_type.record(name.replace("[n]", "0")).fields
    ]
    if others:
        return f"{option} is not an option of this slot, only of {listed(others)}."
    return guest_type.record(slot).unknown(option, own)


def read_disk_size(given: object) -> int:
    """Return the size in bytes. A bare number is GiB. Refuse 0, and more than 1024T."""
    size = read_size(given, GIB)
    if not 0 < size <= 1024 * TIB:
        raise Refusal(f"{excerpt(given)} is not between 1M and 1024T. A bare number is GiB.")
    return size


def _refuse_contradictions(entry: DiskEntry) -> None:
    for option, excluded in _EXCLUDES.items():
        for other in excluded:
            if getattr(entry, option) and getattr(entry, other):
                raise Refusal(f"{option} and {other.replace('unlimited', 'size')} do not go together. Keep one.")
    if entry.download and ":" not in (entry.import_from or entry.iso or ""):
        raise Refusal("url needs import_from or iso, to name the volume that the file is stored as.")
    if entry.iso and family(entry.slot) not in ("ide", "sata", "scsi"):
        raise Refusal("cannot hold a CD-ROM. Use an ide, sata or scsi slot.")
    if entry.path and entry.slot in (*FIRMWARE_SLOTS, "rootfs"):
        raise Refusal("takes a volume on a storage, not a path.")
    if entry.slot == "rootfs" and entry.state != PRESENT:
        raise Refusal("a container cannot be without it. To destroy the container, use state: absent of guest_state.")
    if family(entry.slot) == "unused" and not (entry.state == ABSENT and (entry.volume or entry.borrow)):
        raise Refusal(
            "unused slots are renumbered, so they only take {state: absent, volume: VOLUME}. "
            "To attach the volume, give it as volume of another slot."
        )


def _refuse_double_claims(entries: list[DiskEntry], cloudinit: CloudinitEntry | None) -> None:
    claimed: dict[str, str] = {}
    for entry in entries:
        if entry.volume and claimed.setdefault(entry.volume, entry.slot) != entry.slot:
            raise Refusal(f"{entry.slot}: {entry.volume} is also named by {claimed[entry.volume]}. Name it once.")
        if cloudinit and cloudinit.present and cloudinit.slot == entry.slot and entry.state == PRESENT:
            raise Refusal(f"{entry.slot}: is also declared as the slot of the {CLOUDINIT}. Move one of them.")
