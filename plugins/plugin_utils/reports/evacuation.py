"""Reports which guests stay on a node that is being evacuated, and why."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..fleet.playbooks.evacuation_source import Resident, Source
from .text import one_line


def as_text(source: Source, residents: Collection[Resident], is_plan: bool, with_reasons: bool = True) -> str:
    """Return the list of the guests that stay on the node, or a sentence that says that it is empty."""
    unseen = "" if source.sees_all else ", as far as this login sees; VM.Audit on /vms shows all guests"
    if not residents:
        return f"{source.node} {'will be' if is_plan else 'is'} empty{unseen}."
    title = f"{'Will stay' if is_plan else 'Still'} on {source.node} ({len(residents)}){unseen}"
    lines = (f"  {with_reason(resident)}" if with_reasons else f"  {resident}" for resident in residents)
    return "\n".join([title, *map(one_line, lines)])


def with_reason(resident: Resident) -> str:
    """Return the guest's name, and why it stays."""
    return f"{resident}: {_reason(resident)}"


def as_data(residents: Collection[Resident]) -> list[dict[str, Any]]:
    """Return the guests that stay, each with its reason, for the run's artifacts."""
    return [
        {**{key: each.row[key] for key in ("vmid", "name", "type", "state")}, "reason": _reason(each)}
        for each in residents
    ]


def _reason(resident: Resident) -> str:
    if not resident.hosts:
        return "its host is not selected." if resident.is_declared else "not declared. Move it by hand, or declare it."
    host, row = resident.hosts[0], resident.row
    message = str(host.plan.result.get("msg") or "it has come to the node during the run. Run again.")
    return (
        message.removeprefix(f"{row['type']} {row['name']}: ")
        .removeprefix(f"{host.name}: ")
        .removeprefix("guest_node: ")
    )
