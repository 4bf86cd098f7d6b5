"""How many backups a job keeps, and whether an edit makes it keep fewer."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from .._guest.cluster import Cluster
from .._model.errors import Refusal
from .._model.records import Field
from .._model.values import FLAG, Whole, truth
from .values import Options, listed_text

DEFAULT_STORAGE = "local"
KEY, _ALL = "prune-backups", "keep-all"
_COUNTS = ("keep-last", "keep-hourly", "keep-daily", "keep-weekly", "keep-monthly", "keep-yearly")


class Retention(Options):
    """A job's `prune-backups`. With no count above zero it keeps all; if it is unset, the storage's applies."""

    def __init__(self) -> None:
        super().__init__({_ALL: Field(FLAG, "0"), **dict.fromkeys(_COUNTS, Field(Whole(0), "0"))})

    def counts(self, text: str) -> dict[str, int]:
        """Return the counts above zero. There are none if all is kept."""
        parts = self.parse(text)
        return {key: int(parts[key]) for key in _COUNTS if int(parts.get(key, 0))}

    def read_parts(self, given: object) -> Any:
        """Return the declared counts. Refuse `keep-all` together with a count."""
        patch = super().read_parts(given)
        if truth(patch.get(_ALL)) and any(int(patch.get(key) or 0) for key in _COUNTS):
            raise Refusal(f"{_ALL} excludes every count. Keep one or the other.")
        return patch

    def over(self, wanted: Any, found: str | None) -> str:
        """Return the retention that results from the declared counts and the present text."""
        if truth(wanted.get(_ALL)):
            return f"{_ALL}=1"
        parts = self.patched(self.parse(found), wanted)
        counts = self.print({key: str(count) for key, count in self.counts(self.print(parts)).items()})
        if not counts and wanted.get(_ALL) == "0":
            raise Refusal(f"without {_ALL}, give a count such as keep-last: 7.")
        return counts or (f"{_ALL}=1" if parts or "0" in wanted.values() else "")

    def meaning(self, text: str) -> Hashable:
        return frozenset(self.counts(text).items())


RETENTION = Retention()


def is_shortened(cluster: Cluster, before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    """Return whether the edited job may delete a backup that it kept before. In doubt, it may."""
    if all(before.get(key) == after.get(key) for key in (KEY, "remove", "storage")):
        return False
    old, new = _kept(cluster, before), _kept(cluster, after)
    if new == {}:
        return False
    return not old or new is None or any(new.get(key, 0) < count for key, count in old.items())


def may_prune(cluster: Cluster, job: Mapping[str, str]) -> bool:
    """Return whether the job may delete any backup. In doubt, it may."""
    return _kept(cluster, job) != {}


def _kept(cluster: Cluster, job: Mapping[str, str]) -> dict[str, int] | None:
    """Return the counts in force, or None if they are those of a storage that this login cannot see."""
    if truth(job.get("remove")) is False:
        return {}
    if (own := _counts_of(job)) is not None:
        return own
    storage = storage_row(cluster, job.get("storage", DEFAULT_STORAGE))
    return None if storage is None else _counts_of(storage) or {}


def _counts_of(row: Mapping[str, Any]) -> dict[str, int] | None:
    """Return the counts of a job or storage, or None if it sets no retention."""
    if row.get(KEY):
        return RETENTION.counts(listed_text(row[KEY]))
    return RETENTION.counts(f"keep-last={row['maxfiles']}") if "maxfiles" in row else None  # of release 8


def storage_row(cluster: Cluster, name: str) -> Mapping[str, Any] | None:
    """Return a storage's settings, or None if this login sees none of that name."""
    return next((row for row in cluster.read_lasting("storage") or () if row["storage"] == name), None)
