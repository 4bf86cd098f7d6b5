"""The privileges that a declaration takes, held against those of the login.

They follow from the declaration and not from a plan: a login that sees nothing has no plan, and a guest that is as
declared today may need any of its settings put back tomorrow.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple

from .._api.guests import Invisible
from .._model.drives import CLOUDINIT, DISK
from .._model.errors import Failure
from .._model.guest import Guest
from .._model.guest_types import VM, family
from .cluster import Cluster
from .declaration import Declaration
from .locate import Target, locate

GUESTS, STORAGES, ZONES, POOLS, NODES = "/vms", "/storage", "/sdn/zones", "/pool", "/nodes"
_FOLDERS = (GUESTS, STORAGES, ZONES, POOLS, NODES)  # each stands for all that is below it
_PLAIN_ZONE = "localnetwork"
_INSTALLERS_BRIDGE = "vmbr0"


class MissingPrivilege(NamedTuple):
    path: str  # where to grant it
    privilege: str
    option: str  # that takes it
    benefit: str = ""  # if the declaration applies without it


class PrivilegeCheck:
    """The aspects say what they need, and what the login lacks of that is collected."""

    def __init__(self, cluster: Cluster, target: Target, declaration: Declaration) -> None:
        self.cluster, self.declaration = cluster, declaration
        self.lacks: list[MissingPrivilege] = []
        self.root_only: list[str] = []
        self.notes: list[str] = []
        self.option = "name"
        self.expected_source: Mapping[str, str | None] | None = None  # the pool of a source that the run makes first
        found, is_certain = self._find(target)
        self.may_be_new = found is None and declaration.may_create
        self.may_exist = found is not None or not is_certain
        # For a new guest, the aspect that makes it puts in what it is made from.
        self.guest = found or Guest(target.type or VM, target.vmid, target.node or "", {}, exists=False)
        self.is_known = found is not None or is_certain  # else it may have any disk and any NIC
        self.pool = self.pool_of(found) if found else declaration.new_pool if is_certain or not target.vmid else None
        self._home = self.home_of(self.guest.vmid, self.pool)
        self.on_guest("VM.Audit")

    def _find(self, target: Target) -> tuple[Guest | None, bool]:
        """The guest, and whether it is certainly missing otherwise."""
        try:
            found = locate(self.cluster, target, self.declaration, check_mode=True, writes=False)
        except Invisible:
            return None, False
        except Failure as error:
            self.notes.append(str(error))
            return None, False
        pool = self.declaration.new_pool
        places = [GUESTS, *([f"{POOLS}/{pool}"] if pool else ())]
        return found, bool(target.vmid) or any("VM.Audit" in self.held(place) for place in places)

    def for_new_neighbour(self) -> PrivilegeCheck:
        """For a guest with any id that the run makes in this one's pool. What it lacks is collected here."""
        other = copy(self)
        other._home = self.home_of(None, self.pool)
        return other

    @contextmanager
    def of(self, option: str) -> Iterator[None]:
        former, self.option = self.option, option
        yield
        self.option = former

    def granted(self, path: str) -> Mapping[str, int]:
        """Each privilege with whether it propagates."""
        return (self.cluster.read_lasting("access/permissions", path=path) or {}).get(path) or {}

    def held(self, path: str) -> set[str]:
        return {name for name, propagates in self.granted(path).items() if propagates or path not in _FOLDERS}

    def pool_of(self, guest: Guest) -> str | None:
        return next((row.pool for row in self.cluster.listings.resources().with_vmid(guest.vmid)), "") or None

    def home_of(self, vmid: int | None, pool: str | None) -> tuple[str, set[str]]:
        """Where the login's privileges on a guest come from, and those. One that is confined to a pool stays so."""
        own, in_pool = [f"{GUESTS}/{vmid}"] if vmid else [], [f"{POOLS}/{pool}"] if pool else []
        held = _guest_privileges(name for path in (*(own or [GUESTS]), *in_pool) for name in self.held(path))
        is_confined = "VM.Audit" not in self.held(GUESTS) and any(
            "VM.Audit" in each for each in self._all_permissions.values()
        )
        places = [*in_pool, *own, GUESTS] if is_confined else [GUESTS, *in_pool, *own]
        fitting = (path for path in places if _guest_privileges(self.held(path)) == held)
        return next(fitting, [*own, *in_pool, GUESTS][0]), held

    @property
    def _all_permissions(self) -> Mapping[str, Mapping[str, int]]:
        return self.cluster.read_lasting("access/permissions") or {}

    def on(self, path: str, *privileges: str, unless: Iterable[str] = (), benefit: str = "") -> None:
        """Any of `unless` does as well. With a `benefit`, the declaration also applies without them."""
        self._add(path, self.held(path), privileges, unless, benefit)

    def on_guest(self, *privileges: str, unless: Iterable[str] = (), benefit: str = "") -> None:
        self._add(*self._home, privileges, unless, benefit)

    def on_other_guest(self, vmid: int | None, pool: str | None, *privileges: str) -> None:
        """Without an id or a pool it may be any guest."""
        self._add(*self.home_of(vmid, pool), privileges)

    def on_storage(self, storage: str | None, *privileges: str) -> None:
        """None may be any. Without Datastore.Audit, Proxmox hides a storage's volumes."""
        self.on(f"{STORAGES}/{storage}" if storage else STORAGES, "Datastore.Audit", *privileges)

    def on_own_storages(self, *privileges: str, slot: str | None = None, borrowed: bool = True) -> None:
        """Those that the guest's volumes are on, or the one in that slot."""
        drives = [each for each in self.guest.all_drives() if each.kind in (DISK, CLOUDINIT)]
        drives = [each for each in drives if borrowed or each.owner in (None, self.guest.vmid)]
        for storage in [each.storage for each in drives if slot in (None, each.slot)] if self.is_known else [None]:
            self.on_storage(storage, *privileges)

    def on_bridge(self, nic: Mapping[str, str], privilege: str = "SDN.Use") -> None:
        """An empty `nic` may be on any bridge."""
        zone = self._zone_of(nic["bridge"]) if "bridge" in nic else None
        if "bridge" in nic and not zone and self._kind_of(nic["bridge"]):
            return  # the login sees this vnet without SDN.Audit or an entry of its own, so it inherits SDN.Use
        path = f"{ZONES}/{zone}/{nic['bridge']}" if zone else ZONES
        is_one_vlan = zone and "tag" in nic and "trunks" not in nic
        self.on(f"{path}/{nic['tag']}" if is_one_vlan else path, privilege, unless=["SDN.Use"])

    def on_own_bridges(self, privilege: str = "SDN.Use") -> None:
        nics = [self.guest.parts(key) for key in self.guest.values if family(key) == "net"]
        for nic in [each for each in nics if "bridge" in each] if self.is_known else [{}]:
            self.on_bridge(nic, privilege)

    def as_root(self, what: str | None) -> None:
        """For what no privilege allows."""
        if what and not self.cluster.client.is_root:
            self.root_only.append(what)

    def _zone_of(self, bridge: str) -> str | None:
        """Return the zone of a bridge or vnet, if the login can tell. A name does not: a vnet may be `vmbr100`."""
        zones = [row["zone"] for row in self.cluster.read_lasting("cluster/sdn/vnets") or () if row["vnet"] == bridge]
        if zones:  # that list takes SDN.Audit
            return str(zones[0])
        kind = self._kind_of(bridge)
        if kind not in (None, "vnet") or (kind is None and bridge == _INSTALLERS_BRIDGE):
            return _PLAIN_ZONE
        entries = [path.split("/")[3:] for path in self._all_permissions if path.startswith(f"{ZONES}/")]
        return next((zone for zone, *below in entries if zone != _PLAIN_ZONE and below[:1] == [bridge]), None)

    def _kind_of(self, bridge: str) -> str | None:
        """Return its type in the nodes' lists, which show what the login may audit or use."""
        nodes = (name for name, online in self.cluster.nodes().items() if online)
        lists = (self.cluster.read_lasting(f"nodes/{node}/network", type="any_bridge") or () for node in nodes)
        return next((str(row.get("type")) for rows in lists for row in rows if row["iface"] == bridge), None)

    def _add(
        self, path: str, held: set[str], privileges: Iterable[str], unless: Iterable[str] = (), benefit: str = ""
    ) -> None:
        if held.isdisjoint(unless):
            self.lacks += [
                MissingPrivilege(path, name, self.option, benefit) for name in privileges if name not in held
            ]


def _guest_privileges(privileges: Iterable[str]) -> set[str]:
    return {name for name in privileges if name.startswith("VM.")}
