"""Fingerprints of the states that a value of many lines passes through while it is edited line by line.

A saved plan must recognise the state in which an interrupted run has left a list. The states' texts would grow with
the square of its length. A fingerprint is a sum over neighbouring lines, so one edit updates it in constant time.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from .changes import Change

_BYTES = 6


class Trail:
    """A list of lines that is being edited, with the fingerprints of the states that have been marked."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = ["", *lines, ""]
        self._sum = _links(self._lines)
        self._marks: list[str] = []

    @property
    def fingerprint(self) -> str:
        """Return the fingerprint of the present state."""
        return f"{self._sum % 256**_BYTES:x}"

    def splice(self, position: int, removed: int, added: Sequence[str]) -> None:
        """Replace `removed` lines from `position` on with `added`."""
        self._sum -= _links(self._lines[position : position + removed + 2])
        self._lines[position + 1 : position + 1 + removed] = added
        self._sum += _links(self._lines[position : position + len(added) + 2])

    def mark(self) -> None:
        """Record the present state as one in which a run can be interrupted."""
        self._marks.append(self.fingerprint)

    def passing(self, key: str) -> tuple[Change, ...]:
        """Return the marked states, for `Effect.passing`."""
        return (Change(trail_key(key), None, " ".join(self._marks)),) if self._marks else ()


def trail_key(key: str) -> str:
    """Return the key under which a plan stores the intermediate states of `key`."""
    return f"{key} on the way"


def is_on_trail(text: str | None, trails: Iterable[Change]) -> bool:
    """Tell whether `text` is one of the states in `trails`, which are results of `Trail.passing`."""
    marks = {mark for trail in trails for mark in (trail.after or "").split()}
    return bool(marks) and Trail((text or "").split("\n")).fingerprint in marks


def _links(lines: Sequence[str]) -> int:
    """Return the sum of the hashes of all pairs of neighbouring lines."""
    pairs = (f"{one}\n{other}".encode(errors="replace") for one, other in zip(lines, lines[1:]))
    return sum(int.from_bytes(blake2b(pair, digest_size=_BYTES).digest(), "big") for pair in pairs)
