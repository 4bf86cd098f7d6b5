"""Turns the outcome or failure of a run into a module's result."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from .._guest.declaration import Declaration
from .._guest.handle import publish
from .._guest.plan import Plan
from .._guest.run import Outcome, Run
from .diff import diff_of


def result_of(outcome: Outcome, declaration: Declaration, secrets: Collection[str]) -> dict[str, Any]:
    """Return the result of a successful run. The caller must still mask the secrets in it."""
    return {
        "changed": outcome.changed,
        "guest": publish(outcome.handle, secrets),
        "changes": [asdict(change) for change in outcome.changes],
        "diff": diff_of(outcome.subject, outcome.changes),
        "pending": outcome.pending,
        "warnings": outcome.warnings,
        **({"work": _work(outcome.plan, declaration)} if declaration.whole else {}),
        **outcome.results,
        **_receipts(declaration),
    }


def failure_of(run: Run, text: str) -> dict[str, Any]:
    """Return the result of a failed run, with `text`, the writes already made, and any recovery."""
    changes = run.changes_made
    return {
        "failed": True,
        "changed": run.has_written,
        "msg": f"{run.target}: {text}{run.journal.account()} {run.recovery}".rstrip(),
        "warnings": run.warnings,
        **({"changes": [asdict(change) for change in changes]} if changes else {}),
        **({"missing": True} if run.is_missing else {}),
        **_receipts(run.declaration),
    }


def _receipts(declaration: Declaration) -> dict[str, Any]:
    return {key: value for aspect in declaration.aspects for key, value in aspect.receipts(declaration).items()}


def _work(plan: Plan, declaration: Declaration) -> dict[str, Any]:
    """Return which stages have work, as booleans under fixed keys, which no masking of secrets can touch.

    `steps` has each stage under its own name, for the role's conditions.
    """
    planned = {step.stage for step in plan.steps}
    work: dict[str, bool] = {}
    for stage in (stage for stage in declaration.stages if stage.aspect or stage.work):
        key = stage.work or stage.name
        work[key] = work.get(key, False) or stage.name in planned
    return {**work, "steps": {stage.name: stage.name in planned for stage in declaration.stages}}
