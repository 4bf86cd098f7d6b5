"""Planning to move a guest off one node, without any other change to it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...._model.errors import Refusal
from ...._model.guest_types import CT
from ...._model.nodes import Nodes
from ...aspect import Stage
from ...draft import Draft
from ...shared.ha.lists import maintenance_nodes
from ...shared.ha.managed import require_responsive_ha
from ...shared.ha.moves import maintenance_refusal
from ...shared.ha.suspension import resume
from ...shared.ha.view import HaView
from ...shared.placement.spec import Place
from ...shared.power.spec import State
from ..ha.aspect import HA
from ..ha.balancing import balancer_nodes
from ..power.aspect import POWER
from ..power.planner import finish_restart
from .aspect import PLACE
from .choice import FleetLoad, best_node
from .memory import free_memory, memory_of, sees_memory
from .planner import migrate
from .storage_map import intend_storages, is_usable, remapped_drives, storage_map


@dataclass(frozen=True)
class Evacuation:
    """The node to empty, and the limits that the run's other moves set for this guest."""

    node: str
    to: str | None = None  # the target, if a partner's move or an approved plan has fixed it
    barred: Collection[str] = ()  # the nodes to which a partner cannot follow
    placed: Mapping[str, str] = field(default_factory=dict)  # the new node of each guest, by its id in HA


def _plan(draft: Draft) -> None:
    spec, fleet_load = draft.declaration.specs[Evacuation], draft.spec(FleetLoad)
    if draft.guest.node != spec.node:
        return
    if draft.guest.type is CT and draft.running and not draft.spec(State).may_restart:
        raise Refusal("a running container is restarted when it moves. To agree, set guest_restart: if_pending.")
    resume(draft)
    node = draft.intent.node or fleet_load.node or _choose(draft, spec, fleet_load)
    if node in maintenance_nodes(draft.cluster):  # the maintenance may have begun after the plan was approved
        raise maintenance_refusal(node)
    if draft.guest.lock:
        draft.warnings.append(f"{draft.guest} is locked ({draft.guest.lock}), and moves only once that has ended.")
    draft.intend(node=node)
    migrate(draft, node, mapped=_needed_storages(draft, node))


def _choose(draft: Draft, spec: Evacuation, fleet_load: FleetLoad) -> str:
    cluster, declared = draft.cluster, draft.spec(Place).nodes or Nodes()
    names = [node for node in declared.names if node != spec.node] or sorted(set(cluster.nodes()) - {spec.node})
    if not names:
        raise Refusal(f"the cluster has no node but {spec.node}. Shut the guest down for the maintenance.")
    if spec.to and spec.to not in names:
        raise Refusal(f"it may go only to {Nodes(tuple(names))}. Add {spec.to} to its guest_node.")
    nodes = Nodes((spec.to,) if spec.to else tuple(names))
    barred = {**_barred_by_ha(draft, spec, nodes), **dict.fromkeys(spec.barred, "an HA partner cannot come along.")}
    node, _ = best_node(draft, nodes, fleet_load.arriving, (), barred)
    is_short = free_memory(cluster, [node], fleet_load.arriving, ())[node] < memory_of(draft.guest)
    if draft.running and is_short and sees_memory(cluster, [node]):
        draft.warnings.append(f"{draft.guest}: {node} has less memory free than it needs, and will be overcommitted.")
    return node


def _barred_by_ha(draft: Draft, spec: Evacuation, nodes: Nodes) -> dict[str, str]:
    """Return a reason for each node that HA rules out once the run's other moves are done.

    The plan of a single migration knows only HA's present state. Refuse if HA would move the guest back.
    """
    if not draft.power.ha:
        return {}
    require_responsive_ha(draft)
    view = HaView(draft)
    if not (view.lists.visible and view.is_managed):
        return {}
    view.read_all()
    sid, layout = view.sid, view.layout(draft.guest)
    bundle = [sid, *layout.together(sid)]
    maintenance = (
        "Put the node into HA's maintenance mode "
        f"(on a node: ha-manager crm-command node-maintenance enable {spec.node})."
    )
    if spec.node in (balanced := balancer_nodes(draft)) and len(balanced) > 1:
        raise Refusal(
            f"HA's load balancer may take it back to {spec.node}. {maintenance} Or apply guest_ha with "
            "auto-rebalance: false first."
        )
    if all(layout.placed(bundle, node).goals(sid) == {spec.node} for node in nodes.names):
        raise Refusal(
            f"HA would take it back to {spec.node}, because of {layout.causes(sid)}. {maintenance} Or apply "
            "guest_ha with failback: false first, or with other nodes if the rule is strict."
        )
    return {
        spec.placed[other]: f"an HA rule keeps it apart from {other}, which goes there. Let it use another node."
        for other in layout.apart(sid)
        if other in spec.placed
    }


def _needed_storages(draft: Draft, node: str) -> dict[str, str]:
    """Return the storage map for the move. A disk changes storage only if the new node lacks its present one."""
    intend_storages(draft)
    mapped = {old: new for old, new in storage_map(draft, node).items() if not is_usable(draft, node, old)}
    draft.intend(
        storages={each.slot: mapped[each.storage or ""] for each in remapped_drives(draft.guest, mapped)}, formats={}
    )
    return mapped


# These replace the usual stages. The power stage only finishes a container's restart and waits for its address.
EVACUATION = (Stage("placement", PLACE, _plan), Stage("state", POWER, finish_restart), Stage("ha", HA.aspect, resume))
