"""The role never prunes, so it refuses an approved plan whose pruning `apply` would carry out for the same hosts."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils._model.errors import some
from ..fleet.approval.saved_plan import Data, cluster_name
from ..fleet.inputs.hosts import Host
from ..fleet.planning.planner import Fleet
from ..fleet.planning.undeclared import declared_owner, may_have_owner


def guests_to_prune(approved: Data, fleet: Fleet) -> dict[str, str]:
    """Return the owner, by label, of each guest that the plan prunes for the fleet's only host, unless it is gone."""
    (host,) = fleet.hosts
    owner = declared_owner(host)
    vmids = {
        label: entry["pruned"]["vmid"]
        for label, entry in approved["guests"].items()
        if "pruned" in entry and (entry["pruned"]["owner"], entry["cluster"]) == (owner, cluster_name(host))
    }
    if not (owner and vmids):
        return {}
    guests = fleet.census_of(host, with_guests=True).get("guests")  # None if they cannot be listed
    present = set(vmids.values()) if guests is None else {guest["vmid"] for guest in guests}
    return {label: owner for label, vmid in vmids.items() if vmid in present}


def pruning_refusal(to_prune: Mapping[str, str], left_out: Collection[Host]) -> str:
    """Return why the role cannot complete the plan, or empty text. An owner with a host `left_out` is not pruned."""
    spared = {owner for owner in set(to_prune.values()) if any(may_have_owner(host, owner) for host in left_out)}
    labels = sorted(label for label, owner in to_prune.items() if owner not in spared)
    if not labels:
        return ""
    return f"The approved plan prunes {some(labels)}, and the role never prunes. Use the playbook steady.proxmox.apply."
