"""Several addresses for one simulator, each of which can be lost, or lose its quorum, on its own."""

import json
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests
from requests.adapters import BaseAdapter
from urllib3.exceptions import MaxRetryError, NewConnectionError

from tests.pvesim import certificates, wire
from tests.pvesim.adapter import Adapter
from tests.pvesim.errors import ApiError
from tests.pvesim.server import Server


class Door:
    """The API of a node that holds no guest."""

    def __init__(self, sim):
        self.sim, self.requests = sim, []
        self.lost, self.quorate = False, True
        self.fault = lambda request: None  # may return "before" or "after", to lose the node at that request

    def suffer(self, fault):
        """For a `fault` function to return: "before", "after" or "quorum"."""
        self.quorate = fault != "quorum"
        return fault if self.quorate else None

    def handle(self, request):
        if self.lost:
            return None
        self.requests.append(request)
        drop = self.fault(request)
        reply = None if drop == "before" else self._answer(request)
        self.lost = self.lost or bool(drop)
        return None if drop else reply

    def _answer(self, request):
        path = request.path.removeprefix("/api2/json")
        if not self.quorate and path.startswith("/nodes/"):
            return wire.failure(ApiError("No route to host", 595))
        if not self.quorate and request.method != "GET" and path != "/access/ticket":
            return wire.failure(ApiError("cluster not ready - no quorum?", 500))
        reply = self.sim._handle(request)
        if self.quorate or reply.status != 200 or path not in ("/nodes", "/cluster/status"):
            return reply
        cut_off = {"status": "offline"} if path == "/nodes" else {"quorate": 0, "online": 0}
        return wire.success([{**row, **cut_off} for row in json.loads(reply.body)["data"]])

    @contextmanager
    def serving(self):
        """On loopback, with a certificate of its own."""
        issued = certificates.issue()
        server = Server(self.handle, lambda: None, issued.context, 0)
        self.address, self.fingerprint, self.ca_pem = f"127.0.0.1:{server.port}", issued.fingerprint, issued.ca_pem
        try:
            yield self
        finally:
            server.stop()


class Doors(BaseAdapter):
    """Without a socket. Give it to `Modules` in the simulator's place; the port of an address is its door's number."""

    def __init__(self, *sims):
        self.doors = [Door(sim) for sim in sims]
        self.addresses = [f"127.0.0.1:{number}" for number in range(1, len(sims) + 1)]

    def adapter(self):
        return self

    def send(self, request, *args, **kwargs):
        door = self.doors[urlsplit(request.url).port - 1]
        if door.lost:
            raise requests.ConnectionError(MaxRetryError(None, "", NewConnectionError(None, "Connection refused")))
        return Adapter(door.handle).send(request)

    def close(self):
        pass
