"""Controls that set up and read backup jobs, backups and replication."""

from __future__ import annotations

import itertools
import time
from copy import deepcopy
from typing import Any

from . import replication
from .api import vzdump
from .backup_server import BackupServer, Datastore
from .controls import Controls
from .volumes import Storage


class JobControls(Controls):
    def add_backup_job(self, name: str, *vmids: int, **settings: Any) -> None:
        """Without ids, give `all=1`, `exclude=` or `pool=`."""
        members = {"vmid": ",".join(map(str, vmids))} if vmids else {}
        settings = {"schedule": "02:00", "storage": "local", **members, **settings}
        self.call("root", "POST", "/cluster/backup", id=name, **settings)

    def backup_jobs(self) -> dict[str, dict[str, Any]]:
        with self._monitor:
            return deepcopy(self.cluster.backup_jobs)

    def add_backup_server(self, name: str = "pbs", datastore: Datastore | None = None, **login: Any) -> Datastore:
        """Add a storage of the type pbs, and return its datastore. `login` takes fields of `BackupServer`."""
        server = BackupServer(name, datastore or Datastore(), **login)
        with self._monitor:
            self.cluster.storages.by_name[name] = Storage(name, "pbs", ("backup",), shared=True, places={None: server})
        return server.datastore

    def add_backup(self, vmid: int, storage: str = "local", *, ctime: int | None = None, **more: Any) -> str:
        """Back a guest up as it is now, and return the volume's id. `more` takes fields of `Archive`."""
        with self._monitor:
            guest = self.guest(vmid)
            place = vzdump.backup_storage(self.cluster, storage, guest.node)
            return vzdump.save(self.cluster, guest, place, ".zst", ctime or int(time.time()), **more).volid

    def backups(self, vmid: int) -> list[str]:
        """Their volume ids, oldest first."""
        with self._monitor:
            own = (volume for volume in self.cluster.storages.all_volumes() if volume.owner == vmid)
            return [volid for _, volid in sorted((v.archive.ctime, v.volid) for v in own if v.archive)]

    def lose(self, vmid: int) -> None:
        """Remove a guest's file and the volumes on its node, as a dead disk does. All else keeps its id."""
        with self._monitor:
            guest = self.cluster.guests.pop(vmid)
            for volid in guest.config.volume_ids():
                self.cluster.storages.try_free(guest.node, volid)
            self.cluster.pooled_ids[vmid] = guest.pool
            self.cluster.orphaned_ha.update({guest.ha.sid: guest.ha.settings} if guest.ha else {})
            self.cluster.refresh_listing()

    def add_replication(self, vmid: int, target: str, **settings: Any) -> str:
        """Make a job and run it once. Returns its id."""
        name = next(
            name for number in itertools.count() if (name := f"{vmid}-{number}") not in self.cluster.replication
        )
        self.call("root", "POST", "/cluster/replication", id=name, type="local", target=target, **settings)
        with self._monitor:
            replication.run(self.cluster, self.cluster.replication[name])
        return name

    def replication(self, vmid: int) -> dict[str, dict[str, Any]]:
        """The guest's jobs by target, with their status."""
        with self._monitor:
            return {target: {**job.row(), **job.status} for target, job in self.cluster.replication_of(vmid).items()}

    def run_replication(self) -> None:
        """Every job is due now: it syncs, or is removed if marked so."""
        with self._monitor:
            for job in list(self.cluster.replication.values()):
                replication.run(self.cluster, job)
