"""Records a run's writes, from which its result and its failure messages are built."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from .._model.changes import DESTROYED, Change, merged
from .comparing import ReviewedPlan
from .operation import Identity

_UNPLANNED = Identity()  # for a write that belongs to no plan


@dataclass(frozen=True)
class Entry:
    """One write, and the changes that it made."""

    says: str
    changes: tuple[Change, ...] = ()
    identity: Identity = _UNPLANNED
    answered: bool = True  # False if it is unknown whether the server carried the write out


class Journal:
    """The writes of a run, in the order in which they were sent."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(entries)

    def record(
        self, says: str, changes: Iterable[Change] = (), identity: Identity = _UNPLANNED, answered: bool = True
    ) -> Entry:
        """Add an entry, and return it."""
        self.entries.append(Entry(says, tuple(changes), identity, answered))
        return self.entries[-1]

    def remove(self, entry: Entry | None) -> None:
        """Remove the entry of a write that got no answer, once its fate is known."""
        self.entries = [each for each in self.entries if each is not entry]

    def has_any(self, kind: type) -> bool:
        """Return whether an operation of that type was sent, even if it got no answer."""
        return any(entry.identity.is_a(kind) for entry in self.entries)

    def account(self) -> str:
        """Return the writes in words, for a failure's message, as Ansible shows no diff for a failed task."""
        groups = {
            "Already done": [entry.says for entry in self.entries if entry.answered],
            "Sent without an answer, so perhaps done": [entry.says for entry in self.entries if not entry.answered],
        }
        return "".join(f" {heading}: {'; '.join(writes)}." for heading, writes in groups.items() if writes)

    def changes(self, reviewed: ReviewedPlan) -> list[Change]:
        """Return the changes that the answered writes made.

        Where the writes did just what was planned, return the plan's own changes. Those give the net effect, while
        single steps also show the intermediate values.
        """
        changes: list[Change] = []
        # Compare only old values that the resource really had, since a storage may round a new volume's size.
        starts = set() if reviewed.is_new else {(change.key, change.before) for change in reviewed.changes}
        entries = [entry for entry in self.entries if entry.answered]
        done = [change for entry in entries for change in entry.changes]
        # What is destroyed in the end may have been moved first, and in other steps than planned.
        destroyed = {change.key for change in reviewed.changes if change.after == DESTROYED}
        destroyed &= {change.key for change in done}
        effects, done = (_without_parts_of(destroyed, each) for each in (reviewed.effects, done))
        for root in dict.fromkeys(change.root for change in (*reviewed.changes, *done)):
            if _went_as_planned(reviewed, _with_root(root, effects), _with_root(root, done), starts):
                changes += _with_root(root, reviewed.changes)
            else:
                net = merged(_with_root(root, entry.changes) for entry in entries)
                planned = _with_root(root, reviewed.changes)
                changes += planned if Counter(net) == Counter(planned) else net
        return changes if entries else []


def _with_root(root: str, changes: Iterable[Change]) -> list[Change]:
    return [change for change in changes if change.root == root]


def _without_parts_of(keys: Collection[str], changes: Iterable[Change]) -> list[Change]:
    return [change for change in changes if change.key == change.root or change.root not in keys]


def _went_as_planned(
    reviewed: ReviewedPlan, planned: Sequence[Change], done: Sequence[Change], starts: Collection[object]
) -> bool:
    return len(planned) == len(done) and all(
        (one.key, one.effect) == (other.key, other.effect)
        and reviewed.matches_prediction(one.after, other.after)
        and ((one.key, one.before) not in starts or reviewed.starts_alike(one.key, one.before, other.before))
        for one, other in zip(planned, done)
    )
