"""Answers that the hosts of one task share, since a listing costs a large cluster a second."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import time
from typing import Any, Callable

MAX_AGE = 30


class Shared:
    """Kept in `folder` for all workers that are given it; without one, for this process only."""

    def __init__(self, folder: str | None, scope: str) -> None:
        self._folder = folder
        self._scope = scope
        self._own: dict[str, tuple[float, Any]] = {}

    def get(self, name: str, load: Callable[[], Any], since: float | None = None) -> Any:
        """An answer that was asked for no earlier than `since`. Workers that wait for the same one ask once."""
        oldest = time.monotonic() - MAX_AGE if since is None else since
        if name not in self._own or self._own[name][0] < oldest:
            self._own[name] = self._from_folder(name, load, oldest) if self._folder else (time.monotonic(), load())
        return self._own[name][1]

    def _from_folder(self, name: str, load: Callable[[], Any], oldest: float) -> tuple[float, Any]:
        path = os.path.join(self._folder or "", hashlib.sha256(f"{self._scope} {name}".encode()).hexdigest())
        with open(f"{path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.exists(path):
                with open(path, encoding="utf-8") as file:
                    asked, answer = json.load(file)
                if asked >= oldest:
                    return asked, answer
            asked, answer = time.monotonic(), load()
            with open(f"{path}.new", "w", encoding="utf-8") as file:
                json.dump([asked, answer], file)
            os.replace(f"{path}.new", path)
            return asked, answer
