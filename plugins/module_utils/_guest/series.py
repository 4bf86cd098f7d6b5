"""A series of writes to a guest."""

from __future__ import annotations

from dataclasses import dataclass

from .._engine import series
from .._model.guest import Guest
from .operation import Operation


@dataclass(frozen=True)
class Series(series.Series[Guest], Operation):
    """Harmless writes outside the guest's config, such as those to a list of its firewall."""
