"""Checks against the datacenter's load balancer, which moves running HA guests among their preferred nodes."""

from __future__ import annotations

from ...._model.errors import Refusal, listed
from ...._model.values import truth
from ...cluster import Cluster
from ...draft import Draft
from ...shared.ha.lists import STARTED, scheduler_options
from ...shared.ha.view import HaView
from ...shared.placement.spec import Place
from .operations import writes_ha


def require_no_rebalancing(draft: Draft) -> None:
    """Refuse to move a guest to its declared nodes, or put it under HA there, if the balancer may take it away."""
    place = draft.spec(Place)
    if not (place.migrate and place.nodes) or draft.declaration.audit:
        return
    has_moved = draft.found.exists and draft.found.node != draft.guest.node
    if not (has_moved or writes_ha(draft)):
        return
    if others := [node for node in balancer_nodes(draft) if not place.allows(node)]:
        raise Refusal(
            f"node: HA's load balancer may take the guest to {listed(others)}, and each run would bring it back to "
            f"{place.nodes}. Declare ha: {{auto-rebalance: false}}, or set migrate: false and leave its node to HA."
        )


def balancer_nodes(draft: Draft) -> list[str]:
    """Return the nodes among which the load balancer may move the guest, as the draft leaves it."""
    if not (draft.power.ha and draft.running and _balances_load(draft.cluster)):
        return []
    view = HaView(draft)
    settings, _, _ = view.read_all()
    if not settings or settings["state"] != STARTED or truth(settings.get("auto-rebalance")) is False:
        return []
    return view.layout(draft.guest).best_nodes(view.sid)


def _balances_load(cluster: Cluster) -> bool:
    options = scheduler_options(cluster)
    return bool(truth(options.get("ha-auto-rebalance"))) and options.get("ha") in ("static", "dynamic")
