"""Writes and removes the files of plans and drift reports."""

from __future__ import annotations

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ....module_utils._model.errors import Refusal


def write_report(variable: str, path: Path, text: str) -> None:
    """Write the file that a variable asks for, also in check mode. Raise a Refusal if that fails."""
    try:
        replace_file(path, text)
    except OSError as error:
        raise Refusal(f"{variable}: cannot write {path}: {error.strerror}. Choose another path.") from None


def replace_file(path: Path, text: str) -> None:
    """Write a file atomically, and create its folder. Raise OSError if that fails."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_files(*paths: Path | None) -> None:
    """Remove each of the files that is given and exists."""
    for path in filter(None, paths):
        with suppress(OSError):  # writing it will fail too, with a message
            path.unlink()


def now() -> datetime:
    """Return the time that a report shows, in the local zone."""
    return datetime.now().astimezone()
