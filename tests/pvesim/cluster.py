"""The state of the whole cluster, which starts out as the recorded one."""

from __future__ import annotations

import os
import random
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .access import PASSWORD, ROOT, SECRET, Access, Identity
from .errors import ApiError
from .faults import PlantedError
from .firewall import Firewall
from .guest import Config, Guest, config_path
from .listing import Listing
from .replication_job import ReplicationJob
from .scheduler import Scheduler
from .schema.formats import GIB, MIB
from .storage import Storages
from .switches import Switches
from .tasks import Tasks
from .volumes import Storage

VERSIONS = {"9.2": "9.2.11", "9.0": "9.0.11", "8.4": "8.4.21"}
HOST_DISKS = {"/dev/disk/by-id/ata-DISK1": 2 * GIB, "/dev/disk/by-id/ata-DISK2": 2 * GIB}
FILES = {
    "local:iso/install.iso": 2 * MIB,
    "local:vztmpl/debian-12.tar.gz": 120 * MIB,
    "local:import/cloud.qcow2": 2252 * MIB,
}
TOKENS = {
    "operator": {"/": ["PVEVMAdmin", "PVEDatastoreUser", "PVESDNUser", "PVEPoolAdmin"]},
    "auditor": {"/": ["PVEAuditor"]},
    "pooled": {"/pool/team": ["PVEVMAdmin", "PVEPoolUser"], "/storage": ["PVEDatastoreUser"], "/sdn": ["PVESDNUser"]},
}

VNET_ZONE = "lab"


@dataclass
class Node:
    name: str
    fingerprint: str = field(default_factory=lambda: os.urandom(32).hex(":").upper())  # not of the served certificate
    reachable: bool = True
    listed_online: bool = True
    in_maintenance: bool = False  # HA's mode, in which the node stays online
    missed: set[int] = field(default_factory=set)  # guests that came while it was away
    bridges: dict[str, int] = field(default_factory=lambda: {f"vmbr{index}": 1500 for index in range(3)})  # MTUs
    vnets: dict[str, bool] = field(default_factory=dict)  # whether each is VLAN-aware
    cpus: int = 8
    disks: dict[str, int] = field(default_factory=HOST_DISKS.copy)
    mappable: set[str] = field(default_factory=lambda: {"/srv/share"})  # its folders, and its devices' paths or ids
    cidr: str | None = None  # its address on vmbr0, if not the one that its number gives
    firewall: Firewall = field(default_factory=Firewall)


@dataclass
class Pool:
    comment: str = ""
    storages: set[str] = field(default_factory=set)  # a guest knows its own pool


@dataclass
class Download:
    size: int
    checksums: dict[str, str]
    compression: str | None
    unpacked_size: int
    members: dict[str, int]


