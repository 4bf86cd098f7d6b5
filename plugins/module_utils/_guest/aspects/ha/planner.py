"""Planning a guest's HA resource, its own node rule, and its membership in shared rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._model.errors import Refusal, about, listed, suggestion
from ...draft import Draft
from ...outlook import RULES
from ...shared.cluster_checks import require_release
from ...shared.ha.layout import NODES, OWN
from ...shared.ha.lists import STARTED, STOPPED
from ...shared.ha.spec import RESOURCE_KEYS, Ha
from ...shared.ha.suspension import resume
from ...shared.ha.view import HaView, OwnRule, is_in_force, is_suspended, state_matching_power
from ...shared.placement.spec import Place
from ...shared.power.spec import State
from .leaving import plan_leaving
from .operations import JoinHa
from .writes import add_ha_write, drop_own_rule, edit_resource, leave_all_rules, set_membership, write_own_rule

_UP, _DOWN = ("started", "paused"), ("stopped",)


def plan_ha(draft: Draft) -> None:
    """Plan the declared HA.

    This stage comes after the other work, so that the guest joins HA on its final node and with its final power.
    """
    spec = draft.declaration.given(Ha)
    if spec:
        resume(draft)
        with about("ha"):
            _plan(_readable_view(draft), spec)


def plan_ha_first(draft: Draft) -> None:
    """Plan the HA changes that must come early, or HA would block or undo a stop, migration or start."""
    spec = draft.declaration.given(Ha)
    if not spec:
        return
    with about("ha"):
        view = _readable_view(draft)
        if spec.absent:
            plan_leaving(view)
        elif view.is_managed:
            state, node = draft.spec(State).name, draft.spec(Place).required_node
            _follow_state(view, state)
            if node and node != draft.guest.node:
                _prepare_migration(view, spec, node)
            elif state in _UP and not draft.running:
                _plan(view, spec)


def plan_early_resumption(draft: Draft) -> None:
    """Resume HA for a guest that stays down or is about to migrate. A restart or rebuild needs it suspended longer."""
    if not is_suspended(draft.guest):
        return
    state, place = draft.spec(State).name, draft.spec(Place)
    stays_down = state in (*_DOWN, "template") and not (draft.running or draft.power.ha_transition)
    if stays_down or state == "hibernated" or (place.migrate and not place.allows(draft.guest.node)):
        resume(draft)


def _readable_view(draft: Draft) -> HaView:
    view = HaView(draft)
    if not view.lists.visible:
        raise Refusal("this login may not read HA. Grant it Sys.Audit on /, and Sys.Console on / to change HA.")
    return view


def _plan(view: HaView, spec: Ha) -> None:
    """Plan the HA writes in such an order that no intermediate state makes HA move a guest needlessly."""
    if spec.absent:
        plan_leaving(view)
        return
    _require_known_rules(view, spec)
    settings = _settings(view, spec)
    if view.resource is None:
        _join(view, settings)
    elif settings.get("failback") == "0":
        edit_resource(view, settings)
    _leave_rules(view, spec)
    _plan_own_rule(view, spec)
    for name in (name for name, joins in spec.rules.items() if joins and name not in view.memberships):
        with about("rules"):
            _require_one_node_rule(view, name)
            set_membership(view, name, joins=True)
    resumed = {"state": state_matching_power(view.draft)} if not view.is_managed else {}
    edit_resource(view, {**_settings(view, spec), **resumed})
    if spec.settings.get("group"):
        drop_own_rule(view)


def _join(view: HaView, settings: Mapping[str, str | None]) -> None:
    if view.draft.guest.template:
        raise Refusal("a template cannot be under HA. Leave ha out, or write absent.")
    if view.draft.intent.is_new:  # a rule that names its vmid is left over from an earlier guest
        drop_own_rule(view)
        leave_all_rules(view)
    given = {key: text for key, text in settings.items() if text is not None}
    add_ha_write(view, JoinHa({"state": state_matching_power(view.draft), **given}))


def _follow_state(view: HaView, state: str) -> None:
    """Correct the HA state if HA is about to change a power that is already as declared. No power call would."""
    draft, is_started = view.draft, (view.resource or {})["state"] == STARTED
    if state in _UP and not is_started and draft.running:
        edit_resource(view, {"state": STARTED})
    elif state in _DOWN and is_started and not draft.running:
        edit_resource(view, {"state": STOPPED})


def _prepare_migration(view: HaView, spec: Ha, node: str) -> None:
    """Plan the HA writes that let the guest migrate to `node` and stay there.

    The new rules wait until the guest has arrived. Otherwise HA would migrate it first, with options of its own.
    """
    draft = view.draft
    _require_known_rules(view, spec)
    settings = _settings(view, spec)
    edit_resource(view, {key: "0" for key in ("failback", "auto-rebalance") if settings.get(key) == "0"})
    if "group" in settings and "group" in (view.resource or {}):
        edit_resource(view, {"group": None})
    _leave_rules(view, spec)
    view.read_all()
    found, wanted = view.own, _own_rule(view, spec)
    if wanted == found:
        return
    if wanted is None or not draft.running:
        _plan_own_rule(view, spec)
    elif found and view.layout(draft.guest).placed([view.sid], node).destinations(view.sid):
        either = dict.fromkeys(sorted({*found["nodes"], draft.guest.node, node}), 0)
        write_own_rule(view, {**found, "nodes": either})


def _settings(view: HaView, spec: Ha) -> dict[str, str | None]:
    """Return the declared settings that differ, or all for a new resource. Refuse those that the cluster lacks."""
    found, cluster = view.resource, view.draft.cluster
    differing = {}
    for key, text in spec.settings.items():
        field, old = RESOURCE_KEYS[key], (found or {}).get(key)
        if key == "group" and text is None and OWN.fullmatch(old or ""):
            continue
        if text == old or (found is not None and text is not None and field.same(text, old)):
            continue
        if key == "failback" and view.lists.has_groups and _own_rule(view, spec):
            continue  # on 8 it is a setting of the group
        if key == "failback" and view.lists.has_groups:
            raise Refusal("failback: on Proxmox VE 8 this is a setting of the guest's own group. Declare nodes too.")
        require_release(cluster, key, field)
        if key == "auto-rebalance" and cluster.version() < (9, 2):
            raise Refusal("auto-rebalance: needs Proxmox VE 9.2, before which HA balances no load. Leave it out.")
        if key == "group" and text is not None and text not in view.lists.rules:
            raise Refusal(f"group: {_unknown('group', text, view)}")
        differing[key] = text
    return differing


def _unknown(noun: str, name: str, view: HaView) -> str:
    names = sorted(each for each in view.lists.rules if not OWN.fullmatch(each))
    return f"the cluster has no HA {noun} {name!r}. It has: {listed(names)}.{suggestion(name, names)}"


def _require_known_rules(view: HaView, spec: Ha) -> None:
    """Refuse to join a rule that does not exist. For leaving one, refuse a likely typo and otherwise warn."""
    for name in (name for name, joins in spec.rules.items() if joins):
        if view.lists.has_groups:
            raise Refusal("rules: need Proxmox VE 9, and this cluster has HA groups. Declare nodes or group instead.")
        if name not in view.lists.rules:
            raise Refusal(f"rules: {_unknown('rule', name, view)}")
    for name in (name for name in spec.rules if not view.lists.has_groups and name not in view.lists.rules):
        if view.draft.cluster.outlook.roster(RULES, name):
            continue  # the declared rule was deleted with its last member
        if meant := suggestion(name, [each for each in view.memberships if each not in spec.rules]):
            raise Refusal(f"rules: the cluster has no HA rule {name!r}, so the guest would stay in its rules.{meant}")
        # Only warn, since Proxmox may have deleted the rule with its last member.
        view.draft.warnings.append(f"{view.draft.guest}: ha: rules: {_unknown('rule', name, view)}")


def _leave_rules(view: HaView, spec: Ha) -> None:
    for name in (name for name, joins in spec.rules.items() if not joins and name in view.memberships):
        with about("rules"):
            set_membership(view, name, joins=False)


def _node_rules(view: HaView) -> list[str]:
    rules = (view.lists.rules[name] for name in view.memberships)
    return [rule.name for rule in rules if rule.kind == NODES and not rule.disabled]


def _require_one_node_rule(view: HaView, name: str) -> None:
    rule = view.lists.rules[name]
    if rule.kind == NODES and not rule.disabled and is_in_force(view.own, view.resource):
        raise Refusal(f"{name} is a rule for nodes, and the guest has nodes of its own. Declare nodes: absent.")


def _own_rule(view: HaView, spec: Ha) -> OwnRule:
    """Return the own rule that results from the declaration, or None if it would have no nodes."""
    found = view.own
    old: Mapping[str, Any] = found or {"nodes": {}, "strict": False, "nofailback": False, "dormant": False}
    nodes = spec.nodes.over(old["nodes"]) if spec.nodes else old["nodes"]
    if not nodes:
        if spec.strict:
            raise Refusal("strict: says that the guest runs only on its nodes. Declare nodes too.")
        return None
    is_group = view.lists.has_groups
    names_failback = is_group and "failback" in spec.settings
    return {
        "nodes": nodes,
        "strict": old["strict"] if spec.strict is None else spec.strict,
        "nofailback": spec.settings["failback"] == "0" if names_failback else old["nofailback"],
        "dormant": old["dormant"] and not spec.nodes,
        "is_group": is_group,
    }


def _plan_own_rule(view: HaView, spec: Ha) -> None:
    in_group = "failback" in spec.settings and "group" in (view.resource or {})
    if spec.settings.get("group") or not (spec.nodes or spec.strict is not None or in_group):
        return
    wanted = _own_rule(view, spec)
    with about("nodes"):
        if wanted is None:
            drop_own_rule(view)
            return
        if wanted != view.own:
            _require_nodes(view, wanted["nodes"])
            write_own_rule(view, {**wanted, "dormant": False})
        if wanted["is_group"] and spec.nodes and not is_in_force(wanted, view.resource):
            edit_resource(view, {"group": view.own_name})


def _require_nodes(view: HaView, nodes: Mapping[str, int]) -> None:
    """Refuse an own rule with an unknown node, or for a guest that is in a shared node rule."""
    known = view.draft.cluster.nodes()
    for node in nodes:
        if node not in known:
            raise Refusal(f"the cluster has no node {node!r}, only {listed(sorted(known))}.")
    if shared := _node_rules(view):
        name = shared[0]
        raise Refusal(
            f"the guest is in the rule {name}, and can have one rule for nodes. Add rules: {{{name}: absent}}."
        )
