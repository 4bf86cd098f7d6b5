"""One guest's HA resource, own rule and memberships, as they are or as a plan leaves them.

The three parts are kept in `Guest.related`, and each is read only when it is needed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Optional

from ...._model import notes
from ...._model.changes import Change
from ...._model.guest import Guest
from ...draft import Draft
from .layout import NODES, OWN, Layout, Rule, Service, is_own, nodes_text, own_name
from .lists import IGNORED, STARTED, STOPPED, HaLists, service, sid_of
from .spec import RESOURCE_KEYS

RESOURCE, OWN_RULE, MEMBERSHIPS = "ha", "ha_own_rule", "ha_rules"
STATE_EDIT = "ha_state_edit"  # [old, new], if the plan writes the state directly and not by a power call
MEMBER = "member"
SUSPENDED = "HA is suspended"  # the note of a guest whose resource a run has set to `ignored` for a power call

Settings = Optional[Mapping[str, str]]  # None for a guest that is not an HA resource
OwnRule = Optional[Mapping[str, Any]]  # nodes, strict, nofailback, is_group, and `dormant` if not in force


class HaView:
    """The HA of a draft's guest: the cluster's listings, with the changes that are planned so far."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.lists = HaLists(draft.cluster)
        self.sid = sid_of(draft.guest)

    @property
    def resource(self) -> Settings:
        """Return the resource's settings, or None. If HA is suspended, the state is the one after resuming."""

        def read(guest: Guest) -> Settings:
            found = self.lists.resources.get(self.sid)
            if found and is_suspended(guest) and not self.draft.power.ha:
                return {**found, "state": STARTED if self.draft.running else STOPPED}
            return found

        return self.draft.related(RESOURCE, read)

    @property
    def is_managed(self) -> bool:
        """Return whether the guest is an HA resource in any state but `ignored`."""
        return self.resource is not None and self.resource["state"] != IGNORED

    @property
    def own(self) -> OwnRule:
        """Return the guest's own node rule or group, or None."""
        return self.draft.related(OWN_RULE, lambda _: own_rule_of(self.lists, self.sid))

    @property
    def own_name(self) -> str:
        """Return the name that the guest's own rule has, or would get."""
        return _own_name_among(self.lists.rules, self.sid)

    @property
    def memberships(self) -> list[str]:
        """Return the names of the shared rules that the guest is in."""
        return self.draft.related(MEMBERSHIPS, lambda _: memberships_of(self.lists, self.sid))

    def read_all(self) -> tuple[Settings, OwnRule, list[str]]:
        """Load all three parts into the draft's guest, and return them."""
        return self.resource, self.own, self.memberships

    def layout(self, guest: Guest) -> Layout:
        """Return the manager's view of the cluster with this state of the guest. Call `read_all` first."""
        found = self.lists.layout
        services = dict(found.services)
        for roster in self.draft.cluster.outlook.rosters.values():
            services.update(roster.partners)
        return layout_with(replace(found, services=services), guest).revalidated(found)

    def fallbacks(self, guest: Guest) -> list[str]:
        """Return the nodes on which HA may restart the guest if its node, and no other, fails."""
        rules = rules_with(self.lists.rules, guest)
        ranks = Layout(rules, self._all_started(), self.draft.cluster.nodes()).ranks(self.sid)
        ranks.pop(guest.node, None)
        return sorted(node for node, rank in ranks.items() if rank == max(ranks.values()))

    def _all_started(self) -> dict[str, Service]:
        return dict.fromkeys({*self.lists.resources, self.sid}, Service("", started=True))


def layout_with(layout: Layout, guest: Guest) -> Layout:
    """Return the layout with this state of the guest, or unchanged if the guest's HA has not been read in full."""
    if not guest.related.keys() >= {RESOURCE, OWN_RULE, MEMBERSHIPS}:
        return layout
    sid, settings = sid_of(guest), guest.related[RESOURCE]
    services = {other: each for other, each in layout.services.items() if other != sid}
    if settings and settings["state"] != IGNORED:
        services[sid] = service(settings, guest.node, is_down=bool(guest.power and not guest.power.running))
    return replace(layout, rules=rules_with(layout.rules, guest), services=services)


