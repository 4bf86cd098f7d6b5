"""Takes turns with the other processes on this machine, at a write that Proxmox guards with no digest."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._model.errors import Failure
from .client import Client
from .private_files import open_private, private_path

_LONGEST_PAUSE = 0.25


@contextmanager
def turn(client: Client, subject: str) -> Iterator[None]:
    """For all playbook runs of this user. A process that is killed gives its turn up."""
    # Without the host, as two runs may reach one cluster through different nodes.
    path = private_path(f"{client.connection.addresses[0].port} {subject}", "lock")
    wait = client.waiter.wait(_LONGEST_PAUSE)
    while (lock := _take(path)) is None:
        if not wait.pause(f"waiting for its turn at {subject}"):
            raise Failure(f"other tasks kept {subject} busy for {wait.seconds:g} s. Run again later.")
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
