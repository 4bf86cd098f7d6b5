"""Resource mappings of PCI devices, USB devices and folders. Proxmox checks them only when a VM starts."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from .._guest.cluster import Cluster
from .._guest.shared.cluster_checks import require_known_node
from .._model.errors import Refusal, about, some
from .._model.guest import Guest
from .._model.guest_types import VM
from .._model.mapped_devices import mapping_path
from .._model.records import Field
from .._model.values import FLAG, NODE, Joined, Text, Whole
from .draft import ClusterDraft
from .table import Access, Table, Values
from .values import Array, Entry

_FOLDERS_SINCE = (8, 4)


class _Hex(Text):
    """A hexadecimal value, read in lower case, since Proxmox compares it with the hardware's as text."""

    def read(self, given: object) -> str:
        return super().read(given.lower() if isinstance(given, str) else given)


_ID = _Hex('a vendor and device id such as "10de:2236"', r"[0-9a-f]{4}:[0-9a-f]{4}")
_PCI_PATH = _Hex('a PCI address such as "0000:01:00.0"', r"[0-9a-f]{4,}(:[0-9a-f]{2}){2}(\.[0-9a-f])?")
_DESCRIPTION = {"description": Field(Text(longest=4096))}
_PCI = {
    "id": Field(_ID, required=True),
    "path": Field(Joined(_PCI_PATH, ";", ordered=True), required=True),
    "subsystem-id": Field(_ID),
    "iommugroup": Field(Whole(0)),
    **_DESCRIPTION,
}
_USB = {
    "id": Field(_ID, required=True),
    "path": Field(Text("a port such as 1-2.3", r"\d+-\d+(\.\d+)*")),
    **_DESCRIPTION,
}
_DIR = {"path": Field(Text("an absolute path without any of ;,=()", r"/[^;,=()]*"), required=True)}


class Mappings(Table):
    """The resource mappings of one sort: PCI, USB or directory."""

    advice_if_used = "Remove the device from each VM and delete each such snapshot first, or keep it."

    def listed(self, cluster: Cluster) -> dict[str, Values]:
        """Return the mappings by name. A release before 8.4 has no directory mappings."""
        is_too_old = self.key == "mappings.dir" and cluster.version() < _FOLDERS_SINCE
        return {} if is_too_old else super().listed(cluster)

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse an unknown node, a second entry that Proxmox ignores, or dropping the node of a VM that uses it."""
        if self.key == "mappings.dir" and draft.cluster.version() < _FOLDERS_SINCE:
            raise Refusal("a directory mapping needs Proxmox VE 8.4.")
        old, new = (_nodes(each) for each in (self.objects(draft).get(name, {}), values))
        with about("map"):
            for node in new - old:
                require_known_node(draft.cluster, node)
                if new[node] > 1 and self.key != "mappings.pci":
                    raise Refusal(f"{node} has {new[node]} entries, and Proxmox uses only one. Keep one.")
            dropped = (old.keys() - new.keys()) & draft.cluster.nodes().keys()
            if dropped and (vms := [f"{vm} on {vm.node}" for vm in self._vms(draft, name) if vm.node in dropped]):
                raise Refusal(f"{some(vms)} could no longer start. Move it or remove its device first.")

    def users(self, draft: ClusterDraft, name: str) -> list[str]:
        """Return the VMs that have the mapping, and the snapshots that could not start without it."""
        path, users = self.to_see.path.format(name), []
        for vm in _vms_after_run(draft):
            if path in _mapped(vm):
                users.append(str(vm))
            else:
                snapshots = draft.cluster.snapshots(vm).items()
                users += [f"the snapshot {each} of {vm}" for each, state in snapshots if path in _mapped(state)]
        return users

    def _vms(self, draft: ClusterDraft, name: str) -> list[Guest]:
        """Return the VMs that will have the mapping, in force or pending."""
        return [vm for vm in _vms_after_run(draft) if self.to_see.path.format(name) in _mapped(vm)]

    def more_privileges(self, cluster: Cluster, name: str, spec: Mapping[str, Any] | None) -> list[tuple[str, str]]:
        """Return the privilege that a deletion requires, to see the VMs that may use the mapping."""
        return [("/vms", "VM.Audit")] if spec is None else []


def _nodes(values: Values) -> Counter[str]:
    """Count the entries of a mapping for each node."""
    parts = (part.partition("=") for line in values.get("map", "").split("\n") for part in line.split(","))
    return Counter(value for name, _, value in parts if name == "node")


def _mapped(guest: Guest) -> set[str | None]:
    """Return the permission paths of the mappings that a VM's config names, in force or pending."""
    keys = [key for key in {*guest.config, *guest.pending} if key.startswith(("hostpci", "usb", "virtiofs"))]
    return {mapping_path(key, guest.parts(key, in_force)) for key in keys for in_force in (True, False)}


def _vms_after_run(draft: ClusterDraft) -> list[Guest]:
    """Return all VMs as the run's plans leave them."""
    guests = draft.guests
    planned = {*guests.destroyed, *(guest.vmid for guest in guests.predicted)}
    return [*(guest for guest in guests.predicted if guest.type is VM), *_all_vms(draft.cluster, planned)]


def _all_vms(cluster: Cluster, skipped: set[int | None]) -> Iterator[Guest]:
    """Read each VM, as Proxmox has no index of a mapping's users. Raises Refusal if one cannot be read."""
    if not cluster.sees_all_guests():
        raise Refusal("this login cannot see every VM that may use it. Grant it VM.Audit on /vms.")
    for row in cluster.listings.resources(time.monotonic() if cluster.has_written else None):
        if row.type == VM.api and row.vmid not in skipped:
            if not cluster.nodes().get(row.node):
                raise Refusal(f"the VM {row.vmid} may use it, and its node {row.node} is offline. Bring that back.")
            if vm := cluster.guests.if_there(VM, row.vmid, row.node) or cluster.guests.by_vmid(row.vmid):
                yield vm


def _table(sort: str, noun: str, entry: Mapping[str, Field], **flags: Field) -> Mappings:
    entries = Array(Entry({"node": Field(NODE, required=True), **entry}))
    return Mappings(
        f"mappings.{sort}",
        f"{noun} mapping",
        f"cluster/mapping/{sort}",
        "id",
        {"map": Field(entries, required=True), **_DESCRIPTION, **flags},
        to_see=Access(f"/mapping/{sort}/{{}}", ("Mapping.Audit", "Mapping.Use", "Mapping.Modify")),
        to_write=Access(f"/mapping/{sort}", ("Mapping.Modify",)),
        repeated=["map"],
    )


MAPPINGS = (
    _table("pci", "PCI", _PCI, **dict.fromkeys(("mdev", "live-migration-capable"), Field(FLAG, "0"))),
    _table("usb", "USB", _USB),
    _table("dir", "directory", _DIR),
)
