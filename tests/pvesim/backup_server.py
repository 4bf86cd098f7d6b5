"""A Proxmox Backup Server, as a storage of the type pbs shows it (Storage/PBSPlugin.pm, and proxmox-backup)."""

from __future__ import annotations

import time
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .archive import Archive
from .errors import ApiError

if TYPE_CHECKING:
    from .volumes import Volume

GROUP_TYPES = {"qemu": "vm", "lxc": "ct"}


@dataclass
class Datastore:
    """Outlives a cluster, and may serve several."""

    namespaces: dict[str, dict[str, Volume]] = field(default_factory=dict)  # each snapshot by its volume's name
    owners: dict[tuple[str, str], str] = field(default_factory=dict)  # of each group, by its namespace and name
    is_reachable: bool = True


@dataclass(eq=False)
class BackupServer(MutableMapping[str, "Volume"]):
    """One storage's view of a datastore: the snapshots of one namespace, without those of the namespaces below it."""

    storage: str
    datastore: Datastore
    namespace: str = ""
    key: str = ""  # the fingerprint of the storage's encryption key
    username: str = "backup@pbs"
    reads_all: bool = False  # Datastore.Read; with Datastore.Backup alone, a user has only the groups that it owns

    @property
    def _snapshots(self) -> dict[str, Volume]:
        return self.datastore.namespaces.setdefault(self.namespace, {})

    def _group(self, volid: str) -> tuple[str, str]:
        return self.namespace, volid.partition(":")[2].rpartition("/")[0]

    def __iter__(self) -> Iterator[str]:
        """api2/admin/datastore.rs: list_snapshots_blocking."""
        volids, owners = [f"{self.storage}:{name}" for name in self._snapshots], self.datastore.owners
        return (volid for volid in volids if self.reads_all or owners[self._group(volid)] == self.username)

    def __bool__(self) -> bool:
        """Tell that there is a server, also while it has no snapshot."""
        return True

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, volid: str) -> Volume:
        volume = self._snapshots[volid.partition(":")[2]]
        if not (self.reads_all or self.datastore.owners[self._group(volid)] == self.username):
            raise KeyError(volid)
        volume.volid = volid  # each storage has its own name for a snapshot
        return volume

    def __setitem__(self, volid: str, volume: Volume) -> None:
        """api2/backup/mod.rs: upgrade_to_backup_protocol."""
        self.require_reachable()
        owner = self.datastore.owners.setdefault(self._group(volid), self.username)
        if owner != self.username:
            raise ApiError(f"backup owner check failed ({self.username} != {owner})")
        self._snapshots[volid.partition(":")[2]] = volume

    def __delitem__(self, volid: str) -> None:
        del self._snapshots[volid.partition(":")[2]]

    def volume_id(self, kind: str, vmid: int, ctime: int) -> str:
        """PBSPlugin.pm: print_volid."""
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ctime))
        return f"{self.storage}:backup/{GROUP_TYPES[kind]}/{vmid}/{stamp}"

    def sealed(self, archive: Archive) -> Archive:
        """Return the archive as this storage writes it."""
        return replace(archive, key=self.key)

    def definition(self) -> dict[str, str]:
        """Return the storage's own keys in storage.cfg."""
        optional = {"namespace": self.namespace, "encryption-key": self.key}
        always = {"server": "pbs.example.com", "datastore": "store", "username": self.username}
        return {**always, **{key: value for key, value in optional.items() if value}}

    def require_reachable(self) -> None:
        """PBSPlugin.pm: activate_storage."""
        if not self.datastore.is_reachable:
            raise ApiError(f"{self.storage}: error fetching datastores - 500 Can't connect to pbs.example.com:8007")

    def require_readable(self, archive: Archive) -> None:
        """Fail as the client does when it fetches the manifest (manifest.rs: check_fingerprint)."""
        self.require_reachable()
        if archive.unfinished:
            why = "unable to load blob 'index.json.blob' - No such file or directory (os error 2)"
        elif archive.key and not self.key:
            why = f"missing key - manifest was created with key {archive.key[:23]}"
        elif archive.key not in ("", self.key):
            why = f"wrong key - manifest's key {archive.key[:23]} does not match provided key {self.key[:23]}"
        else:
            return
        raise ApiError(f"proxmox-backup-client failed: Error: {why}")


def listed(archive: Archive) -> dict[str, Any]:
    """Return what a snapshot's row has of its manifest. Without one, its size is 1 (PBSPlugin.pm: list_volumes)."""
    if archive.unfinished:
        return {"size": 1}
    upid = f"UPID:pbs:00000001:00000001:00000000:{archive.ctime:08X}:verify:store:root@pam:"
    row = {
        "notes": archive.notes.partition("\n")[0],
        "encrypted": archive.key,
        "verification": archive.verification and {"state": archive.verification, "upid": upid},
    }
    return {key: value for key, value in row.items() if value}
