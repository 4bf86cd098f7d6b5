"""Compares the privileges that a declaration requires with those that the login has.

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
    """A privilege that the login lacks."""

    path: str  # where to grant it
    privilege: str
    option: str  # the option that requires it
    benefit: str = ""  # what it would add, if the declaration also applies without it


class PrivilegeCheck:
    """Collects the privileges that the login lacks for one guest.

    Each aspect calls the `on` methods for what it requires, and `lacks` receives those that are not granted.
    """

    def __init__(self, cluster: Cluster, target: Target, declaration: Declaration) -> None:
        self.cluster, self.declaration = cluster, declaration
        self.lacks: list[MissingPrivilege] = []
        self.root_only: list[str] = []
        self.notes: list[str] = []
        self.option = "name"
        self.expected_source: Mapping[str, str | None] | None = None  # the pool of a source that the run creates first
        found, is_certain = self._find(target)
        self.may_be_new = found is None and declaration.may_create
        self.may_exist = found is not None or not is_certain
        # For a new guest, the aspect `origin` fills in the config of its source.
        self.guest = found or Guest(target.type or VM, target.vmid, target.node or "", {}, exists=False)
        self.is_known = found is not None or is_certain  # An unknown guest may have any disk and any NIC.
        self.pool = self.pool_of(found) if found else self._likely_pool(target, is_certain)
        self._home = self.home_of(self.guest.vmid, self.pool)
        self.on_guest("VM.Audit")

    def _find(self, target: Target) -> tuple[Guest | None, bool]:
        """Return the guest or None, and whether None means for certain that it does not exist."""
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

    def _likely_pool(self, target: Target, is_certain: bool) -> str | None:
        """Return the pool of a guest that was not found, or None if its id may be that of a hidden guest."""
        return self.declaration.new_pool if is_certain or not target.vmid else None

    def for_new_neighbour(self) -> PrivilegeCheck:
        """Return a check for another guest that the run creates in this one's pool. Both share `lacks`."""
        other = copy(self)
        other._home = self.home_of(None, self.pool)
        return other

    @contextmanager
    def of(self, option: str) -> Iterator[None]:
        """Attribute the privileges that the block requires to that option."""
        former, self.option = self.option, option
        yield
        self.option = former

    def granted(self, path: str) -> Mapping[str, int]:
        """Return the login's privileges on a path, each with whether it propagates."""
        return (self.cluster.read_lasting("access/permissions", path=path) or {}).get(path) or {}

    def held(self, path: str) -> set[str]:
        """Return the privileges that count on a path. On a folder such as /vms, they must propagate."""
        return {name for name, propagates in self.granted(path).items() if propagates or path not in _FOLDERS}

    def pool_of(self, guest: Guest) -> str | None:
        """Return the guest's pool, or None if the login sees it in none."""
        return next((row.pool for row in self.cluster.listings.resources().with_vmid(guest.vmid)), "") or None

    def home_of(self, vmid: int | None, pool: str | None) -> tuple[str, set[str]]:
        """Return the path on which to grant privileges for a guest, and those that the login has on it.

        A login that is confined to a pool is advised to stay so.
        """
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
        """Require privileges on a path, unless the login has one of `unless`.

        A `benefit` makes them optional, and says what they would add.
        """
        self._add(path, self.held(path), privileges, unless, benefit)

    def on_guest(self, *privileges: str, unless: Iterable[str] = (), benefit: str = "") -> None:
        """Require privileges on the declared guest. The other arguments are those of `on`."""
        self._add(*self._home, privileges, unless, benefit)

    def on_other_guest(self, vmid: int | None, pool: str | None, *privileges: str) -> None:
        """Require privileges on another guest, or on any guest if neither id nor pool is known."""
        self._add(*self.home_of(vmid, pool), privileges)

    def on_storage(self, storage: str | None, *privileges: str) -> None:
        """Require privileges on a storage, or on any if it is None.

        Datastore.Audit is always included, because Proxmox hides the storage's volumes without it.
        """
        self.on(f"{STORAGES}/{storage}" if storage else STORAGES, "Datastore.Audit", *privileges)

    def on_own_storages(self, *privileges: str, slot: str | None = None, borrowed: bool = True) -> None:
        """Require privileges on the storages of the guest's volumes, or only of the one in `slot`."""
        drives = [each for each in self.guest.all_drives() if each.kind in (DISK, CLOUDINIT)]
        drives = [each for each in drives if borrowed or each.owner in (None, self.guest.vmid)]
        for storage in [each.storage for each in drives if slot in (None, each.slot)] if self.is_known else [None]:
            self.on_storage(storage, *privileges)

    def on_bridge(self, nic: Mapping[str, str], privilege: str = "SDN.Use") -> None:
        """Require a privilege on the NIC's bridge or VLAN, or on any bridge if `nic` is empty."""
        zone = self._zone_of(nic["bridge"]) if "bridge" in nic else None
        if "bridge" in nic and not zone and self._kind_of(nic["bridge"]):
            return  # The login sees this vnet without SDN.Audit or an entry of its own, so it inherits SDN.Use
        path = f"{ZONES}/{zone}/{nic['bridge']}" if zone else ZONES
        is_one_vlan = zone and "tag" in nic and "trunks" not in nic
        self.on(f"{path}/{nic['tag']}" if is_one_vlan else path, privilege, unless=["SDN.Use"])

    def on_own_bridges(self, privilege: str = "SDN.Use") -> None:
        """Require a privilege on the bridge of each of the guest's NICs."""
        nics = [self.guest.parts(key) for key in self.guest.values if family(key) == "net"]
        for nic in [each for each in nics if "bridge" in each] if self.is_known else [{}]:
            self.on_bridge(nic, privilege)

    def as_root(self, what: str | None) -> None:
        """Record something that only root@pam may do, unless the login is that user."""
        if what and not self.cluster.client.is_root:
            self.root_only.append(what)

    def _zone_of(self, bridge: str) -> str | None:
        """Return the zone of a bridge or vnet, if the login can tell. A name does not: a vnet may be `vmbr100`."""
        zones = [row["zone"] for row in self.cluster.read_lasting("cluster/sdn/vnets") or () if row["vnet"] == bridge]
        if zones:  # Only a login with SDN.Audit sees that list.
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
