"""Chooses among several nodes, so that the later stages meet a declaration that names one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from ...._model import notes
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.nodes import Nodes
from ...aspect import Stage
from ...declaration import Declaration
from ...draft import Draft
from ...neighbours import AddressBook
from ...outlook import Outlook
from ...plan import Plan
from ...planner import plan_guest
from ...shared.cluster_checks import require_known_node
from ...shared.ha.lists import maintenance_nodes
from ...shared.origin.spec import Origin
from ...shared.placement.movable import require_able_to_start
from ...shared.placement.spec import Place
from .memory import by_free_memory, memory_of, sees_memory

_ARRIVALS = "arrivals"


@dataclass(frozen=True)
class FleetLoad:
    """What a planner of many guests knows of the others. Without one, the hosts of a task keep a ledger."""

    arriving: Mapping[str, int] = field(default_factory=dict)  # memory, by node
    node: str | None = None  # the choice of an earlier plan
    addresses: AddressBook = field(default_factory=AddressBook)
    outlook: Outlook = field(default_factory=Outlook)  # of the cluster's objects


def _choose_node(draft: Draft) -> None:
    nodes = _open_choice(draft)
    if nodes is None:
        return
    fleet_load = draft.declaration.given(FleetLoad)
    node = draft.intent.node or (fleet_load.node if fleet_load else None)
    if not (node and nodes.allow(node)):
        node = best_node(draft, nodes, fleet_load.arriving, (), {})[0] if fleet_load else _best_by_ledger(draft, nodes)
    draft.intend(node=node)
    draft.declaration = _with_node(draft, node)


def _open_choice(draft: Draft) -> Nodes | None:
    origin, place = _pending_origin(draft), draft.spec(Place)
    if origin and origin.nodes and not origin.node:
        return origin.nodes
    lands_on = (origin.node if origin else None) or draft.guest.node
    return place.nodes if place.migrate and not place.node and not place.allows(lands_on) else None


def _pending_origin(draft: Draft) -> Origin | None:
    """A clone that waits beside its source has not arrived either."""
    is_on_its_way = notes.has_note(draft.guest.values.get("description"), notes.UNFINISHED_CLONE)
    return draft.declaration.given(Origin) if is_on_its_way or not draft.guest.node else None


def _with_node(draft: Draft, node: str) -> Declaration:
    specs, origin, place = dict(draft.declaration.specs), _pending_origin(draft), draft.spec(Place)
    if origin and origin.nodes and not origin.node:
        specs[Origin] = replace(origin, node=node)
        if place.migrate and not place.node and not place.allows(node):
            raise Refusal(f"node: it must be on {place.nodes}, and would be made on {node}. Give the nodes only once.")
    else:
        specs[Place] = replace(place, nodes=Nodes((node,)))
    return replace(draft.declaration, specs=specs)


def _best_by_ledger(draft: Draft, nodes: Nodes) -> str:
    with draft.cluster.shared.ledger(_ARRIVALS) as ledger:
        arriving: Counter[str] = Counter()
        for key, (node, memory) in ledger.items():
            arriving[node] += 0 if key == _ledger_key(draft.guest) else memory
        node, guest = best_node(draft, nodes, arriving, {*ledger, _ledger_key(draft.guest)}, {})
        ledger[_ledger_key(draft.guest)] = [guest.node, memory_of(guest)]
    return node


def best_node(
    draft: Draft, nodes: Nodes, arriving: Mapping[str, int], counted: Collection[str], barred: Mapping[str, str]
) -> tuple[str, Guest]:
    """Whether a node will do is found by planning for it, so every refusal of every aspect counts.

    `barred` has the reasons of those that the caller has ruled out.
    """
    cluster = draft.cluster
    reasons = {node: why for node, why in {**barred, **_out_of_service(draft, nodes)}.items() if nodes.allow(node)}
    candidates = [node for node in nodes.names or cluster.nodes() if node not in reasons]
    if len(candidates) > 1 and not sees_memory(cluster, candidates):
        draft.warnings.append(
            "This login cannot see the nodes' memory, so they count as equally large. Grant it Sys.Audit on /nodes."
        )
    redirected = []
    for node in by_free_memory(cluster, candidates, arriving, counted):
        try:
            trial = _trial(draft, node)
            guest = trial.guest or draft.guest
            require_able_to_start(draft, guest)
        except Refusal as refusal:
            reasons[node] = str(refusal)
            continue
        if guest.node == node and all(change.after == node for change in trial.changes if change.key == "node"):
            return node, guest
        redirected.append((node, guest))  # HA would take it elsewhere
    if redirected:
        return redirected[0]
    if len(set(reasons.values())) == 1 and candidates:
        raise Refusal(reasons[candidates[0]])
    raise Refusal(f"node: no node can take the guest. {_summarize(reasons)}")


def _summarize(reasons: Mapping[str, str]) -> str:
    """Each reason once: a large cluster has the same one on every node."""
    alike: dict[str, list[str]] = {}
    for node, reason in sorted(reasons.items()):
        alike.setdefault(re.sub(rf"(?<= ){node}(?=[.,]?( |$))", "that node", reason), []).append(node)
    texts = {listed(nodes): reason if nodes[1:] else reasons[nodes[0]] for reason, nodes in alike.items()}
    return " ".join(f"On {nodes}: {text.removeprefix('node: ')}" for nodes, text in texts.items())


def _out_of_service(draft: Draft, nodes: Nodes) -> dict[str, str]:
    known = draft.cluster.nodes()
    for node in nodes.names:
        require_known_node(draft.cluster, node)
    reasons = {node: "it is offline. Bring it back." for node, online in known.items() if not online}
    serviced = sorted(maintenance_nodes(draft.cluster))
    reasons.update(dict.fromkeys(serviced, f"it is in maintenance. End that on {listed(serviced)}."))
    return reasons


def _trial(draft: Draft, node: str) -> Plan:
    declaration = _with_node(draft, node)
    declaration.specs[FleetLoad] = FleetLoad(node=node)  # keeps it out of the ledger
    return plan_guest(draft.guest, declaration, draft.cluster, draft.intent, draft.past)


def _note_arrival(draft: Draft) -> None:
    """A new guest that names its node takes memory there too."""
    guest = draft.guest
    if guest.node and not guest.exists and draft.declaration.given(FleetLoad) is None:
        with draft.cluster.shared.ledger(_ARRIVALS) as ledger:
            ledger[_ledger_key(guest)] = [guest.node, memory_of(guest)]


def _ledger_key(guest: Guest) -> str:
    return (guest.name or str(guest.vmid)).lower()


CHOOSE_NODE = Stage("choose_node", None, _choose_node)
NOTE_ARRIVAL = Stage("note_arrival", None, _note_arrival)
