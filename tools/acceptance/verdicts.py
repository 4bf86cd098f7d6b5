"""How a case ends. Its words go into a table that people publish, so they never hold a value from the cluster."""

from __future__ import annotations


class Failed(Exception):
    """The cluster is not as the case expects."""


class Skipped(Exception):
    """The login or the cluster lacks what the case needs."""


def expect(holds: object, claim: str) -> None:
    """Fail the case unless the claim holds."""
    if not holds:
        raise Failed(f"expected: {claim}")
