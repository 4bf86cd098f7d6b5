"""Checks that a node has what a guest needs to start. Proxmox only finds out at the start, when the guest is down.

A check is skipped if the login cannot see its subject.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._model.cpu_models import ON_EVERY_NODE
from ..._model.drives import CDROM, CLOUDINIT, Drive
from ..._model.errors import Refusal, about, listed, suggestion
from ..._model.guest import Guest
from ..._model.guest_types import CT, VM, family, natural
from ..._model.mapped_devices import MAPPED
from ..._model.values import truth
from ..cluster import Cluster
from ..draft import Draft
from .cluster_checks import require_bridge
from .files import DownloadFile


def require_node_offers(draft: Draft, guest: Guest, keys: Iterable[str]) -> None:
    """Refuse unless `guest.node` has what these keys of the config in force need."""
    cluster = draft.cluster
    for key in sorted(set(keys).intersection(guest.config), key=natural):
        with about(key):
            if guest.type.is_slot(key):
                _require_volume(draft, guest, Drive(key, guest.parts(key, in_force=True)))
            elif family(key) == "net":
                _require_network(draft, guest, key)
            elif guest.type is VM and key in ("cores", "sockets"):
                _require_cpus(cluster, guest)
            elif key == "cpu":
                require_cpu_model(cluster, guest, guest.parts(key, in_force=True).get("cputype", "kvm64"))
            elif family(key) in MAPPED:
                require_mapping(cluster, key, guest.parts(key, in_force=True), guest.node)
            elif key in ("cicustom", "hookscript"):
                _require_snippets(draft, guest, key)


def _require_cpus(cluster: Cluster, vm: Guest) -> None:
    wanted = int(vm.config.get("sockets", "1")) * int(vm.config.get("cores", "1"))
    limit = cluster.cpus(vm.node) if wanted > 1 else None
    if limit and wanted > limit:
        raise Refusal(
            f"sockets times cores is {wanted}, and {vm.node} has {limit} CPUs. Lower them, or name another node."
        )


def require_cpu_model(cluster: Cluster, vm: Guest, model: str) -> None:
    """Refuse a CPU model that the VM's node does not offer."""
    if model in ON_EVERY_NODE or "arch" in vm.values:  # the list is for the node's own architecture
        return
    is_custom = model.startswith("custom-")
    rows = cluster.read_lasting(f"nodes/{vm.node}/capabilities/qemu/cpu") or ()
    models = sorted(row["name"] for row in rows if bool(truth(row.get("custom"))) is is_custom)
    if not rows or model in models:
        return
    hint = suggestion(model, models)
    if not is_custom:
        raise Refusal(f"{vm.node} has no CPU model {model}. Name one that it has, such as x86-64-v2-AES.{hint}")
    if cluster.has_privilege("/nodes", "Sys.Audit"):  # this login sees every custom model
        raise Refusal(f"the cluster has no model {model}. Its custom ones: {listed(models)}.{hint}")


def require_mapping(cluster: Cluster, key: str, parts: Mapping[str, str], node: str) -> Mapping[str, Any] | None:
    """Return the device's resource mapping, or None if it has none that the login sees.

    Refuse a mapping that does not exist, or has no device on the node.
    """
    kind, option = MAPPED[family(key)]
    name = parts.get(option)
    rows = cluster.read_lasting(f"cluster/mapping/{kind}") if name else None
    if not name or rows is None:
        return None
    mappings = {row["id"]: row for row in rows}
    if name not in mappings:
        if _may_any(cluster, f"/mapping/{kind}/{name}", "Mapping.Audit", "Mapping.Use", "Mapping.Modify"):
            raise Refusal(
                f"the cluster has no {kind} mapping {name}. Create it, or name another.{suggestion(name, mappings)}"
            )
        return None
    if not any(f"node={node}" in entry.split(",") for entry in mappings[name].get("map", ())):
        raise Refusal(f"the mapping {name} has nothing on {node}. Add that node to it, or name another node.")
    return dict(mappings[name])


