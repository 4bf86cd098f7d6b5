"""Takes turns with the other processes on this machine, at a write that Proxmox guards with no digest."""

from __future__ import annotations

import fcntl
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from .._model.errors import Failure
from .client import Client
from .private_files import open_private, private_path

_LONGEST_PAUSE = 0.25


def turn(client: Client, subject: str) -> AbstractContextManager[None]:
    """Keep all other playbook runs of this user from the subject. A process that is killed gives its turn up."""
    return _holding(client, subject, [subject], client.waiter.seconds)


def place_in_queue(client: Client, subject: str, places: int) -> AbstractContextManager[None]:
    """Hold one of several places at the subject. The wait has no limit, as each holder's own work has one."""
    return _holding(client, subject, [f"{subject}, place {number}" for number in range(places)], math.inf)


@contextmanager
def _holding(client: Client, subject: str, names: Sequence[str], seconds: float) -> Iterator[None]:
    # Without the host, as two runs may reach one cluster through different nodes.
    paths = [private_path(f"{client.connection.addresses[0].port} {name}", "lock") for name in names]
    wait = client.waiter.wait(_LONGEST_PAUSE, seconds)
    while not (held := next(((path, lock) for path in paths if (lock := _take(path)) is not None), None)):
        if not wait.pause(f"waiting for its turn at {subject}"):
            raise Failure(f"other tasks kept {subject} busy for {wait.seconds:g} s. Run again later.")
    path, lock = held
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)
        os.close(lock)


def _take(path: str) -> int | None:
    lock = open_private(path)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), os.stat(path)):  # else its holder has removed it since it was opened
            return lock
    os.close(lock)
    return None
