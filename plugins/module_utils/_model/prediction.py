"""Predictions of what a config write does to a guest, including Proxmox's side effects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from .disk_keys import VOLUME
from .drives import CDROM, CLOUDINIT, DISK, Drive, predicted_volume
from .guest import Guest, windows_version
from .guest_types import VM, family
from .harm import Damage, Harm
from .hotplug import ct_takes_live, vm_takes_live
from .sizes import GIB, read_size, show_size
from .special_values import BOOT
from .values import NEW

_ALLOCATION = re.compile(r"([^:]+):([\d.]+)")


@dataclass(frozen=True)
class Write:
    """One request to a guest's config: the keys to set, to delete, and whose pending change to revert."""

    sets: Mapping[str, str] = field(default_factory=dict, repr=False)
    deletes: tuple[str, ...] = ()
    reverts: tuple[str, ...] = ()
    force: bool = False  # destroy what is deleted
    # What the server keeps, where that is not what is sent: an allocated volume, a generated MAC.
    stored: Mapping[str, str] = field(default_factory=dict)
    # The description, if the request also changes its notes. Empty removes it.
    noted: str | None = field(default=None, compare=False, repr=False)

    @property
    def as_sent(self) -> Write:
        """Return the write as it is sent, with `noted` folded in as a change of the description."""
        if self.noted is None:
            return self
        sets = dict(self.sets)
        deletes = tuple(key for key in self.deletes if key != "description")
        if self.noted:
            sets["description"] = self.noted
        else:
            sets.pop("description", None)
            deletes += ("description",)
        stored = {key: text for key, text in self.stored.items() if key != "description"}
        return replace(self, sets=sets, deletes=deletes, stored=stored, noted=None)

    @property
    def keys(self) -> tuple[str, ...]:
        """Return every key that the write sets, deletes or reverts. A change of notes alone does not count."""
        return (*self.sets, *self.deletes, *self.reverts)


def pinned_machine(vm: Guest, ostype: str | None) -> str | None:
    """Return the VM's `machine` once it has that ostype. For Windows, Proxmox pins the machine version."""
    machine = vm.parts("machine", in_force=True)
    unversioned = {"pc": "pc-i440fx", "q35": "pc-q35", "virt": "virt"}.get(machine.get("type", "pc"))
    if unversioned and windows_version(ostype):
        machine["type"] = f"{unversioned}-{NEW}"
    return VM.record("machine").print(machine) if machine else None


def free_unused_slot(config: Mapping[str, str]) -> str:
    """Return the first free `unusedN`, where Proxmox puts the next detached volume."""
    return next(slot for slot in (f"unused{number}" for number in count()) if slot not in config)


