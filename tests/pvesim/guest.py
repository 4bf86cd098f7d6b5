"""A guest: its configuration file and its run-time state."""

from __future__ import annotations

import hashlib
import re
import time
from dataclasses import dataclass, field, replace
from typing import Any

from .digests import STALE
from .errors import ApiError
from .ha_resource import Resource
from .schema import ct, vm
from .schema.fields import TEXT, Field, parse, reprint

VOLUME_KEY = re.compile(r"(ide|sata|scsi|virtio|efidisk|tpmstate|mp)\d+|rootfs")
SLOT_ORDER = (*vm.DRIVE_SLOTS, "rootfs", *(f"mp{index}" for index in range(256)))
NOUNS = {"qemu": "VM", "lxc": "CT"}


def family(key: str) -> str:
    """`net` for `net3`; a key without a number has none."""
    stem = key.rstrip("0123456789")
    return stem if stem != key else ""


def is_volume_key(key: str) -> bool:
    return VOLUME_KEY.fullmatch(key) is not None


def names_volume(key: str) -> bool:
    return is_volume_key(key) or family(key) == "unused" or key == "vmstate"


def volume_of(value: str) -> str:
    """The volume, path or keyword that a drive or mount point refers to."""
    for part in value.split(","):
        key, equals, rest = part.partition("=")
        if not equals or key in ("file", "volume"):
            return rest or part
    return ""


def slots_in(values: dict[str, str]) -> dict[str, str]:
    """What each drive or mount point refers to, in the order in which Proxmox walks them."""
    return {key: volume_of(values[key]) for key in SLOT_ORDER if key in values}


def disks_in(values: dict[str, str]) -> dict[str, str]:
    """The same without CD-ROMs, which the cloud-init drive counts as."""
    return {key: volid for key, volid in slots_in(values).items() if "media=cdrom" not in values[key]}


def config_path(node: str, kind: str, vmid: int) -> str:
    return f"nodes/{node}/{'qemu-server' if kind == 'qemu' else 'lxc'}/{vmid}.conf"


@dataclass
class Config:
    """The file's sections. Writers change a copy and save it, so a failure before that leaves no trace."""

    values: dict[str, str] = field(default_factory=dict)
    pending: dict[str, str] = field(default_factory=dict)
    deletes: dict[str, bool] = field(default_factory=dict)  # pending too; true if forced
    in_cloudinit_image: dict[str, str | None] = field(default_factory=dict)  # of keys edited since it was built
    snapshots: dict[str, dict[str, str]] = field(default_factory=dict)
    raw_lxc: tuple[tuple[str, str], ...] = ()

    def copy(self) -> Config:
        return replace(
            self,
            values=dict(self.values),
            pending=dict(self.pending),
            deletes=dict(self.deletes),
            in_cloudinit_image=dict(self.in_cloudinit_image),
            snapshots=dict(self.snapshots),
        )

    @property
    def digest(self) -> str:
        sections: list[dict[str, Any]] = [self.values, self.pending, self.deletes, self.in_cloudinit_image]
        text = ascii([[sorted(section.items()) for section in sections], self.snapshots, self.raw_lxc])
        return hashlib.sha1(text.encode()).hexdigest()

    def is_on(self, key: str) -> bool:
        return self.values.get(key) == "1"

    def delete_later(self, key: str, force: bool = False) -> None:
        self.pending.pop(key, None)
        self.deletes[key] = force

    def drop_pointless_pending(self) -> None:
        """The comparison is textual, so a mere respelling stays pending."""
        self.pending = {key: value for key, value in self.pending.items() if self.values.get(key) != value}
        self.deletes = {key: force for key, force in self.deletes.items() if key in self.values}

    def add_unused(self, volid: str) -> None:
        if not any(family(key) == "unused" and value == volid for key, value in self.values.items()):
            self.values[next(f"unused{n}" for n in range(256) if f"unused{n}" not in self.values)] = volid

    def volume_ids(self) -> list[str]:
        """Everything referred to: attached, unused, pending or in a snapshot."""
        items = [item for section in (self.values, self.pending, *self.snapshots.values()) for item in section.items()]
        found = [volume_of(value) for key, value in items if names_volume(key)]
        return list(dict.fromkeys(found))

    def in_snapshot(self, volid: str) -> bool:
        return any(volid in slots_in(values).values() for values in self.snapshots.values())

    def uses(self, volid: str, besides: str) -> bool:
        """Whether a snapshot, or a slot other than the given one, has the volume."""
        others = {key: value for key, value in self.values.items() if key != besides}
        items = [item for section in (others, *self.snapshots.values()) for item in section.items()]
        return any(is_volume_key(key) and volume_of(value) == volid for key, value in items)


