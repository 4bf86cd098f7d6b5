"""What all of the test-facing controls stand on."""

from __future__ import annotations

import threading
from typing import Any

from .cluster import Cluster
from .gateway import Gateway
from .guest import Guest


class Controls:
    _gateway: Gateway

    @property
    def cluster(self) -> Cluster:
        return self._gateway.cluster

    @property
    def _monitor(self) -> threading.Condition:
        return self.cluster.scheduler.monitor

    def call(self, identity: str, method: str, path: str, /, **params: Any) -> Any:
        """Call the API unlogged and unharmed by faults, wait for the task, and return `data` or raise ApiError."""
        return self._gateway.call(identity, method, path, params)

    def guest(self, vmid: int) -> Guest:
        """The live object, not a copy."""
        return self.cluster.guests[vmid]

    def path(self, vmid: int) -> str:
        guest = self.guest(vmid)
        return f"/nodes/{guest.node}/{guest.kind}/{vmid}"
