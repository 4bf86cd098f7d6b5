"""Planning one replication job for each declared node, except the node that the guest is on."""

from __future__ import annotations

from ...._model.errors import Refusal, listed, suggestion
from ...draft import Draft
from ...shared.replication.jobs import REPLICAS, replicas_of, same_setting
from ...shared.replication.operations import AddReplication, EditReplication, RemoveReplication
from ...shared.replication.spec import Patch, Replicas
from ..snapshots.safeguard import RemoveSafeguard, is_held
from .volumes import replicated_volumes, require_replicable, require_still_replicable


def plan_replication(draft: Draft) -> None:
    """Plan to add, edit and remove the guest's replication jobs."""
    spec = draft.declaration.given(Replicas)
    if spec is None:
        return
    found = draft.related(REPLICAS, lambda guest: replicas_of(draft.cluster, guest))
    wanted = dict.fromkeys(found) if spec.none_at_all else spec.nodes
    if found and draft.guest.exists:  # new disks are created first, so they must suit the jobs that exist now
        with draft.apart(REPLICAS):
            replicated_volumes(draft, [drive for drive in draft.guest.drives() if drive.predicted])
    # Add new jobs before removing old ones.
    for node in sorted(set(wanted) - {draft.guest.node}, key=lambda node: (wanted[node] is None, node)):
        with draft.apart(REPLICAS):
            _plan_node(draft, node, wanted[node], found.get(node))


def plan_late_replication(draft: Draft) -> None:
    """Plan the jobs that had to wait for the safeguard's removal, and check that the plan breaks no job."""
    if any(isinstance(step.operation, RemoveSafeguard) for step in draft.steps):
        plan_replication(draft)
    require_still_replicable(draft)


def _plan_node(draft: Draft, node: str, patch: Patch | None, found: Patch | None) -> None:
    if found is None:
        _require_node(draft, node)
    if patch is None:
        if found is not None:
            draft.add(RemoveReplication(node))
        return
    due = {name: text for name, text in sorted(patch.items()) if not same_setting(name, text, (found or {}).get(name))}
    if found is None:
        if not is_held(draft):  # Proxmox deletes no snapshot until a new job has made its first copy
            require_replicable(draft, node)
            draft.add(AddReplication(node, due))
    elif due:
        draft.add(EditReplication(node, due))


def _require_node(draft: Draft, node: str) -> None:
    """Refuse an unknown node, even one declared absent: a typo would otherwise pass while the copy stays."""
    nodes = draft.cluster.shared.get("whether nodes are online", draft.cluster.nodes)
    if node not in nodes:
        raise Refusal(f"the cluster has no node {node!r}, only {listed(sorted(nodes))}.{suggestion(node, nodes)}")
