"""Controls that furnish the cluster."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from .access import PASSWORD, SECRET
from .cluster import Download, Node
from .controls import Controls
from .storage import TYPES, Storage
from .wire import as_text

ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
Acl = Mapping[str, Iterable[str]]


class SetupControls(Controls):
    def add_storage(
        self,
        name: str,
        type: str,
        content: Iterable[str] = ("images", "rootdir"),
        *,
        shared: bool = False,
        nodes: Iterable[str] | None = None,
        enabled: bool = True,
        format: str = "raw",
    ) -> None:
        where = None if nodes is None else tuple(nodes)
        storage = Storage(name, type, tuple(content), shared or TYPES[type].shared, where, enabled, format)
        with self._monitor:
            self.cluster.storages.by_name[name] = storage

    def add_volume(self, volid: str, size: int = 1024**2, node: str = "pve1") -> None:
        """An ISO, an image, a snippet, or a disk that no config names."""
        with self._monitor:
            self.cluster.storages.put(node, volid, size)

    def add_download(self, url: str, data: bytes = b"", *, size: int | None = None, **checksums: str) -> None:
        """Make a URL known to `download-url`. `size` and checksums such as `sha256=` overrule the data's."""
        digests = {algorithm: hashlib.new(algorithm, data).hexdigest() for algorithm in ALGORITHMS}
        self.cluster.downloads[url] = Download(len(data) if size is None else size, {**digests, **checksums})

    def add_token(self, name: str, acl: Acl, *, propagate: bool = True) -> str:
        """`acl` maps paths to privileges or roles. Returns the token's id; its secret is the usual one."""
        with self._monitor:
            return self.cluster.access.add(name, f"ansible@pve!{name}", SECRET, acl, propagate).userid

    def add_user(self, name: str, acl: Acl, *, password: str = PASSWORD, totp: str | None = None) -> str:
        with self._monitor:
            identity = self.cluster.access.add(name, f"{name}@pve", password, acl)
            identity.totp = totp
            return identity.userid

    def add_node(self, name: str) -> None:
        with self._monitor:
            self.cluster.nodes[name] = Node(name)

    def add_pool(self, name: str) -> None:
        self.call("root", "POST", "/pools", poolid=name)

    def add_bridge(self, name: str, *, node: str | None = None, mtu: int = 1500) -> None:
        with self._monitor:
            for host in [self.cluster.nodes[node]] if node else self.cluster.nodes.values():
                host.bridges[name] = mtu

    def set_tag_style(self, *, case_sensitive: bool = False, ordering: str = "alphabetical") -> None:
        style = f"case-sensitive={int(case_sensitive)},ordering={ordering}"
        self.call("root", "PUT", "/cluster/options", **{"tag-style": style})

    def set_ha(self, vmid: int, state: str | None = "started") -> None:
        """Only registers the guest (None: forgets it); its power state stays as it is."""
        self.guest(vmid).ha_state = state

    def set_addresses(self, vmid: int, *addresses: str) -> None:
        """What the agent reports, or what DHCP gives a container."""
        self.guest(vmid).addresses = addresses

    def edit_config(self, vmid: int, /, **values: Any) -> None:
        """Edit the file by hand: no checks, no locks, no hot-plug. None removes a key; `lxc` takes pairs."""
        with self._monitor:
            guest = self.guest(vmid)
            if "lxc" in values:
                guest.config.raw_lxc = tuple((key, value) for key, value in values.pop("lxc") or ())
            texts = as_text(values)
            for key in values:
                guest.set(key, texts.get(key))

    def refresh_listing(self) -> None:
        with self._monitor:
            self.cluster.refresh_listing()
