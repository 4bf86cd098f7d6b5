"""Controls that furnish the cluster."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from .access import PASSWORD, SECRET
from .cluster import Download, Node
from .controls import Controls
from .guest import volume_of
from .totp import Totp
from .volumes import TYPES, Storage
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
        opaque: bool = False,
        volume_chain: bool = False,
    ) -> None:
        """With `opaque`, `type` is a third party's, and volume names do not show their owner."""
        if opaque == (type in TYPES):
            raise ValueError(f"use one of {', '.join(TYPES)}, or another type with opaque=True")
        if volume_chain and (self.cluster.major < 9 or type not in ("dir", "nfs")):
            raise ValueError("volume chains are modelled for dir and nfs on 9")
        where = None if nodes is None else tuple(nodes)
        kinds = tuple(kind for kind in content if type != "iscsi" or kind == "images")
        storage = Storage(name, type, kinds, shared, where, enabled, format, volume_chain)
        storage.shared |= storage.traits.shared
        with self._monitor:
            self.cluster.storages.by_name[name] = storage

    def add_volume(self, volid: str, size: int = 1024**2, node: str = "pve1", *, owner: int | None = None) -> None:
        """An ISO, an image, a snippet, a LUN, or a disk that no config names. `owner` is for an opaque storage."""
        with self._monitor:
            if owner:
                self.cluster.storages.holding(volid).owners[volid.partition(":")[2]] = owner
            self.cluster.storages.put(node, volid, size)

    def add_ova(self, volid: str, disks: Mapping[str, int], node: str = "pve1") -> None:
        """`disks` maps the names of the files inside to their sizes."""
        with self._monitor:
            self.cluster.storages.put(node, volid, sum(disks.values())).members = dict(disks)

    def write_volume(self, vmid: int, slot: str) -> str:
        """The guest writes to a disk. Returns the volume's new `content`."""
        with self._monitor:
            guest, storages = self.guest(vmid), self.cluster.storages
            volume = storages.volume(guest.node, volume_of(guest.config.values[slot]))
            volume.content = storages.new_content()
            return volume.content

    def add_download(
        self,
        url: str,
        data: bytes = b"",
        *,
        size: int | None = None,
        unpacked_size: int | None = None,
        disks: Mapping[str, int] | None = None,
        **checksums: str,
    ) -> None:
        """Make a URL known to `download-url`. Its ending tells how it is compressed; `disks` makes it an OVA.

        `size` and checksums such as `sha256=` overrule the data's.
        """
        digests = {algorithm: hashlib.new(algorithm, data).hexdigest() for algorithm in ALGORITHMS}
        size, ending = len(data) if size is None else size, url.partition("?")[0].rpartition(".")[2]
        compression = ending if ending in ("gz", "lzo", "zst", "bz2", "xz") else None
        download = Download(size, {**digests, **checksums}, compression, unpacked_size or size, dict(disks or {}))
        self.cluster.downloads[url] = download

    def add_cpu_model(self, name: str) -> None:
        """For `cpu: custom-NAME`."""
        self.cluster.cpu_models.add(name)

    def add_token(self, name: str, acl: Acl, *, propagate: bool = True) -> str:
        """`acl` maps paths to privileges or roles. Returns the token's id; its secret is the usual one."""
        with self._monitor:
            return self.cluster.access.add(name, f"ansible@pve!{name}", SECRET, acl, propagate).userid

    def add_user(self, name: str, acl: Acl, *, password: str = PASSWORD, totp: Totp | None = None) -> str:
        with self._monitor:
            identity = self.cluster.access.add(name, f"{name}@pve", password, acl)
            identity.totp = totp
            return identity.userid

    def add_node(self, name: str) -> None:
        with self._monitor:
            self.cluster.nodes[name] = Node(name)

    def add_pool(self, name: str, comment: str | None = None) -> None:
        self.call("root", "POST", "/pools", poolid=name, comment=comment)

    def pools(self) -> dict[str, str]:
        """Return each pool's comment, by name."""
        return {name: pool.comment for name, pool in self.cluster.pools.items()}

    def mappings(self, kind: str) -> dict[str, dict[str, Any]]:
        with self._monitor:
            return deepcopy(self.cluster.mappings[kind])

    def add_bridge(self, name: str, *, node: str | None = None, mtu: int = 1500) -> None:
        with self._monitor:
            for host in [self.cluster.nodes[node]] if node else self.cluster.nodes.values():
                host.bridges[name] = mtu

    def add_vnet(self, name: str, *, vlan_aware: bool = False) -> None:
        with self._monitor:
            for host in self.cluster.nodes.values():
                host.vnets[name] = vlan_aware

    def add_mapping(self, kind: str, name: str, *nodes: str, live: bool = False) -> None:
        """Map a device of the kind pci, usb or dir on these nodes, or on all."""
        device = {"pci": "path=0000:81:00.0,id=10de:2204", "usb": "id=1050:0407", "dir": "path=/srv/share"}[kind]
        entries = [f"node={node},{device}" for node in nodes or self.cluster.nodes]
        self.cluster.mappings[kind][name] = {"map": entries, **({"live-migration-capable": 1} if live else {})}

    def set_tag_style(self, *, case_sensitive: bool = False, ordering: str = "alphabetical") -> None:
        style = f"case-sensitive={int(case_sensitive)},ordering={ordering}"
        self.call("root", "PUT", "/cluster/options", **{"tag-style": style})

    def set_addresses(self, vmid: int, *addresses: str, ipv4_seconds: float = 0) -> None:
        """What the agent reports, or what a container leases. IPv4 comes `ipv4_seconds` after the rest."""
        with self._monitor:
            self.guest(vmid).addresses, self.guest(vmid).ipv4_seconds = addresses, ipv4_seconds

    def set_guest_file(self, vmid: int, path: str, content: str) -> None:
        """What the agent's `file-read` finds."""
        self.guest(vmid).files[path] = content

    def set_guest_program(self, vmid: int, program: str, exitcode: int | None = 0, output: str = "") -> None:
        """What the agent's `exec` of it comes to, whatever its arguments. With None it is still running."""
        self.guest(vmid).programs[program] = (exitcode, output)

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
