"""Enforces guest_after in the role, which cannot order a user's play and so refuses a host that comes too early."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...module_utils._model.errors import Refusal, some
from ..fleet.inputs.predecessors import AFTER, Groups, not_tried, oriented, predecessors


class Progress(NamedTuple):
    """How far a host has come in the play, and which hosts it waits for."""

    after: tuple[str, ...] = ()
    is_removed: bool = False  # its state is absent
    has_failed: bool = False
    is_unfinished: bool = False  # it has work in this batch, or is in a later one


def order_refusals(hosts: Mapping[str, Progress], groups: Groups, batch: Collection[str]) -> dict[str, str]:
    """Return, by host, the refusal for each host of the batch that must not be changed yet."""
    named = {name: host.after for name, host in hosts.items()}
    try:
        before = predecessors(named, groups, [name for name in hosts if name in batch or hosts[name].is_unfinished])
    except Refusal as refusal:
        return dict.fromkeys(batch, str(refusal))
    waits = oriented(before, hosts, {name for name, host in hosts.items() if host.is_removed})
    refusals = {}
    for name in batch:
        if failed := sorted(each for each in waits[name] if hosts[each].has_failed):
            refusals[name] = not_tried(name, failed)
        elif unfinished := sorted(each for each in waits[name] if hosts[each].is_unfinished):
            refusals[name] = (
                f"{name}: by {AFTER} it waits for {some(unfinished)}, and the role does not order the hosts of a "
                "play. Give those an earlier play, or use the playbook steady.proxmox.apply."
            )
    return refusals
