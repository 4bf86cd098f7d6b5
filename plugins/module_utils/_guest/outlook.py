"""Predicts the cluster's objects as a playbook's run will leave them. That run's guests are planned against this.

Proxmox keeps no backup job or HA rule without members. So one that is declared is listed here as if it existed, the
first guest that joins it creates it, and the last one that leaves deletes it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._api.tasks import Request

JOBS, RULES = "cluster/backup", "cluster/ha/rules"
AWAITED = "awaited"  # marks the row of a job or rule that does not exist until a guest joins it

ID_COLUMNS = {JOBS: "id", RULES: "rule"}
_FIREWALL_NAMES = {"cluster/firewall/ipset": "ipset", "cluster/firewall/aliases": "alias"}


@dataclass(frozen=True)
class Roster:
    """A backup job or HA rule that the run declares, and whose members are guests."""

    first_write: Request | None = None  # creates it, once the members are added
    is_absent: bool = False
    is_disabled: bool = False  # by its declaration
    may_be_deleted: bool = True  # by the last member that leaves
    gains_members: bool = False  # through other hosts, before this one leaves
    partners: Mapping[str, Any] = field(default_factory=dict)  # HA's services that join earlier in the run, by sid


@dataclass(frozen=True)
class Outlook:
    """The predicted changes to the cluster's answers. An empty outlook leaves every answer as it is."""

    listings: Mapping[str, Any] = field(default_factory=dict)  # the predicted answers, by path
    rosters: Mapping[tuple[str, str], Roster] = field(default_factory=dict)  # by the path of its list, and its id

    def roster(self, path: str, name: str) -> Roster | None:
        """Return what the run declares of a job or rule, or None if it does not declare it."""
        return self.rosters.get((path, name))

    def with_roster(self, path: str, name: str, **fields: Any) -> Outlook:
        """Return a copy with those fields of a declared job or rule replaced."""
        return replace(self, rosters={**self.rosters, (path, name): replace(self.rosters[path, name], **fields)})

    def over(self, path: str, answer: Any) -> Any:
        """Return what a GET of that path will answer. What the login may not read stays None."""
        if answer is None:
            return None
        if path.endswith("/firewall/refs"):
            return [*answer, *self._new_references(answer)]
        rows = self.listings.get(path, answer)
        return [*rows, *self._awaited(path, rows)] if self.rosters and path in ID_COLUMNS else rows

    def _awaited(self, path: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        existing = {row[ID_COLUMNS[path]] for row in rows}
        return [
            {**roster.first_write.params, AWAITED: 1}
            for (own_path, name), roster in self.rosters.items()
            if own_path == path and roster.first_write and name not in existing
        ]

    def _new_references(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the IP sets and aliases that a guest's rules will be able to name, and cannot yet."""
        existing = {(row["type"], row["name"].lower()) for row in rows if row.get("scope") == "dc"}
        return [
            {"type": kind, "name": row["name"].lower(), "scope": "dc"}
            for path, kind in _FIREWALL_NAMES.items()
            for row in self.listings.get(path, ())
            if (kind, row["name"].lower()) not in existing
        ]
