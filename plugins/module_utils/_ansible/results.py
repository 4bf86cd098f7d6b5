"""What came of a run, as a module's result."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from .._engine.declaration import Declaration
from .._engine.handle import publish
from .._engine.plan import Plan
from .._engine.run import Outcome, Run
from .diff import diff_of


def result_of(outcome: Outcome, declaration: Declaration, secrets: Collection[str]) -> dict[str, Any]:
    return {
        "changed": outcome.changed,
        "guest": publish(outcome.handle, secrets),
        "changes": [asdict(change) for change in outcome.changes],
        "diff": diff_of(outcome.subject, outcome.changes),
        "pending": outcome.pending,
        "warnings": outcome.warnings,
        **({"work": _work(outcome.plan, declaration)} if declaration.whole else {}),
        **outcome.results,
    }


def failure_of(run: Run, text: str) -> dict[str, Any]:
    changes = run.changes_made
    return {
        "failed": True,
        "changed": run.has_written,
        "msg": f"{run.target}: {text}{run.journal.account()} {run.recovery}".rstrip(),
        "warnings": run.warnings,
        **({"changes": [asdict(change) for change in changes]} if changes else {}),
        **({"missing": True} if run.is_missing else {}),
    }


def _work(plan: Plan, declaration: Declaration) -> dict[str, Any]:
    """Booleans under fixed keys, which no masking of secrets can touch. `steps` is for the role alone."""
    planned = {step.stage for step in plan.steps}
    work: dict[str, bool] = {}
    steps: dict[str, bool] = {}
    for stage in (stage for stage in declaration.stages if stage.aspect):
        may_follow = bool(planned) and not stage.ahead and stage.absent == declaration.absent
        steps[stage.name] = stage.name in planned or bool(
            may_follow and stage.aspect and stage.aspect.watches(declaration)
        )
        key = stage.work or stage.name
        work[key] = work.get(key, False) or steps[stage.name]
    return {**work, "steps": steps}
