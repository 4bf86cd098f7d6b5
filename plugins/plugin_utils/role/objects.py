"""guest_cluster in the role. The role works host by host, so it only checks that the objects are as declared."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._model.errors import some
from ..fleet.objects.object_planner import ObjectPlanner
from ..fleet.planning.planner import Fleet
from .variables import CLUSTER


def objects_refusal(fleet: Fleet) -> str:
    """Return why guest_cluster keeps the role from changing the fleet's only host, or empty text."""
    (host,) = fleet.hosts
    _plan_objects(fleet)
    if host.plan.has_changes and any(objects.refusal for objects in fleet.objects):
        # The guest may repair an HA rule. A module's result does not tell that, unlike a plan that is made here.
        detailed = replace(host, plan=fleet.engine.plan(host.options))
        fleet = fleet.narrowed([detailed])
        _plan_objects(fleet)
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


def _plan_objects(fleet: Fleet) -> None:
    planner = ObjectPlanner(fleet)
    planner.before_guests()
    planner.with_guests()
