"""Settings that Proxmox holds against what the node has. Each check is skipped when the login cannot see that."""

from __future__ import annotations

from ..._engine.draft import Draft
from ..._model.errors import Refusal, listed, suggestion
from ..._model.guest_types import CT, family
from ..._model.values import truth

_USUAL_MTU = 1500


def require_node_takes(draft: Draft, key: str, text: str) -> None:
    if family(key) not in ("cpu", "net"):
        return
    wanted, found = draft.guest.type.record(key).parse(text), draft.guest.parts(key)
    if key == "cpu" and wanted.get("cputype", "").startswith("custom-") and wanted["cputype"] != found.get("cputype"):
        _require_cpu_model(draft, wanted["cputype"])
    if draft.guest.type is CT and family(key) == "net":
        if "mtu" in wanted:
            _require_mtu(draft, wanted.get("bridge"), int(wanted["mtu"]))
        if truth(wanted.get("host-managed")) and wanted.get("ip6") == "auto" and not truth(wanted.get("link_down")):
            raise Refusal("ip6: auto does not go with host-managed. Use dhcp or a static address.")


def _require_cpu_model(draft: Draft, model: str) -> None:
    cluster = draft.cluster
    rows = cluster.read_lasting(f"nodes/{draft.guest.node}/capabilities/qemu/cpu") or ()
    models = sorted(row["name"] for row in rows if truth(row.get("custom")))
    if not rows or model in models:
        return
    if "Sys.Audit" in (cluster.read_lasting("access/permissions", path="/nodes") or {}).get("/nodes", {}):  # sees all
        hint = suggestion(model, models)
        raise Refusal(f"the cluster has no model {model}. Its custom ones: {listed(models)}.{hint}")


def _require_mtu(draft: Draft, bridge: str | None, mtu: int) -> None:
    node = draft.guest.node
    interfaces = {row["iface"]: row for row in draft.cluster.read_lasting(f"nodes/{node}/network") or ()}
    own = interfaces.get(bridge, {})
    if own.get("type") != "bridge":  # others take theirs from an SDN zone or Open vSwitch
        return
    # One without an MTU of its own takes that of its ports.
    limit = int(own.get("mtu") or max(_USUAL_MTU, *(int(row.get("mtu") or 0) for row in interfaces.values())))
    if mtu > limit:
        raise Refusal(f"mtu: {mtu} is more than the {limit} of {bridge} on {node}. Lower it, or raise the bridge's.")
