"""A line of a diff, and the net effect of several."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from .power import RUNNING
from .records import Parts, Patch, Record

DESTROYED, DETACHED, REMOVED = "(destroyed)", "(detached)", "(removed)"
NOW, RESTART = "now", "restart"
HIBERNATION_KEYS = ("lock", "vmstate", "runningmachine", "runningcpu", "running-nets-host-mtu")


@dataclass(frozen=True)
class Change:
    """One line of a diff. `effect` says whether it takes effect NOW or at the next RESTART."""

    key: str
    before: str | None
    after: str | None
    effect: str = NOW

    @property
    def root(self) -> str:
        """Return the key without its sub-option: `net0` for `net0.tag`."""
        return self.key.partition(".")[0]

    def __str__(self) -> str:
        """Describe the change in words. For a value of several lines, show the first line that differs."""
        old, new = ((text or "unset").rstrip("\n").split("\n") for text in (self.before, self.after))
        pairs = list(zip_longest(old, new, fillvalue="unset"))
        line = next((index for index, (one, other) in enumerate(pairs) if one != other), 0)
        return f"{self.key}{f' (line {line + 1})' if line else ''} from {pairs[line][0]} to {pairs[line][1]}"


RESTARTED = Change("power", RUNNING, "restarted")


def same_text(one: str | None, other: str | None) -> bool:
    """Compare two texts, ignoring trailing space. Proxmox ends a container's description with a line break."""
    return (one or "").rstrip() == (other or "").rstrip()


def merged(groups: Iterable[Iterable[Change]]) -> list[Change]:
    """Return the net effect of several steps' changes: A to B and then B to C become A to C."""
    changes: list[Change | None] = []  # None stands for a change that a later one has undone
    places: dict[str, list[int]] = defaultdict(list)  # by key, the indexes of earlier groups' changes
    for group in groups:
        own = []
        for change in group:
            earlier = places[change.key]
            last = changes[earlier[-1]] if earlier else None
            if last and (last.before, last.after) == (change.before, change.after):  # was pending, now applied
                continue
            if last and same_text(last.after, change.before):
                place, joined = earlier.pop(), Change(change.key, last.before, change.after, change.effect)
                changes[place] = None if same_text(joined.before, joined.after) else joined
            else:
                place = len(changes)
                changes.append(change)
            if changes[place]:
                own.append((change.key, place))
        for key, place in own:
            insort(places[key], place)
    return [change for change in changes if change]


def patch_as_lines(key: str, record: Record, patch: Patch) -> dict[str, str]:
    """Return the diff text of each sub-option in a patch, by its full key, such as `net0.tag`."""
    return {
        record.part_key(key, name): record.field(name).kind.show(text) if text else REMOVED
        for name, text in patch.items()
    }


def undeclared_parts(key: str, record: Record, parts: Parts, named: Collection[str]) -> Iterator[Change]:
    """Yield a removal for each sub-option that is not `named`, unless it is generated or at its default."""
    for name, text in sorted(parts.items()):
        field = record.field(name)
        if name not in named and not field.generated and field.meaning(text) is not None:
            yield Change(record.part_key(key, name), field.kind.show(text), None)