class Prediction:
    """A guest's config file, edited the way the server edits it."""

    def __init__(self, guest: Guest) -> None:
        self._start = guest
        self._config, self._pending, self._deletes = dict(guest.config), dict(guest.pending), dict(guest.deletes)
        self.destroyed: list[Drive] = []

    @property
    def guest(self) -> Guest:
        """Return the guest as the writes so far leave it."""
        config = {key: text for key, text in self._config.items() if family(key) != "unused" or self._is_detached(text)}
        return replace(self._start, config=config, pending=dict(self._pending), deletes=dict(self._deletes))

    def _is_detached(self, volume: str) -> bool:
        drives = (self._drive(key, text) for key, text in (*self._config.items(), *self._pending.items()))
        return not any(drive and not drive.unused and drive.volume == volume for drive in drives)

    @property
    def harms(self) -> list[Harm]:
        """Return the harm to each volume that has left its slot, or will at the next stop or start."""
        start, end = self._start, self.guest
        harms = [Harm.to_volume(Damage.DESTROY_VOLUME, drive, start.node) for drive in self.destroyed]
        destroyed = {drive.volume for drive in self.destroyed}
        in_force, wanted, was_wanted = (
            {drive.volume for drive in drives if not drive.unused}
            for drives in (end.drives(in_force=True), end.drives(), start.drives())
        )
        for drive in start.drives(in_force=True):
            if drive.unused or drive.kind == CDROM or drive.volume in destroyed | wanted:
                continue
            doomed = drive.owned_by(start.vmid) and bool(end.deletes.get(drive.slot) or drive.kind == CLOUDINIT)
            if drive.volume not in in_force:
                harms.append(Harm.to_volume(Damage.DETACH_VOLUME, drive, start.node))
            elif drive.volume in was_wanted or end.deletes.get(drive.slot) != start.deletes.get(drive.slot):
                damage = Damage.DESTROY_VOLUME if doomed else Damage.DETACH_VOLUME
                harms.append(Harm.to_volume(damage, drive, start.node, later=True))
        return harms

    def write_vm(self, write: Write, running: bool) -> None:
        """Apply a write as Proxmox does for a VM. What a running VM cannot hot-plug stays pending."""
        sets = {
            **write.sets,
            **write.stored,
            **{key: self._config[key] for key in write.reverts if key in self._config},
        }
        deletes = [*write.deletes, *(key for key in write.reverts if key not in self._config)]
        boot = self._start.listed_boot(in_force=True)
        for key in deletes:
            self._delete_vm_key(key, write.force)
        for key, text in sets.items():
            self._set_vm_key(key, text, machine_named="machine" in write.keys)
        touched = set(write.keys) | ({"boot"} if self._edit_boot(boot, sets, deletes) else set())
        self._drop_what_is_in_force()
        if running:
            self.apply(key for key in touched if vm_takes_live(self._start, key, self._pending.get(key)))
        else:
            self.apply_all()

    def write_ct(self, write: Write, running: bool, plugs_devices: bool) -> None:
        """Apply a write as Proxmox does for a container. What a running one cannot hot-plug stays pending."""
        for key in write.reverts:
            self._pending.pop(key, None)
            self._deletes.pop(key, None)
        for key in write.deletes:
            self._pending.pop(key, None)
            self._deletes[key] = False
        for key, text in {**write.sets, **write.stored}.items():
            self._pending[key] = text
            self._deletes.pop(key, None)
        self._drop_what_is_in_force()
        self.apply(
            key
            for key in write.keys
            if not running or ct_takes_live(self._start, key, self._pending.get(key), plugs_devices)
        )

    def apply_all(self) -> None:
        """Put every pending change in force, as a stop or start does."""
        self.apply([*self._deletes, *self._pending])

    def apply(self, keys: Iterable[str]) -> None:
        """Put the pending changes of these keys in force, removals first."""
        for key in sorted(set(keys), key=lambda key: (key not in self._deletes, key)):
            if key in self._deletes:
                self._retire(key, self._config.pop(key), destroy=self._deletes.pop(key) or family(key) == "unused")
            elif key in self._pending:
                old, self._config[key] = self._config.get(key), self._allocated(key, self._pending.pop(key))
                self._retire(key, old, successor=self._config[key])

    def _delete_vm_key(self, key: str, force: bool) -> None:
        self._retire(key, self._pending.pop(key, None), successor=self._config.get(key))
        if family(key) == "unused":
            self._retire(key, self._config.pop(key), destroy=True)
        else:
            self._deletes[key] = force

    def _set_vm_key(self, key: str, text: str, machine_named: bool) -> None:
        self._retire(key, self._pending.get(key), successor=text)
        self._pending[key] = text
        self._deletes.pop(key, None)
        if key == "boot" and "order=" in text and "bootdisk" in self._config:
            self._deletes["bootdisk"] = False
        pins = key == "ostype" and not machine_named and "machine" not in self._pending
        if pins and (machine := pinned_machine(self._start, text)):
            self._pending["machine"] = machine

    def _edit_boot(self, order: list[str], sets: Mapping[str, str], deletes: list[str]) -> bool:
        """Update the boot order as Proxmox does, and return whether that changes it.

        Proxmox drops deleted devices from the order in force, and appends every CD-ROM that is written.
        """
        edited = [device for device in order if device not in deletes]
        drives = [self._drive(key, text) for key, text in sets.items() if edited and key not in edited]
        edited += [drive.slot for drive in drives if drive and drive.kind == CDROM]
        if edited != order and "boot" not in sets:
            self._pending["boot"] = BOOT.order(edited)
        return edited != order

    def _drop_what_is_in_force(self) -> None:
        self._pending = {key: text for key, text in self._pending.items() if text != self._config.get(key)}
        self._deletes = {key: force for key, force in self._deletes.items() if key in self._config}

    def _retire(self, key: str, text: str | None, successor: str | None = None, destroy: bool = False) -> None:
        """Detach or destroy the volume in `text`, unless `successor` keeps it in its slot."""
        drive, next_drive = self._drive(key, text), self._drive(key, successor)
        if not drive or (next_drive and next_drive.volume == drive.volume):
            return
        is_own = drive.owned_by(self._start.vmid)
        # A VM forgets a borrowed volume, while a container keeps an entry for it.
        is_kept = is_own or (self._start.type is not VM and drive.kind == DISK)
        if destroy or drive.kind == CLOUDINIT:
            self.destroyed += [drive] if is_own else []
        elif is_kept and drive.volume not in self._config.values():
            self._config[free_unused_slot(self._config)] = drive.volume

    def _allocated(self, key: str, text: str) -> str:
        """Return the value with a placeholder volume for a container's `STORAGE:SIZE`, which is allocated now."""
        drive = self._drive(key, text)
        request = _ALLOCATION.fullmatch(drive.volume) if drive and drive.kind == DISK else None
        if not drive or not request:
            return text
        allocated = {VOLUME: predicted_volume(request[1], key, None), "size": show_size(read_size(request[2], GIB))}
        return self._start.type.record(key).print({**drive.parts, **allocated})

    def _drive(self, key: str, text: str | None) -> Drive | None:
        start = self._start
        if not (text and start.type.is_slot(key)):
            return None
        return Drive(key, start.type.record(key).parse(text), start.owners)
