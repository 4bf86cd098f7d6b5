"""What stays on a node that is being emptied, and why."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .evacuation_planner import leaving
from .evacuation_source import Resident, Source, sid_of
from .fleet_planner import Fleet
from .pages import one_line


def staying(source: Source, gone: Collection[str]) -> list[Resident]:
    return [resident for resident in source.residents if sid_of(resident.row) not in gone]


def foreseen(source: Source, movers: Fleet) -> str:
    return as_text(source, staying(source, leaving(movers)), is_plan=True)


def as_text(source: Source, residents: Collection[Resident], is_plan: bool) -> str:
    unseen = "" if source.sees_all else ", as far as this login sees; VM.Audit on /vms shows all guests"
    if not residents:
        return f"{source.node} {'will be' if is_plan else 'is'} empty{unseen}."
    title = f"{'Will stay' if is_plan else 'Still'} on {source.node} ({len(residents)}){unseen}"
    return "\n".join([title, *(one_line(f"  {resident}: {_reason(resident)}") for resident in residents)])


def as_data(residents: Collection[Resident]) -> list[dict[str, Any]]:
    return [
        {**{key: each.row[key] for key in ("vmid", "name", "type", "state")}, "reason": _reason(each)}
        for each in residents
    ]


def _reason(resident: Resident) -> str:
    if not resident.hosts:
        return "its host is not selected." if resident.is_declared else "not declared. Move it by hand, or declare it."
    host, row = resident.hosts[0], resident.row
    message = str(host.result.get("msg") or "it has come to the node during the run. Run again.")
    return message.removeprefix(f"{row['type']} {row['name']}: ").removeprefix(f"{host.name}: ").removeprefix("node: ")
