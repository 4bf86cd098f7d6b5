"""Ways to name many guests in little room, without leaving one out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

_NUMBER = re.compile(r"[0-9]{1,9}")


def grouped(lines_by_name: Mapping[str, Sequence[str]]) -> dict[tuple[str, ...], list[str]]:
    """Return the names that share the same lines, by those lines."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, lines in lines_by_name.items():
        groups.setdefault(tuple(lines), []).append(name)
    return groups


def as_ranges(names: Sequence[str]) -> list[str]:
    """Return the names with those that differ only in one number written together, such as `web[01:12,15].lan`."""
    places = max((len(_NUMBER.findall(name)) for name in names), default=0)
    candidates = (_ranges(names, place) for place in range(places))
    return min([list(names), *candidates], key=lambda each: len(", ".join(each)))


def _ranges(names: Iterable[str], place: int) -> list[str]:
    """Join the names that are alike except for their number at that place, counted from 0."""
    families: dict[tuple[str, str], list[str]] = {}
    others = []
    for name in names:
        if numbers := list(_NUMBER.finditer(name))[place:]:
            families.setdefault((name[: numbers[0].start()], name[numbers[0].end() :]), []).append(numbers[0][0])
        else:
            others.append(name)
    joined = [
        f"{start}[{_runs(numbers)}]{end}" if numbers[1:] else f"{start}{numbers[0]}{end}"
        for (start, end), numbers in families.items()
    ]
    return [*joined, *others]


def _runs(numbers: Iterable[str]) -> str:
    """Write consecutive numbers of one width as FIRST:LAST."""
    ordered = enumerate(sorted(numbers, key=lambda number: (len(number), number)))
    by_run = groupby(ordered, key=lambda each: (len(each[1]), int(each[1]) - each[0]))
    runs = [[number for _, number in run] for _, run in by_run]
    return ",".join(f"{run[0]}:{run[-1]}" if run[1:] else run[0] for run in runs)
