"""HA rules, and the groups that stand for node rules on Proxmox VE 8."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from .._guest.cluster import Cluster
from .._guest.outlook import RULES
from .._guest.shared.cluster_checks import require_known_node
from .._guest.shared.ha.layout import NODES, OWN, Layout, nodes_text
from .._guest.shared.ha.lists import GROUPS, HaLists
from .._guest.shared.ha.spec import read_priorities
from .._guest.shared.ha.view import layout_with
from .._model.changes import Change
from .._model.errors import Refusal, about
from .._model.harm import Damage, Harm
from .._model.records import Field
from .._model.values import FLAG, Choice, Text, truth
from .draft import AFTER_GUESTS, ClusterDraft, Objects
from .ha_edits import added_moves, around, connected_edits, order_of_edits, require_managed_members
from .kind import ObjectKind, Specs
from .table import AUDIT, Access, Table, Values
from .values import Composite
from .writes import Update

KEY = "ha_rules"
_RESOURCE_AFFINITY = "resource-affinity"
_OFF = Field(FLAG, "0")


class _Priorities(Composite):
    """The `nodes` of a rule or group, each with an optional priority."""

    description = "nodes, as a list or as a mapping to their priorities"

    def read_parts(self, given: object) -> Any:
        """Return the declared nodes with their priorities."""
        return read_priorities(given)

    def over(self, wanted: Any, found: str | None) -> str:
        """Return the nodes that result from applying the declared ones to the present text."""
        return nodes_text(wanted.over(_priorities_in(found)))

    def meaning(self, text: str) -> Hashable:
        return frozenset(_priorities_in(text).items())

    def show(self, text: str) -> str:
        return nodes_text(_priorities_in(text))

    def plain(self, text: str) -> object:
        return self.show(text).split(",")


def _priorities_in(text: str | None) -> dict[str, int]:
    """Return the priority of each node in a text such as `pve1:2,pve2`."""
    entries = (entry.strip().partition(":") for entry in (text or "").split(","))
    return {node: int(rank or 0) for node, _, rank in entries if node}


_SHARED = {
    "nodes": Field(_Priorities()),
    "comment": Field(Text("plain ASCII, as Proxmox garbles other letters here", "[ -~]*", 4096)),
}
_OF_RULES = {
    "type": Field(Choice(f"{NODES} {_RESOURCE_AFFINITY}"), fixed=True),
    "affinity": Field(Choice("positive negative")),
    "strict": _OFF,
    "disable": _OFF,
}
_OF_GROUPS = {"restricted": _OFF, "nofailback": _OFF}


class _HaTable(Table):
    """What HA rules and HA groups have in common. An instance of this class itself serves the groups."""

    advice_if_used = "Take them out of it in guest_ha first, or keep it."

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse a node rule without nodes, or with a new node that the cluster lacks."""
        if values.get("type") != _RESOURCE_AFFINITY and "nodes" not in values:
            raise Refusal("needs nodes: at least one.")
        for node in (
            _priorities_in(edits.get("nodes")).keys()
            - _priorities_in(self.objects(draft).get(name, {}).get("nodes")).keys()
        ):
            require_known_node(draft.cluster, node)

    def consequences(self, draft: ClusterDraft, name: str, values: Values) -> tuple[list[Harm], list[Change]]:
        """Return the migrations that HA may start because of the edit."""
        before = self.objects(draft)
        moves = added_moves(*(around(self._planned(draft, each), name) for each in (before, {**before, name: values})))
        harms = [Harm(Damage.MIGRATE_MEMBER, f"{sid} to {node}") for sid, (_, nodes) in moves.items() for node in nodes]
        places = {sid: (origin, " or ".join(nodes)) for sid, (origin, nodes) in moves.items()}
        return harms, [Change(f"{KEY}.{name}.{sid}.node", *place) for sid, place in places.items()]

    def _planned(self, draft: ClusterDraft, objects: Mapping[str, Values]) -> Layout:
        """Return HA's view of the cluster with these rules or groups, and the guests as of the draft's stage."""
        layout = self._layout(draft, objects)
        if draft.stage == AFTER_GUESTS:
            layout = reduce(layout_with, draft.guests.predicted, layout).without(draft.guests.destroyed)
        return layout.revalidated(self._layout(draft, draft.found.related[self.path]))

    def _layout(self, draft: ClusterDraft, objects: Mapping[str, Values]) -> Layout:
        """Return HA's view of the cluster if it had these rules or groups."""
        cluster, outlook = draft.cluster, draft.cluster.outlook
        cluster.outlook = replace(outlook, listings={self.path: self.rows(objects)})
        try:
            return HaLists(cluster).layout
        finally:
            cluster.outlook = outlook

    def users(self, draft: ClusterDraft, name: str) -> list[str]:
        """Return the members that HA manages. The fewest that a rule can have do not count once it is disabled."""
        values, resources = self.objects(draft)[name], HaLists(draft.cluster).resources
        listed, members = values.get("resources", "").split(","), []
        for sid, settings in resources.items():
            vmid = sid.partition(":")[2]
            is_member = sid in listed or settings.get("group") == name
            if is_member and not draft.guests.has_left(f"{KEY}.{name}", int(vmid)):
                members.append(f"the guest {vmid}")
        fewest = 2 if values.get("type") == _RESOURCE_AFFINITY else 1
        return [] if truth(values.get("disable")) and len(members) <= fewest else members

    def export(self, cluster: Cluster) -> dict[str, Any]:
        """Return the shared rules or groups. A guest's own one is exported with that guest."""
        return {name: settings for name, settings in super().export(cluster).items() if not OWN.fullmatch(name)}