def rules_with(found: Mapping[str, Rule], guest: Guest) -> dict[str, Rule]:
    """Return the rules with the own rule and the memberships that this state of the guest has."""
    sid, own = sid_of(guest), guest.related[OWN_RULE]
    name = _own_name_among(found, sid)
    joined = {*guest.related[MEMBERSHIPS], (guest.related[RESOURCE] or {}).get("group")}
    rules = {key: rule for key, rule in found.items() if key != name}
    if own:
        fields = {key: own[key] for key in ("nodes", "strict", "nofailback")}
        rules[name] = replace(found.get(name) or Rule(name, NODES, frozenset()), **fields, disabled=own["dormant"])
        joined.add(None if own["is_group"] else name)
    for key, rule in rules.items():
        if (key in joined) != (sid in rule.members):
            partners = rule.roster.partners if rule.roster and key in joined else ()
            rules[key] = rule.with_members((rule.members ^ {sid}).union(partners))
    return rules


def _own_name_among(rules: Mapping[str, Rule], sid: str) -> str:
    return next((name for name in rules if is_own(name, sid)), own_name(sid))


def is_suspended(guest: Guest) -> bool:
    """Return whether the guest has the note that a run has suspended HA for it."""
    return notes.has_note(guest.values.get("description"), SUSPENDED)


def state_matching_power(draft: Draft) -> str:
    """Return the HA state that keeps the guest's power as it is.

    HA enforces that state, so the power is read again if this run has written anything.
    """
    if draft.cluster.has_written and not draft.steps:
        draft.cluster.forget_power(draft.guest)
        draft.learn(power=None)
    return STARTED if draft.running else STOPPED


def own_rule_of(lists: HaLists, sid: str) -> OwnRule:
    """Return the guest's own node rule or group as the cluster has it, or None."""
    rule = next((rule for name, rule in lists.rules.items() if is_own(name, sid)), None)
    if rule is None:
        return None
    dormant = rule.disabled or not (lists.has_groups or sid in rule.members)
    fields = {"nodes": dict(rule.nodes), "strict": rule.strict, "nofailback": rule.nofailback}
    return {**fields, "dormant": dormant, "is_group": lists.has_groups}


def memberships_of(lists: HaLists, sid: str) -> list[str]:
    """Return the names of the shared rules that the guest is in, as the cluster has them."""
    rules = {} if lists.has_groups else lists.rules
    return sorted(name for name, rule in rules.items() if sid in rule.members and not is_own(name, sid))


def is_in_force(own: OwnRule, settings: Settings) -> bool:
    """Return whether the guest's own rule or group affects where it runs."""
    in_group = bool(OWN.fullmatch((settings or {}).get("group", "")))
    return bool(own and not own["dormant"] and (in_group or not own["is_group"]))


def diff_lines(related: Mapping[str, Any]) -> dict[str, str]:
    """Return the guest's HA as the keys and values of a diff. The state is left out, as it follows the power."""
    settings, own = related.get(RESOURCE), related.get(OWN_RULE)
    lines = {} if settings is None else {"ha": IGNORED if settings["state"] == IGNORED else "managed"}
    for key, field in RESOURCE_KEYS.items():
        text = (settings or {}).get(key)
        if text and not (key == "group" and OWN.fullmatch(text)):
            lines[f"ha.{key}"] = field.kind.show(text)
    if own:
        lines["ha.nodes"] = nodes_text(own["nodes"]) + ("" if is_in_force(own, settings) else " (not in force)")
        if own["strict"]:
            lines["ha.strict"] = "true"
        if own["nofailback"]:
            lines["ha.failback"] = "false"
    return {**lines, **{f"ha.rules.{name}": MEMBER for name in related.get(MEMBERSHIPS, ())}}


def changes(before: Guest, after: Guest) -> list[Change]:
    """Return how the HA of two states of a guest differs."""
    old, new = diff_lines({**after.related, **before.related}), diff_lines(after.related)
    found = [Change(key, old.get(key), new.get(key)) for key in {**new, **old} if old.get(key) != new.get(key)]
    found.sort(key=lambda change: change.key == "ha" and change.after is None)  # leaving HA is listed last
    edit = after.related.get(STATE_EDIT)
    if edit and edit != before.related.get(STATE_EDIT):
        found.append(Change("ha.state", *edit))
    return found
