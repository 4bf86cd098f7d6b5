"""One API call as its handler sees it: who asks, for what, with which rights."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Callable

from .access import Identity
from .cluster import VNET_ZONE, Cluster
from .errors import ApiError, bad_parameters, forbidden
from .guest import Guest, config_path
from .storage import Storages, is_volume_id
from .tasks import Task


@dataclass
class Call:
    cluster: Cluster
    identity: Identity
    where: dict[str, str]  # the variables of the path
    params: dict[str, str]
    extras: dict[str, object] = field(default_factory=dict)  # go beside `data` in the reply
    task: Task | None = None
    by_ha: bool = False  # the HA manager's own calls are carried out, not filed as requests

    @property
    def node(self) -> str:
        return self.where["node"]

    @property
    def kind(self) -> str:
        return self.where["kind"]

    @property
    def vmid(self) -> int:
        return int(self.where["vmid"])

    @property
    def storages(self) -> Storages:
        return self.cluster.storages

    def flag(self, name: str) -> bool:
        return self.params.get(name) == "1"

    def root_only(self, *names: str) -> None:
        for name in names:
            if self.params.get(name, "0") != "0" and not self.identity.is_root:
                raise bad_parameters({name: "Only root may use this option."})

    def guest(self) -> Guest:
        if not (guest := self.cluster.find(self.node, self.kind, self.vmid)):
            raise ApiError(f"Configuration file '{config_path(self.node, self.kind, self.vmid)}' does not exist")
        return guest

    def guest_process(self) -> Guest | None:
        """The guest if it runs. A missing container just does not run (QemuServer.pm and LXC.pm: check_running)."""
        guest = self.cluster.find(self.node, self.kind, self.vmid)
        if not guest and self.kind == "qemu":
            raise ApiError(f"unable to find configuration file for VM {self.vmid} on node '{self.node}'")
        return guest if guest and guest.running else None

    def about(self, vmid: int, params: dict[str, str] | None = None) -> Call:
        """The same caller, turning to a guest of this kind with other parameters."""
        return Call(self.cluster, self.identity, {**self.where, "vmid": str(vmid)}, params or {})

    def is_for_ha(self) -> bool:
        """HA is asked by id, on whichever node."""
        guest = self.cluster.guests.get(self.vmid)
        return guest is not None and guest.is_ha_managed and not self.by_ha

    def unlocked_guest(self) -> Guest:
        guest = self.guest()
        if not self.flag("skiplock"):
            guest.check_unlocked()
        return guest

    def guest_lock(self) -> AbstractContextManager[None]:
        return self.cluster.guest_lock(self.node, self.kind, self.vmid)

    def start_task(self, task_type: str, work: Callable[[Task], None], task_id: str | None = None) -> str:
        self.task = self.cluster.tasks.start(
            self.node, task_type, str(self.vmid) if task_id is None else task_id, self.identity.userid, work
        )
        return self.task.upid

    def start_locked_task(self, task_type: str, work: Callable[[Task], object]) -> str:
        """The usual task: it takes the guest's lock and its time, and only then acts."""

        def locked(task: Task) -> None:
            with self.guest_lock():
                task.take_time()
                work(task)

        return self.start_task(task_type, locked)

    def may(self, path: str, *alternatives: str) -> bool:
        return not self.cluster.privileges(self.identity, path).isdisjoint(alternatives)

    def require(self, path: str, *alternatives: str) -> None:
        if not self.may(path, *alternatives):
            raise forbidden(f"{path}, {'|'.join(alternatives)}")

    def require_on_guest(self, *alternatives: str) -> None:
        """While a guest is being created, rights on its future pool count."""
        pool = self.params.get("pool")
        if not (pool and self.may(f"/pool/{pool}", *alternatives)):
            self.require(f"/vms/{self.where['vmid']}", *alternatives)

    def require_space(self, storage: str) -> None:
        self.require(f"/storage/{storage}", "Datastore.AllocateSpace")

    def require_new_id(self, vmid: str) -> None:
        pool = self.params.get("pool")
        if not self.may(f"/vms/{vmid}", "VM.Allocate") and not (pool and self.may(f"/pool/{pool}", "VM.Allocate")):
            raise forbidden()

    def check_pool(self) -> None:
        pool = self.params.get("pool")
        if pool is not None and pool not in self.cluster.pools:
            raise forbidden(f"pool '{pool}' does not exist")

    def require_bridge(self, nic: dict[str, str]) -> None:
        if "bridge" not in nic:
            return
        is_vnet = any(nic["bridge"] in node.vnets for node in self.cluster.nodes.values())
        path = f"/sdn/zones/{VNET_ZONE if is_vnet else 'localnetwork'}/{nic['bridge']}"  # check_vnet_access
        self.require(f"{path}/{nic['tag']}" if "tag" in nic else path, "SDN.Use")
        for trunk in filter(None, nic.get("trunks", "").split(";")):
            first, _, last = trunk.partition("-")
            for tag in range(int(first), min(int(last or first), 4094) + 1):
                self.require(f"{path}/{tag}", "SDN.Use")

    def require_volume(self, volid: str, on_behalf_of: int | None, kind: str | None = None) -> None:
        """Storage.pm: check_volume_access."""
        if not is_volume_id(volid):
            if not self.identity.is_root:
                raise ApiError("Only root can pass arbitrary filesystem paths.")
            return
        name, path = self.storages.parse(volid), f"/storage/{volid.partition(':')[0]}"
        if kind not in (None, name.kind):
            raise ApiError(f"unable to use volume {volid} - content type needs to be '{kind}'")
        if self.may(path, "Datastore.Allocate"):
            return
        if name.kind in ("iso", "vztmpl", "import"):
            self.require(path, "Datastore.AllocateSpace", "Datastore.Audit")
        elif name.owner is None:
            raise ApiError(f"missing privileges to access {volid}")
        elif name.owner == on_behalf_of:
            return
        elif name.kind == "backup":
            self.require(path, "Datastore.AllocateSpace")
            self.require(f"/vms/{name.owner}", "VM.Backup")
        else:
            self.require(path, "Datastore.Audit")
            self.require(f"/vms/{name.owner}", "VM.Config.Disk")