def _require_network(draft: Draft, guest: Guest, key: str) -> None:
    cluster, nic = draft.cluster, guest.parts(key, in_force=True)
    bridge = nic.get("bridge")
    if bridge and bridge not in cluster.bridges(guest.node):
        paths = ("/sdn/zones", f"/sdn/zones/localnetwork/{bridge}")  # it may be a vnet of any zone
        is_moving = guest.node != draft.found.node
        if is_moving or all(_may_any(cluster, path, "SDN.Audit", "SDN.Use") for path in paths):
            require_bridge(cluster, guest.node, bridge)
    require_vlans(cluster, guest, nic)


def require_vlans(cluster: Cluster, guest: Guest, nic: Mapping[str, str]) -> None:
    """Refuse a tag or trunks on a vnet that is not VLAN-aware. Proxmox would unplug the NIC, and fail to plug it in."""
    option = next((name for name in ("tag", "trunks") if nic.get(name)), None)
    if not option or "bridge" not in nic or (guest.type is CT and truth(nic.get("link_down"))):
        return
    for row in cluster.read_lasting(f"nodes/{guest.node}/network", type="any_bridge") or ():
        if (row["iface"], row.get("type")) == (nic["bridge"], "vnet") and truth(row.get("vlanaware")) is False:
            raise Refusal(
                f"the vnet {nic['bridge']} is not VLAN-aware, so a NIC on it can have no {option}. "
                f"Set {option}: absent, or make the vnet VLAN-aware."
            )


def _require_volume(draft: Draft, guest: Guest, drive: Drive) -> None:
    if drive.unused or not drive.storage or drive.predicted:
        return
    cluster, node, name = draft.cluster, guest.node, drive.storage
    storage = cluster.storages(node).get(name)
    if storage is None and not _may_any(cluster, f"/storage/{name}", "Datastore.Audit", "Datastore.AllocateSpace"):
        return
    if storage is None or not storage.usable:
        raise Refusal(f"the storage {name} is missing, disabled or not active on {node}. Bring it back first.")
    if drive.kind == CDROM and "iso" in storage.content and _is_lost(draft, guest, drive.volume):
        raise Refusal(f"{drive.volume} is not on {node}. Upload it, or declare {drive.slot}: {{iso: none}}.")


def _is_lost(draft: Draft, guest: Guest, iso: str) -> bool:
    """Return whether an ISO is missing that the guest, or its source, has today. A new one may yet be downloaded."""
    cluster, is_iso = draft.cluster, iso.partition(":")[2].startswith("iso/")
    downloads = [step.operation.volume for step in draft.steps if isinstance(step.operation, DownloadFile)]
    if not is_iso or iso in downloads or cluster.has_file(guest.node, iso) is not False:
        return False
    node, vmid = guest.source or (draft.found.node, guest.vmid)
    today = cluster.guests.if_there(guest.type, vmid, node) if node and vmid else None
    holders = [today, *draft.snapshots.values()] if today else []
    return any(drive.volume == iso for holder in holders for drive in holder.all_drives())


def _require_snippets(draft: Draft, guest: Guest, key: str) -> None:
    """Refuse if a guest that runs today would miss one of its snippets. A new one may yet be copied to the node."""
    cluster, found, node = draft.cluster, draft.found, guest.node
    kept = _snippets(guest, key) & _snippets(found, key) if found.exists else set()
    for volume in sorted(kept) if kept and cluster.power(found).running else ():
        storage = cluster.storages(node).get(volume.partition(":")[0])
        if not (storage and "snippets" in storage.content):  # a start still finds the file, but no listing does
            continue
        sees_snippets = cluster.has_privilege(f"/storage/{storage.name}", "Datastore.Allocate")
        if not storage.usable or (sees_snippets and cluster.has_file(node, volume) is False):
            raise Refusal(f"{volume} is not on {node}. Copy it there, or set {key}: absent.")


def _snippets(guest: Guest, key: str) -> set[str]:
    if key == "hookscript":
        return {guest.config[key]} if key in guest.config else set()
    has_drive = any(drive.kind == CLOUDINIT for drive in guest.drives(in_force=True))
    return set(guest.parts(key, in_force=True).values()) if has_drive else set()


def _may_any(cluster: Cluster, path: str, *privileges: str) -> bool:
    return any(cluster.has_privilege(path, privilege) for privilege in privileges)
