"""What the user has lent to the suite, and what the cluster and the login can do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal

from .api import Api
from .verdicts import Skipped

_ON_EVERY_GUEST = (
    *(f"VM.{name}" for name in ("Audit", "Allocate", "Clone", "PowerMgmt")),
    *(f"VM.Config.{name}" for name in ("CDROM", "CPU", "Cloudinit", "Disk", "HWType", "Memory", "Network", "Options")),
)
_FILE_BASED = ("dir", "nfs", "cifs", "glusterfs")
_SMALL_SYSTEMS = ("alpine", "debian", "ubuntu")


@dataclass(frozen=True)
class Settings:
    storage: str
    bridge: str
    ids: range
    node: str | None = None
    files: str | None = None  # a storage for uploads and backups
    image_url: str | None = None
    oci_image: str | None = None
    ha: bool = False

    @property
    def pool(self) -> str:
        """Return the pool's name, which also marks the suite's files, backups and jobs."""
        return f"steady-acceptance-{self.ids[0]}"


class Site:
    """The methods that begin with `require` skip the case if they do not find what it needs."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self.api, self.settings = api, settings
        self.storage, self.bridge = settings.storage, settings.bridge
        self.release = tuple(map(int, re.findall(r"\d+", api.get("version")["version"])[:3]))
        self.major = self.release[0]
        self.nodes = sorted(row["node"] for row in api.get("nodes") if row.get("status") == "online")
        self.storages = {
            node: {row["storage"]: row for row in api.rows(f"nodes/{node}/storage") if row.get("active")}
            for node in self.nodes
        }
        self._fitting = [node for node in self.nodes if self._holds(node, self.storage, "images") and self._links(node)]
        self.node = settings.node or next(iter(self._fitting), "")
        if self.node not in self._fitting:
            where = f"{settings.node} is no online node" if settings.node else "this login sees no online node"
            raise Refusal(
                f"{where} with the bridge {self.bridge} and the storage {self.storage} for disk images. "
                "Check those names, and that the login has SDN.Use and Datastore.Audit on them."
            )
        if settings.files and settings.files not in self.storages[self.node]:
            raise Refusal(f"FILES: this login sees no active storage {settings.files} on {self.node}. Check its name.")
        self.storage_row: dict[str, Any] = self.storages[self.node][self.storage]

    def disk(self, gigabytes: int = 1) -> str:
        """Return the text for a VM's new disk, in a format that takes snapshots if the storage has one."""
        return f"{self.storage}:{gigabytes}" + (",format=qcow2" if self.storage_row["type"] in _FILE_BASED else "")

    def require_basics(self) -> None:
        self._require(self.api.privileges(f"/pool/{self.settings.pool}"), ("Pool.Allocate", "Pool.Audit"), "the pool")
        self.require_on_guests(*_ON_EVERY_GUEST)
        self.require_on_storage(self.storage, "Datastore.AllocateSpace")

    def require_on_guests(self, *privileges: str) -> None:
        self._require(self._on_guests, privileges, "the guests")

    def require_on_storage(self, storage: str, *privileges: str) -> None:
        self._require(self.api.privileges(f"/storage/{storage}"), privileges, "the storage")

    def require_on_root(self, *privileges: str) -> None:
        self._require(self.api.privileges("/"), privileges, "/")

    def require_on_node(self, *privileges: str) -> None:
        self._require(self.api.privileges(f"/nodes/{self.node}"), privileges, "the node")

    def require_second_node(self) -> str:
        others = [node for node in self._fitting if node != self.node]
        if not others:
            raise Skipped("no second node has the storage and the bridge")
        return others[0]

    def require_files(self, content: str, *privileges: str) -> str:
        """Return the storage that was lent for this content."""
        storage = self.settings.files or self.storage
        if not self._holds(self.node, storage, content):
            raise Skipped(f"needs FILES, a storage with the content {content}")
        self.require_on_storage(storage, *privileges)
        return storage

    def require_containers(self) -> None:
        if not self._holds(self.node, self.storage, "rootdir"):
            raise Skipped("the storage takes no containers")

    def require_os_template(self) -> str:
        """Return a container's OS template that the node has already."""
        self.require_containers()
        storages = [name for name in self.storages[self.node] if self._holds(self.node, name, "vztmpl")]
        rows = [row for name in storages for row in self.content(self.node, name, content="vztmpl")]
        found = [row["volid"] for system in _SMALL_SYSTEMS for row in rows if f"/{system}-" in row["volid"]]
        if not found:
            raise Skipped("the node has no OS template of Alpine, Debian or Ubuntu")
        return str(found[0])

    def require_image_url(self) -> str:
        if not self.settings.image_url:
            raise Skipped("needs IMAGE_URL")
        return self.settings.image_url

    def content(self, node: str, storage: str, **filters: Any) -> list[dict[str, Any]]:
        return self.api.rows(f"nodes/{node}/storage/{storage}/content", **filters)

    @cached_property
    def _on_guests(self) -> set[str]:
        return self.api.privileges(f"/vms/{self.settings.ids[0]}") | self.api.privileges(f"/pool/{self.settings.pool}")

    def _require(self, held: set[str], privileges: Iterable[str], place: str) -> None:
        if lacking := [name for name in privileges if name not in held]:
            more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
            raise Skipped(f"the login lacks {', '.join(lacking[:3])}{more} on {place}")

    def _holds(self, node: str, storage: str, content: str) -> bool:
        return content in self.storages[node].get(storage, {}).get("content", "").split(",")

    def _links(self, node: str) -> bool:
        return any(row["iface"] == self.bridge for row in self.api.rows(f"nodes/{node}/network", type="any_bridge"))
