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
    """Return the Windows version that an `ostype` stands for, or 0 if it is not Windows."""
    old = {"wxp": 5, "w2k": 5, "w2k3": 5, "w2k8": 6, "wvista": 6}
    number = (ostype or "").removeprefix("win")
    return int(number) if number.isdecimal() else old.get(number, 0)


@dataclass(frozen=True)
class Guest:
    """The state of one VM or container. It is immutable: a planner returns a changed copy.

    A running guest has two views of its settings. `config` is in force now, and `values` adds the pending changes.
    Methods with the parameter `in_force` read `values` by default, and `config` if it is true.
    """

    type: GuestType
    vmid: int | None  # None for a planned guest whose id is not chosen yet
    node: str
    config: Mapping[str, str]  # the settings in force
    pending: Mapping[str, str] = field(default_factory=dict)
    deletes: Mapping[str, bool] = field(default_factory=dict)  # pending removals; True destroys the volume
    digest: str = ""
    power: Power | None = None  # None unless the plan had to read it
    pool: str | None = None  # None unless the plan had to read it; empty outside any pool
    stale: tuple[str, ...] = ()  # cloud-init keys edited since the start, which Proxmox does not list as pending
    started: bool = False  # this run has started it
    exists: bool = True
    source: tuple[str, int] | None = None  # node and id to ask instead, while this is a predicted clone or migration
    related: Mapping[str, Any] = field(default_factory=dict)  # by aspect, its state outside the config
    owners: Mapping[str, int] = field(default_factory=dict)  # by volume, the owner that its storage reports

    @cached_property
    def values(self) -> Mapping[str, str]:
        """Return the config as it will be after a restart."""
        merged = {**self.config, **self.pending}
        return {key: text for key, text in merged.items() if text and key not in self.deletes}

    @property
    def name(self) -> str | None:
        """Return a VM's name or a container's hostname, including a pending one."""
        return self.values.get(self.type.name_key)

    @property
    def path(self) -> str:
        """Return the guest's API path, such as `nodes/pve1/qemu/100`."""
        return f"nodes/{self.node}/{self.type.api}/{self.vmid}"

    @property
    def waiting(self) -> list[str]:
        """Return the keys whose changes wait for a restart."""
        return sorted({*self.pending, *self.deletes, *self.stale}, key=natural)

    @property
    def lock(self) -> str | None:
        """Return the lock that Proxmox holds on the guest, such as `backup`, or None."""
        return self.config.get("lock")

    @property
    def template(self) -> bool:
        """Tell whether the guest is a template."""
        return bool(truth(self.config.get("template")))

    @property
    def protected(self) -> bool:
        """Tell whether the guest is protected. Protection that an interrupted run has left lifted still counts."""
        return bool(truth(self.config.get("protection"))) or has_note(self.config.get("description"), PROTECTION_LIFTED)

    @property
    def hotplug(self) -> list[str]:
        """Return the hotplug features in force, such as `disk` and `network`."""
        return HOTPLUG.split(self.config.get("hotplug", "1"))

    @property
    def unique_ids(self) -> set[str]:
        """Return the ids that Proxmox generates for every guest, even a clone: its SMBIOS UUID, or else its MACs."""
        if "smbios1" in self.config:
            return {self.parts("smbios1", in_force=True).get("uuid", "")} - {""}
        nics = [self.parts(key, in_force=True) for key in self.config if family(key) == "net"]
        return {nic[self.type.mac_option] for nic in nics if self.type.mac_option in nic}

    @property
    def fingerprint(self) -> str:
        """Return a text that identifies this guest across clusters, or empty text if it has nothing unique.

        Two API addresses that show the same fingerprint lead to the same cluster.
        """
        ids = self.unique_ids
        return " ".join([self.node, str(self.vmid), self.config.get("vmgenid", ""), *sorted(ids)]) if ids else ""

    def with_related(self, name: str, value: Any) -> Guest:
        """Return a copy with this value as the named aspect's state outside the config."""
        return replace(self, related={**self.related, name: value})

    def with_drive(self, drive: Drive) -> Guest:
        """Return a copy with the drive in force, for an API call that never leaves a pending change."""
        return replace(self, config={**self.config, drive.slot: self.type.record(drive.slot).print(drive.parts)})

    def renamed_volumes(self, later: Guest) -> dict[str, str]:
        """Map each old volume name to its name in `later`, assuming that each slot still holds the same data."""
        pairs = [(drive, later.drive(drive.slot, view)) for view in (False, True) for drive in self.drives(view)]
        return {old.volume: new.volume for old, new in pairs if new and old.volume != new.volume}

    def parts(self, key: str, in_force: bool = False) -> Parts:
        """Return the parsed sub-options of a setting. They are empty if it is not set."""
        return self.type.record(key).parse((self.config if in_force else self.values).get(key))

    def drive(self, slot: str, in_force: bool = False) -> Drive | None:
        """Return the drive in a slot, or None if the slot is empty."""
        parts = self.parts(slot, in_force)
        return Drive(slot, parts, self.owners) if parts else None

    def occupant(self, slot: str) -> Drive | None:
        """Return the drive that occupies a slot, even if its removal is pending."""
        return self.drive(slot) or self.drive(slot, in_force=True)

    def as_in_force(self, drive: Drive) -> Drive | None:
        """Return the drive without its pending options, or None if the volume itself is still pending."""
        in_force = self.drive(drive.slot, in_force=True)
        return in_force if in_force and in_force.volume == drive.volume else None

    def size_label(self, drive: Drive) -> int | None:
        """Return the drive's size in bytes. Prefer the value in force, as a resize updates only that."""
        return (self.as_in_force(drive) or drive).size

    def drives(self, in_force: bool = False) -> list[Drive]:
        """Return the drives in slot order, including unused volumes."""
        return list(self._drives_in_force if in_force else self._drives_after_restart)

    @cached_property
    def _drives_in_force(self) -> list[Drive]:
        return self._drives_of(in_force=True)

    @cached_property
    def _drives_after_restart(self) -> list[Drive]:
        return self._drives_of(in_force=False) if self.pending or self.deletes else self._drives_in_force

    def _drives_of(self, in_force: bool) -> list[Drive]:
        slots = sorted(filter(self.type.is_slot, self.config if in_force else self.values), key=natural)
        return [Drive(slot, self.parts(slot, in_force), self.owners) for slot in slots]

    def all_drives(self) -> list[Drive]:
        """Return the drives of both views, since a pending change can hide a volume that is still there."""
        drives = self.drives()
        seen = {(drive.slot, drive.volume) for drive in drives}
        return drives + [drive for drive in self.drives(in_force=True) if (drive.slot, drive.volume) not in seen]

    def cloudinit(self, in_force: bool = False) -> Drive | None:
        """Return the attached cloud-init drive, or None."""
        return next((drive for drive in self.drives(in_force) if drive.kind == CLOUDINIT and not drive.unused), None)

    def listed_boot(self, in_force: bool = False) -> list[str]:
        """Return the devices in `boot: order=...`. The list is empty for the legacy syntax of letters."""
        text = (self.config if in_force else self.values).get("boot", "")
        return BOOT.split(text) if "order=" in text else []

    def boot_devices(self, in_force: bool = False) -> list[str]:
        """Return the devices that the guest boots from, in order, for either syntax of `boot`."""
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
