"""Removes the refused entries from a declaration, so that planning the rest can find further refusals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._engine.options import Options
from .._guest.shared.disks.spec import by_slot
from .._model.errors import subject_of

_BY_KEY = ("config", "extra_config", "disks")
# Without one of these, the same guest is meant, and the rest is planned as it would be with it.
_SEPARABLE = ("cipassword", "user_data", "firewall", "backup_jobs", "replication", "ha", "snapshots", "safeguard")


def without_refused(options: Options, reasons: Iterable[str]) -> Options | None:
    """Return the options without what these reasons are about, or None if the rest means nothing without it."""
    rest = dict(options)
    for option, _, key in (subject_of(reason).partition(".") for reason in reasons):
        if option in _SEPARABLE and option in rest:
            rest[option] = None
        elif option in _BY_KEY and key and isinstance(rest.get(option), (Mapping, list)):
            entries = by_slot(rest[option]) if option == "disks" else rest[option]
            rest[option] = {name: value for name, value in entries.items() if name != key}
            rest["exclusive"] = False  # Otherwise a refused disk would count as undeclared.
        else:
            return None
    return rest
