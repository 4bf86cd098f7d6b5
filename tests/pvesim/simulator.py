"""The simulator as tests see it."""

from __future__ import annotations

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from . import certificates
from .adapter import Adapter
from .cluster import Cluster
from .fault_controls import FaultControls
from .firewall_controls import FirewallControls
from .gateway import Gateway
from .guest import Guest, volume_of
from .ha_controls import HaControls
from .interception import LoggedRequest
from .job_controls import JobControls
from .oci_controls import OciControls
from .power_controls import PowerControls
from .server import Server
from .setup_controls import SetupControls
from .switches import Switches
from .tasks import Task
from .volumes import Volume
from .wire import Reply, Request


class Simulator(SetupControls, FaultControls, PowerControls, FirewallControls, HaControls, JobControls, OciControls):
    """Usable in process at once; `with` also serves it over HTTPS. Keyword arguments are `Switches`."""

    def __init__(self, release: str = "9.2", *, port: int = 0, ca_key_usage: bool = True, **switches: Any) -> None:
        self.release = release
        self._planted = []
        self._wanted_port = port
        self._ca_key_usage = ca_key_usage
        self._initial_switches = Switches(**switches)
        self._gateway = Gateway(Cluster(release, dataclasses.replace(self._initial_switches)))

    def __enter__(self) -> Simulator:
        issued = certificates.issue(self._ca_key_usage)
        self._server = Server(self._handle, self._count_connection, issued.context, self._wanted_port)
        self._directory = tempfile.TemporaryDirectory(prefix="pvesim-")
        self.port = self._server.port
        self.url = f"https://127.0.0.1:{self.port}"
        self.fingerprint = issued.fingerprint
        self.ca_path = str(Path(self._directory.name, "ca.pem"))
        Path(self.ca_path).write_bytes(issued.ca_pem)
        return self

    def __exit__(self, *exception: object) -> None:
        self.cluster.scheduler.close()
        self._server.stop()
        self._directory.cleanup()

    def _handle(self, request: Request) -> Reply | None:
        return self._gateway.handle(request)

    def _count_connection(self) -> None:
        self._gateway.connections += 1

    def adapter(self) -> Adapter:
        """Mount it on a `requests.Session`; the host in the URL does not matter. It outlives `reset`."""
        return Adapter(self._handle)

    def reset(self, **switches: Any) -> None:
        """Back to the empty cluster and the constructor's switches, except those given here."""
        former = self.cluster
        self._gateway = Gateway(Cluster(self.release, dataclasses.replace(self._initial_switches, **switches)))
        former.scheduler.close()

    def set(self, **switches: Any) -> None:
        with self._monitor:
            vars(self.cluster.switches).update(vars(dataclasses.replace(self.cluster.switches, **switches)))
            self._monitor.notify_all()

    def settle(self, timeout: float = 60) -> None:
        """Wait until no task, late write or HA request is under way."""
        scheduler = self.cluster.scheduler
        with self._monitor:
            if not self._monitor.wait_for(lambda: not scheduler.jobs, timeout):
                raise TimeoutError(f"still running: {[task.upid for task in self.cluster.tasks.running()]}")
            if scheduler.crashes:
                raise AssertionError("the simulator itself failed") from scheduler.crashes[0]

    def finish_tasks(self) -> None:
        """Let the running tasks end now, however long they were to take."""
        with self._monitor:
            for task in self.cluster.tasks.running():
                task.hurried = True
            self._monitor.notify_all()
        self.settle()

    @property
    def requests(self) -> list[LoggedRequest]:
        return list(self._gateway.requests)

    @property
    def writes(self) -> list[LoggedRequest]:
        return [request for request in self.requests if request.is_write]

    @property
    def connections(self) -> int:
        """How many TCP connections were opened since the log was last cleared."""
        return self._gateway.connections

    def clear_requests(self) -> None:
        self._gateway.requests.clear()
        self._gateway.connections = 0

    def guests(self) -> dict[int, Guest]:
        with self._monitor:
            return dict(sorted(self.cluster.guests.items()))

    def config(self, vmid: int) -> dict[str, Any]:
        """What is in force, typed as in the API, but with the stored `cipassword` and without `digest`."""
        with self._monitor:
            return self.guest(vmid).typed_values()

    def pending(self, vmid: int) -> dict[str, Any]:
        """The pending values; None stands for a pending deletion."""
        with self._monitor:
            guest = self.guest(vmid)
            values = {key: guest.typed(key, value) for key, value in guest.config.pending.items()}
            return {**dict.fromkeys(guest.config.deletes), **values}

    def volumes(self, vmid: int | None = None) -> list[Volume]:
        """Copies of the disk volumes of one guest or of all, referenced or not."""
        with self._monitor:
            found = [v for v in self.cluster.storages.all_volumes() if v.kind == "images" and vmid in (None, v.owner)]
            return [dataclasses.replace(volume) for volume in sorted(found, key=lambda volume: volume.volid)]

    def volume(self, vmid: int, slot: str) -> Volume:
        """A copy of the volume in a slot, as in force."""
        with self._monitor:
            guest = self.guest(vmid)
            return dataclasses.replace(self.cluster.storages.volume(guest.node, volume_of(guest.config.values[slot])))

    def snapshots(self, vmid: int) -> dict[str, dict[str, Any]]:
        """Each snapshot's config by its name, oldest first."""
        with self._monitor:
            guest = self.guest(vmid)
            saved = guest.config.snapshots.items()
            return {name: {key: guest.typed(key, value) for key, value in values.items()} for name, values in saved}

    def tasks(self) -> list[Task]:
        with self._monitor:
            return list(self.cluster.tasks.by_upid.values())
