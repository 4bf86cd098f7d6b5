"""The front door that the HTTPS server and the adapter share: log, intercept, authenticate, dispatch."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
from urllib.parse import unquote

from . import api, wire
from .access import Identity
from .call import Call
from .cluster import Cluster
from .errors import ApiError, Killed, TaskFailed
from .interception import Interception, LoggedRequest
from .scheduler import Job
from .wire import Reply, Request

PREFIX = "/api2/json"
PROXY_SECONDS = 30
NOBODY = Identity("", "", "")


class Gateway:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.requests: list[LoggedRequest] = []
        self.interceptions: list[Interception] = []
        self.connections = 0
        self._busy = 0
        self._free_worker = threading.Condition()
        self._monitor = cluster.scheduler.monitor

    def handle(self, request: Request) -> Reply | None:
        """Answer a request. None means that the connection drops."""
        if request.path == "/_sim/requests":
            return self._serve_log(request.method)
        with self._worker():
            return self._serve(request)

    @contextmanager
    def _worker(self) -> Iterator[None]:
        """A request keeps its worker for as long as it takes, also while it waits for a lock."""
        switches = self.cluster.switches
        with self._free_worker:
            self._free_worker.wait_for(lambda: not 0 < switches.workers <= self._busy)
            self._busy += 1
        try:
            if switches.answer_seconds:
                time.sleep(switches.answer_seconds)
            yield
        finally:
            with self._free_worker:
                self._busy -= 1
                self._free_worker.notify()

    def _serve(self, request: Request) -> Reply | None:
        entry = LoggedRequest(None, request.method, request.path.removeprefix(PREFIX), {}, time.time())
        with self._monitor:
            admitted = self._admit(request, entry)
            self.requests.append(entry)
            rules = [rule for rule in self.interceptions if rule.catches(entry)]
        for rule in rules:
            if rule.before:
                rule.before(entry)
        if any(rule.drop == "before" for rule in rules):
            return None
        reply = next((rule.reply() for rule in rules if rule.status), None)
        if reply is None or any(rule.act for rule in rules):
            stall = next((rule.lands_after for rule in rules if rule.lands_after is not None), None)
            real = admitted if isinstance(admitted, Reply) else self._answer(admitted, entry, stall)
            if real.status == 401:
                time.sleep(self.cluster.switches.unauthorized_seconds)
            reply = reply or real
        if any(rule.drop == "after" for rule in rules):
            return None
        entry.status = reply.status
        return reply

    def call(self, identity: str, method: str, path: str, params: dict[str, Any]) -> Any:
        """A test's own call, which passes by the log and the faults."""
        with self._monitor:
            route, where = api.resolve(method, unquote(path), self.cluster.major)
            call = Call(self.cluster, self.cluster.access.identities[identity], where, wire.as_text(params))
            self._let_listing_catch_up()
            job = self.cluster.scheduler.spawn(lambda: route.run(call), Job(direct=True))
            self._monitor.wait_for(lambda: job.done and (call.task is None or call.task.job.done))
            if job.error:
                raise job.error
            if call.task and call.task.failed:
                raise TaskFailed(str(call.task.exitstatus)) from call.task.job.error
            return job.result

    def _serve_log(self, method: str) -> Reply:
        with self._monitor:
            if method == "DELETE":
                self.requests.clear()
                self.connections = 0
            return wire.success([asdict(entry) for entry in self.requests], connections=self.connections)

    def _let_listing_catch_up(self) -> None:
        if self.cluster.listing.is_due():
            self.cluster.refresh_listing()

    def _admit(self, request: Request, entry: LoggedRequest) -> Identity | Reply:
        """Fill in the log entry, and return the caller or the refusal."""
        try:
            if not request.path.startswith(f"{PREFIX}/"):
                raise wire.TransportError(f"no such file '{request.path}'")
            entry.params = request.params()
            if (entry.method, entry.path) == ("POST", "/access/ticket"):
                return NOBODY
            identity = self._authenticate(request)
        except ApiError as error:
            return wire.failure(error, empty=error.status == 401)
        entry.identity = identity.name
        return identity

    def _authenticate(self, request: Request) -> Identity:
        access = self.cluster.access
        if ticket := request.cookie("PVEAuthCookie"):
            return access.by_ticket(ticket, request.headers.get("csrfpreventiontoken"), request.method != "GET")
        header = request.headers.get("authorization", "")
        if header.startswith(("PVEAPIToken=", "PVEAPIToken ")):
            return access.by_token(unquote(header[len("PVEAPIToken=") :]))
        raise ApiError("No ticket", 401)

    def _answer(self, identity: Identity, entry: LoggedRequest, stall: float | None) -> Reply:
        try:
            with self._monitor:
                self._let_listing_catch_up()
                route, where = api.resolve(entry.method, entry.path, self.cluster.major)
                call = Call(self.cluster, identity, where, dict(entry.params))
                data = self._write(route, call, stall) if entry.is_write else route.run(call)
                return wire.success(data, **call.extras)
        except ApiError as error:
            return wire.failure(error)
        except Killed:
            return wire.failure(ApiError("Connection reset by peer", 596))

    def _write(self, route: api.Route, call: Call, stall: float | None) -> Any:
        """Writes run apart from the connection: when the proxy gives up, the work goes on."""
        job = self.cluster.scheduler.spawn(lambda: route.run(call), Job(stall=stall or 0.0))
        patience = PROXY_SECONDS * self.cluster.switches.time_scale
        if stall is not None or not self._monitor.wait_for(lambda: job.done, patience):
            raise ApiError("Connection timed out", 596)
        if job.error:
            raise job.error
        return job.result