class _Rules(_HaTable):
    """The HA rules of Proxmox VE 9."""

    advice_if_used = (
        "Take them out of it in guest_ha. The playbook apply does that and deletes the rule in one run. "
        "With modules, leave its last guest or pair in it, and set disable: true first."
    )

    def adjust(self, draft: ClusterDraft, name: str, spec: Mapping[str, Any], values: dict[str, str]) -> None:
        """Fill in the rule's type, and leave a resource-affinity rule pending while it has one member."""
        found = self.objects(draft).get(name, {})
        values.setdefault(
            "type", found.get("type") or (_RESOURCE_AFFINITY if "affinity" in spec and "nodes" not in spec else NODES)
        )
        if values["type"] == NODES and "affinity" not in found and values.get("affinity") == "positive":
            del values["affinity"]  # the default, which releases before 9.2 do not take
        is_alone = found.get("type") == _RESOURCE_AFFINITY and "," not in found.get("resources", "")
        if is_alone and not truth(spec.get("disable")):
            if truth(found.get("disable")) or values != found:  # Proxmox takes an edit only if it is disabled
                values["disable"] = found.get("disable") or "1"
            state = "it stays disabled" if truth(values.get("disable")) else "it has no effect"
            draft.leave_pending(f"{KEY}.{name}", f"{state} until a second guest names it in guest_ha.rules.")

    def plan(self, draft: ClusterDraft, specs: Specs) -> None:
        """Plan the rules. Those that the edits repair lose their errors, as the guests are planned against them."""
        super().plan(draft, specs)
        self._add_possible_edits(draft)
        rules = self.objects(draft)
        if rules is not draft.found.related[self.path]:
            valid = [name for name, rule in self._planned(draft, rules).rules.items() if not rule.broken]
            repaired = {name: {key: text for key, text in rules[name].items() if key != "errors"} for name in valid}
            draft.objects = draft.objects.with_related(self.path, {**rules, **repaired})

    def add_update(self, draft: ClusterDraft, update: Update) -> None:
        """Hold the edit back until all are known, as their order matters."""
        draft.held_back[f"{KEY}.{update.name}"] = update

    def _add_possible_edits(self, draft: ClusterDraft) -> dict[str, Refusal]:
        """Add the edits that were held back, in an order that Proxmox accepts, and postpone those that have none.

        Return why not, once for each group of postponed edits, by the key of its first.
        """
        updates = {each.name: each for each in draft.held_back.values() if each.table is self}
        if not updates:
            return {}
        rules, refusals = self.objects(draft), {}
        start = self._planned(draft, rules)
        edited = self._planned(draft, {**rules, **{name: each.values for name, each in updates.items()}})
        for names, part in connected_edits(start, updates):
            try:
                require_managed_members(part, names, HaLists(draft.cluster).resources)
                order = order_of_edits(part, edited, names)
            except Refusal as refusal:
                refusals[f"{KEY}.{names[0]}"] = refusal
                draft.postponed.update({f"{KEY}.{name}": str(refusal) for name in names})
                continue
            for key in (f"{KEY}.{name}" for name in order):
                draft.postponed.pop(key, None)
                draft.add(draft.held_back.pop(key))
        return refusals

    def plan_after_guests(self, draft: ClusterDraft, specs: Specs) -> None:
        """Plan the deletions, and then the postponed edits. Refuse what is still impossible, or stays invalid."""
        super().plan_after_guests(draft, specs)
        for key, refusal in (self._add_possible_edits(draft) or self._lasting_flaws(draft, specs)).items():
            with draft.apart(key):
                raise refusal

    def _lasting_flaws(self, draft: ClusterDraft, specs: Specs) -> dict[str, Refusal]:
        """Return, by key, a refusal for each declared rule that HA ignores as invalid even after the run."""
        rules = draft.objects.related.get(self.path, {})
        names = sorted(name for name, spec in specs.items() if spec is not None and "errors" in rules.get(name, ()))
        if not names:
            return {}
        found, planned = self._layout(draft, draft.found.related[self.path]), self._planned(draft, rules)
        refusals = {}
        for name in names:
            rule = planned.rules[name]
            is_pending = rule.kind != NODES and len(rule.members) < 2
            # Where the model knows no cause, any change to the rules may be the repair.
            flaw = planned.flaw(name) or (rules[name]["errors"] if planned.rules == found.rules else None)
            if flaw and not (is_pending or rule.disabled):
                advice = "Change the rules or their members, or set disable: true."
                refusals[f"{KEY}.{name}"] = Refusal(f"HA ignores it as invalid: {flaw}. {advice}")
        return refusals

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse settings that do not go with the rule's type."""
        super().check(draft, name, edits, values)
        if values["type"] == _RESOURCE_AFFINITY:
            if "affinity" not in values:
                raise Refusal(f"a {_RESOURCE_AFFINITY} rule needs affinity: positive or negative.")
            if foreign := [key for key in ("nodes", "strict") if key in values]:
                raise Refusal(f"a {_RESOURCE_AFFINITY} rule takes no {foreign[0]}. Declare a {NODES} rule for that.")

    def takes_members(self, values: Values) -> bool:
        """Return True, as Proxmox keeps no rule without members."""
        return True


