"""The cluster's firewall as a kind of object: its options, rules, security groups, IP sets and aliases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..._guest.cluster import Cluster
from ..._guest.shared.firewall.export import as_declared
from ..._guest.shared.firewall.parts import (
    ALIASES,
    COMMENTS,
    GROUP,
    GROUPS,
    PREFIX,
    RULES,
    SET,
    SWITCHES,
    differences,
    items_in,
)
from ..._model.changes import Change
from ..draft import ClusterDraft, Objects
from ..kind import ObjectKind
from .parts import LISTS, PATH, names_in, read_part
from .planner import plan_changes, plan_deletions
from .spec import CONTROLLER, read_firewall, spec_meaning


class FirewallKind(ObjectKind):
    """The option `firewall`. Its specs are named like `enable`, `rules` and `groups.web`."""

    key = "firewall"

    def read(self, given: object) -> dict[str, Any]:
        return read_firewall(given)

    def same(self, one: Any, other: Any) -> bool:
        return spec_meaning(one) == spec_meaning(other)

    def plan(self, draft: ClusterDraft, specs: Mapping[str, Any]) -> None:
        plan_changes(draft, specs)

    def plan_after_guests(self, draft: ClusterDraft, specs: Mapping[str, Any]) -> None:
        plan_deletions(draft, specs)

    def changes(self, before: Objects, after: Objects) -> Iterable[Change]:
        return differences(before, after)

    def listings(self, before: Objects, after: Objects) -> Mapping[str, Any]:
        """Return what the guests' planners look at: the switch, and the names that their rules may use."""
        written = {name for name, held in after.related.items() if before.related.get(name) is not held}
        answers: dict[str, Any] = {}
        if PREFIX + SWITCHES in written:
            answers[SWITCHES] = items_in(after, SWITCHES)
        if PREFIX + ALIASES in written:
            answers[ALIASES] = list(items_in(after, ALIASES).values())
        for start, column in ((SET, "name"), (GROUP, "group")):
            if PREFIX + LISTS[start] in after.related and any(name.startswith(PREFIX + start) for name in written):
                answers[LISTS[start]] = [{column: name} for name in names_in(after, start)]
        return {f"{PATH}/{part}": answer for part, answer in answers.items()}

    def export(self, cluster: Cluster) -> object:
        found = {part: read_part(cluster, part)["items"] for part in (SWITCHES, RULES, ALIASES, COMMENTS, GROUPS)}
        named = [start + name for start, part in LISTS.items() for name in sorted(found[part])]
        return as_declared({**found, **{part: read_part(cluster, part)["items"] for part in named}})

    def privileges(self, cluster: Cluster, specs: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Yield the privileges to read and write the firewall, and for a deletion, to see every guest's rules."""
        if set(specs) - {CONTROLLER}:
            yield from (("/", "Sys.Audit"), ("/", "Sys.Modify"), ("/nodes", "Sys.Audit"))
        if any(spec is None and "." in name for name, spec in specs.items()):
            yield "/vms", "VM.Audit"


FIREWALL = FirewallKind()
