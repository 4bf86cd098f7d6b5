"""guest_cluster in the role. The role works host by host, so it only checks that the objects are as declared."""

from __future__ import annotations

from ...module_utils._model.errors import some
from ..fleet.objects.object_planner import ObjectPlanner
from ..fleet.planning.planner import Fleet
from .variables import CLUSTER


def objects_refusal(fleet: Fleet) -> str:
    """Return why guest_cluster keeps the role from changing the fleet's only host, or empty text."""
    (host,), planner = fleet.hosts, ObjectPlanner(fleet)
    planner.before_guests()
    planner.with_guests()
    for objects in fleet.objects:
        # A job or rule that waits for members matters only if this guest joins it. Its plan is then refused.
        keys = [
            *(change.key for change in objects.reviewed.changes),
            *(objects.pending if host.plan.is_refused else ()),
        ]
        due = (
            f"{CLUSTER}: the cluster differs in {some(keys)}, and the role does not change the cluster's objects. "
            "Run the playbook steady.proxmox.apply first."
        )
        if objects.refusal or keys:
            return "\n".join(filter(None, [objects.refusal or due, host.plan.result.get("msg")]))
    return ""
