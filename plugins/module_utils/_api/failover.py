"""Failover between several addresses of one cluster.

A node without quorum still answers reads, from stale data. So an address is checked for quorum before it is used.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._model.errors import Failure
from .connection import Connection
from .endpoint import Endpoint
from .errors import GATEWAY_ERRORS, NO_QUORUM, ApiError, Busy, ReplyLost, Unreached
from .shared import Shared

_CONNECT_SECONDS = 5  # after this, try another address
_SPARE_SECONDS = 5  # how long to wait for the answer of an address that is not needed yet
_TRUSTED_SECONDS = 15  # how long a check of the quorum stays valid
_WHOLE_RUN = 0.0  # the `since` that accepts a shared answer of any age


class OtherCluster(Failure):
    """Two addresses lead to different clusters, and nothing tells which one is meant."""


class View(NamedTuple):
    """The cluster as one node sees it."""

    address: str
    name: str  # empty without Sys.Audit
    nodes: list[str]
    certificates: list[str]
    online: int
    quorate: bool | None  # None if the login may not ask, and no majority of the nodes is online

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """Return a sort key that is highest for the best view: quorum, then unknown quorum, then more nodes."""
        return bool(self.quorate), self.quorate is None, self.online

    def is_of_cluster(self, other: View) -> bool:
        """Tell whether both views show one cluster. One common node is enough, as nodes and certificates change."""
        if self.name and other.name and self.name != other.name:
            return False
        if self.certificates and other.certificates:
            return not set(self.certificates).isdisjoint(other.certificates)
        return not set(self.nodes).isdisjoint(other.nodes)


class Failover:
    """Stays with one address for as long as it works. Tasks that share `run_folder` share that choice."""

    def __init__(self, connection: Connection, adapter: Any, run_folder: str | None, warnings: list[str]) -> None:
        self._connection, self._warnings = connection, warnings
        self._endpoints = [Endpoint(connection, address, adapter) for address in connection.addresses]
        self._run = Shared(run_folder, " ".join(address.url for address in connection.addresses))
        self._current, self._is_surveyed = 0, False
        self._view: View | None = None
        self._trusted_until = 0.0
        self._demotion_reason: str | None = None  # why the current address is to be tried last

    @property
    def has_answered(self) -> bool:
        """Tell whether Proxmox has ever answered at any of the addresses."""
        return any(endpoint.has_answered for endpoint in self._endpoints)

    def close(self) -> None:
        """Close the connections to all addresses."""
        for endpoint in self._endpoints:
            endpoint.close()

    def send(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        """Send a request and return its data.

        If the address fails, a read is repeated at another one. A write is repeated only if it was certainly not sent.
        """
        tried: set[int] = set()
        self._ensure_address()
        while True:
            tried.add(self._current)
            try:
                answer = self._endpoints[self._current].send(method, path, params)
            except Failure as error:
                is_suspect = self._blame_address(error)
                if not (is_suspect and (method == "GET" or isinstance(error, Unreached))):
                    raise
                self._ensure_address()
                if self._current in tried:
                    raise
                continue
            if path == "nodes" and self._view and _online(answer) < self._view.online:  # this node may be isolated
                self._choose()
            if self._current in tried:
                return answer

    def _blame_address(self, error: Failure) -> bool:
        """Tell whether the address may be at fault. If so, have it checked before the next request."""
        is_gone = isinstance(error, ReplyLost) and error.status in (0, *GATEWAY_ERRORS)
        if is_gone or NO_QUORUM in str(error) or not isinstance(error, ApiError):  # such as a new certificate
            self._demotion_reason = self._describe(self._current, error)
        elif not isinstance(error, ReplyLost):  # a 595 may be the fault of either node
            return False
        self._trusted_until = 0.0
        return True

    def _ensure_address(self) -> None:
        """Choose an address, unless the current one has been checked recently."""
        if not self._is_surveyed:
            self._current = self._run.get("address", self._survey, _WHOLE_RUN)
            self._is_surveyed = True
        if time.monotonic() >= self._trusted_until:
            self._choose()

    def _survey(self) -> int:
        """Check all addresses, once in a run, so that a wrong one is noticed before it is needed. Return the best."""
        for spare in self._choose():
            try:
                self._check(spare, _SPARE_SECONDS)
            except OtherCluster:
                raise
            except Failure as error:
                self._warn(self._describe(spare, error), "It cannot stand in for the others")
        return self._current

    def _choose(self) -> list[int]:
        """Switch to the first address that has quorum, or else the likeliest. Return those that were not checked.

        Raise Busy if each is known to lack quorum, as its answers may be out of date.
        """
        count, former = len(self._endpoints), self._current
        first = former + 1 if self._demotion_reason else former
        unchecked = [(first + offset) % count for offset in range(count)]
        views: dict[int, View] = {}
        errors: dict[int, Failure] = {}
        while unchecked and not any(view.quorate for view in views.values()):
            index = unchecked.pop(0)
            try:
                views[index] = self._check(index, self._connection.timeout)
            except OtherCluster:
                raise
            except Failure as error:
                errors[index] = error
        if not views:
            raise self._all_failed(errors)
        if all(view.quorate is False for view in views.values()):
            self._trusted_until = 0.0
            raise Busy(f"there is {NO_QUORUM} at {', '.join(view.address for view in views.values())}")
        self._current, self._view = max(views.items(), key=lambda pair: pair[1].rank)
        reasons = {
            **({former: self._demotion_reason} if self._demotion_reason else {}),
            **{index: f"{view.address} has no quorum" for index, view in views.items() if view.rank < self._view.rank},
            **{index: self._describe(index, error) for index, error in errors.items()},
        }
        for reason in (reason for index, reason in reasons.items() if index != self._current):
            self._warn(reason, f"Using {self._view.address}")
        self._demotion_reason, self._trusted_until = None, time.monotonic() + _TRUSTED_SECONDS
        if self._current != former and self._is_surveyed:
            self._run.get("address", lambda: self._current, time.monotonic())
        return unchecked

    def _check(self, index: int, seconds: float) -> View:
        """Return the view from one address. Raise OtherCluster if it does not match the run's first view."""
        endpoint, usual = self._endpoints[index], self._connection.timeout
        endpoint.session.timeout = min(_CONNECT_SECONDS, usual), min(seconds, usual)
        try:
            view = _view_of(endpoint)
        finally:
            endpoint.session.timeout = min(_CONNECT_SECONDS, usual), usual
        first = View(*self._run.get("cluster", lambda: view, _WHOLE_RUN))
        if not view.is_of_cluster(first):
            raise OtherCluster(
                f"api_host: {view.address} leads to another cluster than {first.address}, and no write was sent to it. "
                "List only nodes of the same cluster, and give the guests of another their own api_host."
            )
        return view

    def _all_failed(self, errors: Mapping[int, Failure]) -> Failure:
        reasons = "; ".join(self._describe(index, errors[index]) for index in sorted(errors))
        text = f"no address of api_host serves: {reasons}"
        if all(isinstance(error, Unreached) for error in errors.values()):
            return Unreached(text)
        # Waiting fixes neither a certificate nor a login.
        return ReplyLost(text) if all(isinstance(error, ApiError) for error in errors.values()) else Failure(f"{text}.")

    def _describe(self, index: int, error: Failure) -> str:
        address, text = str(self._endpoints[index].address), str(error).rstrip(".")
        return text if address in text else f"{address}: {text}"

    def _warn(self, reason: str, outcome: str) -> None:
        self._warnings.append(f"api_host: {reason}. {outcome}.")


def _view_of(endpoint: Endpoint) -> View:
    nodes = endpoint.send("GET", "nodes", {})
    try:
        status = endpoint.send("GET", "cluster/status", {})
    except ReplyLost:
        raise
    except ApiError:  # it needs Sys.Audit
        status = []
    cluster: Mapping[str, Any] = next((row for row in status if row.get("type") == "cluster"), {})
    online = _online(nodes)
    has_majority = 2 * online > len(nodes)
    return View(
        str(endpoint.address),
        str(cluster.get("name") or ""),
        [row["node"] for row in nodes],
        [row["ssl_fingerprint"] for row in nodes if row.get("ssl_fingerprint")],
        online,
        str(cluster.get("quorate")) == "1" if cluster else (has_majority or None),
    )


def _online(nodes: list[dict[str, Any]]) -> int:
    return sum(row.get("status") == "online" for row in nodes)
