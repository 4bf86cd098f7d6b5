"""Prints text so that AWX's page, which truncates each event at 1,024 characters, shows all of it."""

from __future__ import annotations

import io
import threading
from contextlib import redirect_stdout
from typing import Any

from ansible.utils.display import Display

_LONGEST_LINE = 900
_LONGEST_RESULT = 500  # Ansible prints up to as much again about the task, in the same event
_OUTPUT_LOCK = threading.Lock()  # sys.stdout is shared by the threads that plan


def print_lines(text: str) -> None:
    """Print each line of the text as an event of its own, and a long line as several."""
    for line in text.split("\n"):
        for start in range(0, len(line) or 1, _LONGEST_LINE):
            # The line goes to the main process. ansible-runner 2.4.0 also writes its own marks to this worker's
            # stdout, which ansible-core 2.19 and later warn of.
            with _OUTPUT_LOCK, redirect_stdout(io.StringIO()):
                Display().display(line[start : start + _LONGEST_LINE])


def take_truncated(result: dict[str, Any], shows_diff: bool) -> str | None:
    """Return the result's message or diff if AWX would truncate it. Such a diff is taken out of the result."""
    if (result.get("failed") or result.get("unreachable")) and len(str(result)) > _LONGEST_RESULT:
        return str(result.get("msg", ""))
    if shows_diff and len(result.get("diff", {}).get("prepared", "")) > _LONGEST_LINE:
        return str(result.pop("diff")["prepared"])
    return None
