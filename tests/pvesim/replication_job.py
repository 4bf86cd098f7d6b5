"""A replication job: its entry in the cluster's file, and how its runs went."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class ReplicationJob:
    vmid: int
    number: int
    target: str
    settings: dict[str, Any]
    status: dict[str, Any] = field(default_factory=lambda: {"last_sync": 0, "last_try": 0, "fail_count": 0})
    replicas: set[str] = field(default_factory=set)  # the volumes that the target has
    runs: int = 0

    @property
    def id(self) -> str:
        return f"{self.vmid}-{self.number}"

    def row(self) -> dict[str, Any]:
        own = {"id": self.id, "guest": self.vmid, "jobnum": self.number, "type": "local", "target": self.target}
        return {**self.settings, **own}
