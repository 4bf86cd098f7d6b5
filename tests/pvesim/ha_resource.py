"""A guest's entry in HA: what is asked for, and where the manager stands."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Resource:
    sid: str
    settings: dict[str, Any]
    state: str | None = None  # the manager's; None until it has seen the resource, and while that is ignored
    command: tuple[str, str] | None = None  # stop and a time-out, or migrate or relocate and a node
    argument: str | None = None  # of the command under way
    seen_running: bool = False
    failed_nodes: list[str] = field(default_factory=list)
    unreached: set[str] = field(default_factory=set)  # nodes that a migration failed to go to
    is_watched: bool = False
    is_bypassed: bool = False  # HA is disarmed with the mode ignore

    @property
    def wanted(self) -> str:
        state = self.settings.get("state", "started")
        return "started" if state == "enabled" else str(state)

    @property
    def verbose_state(self) -> str:
        """HA/Tools.pm: get_verbose_service_state."""
        if self.is_bypassed:
            return "ignore"
        if self.wanted == "ignored" or self.state is None:
            return "ignored" if self.wanted == "ignored" else "queued"
        if self.state == "started" and not self.seen_running:
            return "starting"
        return {
            ("stopped", "started"): "starting",
            ("stopped", "disabled"): "disabled",
            ("started", "stopped"): "stopping",
            ("started", "disabled"): "stopping",
            ("error", "disabled"): "clearing error flag",
        }.get((self.state, self.wanted), self.state)
