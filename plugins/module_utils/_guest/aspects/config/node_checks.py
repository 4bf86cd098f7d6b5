"""Checks settings against what the guest's node offers. A check is skipped if the login cannot see its subject."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, family
from ...._model.mapped_devices import MAPPED
from ...draft import Draft
from ...shared.node_offers import require_cpu_model, require_node_offers, require_vlans

_USUAL_MTU = 1500


def require_node_supports(draft: Draft, key: str, text: str) -> None:
    """Refuse a new CPU model, VLAN or MTU that the node cannot provide."""
    if family(key) not in ("cpu", "net"):
        return
    wanted, found = draft.guest.type.record(key).parse(text), draft.guest.parts(key)
    if key == "cpu" and wanted.get("cputype", found.get("cputype")) != found.get("cputype"):
        require_cpu_model(draft.cluster, draft.guest, wanted["cputype"])
    if family(key) == "net" and any(wanted.get(name) != found.get(name) for name in ("bridge", "tag", "trunks")):
        require_vlans(draft.cluster, draft.guest, wanted)
    if draft.guest.type is CT and family(key) == "net" and "mtu" in wanted:
        _require_mtu(draft, wanted.get("bridge"), int(wanted["mtu"]))


def require_next_start(draft: Draft, after: Guest, written: Iterable[str]) -> None:
    """Refuse to give a running VM more CPUs than its node has, or a device that it lacks: its next start would fail."""
    if draft.running:
        keys = [key for key in written if family(key) in ("cores", "sockets", *MAPPED)]
        require_node_offers(draft, replace(after, config=after.values), keys)


def _require_mtu(draft: Draft, bridge: str | None, mtu: int) -> None:
    node = draft.guest.node
    interfaces = {row["iface"]: row for row in draft.cluster.read_lasting(f"nodes/{node}/network") or ()}
    own = interfaces.get(bridge, {})
    if own.get("type") != "bridge":  # other types take their MTU from an SDN zone or Open vSwitch
        return
    # A bridge without an MTU of its own takes that of its ports.
    limit = int(own.get("mtu") or max(_USUAL_MTU, *(int(row.get("mtu") or 0) for row in interfaces.values())))
    if mtu > limit:
        raise Refusal(f"mtu: {mtu} is more than the {limit} of {bridge} on {node}. Lower it, or raise the bridge's.")
