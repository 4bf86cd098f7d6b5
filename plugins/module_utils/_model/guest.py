"""A guest as it is, or as a plan will leave it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .drives import CDROM, CLOUDINIT, Drive
from .guest_types import GuestType, family, natural
from .notes import PROTECTION_LIFTED, has_note
from .power import Power
from .records import Parts
from .special_values import BOOT, HOTPLUG
from .values import truth


def windows_version(ostype: str | None) -> int:
    old = {"wxp": 5, "w2k": 5, "w2k3": 5, "w2k8": 6, "wvista": 6}
    number = (ostype or "").removeprefix("win")
    return int(number) if number.isdecimal() else old.get(number, 0)


@dataclass(frozen=True)
class Guest:
    type: GuestType
    vmid: int | None  # None until the server has one for it
    node: str
    config: Mapping[str, str]  # in force
    pending: Mapping[str, str] = field(default_factory=dict)
    deletes: Mapping[str, bool] = field(default_factory=dict)  # pending too; True destroys the volume
    digest: str = ""
    power: Power | None = None  # read only when it matters
    pool: str | None = None  # likewise; empty for none
    stale: tuple[str, ...] = ()  # cloud-init keys edited since the start, which Proxmox does not list as pending
    started: bool = False  # by this run
    exists: bool = True
    source: tuple[str, int] | None = None  # node and id to ask instead, while this is a predicted clone or migration
    related: Mapping[str, Any] = field(default_factory=dict)  # what it has outside its config, as plain data by aspect
    owners: Mapping[str, int] = field(default_factory=dict)  # of the volumes whose storage has been asked

    @cached_property
    def values(self) -> Mapping[str, str]:
        """The config as it will be after a restart."""
        merged = {**self.config, **self.pending}
        return {key: text for key, text in merged.items() if text and key not in self.deletes}

    @property
    def name(self) -> str | None:
        return self.values.get(self.type.name_key)

    @property
    def path(self) -> str:
        return f"nodes/{self.node}/{self.type.api}/{self.vmid}"

    @property
    def waiting(self) -> list[str]:
        """The keys that wait for a restart."""
        return sorted({*self.pending, *self.deletes, *self.stale}, key=natural)

    @property
    def lock(self) -> str | None:
        return self.config.get("lock")

    @property
    def template(self) -> bool:
        return bool(truth(self.config.get("template")))

    @property
    def protected(self) -> bool:
        """Also while a run has lifted it for a moment, as that run may have been interrupted."""
        return bool(truth(self.config.get("protection"))) or has_note(self.config.get("description"), PROTECTION_LIFTED)

    @property
    def hotplug(self) -> list[str]:
        return HOTPLUG.split(self.config.get("hotplug", "1"))

    @property
    def marks(self) -> set[str]:
        """What Proxmox makes anew for every guest, a clone too."""
        if "smbios1" in self.config:
            return {self.parts("smbios1", in_force=True).get("uuid", "")} - {""}
        nics = [self.parts(key, in_force=True) for key in self.config if family(key) == "net"]
        return {nic[self.type.mac_option] for nic in nics if self.type.mac_option in nic}

    @property
    def fingerprint(self) -> str:
        """Two addresses at which the same one is seen lead to one cluster. Empty if the guest has nothing unique."""
        marks = self.marks
        return " ".join([self.node, str(self.vmid), self.config.get("vmgenid", ""), *sorted(marks)]) if marks else ""

    def with_related(self, name: str, value: Any) -> Guest:
        return replace(self, related={**self.related, name: value})

    def with_drive(self, drive: Drive) -> Guest:
        """For a call that changes a slot directly, never by way of a pending entry."""
        return replace(self, config={**self.config, drive.slot: self.type.record(drive.slot).print(drive.parts)})

    def renamed_volumes(self, later: Guest) -> dict[str, str]:
        """The new name by the old one, given that each slot still holds the same data."""
        pairs = [(drive, later.drive(drive.slot, view)) for view in (False, True) for drive in self.drives(view)]
        return {old.volume: new.volume for old, new in pairs if new and old.volume != new.volume}

    def parts(self, key: str, in_force: bool = False) -> Parts:
        return self.type.record(key).parse((self.config if in_force else self.values).get(key))

    def drive(self, slot: str, in_force: bool = False) -> Drive | None:
        parts = self.parts(slot, in_force)
        return Drive(slot, parts, self.owners) if parts else None

    def occupant(self, slot: str) -> Drive | None:
        """What keeps a slot from being empty, also while its removal is pending."""
        return self.drive(slot) or self.drive(slot, in_force=True)

    def as_in_force(self, drive: Drive) -> Drive | None:
        """The drive without its pending options; None if the volume itself is still pending."""
        in_force = self.drive(drive.slot, in_force=True)
        return in_force if in_force and in_force.volume == drive.volume else None

    def size_label(self, drive: Drive) -> int | None:
        """Growing updates the label in force alone."""
        return (self.as_in_force(drive) or drive).size

    def drives(self, in_force: bool = False) -> list[Drive]:
        """Everything in a slot, unused volumes included."""
        return list(self._drives_in_force if in_force else self._coming_drives)

    @cached_property
    def _drives_in_force(self) -> list[Drive]:
        return self._drives_of(in_force=True)

    @cached_property
    def _coming_drives(self) -> list[Drive]:
        return self._drives_of(in_force=False)

    def _drives_of(self, in_force: bool) -> list[Drive]:
        slots = sorted(filter(self.type.is_slot, self.config if in_force else self.values), key=natural)
        return [Drive(slot, self.parts(slot, in_force), self.owners) for slot in slots]

    def all_drives(self) -> list[Drive]:
        """Those of both views, since a pending change can hide a volume that is still there."""
        drives = self.drives()
        seen = {(drive.slot, drive.volume) for drive in drives}
        return drives + [drive for drive in self.drives(in_force=True) if (drive.slot, drive.volume) not in seen]

    def cloudinit(self, in_force: bool = False) -> Drive | None:
        return next((drive for drive in self.drives(in_force) if drive.kind == CLOUDINIT and not drive.unused), None)

    def listed_boot(self, in_force: bool = False) -> list[str]:
        """The devices of an `order=`; none for the old syntax."""
        text = (self.config if in_force else self.values).get("boot", "")
        return BOOT.split(text) if "order=" in text else []

    def boot_devices(self, in_force: bool = False) -> list[str]:
        """The devices that it boots from, in either syntax."""
        values = self.config if in_force else self.values
        letters = BOOT.letters(values.get("boot") or "cdn")
        if not letters:
            return self.listed_boot(in_force)
        devices = {
            "c": [values["bootdisk"]] if values.get("bootdisk") in values else [],
            "d": [drive.slot for drive in self.drives(in_force) if drive.kind == CDROM],
            "n": sorted((key for key in values if family(key) == "net"), key=natural),
        }
        return [device for letter in dict.fromkeys(letters) for device in devices.get(letter, [])]

    def __str__(self) -> str:
        number = f"({self.vmid})" if self.name and self.vmid else self.vmid
        return " ".join(str(word) for word in (self.type.name, self.name, number) if word)