@dataclass(eq=False)
class Guest:
    vmid: int
    kind: str  # qemu or lxc
    node: str
    major: int
    config: Config = field(default_factory=Config)
    pool: str | None = None
    ha: Resource | None = None
    running: bool = False
    halted: str | None = None  # why a running VM's CPUs stand still: paused, prelaunch or io-error
    asleep: bool = False
    storage_fails: bool = False
    starts: int = 0
    started_at: float = 0.0
    started_with: dict[str, Any] | None = None
    cloudinit_builds: int = 0
    ignores_shutdown: bool = False
    refuses_unplug: bool = False
    files: dict[str, str] = field(default_factory=dict)  # what the agent can read
    programs: dict[str, tuple[int | None, str]] = field(default_factory=dict)  # their exit code and output
    executed: list[str] = field(default_factory=list)
    ipv4_seconds: float = 0.0
    addresses: tuple[str, ...] = ("198.51.100.50",)

    @property
    def noun(self) -> str:
        return NOUNS[self.kind]

    @property
    def schema(self) -> dict[str, Field]:
        return vm.settings(self.major) if self.kind == "qemu" else ct.settings(self.major)

    @property
    def name(self) -> str:
        if self.kind == "qemu":
            return self.config.values.get("name", f"VM {self.vmid}")
        return self.config.values.get("hostname", f"CT{self.vmid}")

    @property
    def status(self) -> str:
        return "running" if self.running else "stopped"

    @property
    def qmpstatus(self) -> str:
        if not self.running:
            return "stopped"
        return self.halted or ("suspended" if self.asleep else "running")

    @property
    def paused(self) -> bool:
        """Not in `io-error` (QemuServer.pm: vm_is_paused)."""
        return self.qmpstatus in ("paused", "prelaunch", "suspended")

    @property
    def is_template(self) -> bool:
        return self.config.is_on("template")

    @property
    def is_ha_managed(self) -> bool:
        return self.ha is not None and self.ha.wanted != "ignored" and not self.ha.is_bypassed

    @property
    def sid(self) -> str:
        return f"{self.noun.lower()}:{self.vmid}"

    @property
    def ha_state(self) -> str | None:
        """The state that HA is asked for."""
        return self.ha.wanted if self.ha else None

    def run(self) -> None:
        """Let the CPUs run, which for a VM lasts only if its storage works."""
        self.halted = "io-error" if self.storage_fails else None

    def power_on(self) -> None:
        self.running, self.started_at, self.started_with = True, time.monotonic(), self.typed_values()
        self.starts += 1
        self.run()

    def power_off(self) -> None:
        self.running, self.halted, self.asleep = False, None, False

    def begin_backup(self) -> None:
        """A stopped VM gets a QEMU process whose CPUs never ran."""
        self.check_unlocked()
        self.set("lock", "backup")
        if self.kind == "qemu" and not self.running:
            self.running, self.halted = True, "prelaunch"

    def end_backup(self) -> None:
        """A VM that was started meanwhile stays up (VZDump/QemuServer.pm: restore_vm_power_state)."""
        self.set("lock", None)
        if self.halted == "prelaunch":
            self.power_off()

    def parse(self, key: str, text: str) -> dict[str, str]:
        return parse(self.schema[key], text)

    def print(self, key: str, options: dict[str, str]) -> str:
        return reprint(self.schema[key], options)

    def typed(self, key: str, value: str) -> Any:
        """A value as JSON shows it: `cpulimit` and a VM's `memory` stay text."""
        is_number = key == "snaptime" or self.schema.get(key, TEXT).type in ("boolean", "integer")
        return int(value) if is_number else value

    def typed_values(self) -> dict[str, Any]:
        return {key: self.typed(key, value) for key, value in self.config.values.items()}

    def check_unlocked(self) -> None:
        if lock := self.config.values.get("lock"):
            raise ApiError(f"{self.noun} is locked ({lock})")

    def check_unprotected(self, action: str) -> None:
        if self.config.is_on("protection"):
            raise ApiError(f"{action} - protection mode enabled")

    def check_digest(self, digest: str | None, text: str = "") -> None:
        if digest and digest != self.config.digest:
            raise ApiError(text or STALE)

    def set(self, key: str, value: str | None) -> None:
        config = self.config.copy()
        if value is None:
            config.values.pop(key, None)
        else:
            config.values[key] = value
        self.save(config)

    def save(self, config: Config) -> None:
        """Keep what writing the file and reading it again would give."""
        saved = config.copy()
        for section in (saved.values, saved.pending):
            for key, value in section.items():
                if self.config.values.get(key) != value:
                    section[key] = self.as_read_back(key, value)
        if saved.values.get("description") == "":
            del saved.values["description"]
        if smp := saved.values.pop("smp", None):
            if "sockets" not in saved.values:
                saved.values.pop("cores", None)
            saved.values.setdefault("sockets", smp)
        if any(key.startswith("unused") for key in saved.values):
            slots = [*saved.values.items(), *(saved.pending.items() if self.kind == "qemu" else ())]
            attached = {volume_of(value) for key, value in slots if is_volume_key(key)}
            saved.values = {k: v for k, v in saved.values.items() if family(k) != "unused" or v not in attached}
        self.config = saved

    def as_read_back(self, key: str, value: str) -> str:
        if key == "description":
            if value == "0":
                return ""
            if self.kind == "qemu":
                return value.rstrip()
            return value.rstrip("\n") + "\n" if value.strip("\n") else ""
        if "\n" in value or "\r" in value:
            if self.kind == "qemu":
                raise ApiError(f"unable to parse value of '{key}' - property contains a line feed")
            raise ApiError(f"detected invalid newline inside property '{key}'")
        schema = self.schema.get(key, TEXT)
        if schema.type == "integer":
            return str(int(value))
        if schema is TEXT and len(value) > 1 and value[0] == value[-1] == '"':
            value = value[1:-1]
        return value.strip() or " "
