"""A cache of answers that the hosts of one task share, since a listing costs a large cluster a second."""

from __future__ import annotations

import fcntl
import hashlib
import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable

MAX_AGE = 30  # seconds


class Shared:
    """A cache in `folder` for all workers that are given it, or without a folder for this process only.

    `scope` separates the entries of different clusters and logins. No answer from before `since` is used. All times are
    those of `time.monotonic()`.
    """

    def __init__(self, folder: str | None, scope: str, since: float = -math.inf) -> None:
        self._folder, self._since = folder, since
        self._scope = scope
        self._in_memory: dict[str, tuple[float, Any]] = {}

    def get(self, name: str, load: Callable[[], Any], since: float | None = None) -> Any:
        """Return the cached answer, or call `load` if it is older than `since` (by default, than MAX_AGE).

        Workers that want the same answer at the same time load it once. It must be serializable as JSON.
        """
        oldest = max(self._since, time.monotonic() - MAX_AGE if since is None else since)
        if name not in self._in_memory or self._in_memory[name][0] < oldest:
            self._in_memory[name] = (
                self._from_folder(name, load, oldest) if self._folder else (time.monotonic(), load())
            )
        return self._in_memory[name][1]

    @contextmanager
    def ledger(self, name: str) -> Iterator[dict[str, Any]]:
        """Lock a mapping that all workers share, yield it for editing, and save it unless the block raises."""
        if not self._folder:
            yield self._in_memory.setdefault(name, (0, {}))[1]
            return
        with open(self._path(name), "a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            entries = json.loads(file.read() or "{}")
            yield entries
            file.truncate(0)
            json.dump(entries, file)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder or "", hashlib.sha256(f"{self._scope} {name}".encode()).hexdigest())

    def _from_folder(self, name: str, load: Callable[[], Any], oldest: float) -> tuple[float, Any]:
        path = self._path(name)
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
