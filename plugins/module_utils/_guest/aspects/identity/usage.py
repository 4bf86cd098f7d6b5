"""Lists the addresses that the cluster's guests use or claim, and refuses unless every guest can be read."""

from __future__ import annotations

import math
import time
from typing import Any, NamedTuple

from ...._model.address_claims import ANY_NETWORK, CLAIMED, HELD, claims_in, network_of
from ...._model.errors import Failure, Refusal, some
from ...._model.guest import Guest
from ...cluster import Cluster
from ...shared.config.ranges import ADDRESS_OPTIONS, nic_of, static_parts
from .holders import read_listed

GATEWAYS = ("gw", "gw6")
RESERVED = "reserved"  # a gateway or a template's address: never chosen, but no reason to yield a claim


class Use(NamedTuple):
    """One guest's use of an address on a network."""

    address: str
    network: str
    state: str  # CLAIMED, HELD or RESERVED
    vmid: int
    label: str  # such as `vm web (101)`


def cached_uses(cluster: Cluster) -> list[Use]:
    """Return the uses as they were first read in this task, by any of its hosts."""
    return _uses(cluster, -math.inf)


def fresh_uses(cluster: Cluster) -> list[Use]:
    """Return the uses from a reading that begins after this call. Hosts that ask at the same time share it."""
    return _uses(cluster, time.monotonic())


def uses_of(guest: Guest | None) -> list[Use]:
    """Return a guest's addresses and gateways, in force and pending, and what it claims."""
    if guest is None:
        return []
    found = [(address, ANY_NETWORK, RESERVED) for address in static_parts(guest, GATEWAYS).values()]
    for in_force in (False, True):
        for slot, address in static_parts(guest, ADDRESS_OPTIONS, in_force).items():
            found.append(
                (address, network_of(guest.parts(nic_of(slot), in_force)), RESERVED if guest.template else HELD)
            )
    claims = claims_in(guest.values.get("description")).values()
    found += [(claim.address, claim.network, claim.state) for claim in claims if claim.state in (CLAIMED, HELD)]
    return [Use(*each, guest.vmid or 0, str(guest)) for each in dict.fromkeys(found)]


def _uses(cluster: Cluster, since: float) -> list[Use]:
    if not cluster.sees_all_guests():
        raise Refusal(
            "this login does not see all guests, so no address is known to be free. Give it VM.Audit on /vms."
        )
    found = cluster.shared.get("uses of addresses", lambda: _read_guests(cluster, since), since)
    if found["unread"]:
        raise Refusal(
            f"the guests {some(found['unread'])} cannot be read, as when their node is offline, so no address is known "
            "to be free. Bring the node back, or declare a fixed address."
        )
    return list(map(Use._make, found["uses"]))


def _read_guests(cluster: Cluster, since: float) -> dict[str, Any]:
    uses, unread = [], []
    for row in cluster.listings.resources(None if since == -math.inf else time.monotonic()):
        try:
            uses += uses_of(read_listed(cluster, row))
        except Failure:
            if not row.template:
                unread.append(row.vmid)
    return {"uses": uses, "unread": unread}
