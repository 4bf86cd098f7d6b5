"""The kinds of the cluster's objects. They are created in this order, and deleted in reverse."""

from __future__ import annotations

from .backup_jobs import BACKUP_JOBS
from .firewall.kind import FIREWALL
from .ha_rules import HA_RULES
from .kind import ObjectKind
from .mappings import MAPPINGS
from .pools import POOLS

KINDS: list[ObjectKind] = [POOLS, *MAPPINGS, FIREWALL, BACKUP_JOBS, HA_RULES]
