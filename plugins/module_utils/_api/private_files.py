"""Files in the temporary folder that all processes of this user share, and no other user can read."""

from __future__ import annotations

import hashlib
import os
import tempfile

from .._model.errors import Failure


def private_path(subject: str, extension: str) -> str:
    """Return the path of this user's file for a subject. The name does not reveal the subject."""
    name = hashlib.sha256(subject.encode()).hexdigest()[:16]
    return os.path.join(tempfile.gettempdir(), f"steady-proxmox-{os.getuid()}-{name}.{extension}")


def open_private(path: str) -> int:
    """Return a descriptor to read and write the file, which is created for this user alone if it is missing."""
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise Failure(f"cannot open the lock file {path}: {error.strerror}. Remove it, or set TMPDIR.") from None
