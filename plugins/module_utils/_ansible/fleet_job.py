"""What the playbooks ask of guest_plan and guest_info besides, by private keys of the option `guest`.

It all goes through options and results, so that it also works where a module has to run as a program.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from .._api.guests import BEING_MADE
from .._aspects.backup.jobs import uncovered
from .._aspects.placement.choice import Company
from .._aspects.placement.memory import memory_of
from .._engine.cluster import Cluster
from .._engine.declaration import Declaration
from .._engine.handle import STEP, Handle, publish, read_handle
from .._engine.options import Options
from .._engine.run import Outcome, Run
from .._model.guest_types import TYPES
from .results import result_of

FLEET, AUDIT = "fleet", "audit"  # steps of guest_plan: the plan that will be carried out, and that of drift
CENSUS, IDENTITY = "census", "identity"  # steps of guest_info


def step_of(options: Options) -> str | None:
    return (options.get("guest") or {}).get(STEP)


def plan_in_fleet(run: Run, cluster: Cluster, options: Options, secrets: Collection[str]) -> dict[str, Any]:
    asked = options["guest"]
    cluster.expected_source = read_handle(asked.get("source")).predicted
    run.declaration.wishes[Company] = Company(asked.get("arriving") or {}, asked.get("node"))
    outcome = run.go(cluster)
    plan, declaration = outcome.plan, run.declaration
    notes: dict[str, Any] = {"unique": [text for aspect in declaration.aspects for text in aspect.unique(declaration)]}
    notes["address"] = cluster.client.connection.address
    notes["leaves"] = dict(plan.leaves)
    if plan.guest and not plan.steps:
        notes["awaited"] = any(
            aspect.is_awaited(declaration, plan.guest, outcome.results) for aspect in declaration.aspects
        )
    if plan.guest and plan.before and (plan.intent.node or plan.guest.node != plan.before.node):
        notes["arrival"] = {"node": plan.guest.node, "memory": memory_of(plan.guest), "chosen": plan.intent.node}
    if asked.get("is_source") and plan.steps and plan.guest:
        notes["as_source"] = publish(Handle(predicted=plan.guest), secrets)
    if asked.get("strict"):
        notes["undeclared"] = _undeclared(outcome, declaration, cluster)
    return {**result_of(outcome, declaration, secrets), "fleet": notes}


def _undeclared(outcome: Outcome, declaration: Declaration, cluster: Cluster) -> list[dict[str, Any]]:
    guest = outcome.plan.before
    if guest is None or not guest.exists or declaration.absent:
        return []
    return [
        asdict(change) for aspect in declaration.aspects for change in aspect.undeclared(declaration, cluster, guest)
    ]


def read_cluster(cluster: Cluster, step: str) -> dict[str, Any]:
    """Without a request for each guest."""
    nodes = sorted(cluster.read_lasting("nodes") or (), key=lambda row: row["node"])
    result = {"changed": False, "certificates": [row["ssl_fingerprint"] for row in nodes if row.get("ssl_fingerprint")]}
    if step == IDENTITY:
        return result
    guests = [
        {
            "vmid": row.vmid,
            "name": row.name or None,
            "type": TYPES[row.type].name,
            "node": row.node,
            "state": "template" if row.template else "started" if row.running else "stopped",
            "readable": row.live and row.lock not in BEING_MADE,
        }
        for row in cluster.listings.live()
    ]
    return {**result, "guests": guests, "uncovered": uncovered(cluster)}
