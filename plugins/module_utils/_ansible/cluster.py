"""Implements the module `cluster`, which manages the cluster's objects without any guest."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._api.errors import ApiError
from .._cluster.declaration import options_under, read_objects
from .._cluster.kind import Declared
from .._cluster.run import ClusterRun, plan_objects
from .._engine.options import Options
from .._guest.advice import explained
from .._guest.cluster import Cluster
from .._model.changes import Change
from .._model.errors import Failure, collecting_input_warnings
from .diff import diff_of


def manage_objects(cluster: Cluster, options: Options, check_mode: bool) -> dict[str, Any]:
    """Return the module's result. A failure after a write is a result too, with what was done."""
    input_warnings: list[str] = []
    with collecting_input_warnings(input_warnings):
        declared = read_objects({name: options.get(name) for name in options_under()})
    result = _planned(cluster, declared) if check_mode else _applied(cluster, declared)
    return {**result, "warnings": [*input_warnings, *result["warnings"]]}


def _planned(cluster: Cluster, declared: Declared) -> dict[str, Any]:
    plan = plan_objects(cluster, declared)
    return {
        **_described(list(plan.changes)),
        "changed": bool(plan.steps),
        "harms": list(map(str, plan.harms)),
        "pending": list(plan.pending),
        "warnings": list(plan.warnings),
    }


def _applied(cluster: Cluster, declared: Declared) -> dict[str, Any]:
    run, failure = ClusterRun(declared), {}
    try:
        run.apply(cluster)
    except Failure as error:
        waited = cluster.client.waiter.seconds
        text = f"could not read the cluster. {explained(error, waited)}" if isinstance(error, ApiError) else error
        failure = {"failed": True, "msg": f"{text}{run.journal.account()}"}
    return {
        **_described(run.changes),
        "changed": run.has_written,
        "harms": list(map(str, run.harms_done)),
        "pending": list(run.pending),
        "warnings": run.warnings,
        **failure,
    }


def _described(changes: list[Change]) -> dict[str, Any]:
    return {"changes": [asdict(change) for change in changes], "diff": diff_of("cluster", changes)}
