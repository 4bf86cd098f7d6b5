"""A clone or rebuild never goes ahead from a source that is not as the same run declares it.

It would get the old disks under the new build, or a half-made template, and no later run could tell.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .fleet_planner import Fleet
from .fleet_store import stored_result


def tie_to_sources(fleet: Fleet) -> None:
    """Refuses those whose source is refused, and notes in the others' work which host they depend on."""
    by_name = {host.name: host for host in fleet.hosts}
    for name, source in fleet.sources.items():
        work = by_name[name].result.get("work", {})
        if not (work.get("make") or work.get("rebuild")):
            continue
        if by_name[source].result.get("failed"):
            by_name[name].result = _failure(name, source)
        elif name in fleet.depth:  # it is in a later batch
            work["source"] = source


def failure_of_source(plans: str, name: str, plan: Mapping[str, Any]) -> dict[str, Any] | None:
    """A host that fails half-way stores nothing, so its plan is still there."""
    source = plan["work"].get("source")
    outcome = stored_result(plans, source) if source else {}
    work = outcome.get("work", {})
    return _failure(name, source) if outcome.get("failed") or (work.get("tasks") and not work.get("done")) else None


def _failure(name: str, source: str) -> dict[str, Any]:
    message = (
        f"{name}: its source is the guest of {source}, which has failed or was skipped, so this host changed nothing."
    )
    return {"failed": True, "changed": False, "msg": f"{message} Mend {source} first, or leave it out with --limit."}
