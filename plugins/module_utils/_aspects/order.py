"""The order of work. The role's tasks follow it, and an aspect is known by having a stage here."""

from __future__ import annotations

from .backup.aspect import BACKUP_JOBS
from .common.pending_removals import KEEP
from .config.aspect import CONFIG, CONFIG_BEFORE_RESTART, UNPROTECT
from .disks.aspect import DISKS, DISKS_BEFORE_RESTART
from .origin.aspect import CLONE, CREATE
from .placement.aspect import PLACEMENT
from .power.aspect import DESTROY, STATE, STOP, WAKE
from .replication.aspect import REPLICATION

STAGES = (
    CLONE,
    CREATE,
    WAKE,
    KEEP,
    STOP,
    UNPROTECT,
    DISKS_BEFORE_RESTART,
    CONFIG_BEFORE_RESTART,
    PLACEMENT,
    DISKS,
    CONFIG,
    BACKUP_JOBS,
    REPLICATION,
    STATE,
    DESTROY,
)
