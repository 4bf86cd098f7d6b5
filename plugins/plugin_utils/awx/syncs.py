"""Explains in a few lines why AWX could not sync a project or an inventory."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._model.errors import Refusal, listed
from .api import Object, Query

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMPLAINT = re.compile(r"\[?(ERROR|WARNING)\b|fatal: ")
_MOST_LINES, _MOST_CHARACTERS = 4, 300
_ENCRYPTED_FILE = (
    "AWX gives a sync no vault password, so the inventory cannot have an encrypted file. "
    "Encrypt its values one by one, with ansible-vault encrypt_string."
)


def failure(query: Query, kind: str, synced: Object, message: str) -> str:
    """Return the cause of a failed task that synced a `project` or an `inventory`.

    `synced` is that project or the inventory's source, and `message` what the task's module said.
    """
    last_job = synced.get("summary_fields", {}).get("last_job", {})
    if last_job.get("status") not in ("failed", "error"):  # the module failed before any sync
        return message[:_MOST_CHARACTERS]
    job = f"{kind}_updates/{last_job['id']}"
    (details,) = query(job, {})
    newest_first = query(f"{job}/events", {"order_by": "-counter", "page": 1, "page_size": 200})
    output = [line for event in reversed(newest_first) for line in _COLOUR.sub("", event["stdout"]).splitlines()]
    complaints = [line.strip() for line in output if _COMPLAINT.match(line.strip())][-_MOST_LINES:]
    causes = [line[:_MOST_CHARACTERS] for line in (details["job_explanation"], *complaints) if line]
    advice = [_ENCRYPTED_FILE] if any("vault secret" in line.lower() for line in output) else []
    summary = f"AWX could not sync the {kind}. Its job {last_job['id']} has the whole output."
    return "\n".join([summary, *causes, *advice])


def require_playbooks(query: Query, project: Object, playbooks: Iterable[str]) -> None:
    """Raise a Refusal unless the project offers each of the playbooks."""
    (offered,) = query(f"projects/{project['id']}/playbooks", {})
    lacking = sorted(set(playbooks) - set(offered))
    if lacking:
        raise Refusal(
            f"The repository lacks {listed(lacking)}. Copy the collection's folder awx/project/playbooks "
            "into it, push, and run again. No credential or template was changed."
        )
