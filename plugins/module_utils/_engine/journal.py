"""The writes that a run has made. Its result comes from here, and so does a failure's account."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from .._model.changes import Change, merged
from .comparing import ReviewedPlan
from .operation import Identity

_UNPLANNED = Identity()  # of a write that is no operation of a plan


@dataclass(frozen=True)
class Entry:
    says: str
    changes: tuple[Change, ...] = ()
    identity: Identity = _UNPLANNED
    answered: bool = True  # else it is not known whether the server has carried it out


class Journal:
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
        """Return the changes made; in the plan's words where the writes did just what its operations were to do.

        Those words have the net effect, while the single steps also show the way there.
        """
        changes: list[Change] = []
        # What a step starts from counts only if the resource had it. A new volume's exact size is the storage's choice.
        starts = set() if reviewed.is_new else {(change.key, change.before) for change in reviewed.changes}
        entries = [entry for entry in self.entries if entry.answered]
        done = [change for entry in entries for change in entry.changes]
        for root in dict.fromkeys(change.root for change in (*reviewed.changes, *done)):
            if _went_as_planned(reviewed, _with_root(root, reviewed.effects), _with_root(root, done), starts):
                changes += _with_root(root, reviewed.changes)
            else:
                net = merged(_with_root(root, entry.changes) for entry in entries)
                planned = _with_root(root, reviewed.changes)
                changes += planned if Counter(net) == Counter(planned) else net
        return changes if entries else []


def _with_root(root: str, changes: Iterable[Change]) -> list[Change]:
    return [change for change in changes if change.root == root]


def _went_as_planned(
    reviewed: ReviewedPlan, planned: Sequence[Change], done: Sequence[Change], starts: Collection[object]
) -> bool:
    return len(planned) == len(done) and all(
        (one.key, one.effect) == (other.key, other.effect)
        and reviewed.matches_prediction(one.after, other.after)
        and ((one.key, one.before) not in starts or reviewed.starts_alike(one.key, one.before, other.before))
        for one, other in zip(planned, done)
    )