class Cluster:
    def __init__(self, release: str, switches: Switches) -> None:
        self.release = release
        self.version = VERSIONS[release]
        self.major = int(release.partition(".")[0])
        self.switches = switches
        self.random = random.Random(switches.seed)
        self.scheduler = Scheduler()
        self.tasks = Tasks(self.scheduler, switches)
        self.storages = Storages(self.scheduler, switches)
        self.access = Access(self.major, switches)
        self.listing = Listing(switches)
        self.nodes = {name: Node(name) for name in ("pve1", "pve2")}
        self.guests: dict[int, Guest] = {}
        self.pools = {"other": Pool(), "team": Pool()}
        self.pooled_ids: dict[int, str | None] = {}  # members without a guest, until one takes the id
        self.options: dict[str, Any] = {}
        self.downloads: dict[str, Download] = {}
        self.cpu_models: set[str] = set()
        self.mappings: dict[str, dict[str, dict[str, Any]]] = {"pci": {}, "usb": {}, "dir": {}}
        self.agent_faults: list[PlantedError] = []
        self.firewall = Firewall()
        self.firewalls: dict[int, Firewall] = {}  # by id, whether or not a guest has it
        self.ha_rules: dict[str, dict[str, Any]] = {}
        self.ha_groups: dict[str, dict[str, Any]] = {}
        self.ha_disarmed: str | None = None  # the resource mode, freeze or ignore
        self.backup_jobs: dict[str, dict[str, Any]] = {}
        self.orphaned_ha: dict[str, dict[str, Any]] = {}  # by sid, the resources whose guest's file has gone
        self.replication: dict[str, ReplicationJob] = {}
        self._furnish()

    def _furnish(self) -> None:
        for storage in (
            Storage("local", "dir", ("images", "rootdir", "iso", "vztmpl", "import", "snippets", "backup")),
            Storage("local-lvm", "lvmthin", ("images", "rootdir")),
            Storage("shared", "dir", ("images", "rootdir", "iso", "vztmpl"), shared=True),
            Storage("isos", "dir", ("iso",)),
        ):
            self.storages.by_name[storage.name] = storage
        for node in self.nodes:
            for volid, size in FILES.items():
                self.storages.put(node, volid, size)
        self.access.add("root", ROOT, PASSWORD, {"/": ["Administrator"]})
        self.access.add("admin", f"{ROOT}!admin", SECRET, {"/": ["Administrator"]})
        for name, acl in TOKENS.items():
            self.access.add(name, f"ansible@pve!{name}", SECRET, acl)

    def new_mac(self) -> str:
        octets = self.options.get("mac_prefix", "BC:24:11").rstrip(":").upper().split(":")
        return ":".join(octets + [f"{self.random.randrange(256):02X}" for _ in range(6 - len(octets))])

    def new_uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def refresh_listing(self) -> None:
        self.listing.refresh(
            (guest for guest in self.guests.values() if self.nodes[guest.node].reachable), self.storages
        )

    def privileges(self, identity: Identity, path: str) -> frozenset[str]:
        """A guest or a storage also gets what is granted on its pool."""
        privileges = identity.privileges(path)
        if path.startswith("/vms/") and path[5:].isdecimal():
            guest = self.guests.get(int(path[5:]))
            if guest and guest.pool:
                privileges |= identity.privileges(f"/pool/{guest.pool}")
        for name, pool in self.pools.items() if path.startswith("/storage/") else ():
            if path.removeprefix("/storage/") in pool.storages:
                privileges |= identity.privileges(f"/pool/{name}")
        return privileges

    def cidr_of(self, node: str) -> str:
        return self.nodes[node].cidr or f"192.0.2.{list(self.nodes).index(node) + 1}/24"

    def check_node(self, name: str) -> None:
        if name not in self.nodes:
            raise ApiError(f"no such cluster node '{name}'")

    def find(self, node: str, kind: str, vmid: int) -> Guest | None:
        guest = self.guests.get(vmid)
        is_here = guest and (guest.node, guest.kind) == (node, kind) and vmid not in self.nodes[node].missed
        return guest if is_here else None

    def ha_guest(self, sid: str) -> Guest | None:
        number = sid.partition(":")[2]
        guest = self.guests.get(int(number)) if number.isdecimal() else None
        return guest if guest and guest.ha and guest.ha.sid == sid else None

    def check_id_unused(self, vmid: int, prefix: str = "") -> None:
        if guest := self.guests.get(vmid):
            raise ApiError(f"{prefix}{guest.noun} {vmid} already exists on node '{guest.node}'")

    def claim(self, node: str, kind: str, vmid: int, values: dict[str, str]) -> Guest:
        """Create a guest's file: the one atomic step that decides a race for an id (vm-clone-nodes.txt)."""
        if vmid in self.guests:
            raise ApiError(f"close (rename) atomic file '/etc/pve/{config_path(node, kind, vmid)}' failed: File exists")
        guest = Guest(vmid, kind, node, self.major, pool=self.pooled_ids.pop(vmid, None))
        guest.save(Config(values))
        self.guests[vmid] = guest
        return guest

    def replication_of(self, vmid: int) -> dict[str, ReplicationJob]:
        """By target."""
        return {job.target: job for job in self.replication.values() if job.vmid == vmid}

    def move(self, guest: Guest, node: str) -> None:
        """A job to the new node turns round (ReplicationConfig.pm: switch_replication_job_target_nolock)."""
        for job in self.replication_of(guest.vmid).values():
            job.target, job.settings["source"] = guest.node if job.target == node else job.target, node
        guest.node = node
        if not self.nodes[node].reachable:
            self.nodes[node].missed.add(guest.vmid)

    @contextmanager
    def guest_lock(self, node: str, kind: str, vmid: int, seconds: float = 10, shared: bool = False) -> Iterator[None]:
        """The file lock that a writer holds. It does not show in the config (AbstractConfig.pm: lock_config)."""
        path = f"/var/lock/qemu-server/lock-{vmid}.conf" if kind == "qemu" else f"/run/lock/lxc/pve-config-{vmid}.lock"
        text = f"can't lock file '{path}' - got timeout"
        with self.scheduler.lock(f"{node}:{path}", seconds * self.switches.time_scale, text, shared):
            job = self.scheduler.job
            stall, job.stall = job.stall, 0.0
            self.scheduler.sleep(stall)
            yield
