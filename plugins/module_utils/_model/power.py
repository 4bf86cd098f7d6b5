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
    """A guest's power state, and what HA intends for it."""

    state: str = STOPPED
    ha: bool = False  # HA manages the guest
    root_space: int | None = None  # the size of a running container's root file system
    only_for_backup: bool = False  # it is stopped, but QEMU was started to read its disks
    ha_state: str = ""  # the HA manager's state, such as request_stop or error
    pid: int = field(default=0, compare=False)  # changes with every start and migration

    @property
    def ha_transition(self) -> str | None:
        """Return "starting" or "stopping" if HA is about to do that to the guest, or else None."""
        if self.running:
            return "stopping" if self.ha_state == "request_stop" else None
        return "starting" if self.ha_state in ("started", "request_start") else None

    @property
    def running(self) -> bool:
        """Tell whether the guest has a process, even a halted one, so that changes are hot-plugged or pending."""
        return self.state not in (STOPPED, HIBERNATED)

    @property
    def halted(self) -> bool:
        """Tell whether the guest has a process that is not executing: paused, crashed or stuck on an I/O error."""
        return self.running and self.state != RUNNING


def read_power(status: Mapping[str, Any]) -> Power:
    """Return the power state in an answer of `status/current`."""
    only_for_backup = (status.get("qmpstatus"), status.get("lock")) == ("prelaunch", BACKUP_LOCK)
    state = STOPPED if only_for_backup else _state(status["status"], status.get("qmpstatus"), status.get("lock"))
    ha = status.get("ha") or {}
    root_space = int(status.get("maxdisk") or 0) if state == RUNNING else None
    is_managed, pid = bool(truth(ha.get("managed"))), int(status.get("pid") or 0)
    return Power(state, is_managed, root_space, only_for_backup, ha.get("state") or "", pid)


def _state(status: str, qemu: str | None, lock: str | None) -> str:
    if status != RUNNING:
        return HIBERNATED if lock == HIBERNATION_LOCK else STOPPED
    if qemu in ("paused", "prelaunch", "suspended"):
        return PAUSED
    return qemu if qemu and qemu in (IO_ERROR, *CRASHED) else RUNNING
