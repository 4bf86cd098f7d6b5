"""Errors that tests plant in the storage layer and the guest agent."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass
class PlantedError:
    target: str  # a shell pattern for a volume id or a guest's id
    text: str
    times: int | None = 1
    optional: bool = False  # need not fire
    hits: int = 0


def strike(faults: Iterable[PlantedError], target: str) -> str | None:
    for fault in faults:
        if fault.hits != fault.times and fnmatchcase(target, fault.target):
            fault.hits += 1
            return fault.text
    return None
