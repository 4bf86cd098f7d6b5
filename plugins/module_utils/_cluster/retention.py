"""A job's retention as it is declared."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from .._guest.aspects.backup.retention import COUNTS, counts_in
from .._model.errors import Refusal
from .._model.records import Field
from .._model.values import FLAG, Whole, truth
from .values import Options

_ALL = "keep-all"


class Retention(Options):
    """A job's `prune-backups`. With no count above zero it keeps all; if it is unset, the storage's applies."""

    def __init__(self) -> None:
        super().__init__({_ALL: Field(FLAG, "0"), **dict.fromkeys(COUNTS, Field(Whole(0), "0"))})

    def read_parts(self, given: object) -> Any:
        """Return the declared counts. Refuse `keep-all` together with a count."""
        patch = super().read_parts(given)
        if truth(patch.get(_ALL)) and any(int(patch.get(key) or 0) for key in COUNTS):
            raise Refusal(f"{_ALL} excludes every count. Keep one or the other.")
        return patch

    def over(self, wanted: Any, found: str | None) -> str:
        """Return the retention that results from the declared counts and the present text."""
        if truth(wanted.get(_ALL)):
            return f"{_ALL}=1"
        parts = self.patched(self.parse(found), wanted)
        counts = self.print({key: str(count) for key, count in counts_in(parts).items()})
        if not counts and wanted.get(_ALL) == "0":
            raise Refusal(f"without {_ALL}, give a count such as keep-last: 7.")
        return counts or (f"{_ALL}=1" if parts or "0" in wanted.values() else "")

    def meaning(self, text: str) -> Hashable:
        return frozenset(counts_in(self.parse(text)).items())


RETENTION = Retention()
