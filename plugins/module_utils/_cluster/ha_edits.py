"""Works out in which order HA rules can be edited, and which migrations an edit starts.

Proxmox takes one rule at a time, and refuses the write if that rule is then invalid.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from .._guest.shared.ha.layout import Layout
from .._model.errors import Refusal, listed

_MAX_DEAD_ENDS = 2000  # the search is exponential, and only a contrived set of rules comes near this


def around(layout: Layout, name: str) -> Layout:
    """Return the part of the layout on which an edit of that rule can bear: all that shared members connect with it."""
    rules, sids = {name: layout.rules[name]}, set(layout.rules[name].members)
    while more := {key: rule for key, rule in layout.rules.items() if key not in rules and rule.members & sids}:
        rules.update(more)
        sids.update(*(rule.members for rule in more.values()))
    return replace(
        layout,
        rules={key: rule for key, rule in layout.rules.items() if key in rules},
        services={sid: service for sid, service in layout.services.items() if sid in sids},
    )


def connected_edits(layout: Layout, names: Collection[str]) -> Iterator[tuple[list[str], Layout]]:
    """Yield the rules' names in groups, each with its part of the layout. No edit bears on another group's part."""
    left = sorted(names)
    while left:
        part = around(layout, left[0])
        yield [name for name in left if name in part.rules], part
        left = [name for name in left if name not in part.rules]


def require_managed_members(layout: Layout, names: list[str], resources: Collection[str]) -> None:
    """Raise Refusal if one of the rules names a guest that has left HA, as it can on release 9.0."""
    for name in names:
        if strays := sorted(layout.rules[name].members.difference(resources, layout.services)):
            raise Refusal(
                f"Proxmox will not edit {name} while it names {listed(strays)}, which is not in HA. Take that out."
            )


def order_of_edits(start: Layout, edited: Layout, names: list[str]) -> list[str]:
    """Return an order in which Proxmox accepts the named rules as `edited` has them, beginning at `start`.

    At each step, prefer the edit that starts the fewest needless migrations. Raise Refusal if the result would be
    invalid, or if no such order is found.
    """

    def after(done: Collection[str]) -> Layout:
        rules = {**start.rules, **{name: edited.rules[name] for name in done}}
        return replace(start, rules=rules).revalidated(start)

    goal = after(names)
    for name in (*names, *goal.rules):
        if (flaw := goal.flaw(name)) and (name in names or not start.flaw(name)):
            raise Refusal(f"{flaw}. Change the rule, or its members.")
    needed = _migrations(start) | _migrations(goal)
    dead_ends: set[frozenset[str]] = set()

    def completed(done: list[str]) -> list[str] | None:
        if len(done) == len(names):
            return done
        if frozenset(done) in dead_ends or len(dead_ends) > _MAX_DEAD_ENDS:
            return None
        results = {name: after([*done, name]) for name in names if name not in done}
        accepted = [name for name, result in results.items() if not result.flaw(name)]
        for name in sorted(accepted, key=lambda name: len(_migrations(results[name]) - needed)):
            if order := completed([*done, name]):
                return order
        dead_ends.add(frozenset(done))
        return None

    if order := completed([]):
        return order
    in_force = [name for name in names if not goal.rules[name].disabled]
    finding = (
        f"the edits of {listed(names)} have too many orders to find one that it accepts"
        if len(dead_ends) > _MAX_DEAD_ENDS
        else f"refuses the edits of {listed(names)} in any order"
    )
    raise Refusal(
        f"Proxmox takes one rule at a time, and {finding}. "
        f"Run once with disable: true in {listed(in_force[:-1] or names)}, and then with disable: false."
    )


def added_moves(old: Layout, new: Layout) -> dict[str, tuple[str, list[str]]]:
    """Return the origin and the possible new nodes of each guest that HA may move because `old` becomes `new`.

    A migration that is due in `old`, as from an earlier edit, may or may not have happened by then. Both count.
    """
    cases = [(old, new, set(new.services))]
    for sid, node in sorted(_migrations(old)):
        bundle = [sid, *old.together(sid)]
        cases.append((old.placed(bundle, node), new.placed(bundle, node), old.related(sid) | new.related(sid)))
    origins: dict[str, str] = {}
    added: dict[str, set[str]] = defaultdict(set)
    for before, after, sids in cases:
        due = before.moves(sids)
        for sid, nodes in after.moves(sids).items():
            if more := set(nodes).difference(due.get(sid, ())):
                origins.setdefault(sid, after.services[sid].node)
                added[sid] |= more
    return {sid: (origins[sid], sorted(added[sid])) for sid in sorted(added)}


def _migrations(layout: Layout) -> set[tuple[str, str]]:
    """Return each guest that HA will move, with each node to which it may go."""
    return {(sid, node) for sid, nodes in layout.moves(layout.services).items() for node in nodes}
