"""The playbook destroy: `apply`, with every selected host declared absent."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ....module_utils._cluster.draft import AFTER_GUESTS
from ....module_utils._model.errors import Refusal, some
from ..inputs.settings import APPROVAL
from ..planning.planner import Fleet
from ..planning.scope import Scope
from ..running.run import Run
from .apply import apply
from .playbook import Playbook


def destroy(scope: Scope) -> Run:
    """Plan the destruction of the selected hosts' guests, whatever state they declare."""
    if str(scope.overrides.get("guest_state") or "absent").strip().lower() != "absent":
        raise Refusal("The extra var guest_state contradicts this playbook. Leave it out.")
    for host in scope.fleet.hosts:
        host.options["state"] = "absent"
        # A guest_safeguard in the inventory is meant for apply. One that this run sets stays, and is refused.
        if "guest_safeguard" not in scope.overrides:
            host.options["safeguard"] = False
    _identify(scope.fleet, scope.strays)
    run = apply(scope, [AFTER_GUESTS])
    if gone := [host for host in scope.fleet.hosts if host.plan.action == "none"]:
        names = (host.name + (f" with the vmid {host.text('vmid')}" if host.text("vmid") else "") for host in gone)
        scope.fleet.warnings.append(f"Nothing is destroyed for {some(names)}: there is no such guest.")
    return run


def _identify(fleet: Fleet, strays: Collection[str]) -> None:
    """Refuse a host whose vmid no guest has while another guest has its name. Give each stray its guest's type."""
    declared = {host.text("vmid") for host in (*fleet.hosts, *fleet.others)}
    by_address: dict[str, dict[str, Any]] = {}
    for host in (host for host in fleet.hosts if host.text("vmid") and not host.error):
        if host.address not in by_address:
            listed = fleet.census_of(host, with_guests=True).get("guests", ())
            by_address[host.address] = {str(guest["vmid"]): guest for guest in listed}
        guests, name = by_address[host.address], host.declared_claim.names[0]
        if host.text("vmid") in guests:
            if host.name in strays:
                host.options["type"] = guests[host.text("vmid")]["type"]
        elif others := [vmid for vmid in guests.keys() - declared if str(guests[vmid]["name"]).lower() == name]:
            host.error = (
                f"guest_vmid: there is no guest {host.text('vmid')}, but {name} has the vmid {some(sorted(others))}, "
                f"and was left alone. If that guest is meant, give guest_vmid: {min(others)}."
            )


PLAYBOOK = Playbook(destroy, ("guest_serial", *APPROVAL))