_TO_WRITE = Access("/", ("Sys.Console",))
_MEMBERS = {"resources": "guest_ha.rules"}
_RULES = _Rules(
    KEY,
    "HA rule",
    RULES,
    "rule",
    {**_OF_RULES, **_SHARED},
    AUDIT,
    _TO_WRITE,
    repeated=["type", "resources"],
    members=_MEMBERS,
)
_GROUPS = _HaTable(KEY, "HA group", GROUPS, "group", {**_SHARED, **_OF_GROUPS}, AUDIT, _TO_WRITE)
_RULE_OR_GROUP = replace(
    _RULES, fields={**_RULES.fields, **_OF_GROUPS}
)  # reads a declaration before the release is known


class HaRules(ObjectKind):
    """The option `ha_rules`, which means rules on release 9 and groups on 8. `strict` is a group's `restricted`."""

    key = KEY

    def read(self, given: object) -> dict[str, Any]:
        specs = _RULE_OR_GROUP.read(given)
        for name, spec in specs.items():
            with about(name):
                if OWN.fullmatch(name):
                    raise Refusal("is the name of a guest's own rule. Declare its nodes in that guest's guest_ha.")
                if spec and "restricted" in spec:
                    if "strict" in spec:
                        raise Refusal("strict and restricted are the same setting. Keep one.")
                    spec["strict"] = spec.pop("restricted")
        return specs

    def same(self, one: Any, other: Any) -> bool:
        return _RULE_OR_GROUP.same(one, other)

    def plan(self, draft: ClusterDraft, specs: Specs) -> None:
        """Translate the specs for the cluster's release, and plan them as rules or as groups."""
        table, own = _table(draft.cluster), {}
        for name, spec in specs.items():
            with draft.apart(f"{KEY}.{name}"):
                own[name] = spec and (_as_rule(spec) if table is _RULES else _as_group(spec))
        table.plan(draft, own)

    def plan_after_guests(self, draft: ClusterDraft, specs: Specs) -> None:
        _table(draft.cluster).plan_after_guests(draft, specs)

    def changes(self, before: Objects, after: Objects) -> list[Change]:
        return [*_RULES.changes(before, after), *_GROUPS.changes(before, after)]

    def listings(self, before: Objects, after: Objects) -> Mapping[str, Any]:
        return {**_RULES.listings(before, after), **_GROUPS.listings(before, after)}

    def export(self, cluster: Cluster) -> object:
        return _table(cluster).export(cluster)

    def privileges(self, cluster: Cluster, specs: Specs) -> Iterator[tuple[str, str]]:
        return _table(cluster).privileges(cluster, specs)


def _table(cluster: Cluster) -> Table:
    return _RULES if cluster.release() >= 9 else _GROUPS


def _as_rule(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Return a spec as release 9 takes it. Refuse what only a group has."""
    if truth(spec.get("nofailback")):
        raise Refusal("nofailback ended with Proxmox VE 8. Set failback: false in each member's guest_ha.")
    return {key: wanted for key, wanted in spec.items() if key != "nofailback"}


def _as_group(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Return a spec as release 8 takes it. Refuse what only a rule has."""
    is_between_guests = spec.get("type") == _RESOURCE_AFFINITY or (
        spec.get("affinity") and not spec.get("type") and "nodes" not in spec
    )
    if is_between_guests or spec.get("affinity") == "negative" or truth(spec.get("disable")):
        raise Refusal("affinity and disable need Proxmox VE 9. A group of release 8 only lists its nodes.")
    renamed = {"restricted" if key == "strict" else key: wanted for key, wanted in spec.items()}
    return {key: wanted for key, wanted in renamed.items() if key in _GROUPS.fields}


HA_RULES = HaRules()
