"""Which of the role's steps any host of this run has work for.

Ansible forks a worker for each host even to skip a task, but drops a task with the tag `never` when it includes the
file. A host's plan comes before its include, so no step that it needs can be missing here.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from ansible import constants

from ..module_utils._api.shared import Shared

_PARTS = ("steps", "before")  # of a plan's `work`


def note_due(work: Mapping[str, Any]) -> None:
    with _ledger() as due:
        for part in _PARTS:
            earlier = due.get(part, {})
            due[part] = {step: is_due or earlier.get(step, False) for step, is_due in work[part].items()}


def step_tags(variables: Mapping[str, Any]) -> dict[str, Any]:
    """In the shape of `work`, and under `result` those of the task that sets guest_result."""
    kept, dropped = tags_if(True, variables), tags_if(False, variables)
    with _ledger() as due:
        tags = {part: {step: kept if is_due else dropped for step, is_due in due[part].items()} for part in due}
    return {**tags, "result": dropped if variables.get("guest_from_fleet") else kept}


def tags_if(is_due: bool, variables: Mapping[str, Any]) -> list[str]:
    if not is_due:
        return ["never"]
    # To these two options, a task whose tags come out empty is not an untagged one.
    by_absence = "untagged" in variables["ansible_run_tags"] or "tagged" in variables["ansible_skip_tags"]
    return ["untagged"] if by_absence else []


def _ledger() -> AbstractContextManager[dict[str, Any]]:
    return Shared(constants.DEFAULT_LOCAL_TMP, "steady.proxmox").ledger("due steps")
