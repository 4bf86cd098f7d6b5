"""Compares a fresh plan of the cluster's objects with the one that the user reviewed."""

from __future__ import annotations

import re

from .._engine.comparing import ReviewedPlan
from .._model.changes import Change

_MIGRATION = re.compile(r"ha_rules\.[^.]+\.(vm|ct):\d+\.node")  # the key of a member's move


class ReviewedObjects(ReviewedPlan):
    """The plan of the cluster's objects as the user saw it."""

    def could_compare(self, change: Change) -> bool:
        """Return False for the migration of an HA rule's member, which is held to the plan as harm instead.

        Its origin, its choice of nodes and the edit that starts it all depend on what HA has done so far.
        """
        return not _MIGRATION.fullmatch(change.key) and super().could_compare(change)
