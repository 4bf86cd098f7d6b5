"""The order of work. The role's tasks follow it, and an aspect is known by having a stage here."""

from __future__ import annotations

from .approval.aspect import BEGIN_APPROVED, END_APPROVED
from .backup.aspect import BACKUP_JOBS
from .common.pending_removals import KEEP
from .config.aspect import CONFIG, CONFIG_BEFORE_RESTART, FORMER_SEEDS, UNPROTECT
from .disks.aspect import DISKS, DISKS_BEFORE_RESTART
from .firewall.aspect import FIREWALL, FIREWALL_SWITCHES
from .ha.aspect import CHECK_HA, HA, HA_BEFORE_DESTROY, HA_FIRST, RESUME_HA, RESUME_HA_EARLY
from .identity.planner import IDENTITY
from .origin.aspect import CLEAR_VMID, CLONE, CREATE, RESTORE_BACKUP
from .placement.aspect import PLACEMENT
from .placement.choice import CHOOSE_NODE, NOTE_ARRIVAL
from .power.aspect import DESTROY, STATE, STOP, WAKE
from .rebuild.aspect import END_REBUILD, INTEND_BUILD, NEW_SYSTEM, SPARE_BEFORE_DESTROY, START_REBUILT
from .replication.aspect import LATE_REPLICATION, REPLICATION
from .snapshots.aspect import (
    CLEAR_SNAPSHOTS,
    RELEASE_SAFEGUARD,
    ROLL_BACK,
    SAFEGUARD,
    TAKE_SNAPSHOTS,
    UNGUARDED_DESTROY,
)

STAGES = (
    INTEND_BUILD,
    CHOOSE_NODE,
    CLEAR_VMID,
    CLONE,
    CREATE,
    RESTORE_BACKUP,
    BEGIN_APPROVED,
    WAKE,
    SAFEGUARD,
    KEEP,
    HA_FIRST,
    STOP,
    RESUME_HA_EARLY,
    UNPROTECT,
    CLEAR_SNAPSHOTS,
    DISKS_BEFORE_RESTART,
    CONFIG_BEFORE_RESTART,
    PLACEMENT,
    NEW_SYSTEM,
    DISKS,
    FIREWALL,
    CONFIG,
    FIREWALL_SWITCHES,
    BACKUP_JOBS,
    REPLICATION,
    START_REBUILT,
    STATE,
    HA,
    TAKE_SNAPSHOTS,
    ROLL_BACK,
    RESUME_HA,
    END_REBUILD,
    RELEASE_SAFEGUARD,
    FORMER_SEEDS,
    LATE_REPLICATION,
    CHECK_HA,
    IDENTITY,
    NOTE_ARRIVAL,
    END_APPROVED,
    UNGUARDED_DESTROY,
    SPARE_BEFORE_DESTROY,
    HA_BEFORE_DESTROY,
    DESTROY,
)
