"""Lists the stages in the order of work. The role's tasks follow it, and a stage here registers its aspect."""

from __future__ import annotations

from .aspects.approval.aspect import BEGIN_APPROVED, END_APPROVED
from .aspects.backup.aspect import BACK_UP, BACKUP_BEFORE_DESTROY, BACKUP_JOBS
from .aspects.config.aspect import CONFIG, CONFIG_BEFORE_RESTART, FORMER_SEEDS, UNPROTECT
from .aspects.disks.aspect import DISKS, DISKS_BEFORE_RESTART
from .aspects.firewall.aspect import FIREWALL, FIREWALL_SWITCHES
from .aspects.ha.aspect import CHECK_HA, HA, HA_BEFORE_DESTROY, HA_FIRST, RESUME_HA, RESUME_HA_EARLY
from .aspects.identity.assigning import ADDRESSES, END_OF_CLAIMS
from .aspects.identity.planner import IDENTITY
from .aspects.origin.aspect import CLEAR_VMID, CLONE, CREATE, END_RESTORE, RESTORE_BACKUP
from .aspects.owner.aspect import OWNER, OWNER_AFTER_CHANGES, OWNER_BEFORE_DESTROY
from .aspects.placement.aspect import PLACEMENT
from .aspects.placement.choice import CHOOSE_NODE, NOTE_ARRIVAL
from .aspects.power.aspect import DESTROY, STATE, STOP, WAKE
from .aspects.rebuild.aspect import END_REBUILD, INTEND_BUILD, NEW_SYSTEM, SPARE_BEFORE_DESTROY, START_REBUILT
from .aspects.replication.aspect import LATE_REPLICATION, REPLICATION
from .aspects.snapshots.aspect import (
    CLEAR_SNAPSHOTS,
    RELEASE_SAFEGUARD,
    ROLL_BACK,
    SAFEGUARD,
    TAKE_SNAPSHOTS,
    UNGUARDED_DESTROY,
)
from .shared.pending_removals import KEEP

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
    ADDRESSES,
    OWNER,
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
    END_OF_CLAIMS,
    FIREWALL_SWITCHES,
    BACKUP_JOBS,
    BACK_UP,
    REPLICATION,
    START_REBUILT,
    STATE,
    HA,
    TAKE_SNAPSHOTS,
    ROLL_BACK,
    OWNER_AFTER_CHANGES,
    RESUME_HA,
    END_REBUILD,
    RELEASE_SAFEGUARD,
    FORMER_SEEDS,
    LATE_REPLICATION,
    CHECK_HA,
    IDENTITY,
    NOTE_ARRIVAL,
    END_RESTORE,
    END_APPROVED,
    OWNER_BEFORE_DESTROY,
    UNGUARDED_DESTROY,
    BACKUP_BEFORE_DESTROY,
    SPARE_BEFORE_DESTROY,
    HA_BEFORE_DESTROY,
    DESTROY,
)
