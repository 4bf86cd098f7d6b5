"""A guest's firewall as a declaration."""

from __future__ import annotations

from typing import Any

from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.values import ABSENT, truth
from ...cluster import Cluster
from ...shared.firewall.export import as_declared
from ...shared.firewall.parts import COMMENTS, SWITCHES, lines, of_cluster
from .address_filters import FILTER
from .parts import all_parts, read_part
from .spec import ALLOW_INACTIVE


def export_firewall(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """Return the options that declare its firewall, or none if it has none.

    They name each switch that is off, so that they are not refused and create the same guest again.
    """
    firewall = as_declared({part: read_part(cluster, guest, part)["items"] for part in all_parts(cluster, guest)})
    if not firewall.get("enable"):
        return {"firewall": {"enable": ABSENT, **firewall}} if firewall else {}
    nics = [key for key in guest.values if family(key) == "net"]
    off = [nic for nic in nics if not truth(guest.parts(nic).get("firewall"))]
    if firewall.get("ipfilter") and guest.type is VM:
        filters = {FILTER + nic: ABSENT for nic in nics if nic not in off}
        firewall.update({"ipsets": {**filters, **firewall.get("ipsets", {})}} if filters else {})
    shared = of_cluster(cluster, SWITCHES)
    return {
        "firewall": firewall,
        "config": {nic: {"firewall": False} for nic in off},
        **({ALLOW_INACTIVE: True} if shared is not None and not int(shared.get("enable", 0)) else {}),
    }


def set_lines(cluster: Cluster, guest: Guest) -> dict[str, str]:
    """Return everything that is set in the guest's firewall, by the key under which a diff shows it."""
    parts = all_parts(cluster, guest)
    parts.remove(COMMENTS)  # as with a guest's description, one that is not declared is no drift
    return {key: text for part in parts for key, text in lines(part, read_part(cluster, guest, part)["items"])}
