"""Choosing one of several declared nodes, so that the later stages see a declaration with a single node."""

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
    """What a run that plans many guests at once knows about the other guests.

    Without it, as when each host calls a module, the hosts of a task record their choices in a shared ledger.
    """

    arriving: Mapping[str, int] = field(
        default_factory=dict
    )  # for each node, the memory of the guests that are planned for it
    node: str | None = None  # the node that an earlier plan chose
    addresses: AddressBook = field(default_factory=AddressBook)
    outlook: Outlook = field(default_factory=Outlook)  # the cluster's objects as the run will leave them


def _choose_node(draft: Draft) -> None:
    """Narrow the declaration to one node: the one chosen earlier if it is still allowed, or else the best."""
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
    """Return the nodes among which one has to be chosen, or None if there is nothing to choose."""
    origin, place = _pending_origin(draft), draft.spec(Place)
    if origin and origin.nodes and not origin.node:
        return origin.nodes
    lands_on = (origin.node if origin else None) or draft.guest.node
    return place.nodes if place.migrate and not place.node and not place.allows(lands_on) else None


def _pending_origin(draft: Draft) -> Origin | None:
    """Return the origin of a guest that is yet to be created, or whose clone still waits beside its source."""
    is_on_its_way = notes.has_note(draft.guest.values.get("description"), notes.UNFINISHED_CLONE)
    return draft.declaration.given(Origin) if is_on_its_way or not draft.guest.node else None


def _with_node(draft: Draft, node: str) -> Declaration:
    """Return the draft's declaration, narrowed to that node."""
    specs, origin, place = dict(draft.declaration.specs), _pending_origin(draft), draft.spec(Place)
    if origin and origin.nodes and not origin.node:
        specs[Origin] = replace(origin, node=node)
        if place.migrate and not place.node and not place.allows(node):
            raise Refusal(f"node: it must be on {place.nodes}, and would be created on {node}. Give the nodes once.")
    else:
        specs[Place] = replace(place, nodes=Nodes((node,)))
    return replace(draft.declaration, specs=specs)


def _best_by_ledger(draft: Draft, nodes: Nodes) -> str:
    """Return the best node, counting the guests that other hosts have placed, and record this one for them."""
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
    """Return the suitable node with the most free memory, and the guest as planned there.

    A node is suitable if a trial plan for it meets no refusal from any aspect. Refuse if none is. `barred` gives the
    reason for each node that the caller has ruled out. See `free_memory` for `arriving` and `counted`.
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
        redirected.append((node, guest))  # a last resort, since HA would move the guest on
    if redirected:
        return redirected[0]
    if len(set(reasons.values())) == 1 and candidates:
        raise Refusal(reasons[candidates[0]])
    raise Refusal(f"node: no node can take the guest. {_summarize(reasons)}")


def _summarize(reasons: Mapping[str, str]) -> str:
    """Return why each node was refused. Nodes with the same reason are listed together."""
    alike: dict[str, list[str]] = {}
    for node, reason in sorted(reasons.items()):
        alike.setdefault(re.sub(rf"(?<= ){node}(?=[.,]?( |$))", "that node", reason), []).append(node)
    texts = {listed(nodes): reason if nodes[1:] else reasons[nodes[0]] for reason, nodes in alike.items()}
    return " ".join(f"On {nodes}: {text.removeprefix('node: ')}" for nodes, text in texts.items())


def _out_of_service(draft: Draft, nodes: Nodes) -> dict[str, str]:
    """Return a reason for each node that is offline or in maintenance. Refuse an unknown node."""
    known = draft.cluster.nodes()
    for node in nodes.names:
        require_known_node(draft.cluster, node)
    reasons = {node: "it is offline. Bring it back." for node, online in known.items() if not online}
    serviced = sorted(maintenance_nodes(draft.cluster))
    reasons.update(dict.fromkeys(serviced, f"it is in maintenance. End that on {listed(serviced)}."))
    return reasons


def _trial(draft: Draft, node: str) -> Plan:
    declaration = _with_node(draft, node)
    declaration.specs[FleetLoad] = FleetLoad(node=node)  # keeps the trial out of the ledger
    return plan_guest(draft.guest, declaration, draft.cluster, draft.intent, draft.past)


def _note_arrival(draft: Draft) -> None:
    """Record a new guest's memory in the ledger, even if its node was declared and not chosen."""
    guest, is_planned = draft.guest, draft.past.reviewed.is_new
    if guest.node and not (guest.exists or is_planned) and draft.declaration.given(FleetLoad) is None:
        with draft.cluster.shared.ledger(_ARRIVALS) as ledger:
            ledger[_ledger_key(guest)] = [guest.node, memory_of(guest)]


def _ledger_key(guest: Guest) -> str:
    return (guest.name or str(guest.vmid)).lower()


CHOOSE_NODE = Stage("choose_node", None, _choose_node)
NOTE_ARRIVAL = Stage("note_arrival", None, _note_arrival)
