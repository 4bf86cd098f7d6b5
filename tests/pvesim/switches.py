"""The knobs that set the simulated cluster's pace, and what all its nodes have in /etc."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Switches:
    """All `*_seconds` are real seconds. Only Proxmox's own time-outs follow `time_scale`."""

    time_scale: float = 1.0
    task_seconds: float = 0.05
    listing_seconds: float = 10.0
    volume_seconds: float = 0.0
    claim_seconds: float = 0.0
    unauthorized_seconds: float = 0.01
    unreachable_seconds: float = 0.0
    ha_seconds: float = 0.3
    agent_seconds: float = 0.0
    ticket_seconds: float = 7200.0
    replication_seconds: float = 0.3
    answer_seconds: float = 0.0
    workers: int = 0
    seed: int = 0
    timezone: str = "UTC"
    vzdump_conf: dict[str, str] = field(default_factory=dict)
