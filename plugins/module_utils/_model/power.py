"""Whether a guest runs. Proxmox's own `status` says running for any VM that has a process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .values import truth

RUNNING, STOPPED, PAUSED, HIBERNATED, IO_ERROR = "running", "stopped", "paused", "hibernated", "io-error"
CRASHED = ("internal-error", "guest-panicked")  # QEMU cannot resume from these
HIBERNATION_LOCK, BACKUP_LOCK = "suspended", "backup"


@dataclass(frozen=True)
class Power:
    state: str = STOPPED
    ha: bool = False
    root_space: int | None = None  # the size of a running container's root file system
    only_for_backup: bool = False  # it is stopped, but QEMU was started to read its disks
    ha_state: str = ""  # the HA manager's, such as request_stop or error
    pid: int = field(default=0, compare=False)  # of its process, which changes with every start and migration

    @property
    def heading(self) -> str | None:
        """What HA is about to make of a guest that is not there yet."""
        if self.running:
            return "stopping" if self.ha_state == "request_stop" else None
        return "starting" if self.ha_state in ("started", "request_start") else None

    @property
    def running(self) -> bool:
        """Whether it has a process, halted or not, so that changes are hot-plugged or left pending."""
        return self.state not in (STOPPED, HIBERNATED)

    @property
    def halted(self) -> bool:
        return self.running and self.state != RUNNING


def read_power(status: Mapping[str, Any]) -> Power:
    """From the answer of `status/current`."""
    only_for_backup = (status.get("qmpstatus"), status.get("lock")) == ("prelaunch", BACKUP_LOCK)
    state = STOPPED if only_for_backup else _state(status["status"], status.get("qmpstatus"), status.get("lock"))
    ha, root_space = status.get("ha") or {}, int(status.get("maxdisk") or 0) if state == RUNNING else None
    is_managed, pid = bool(truth(ha.get("managed"))), int(status.get("pid") or 0)
    return Power(state, is_managed, root_space, only_for_backup, ha.get("state") or "", pid)


def _state(status: str, qemu: str | None, lock: str | None) -> str:
    if status != RUNNING:
        return HIBERNATED if lock == HIBERNATION_LOCK else STOPPED
    if qemu in ("paused", "prelaunch", "suspended"):
        return PAUSED
    return qemu if qemu and qemu in (IO_ERROR, *CRASHED) else RUNNING
