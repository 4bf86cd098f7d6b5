"""The API client. It uses one address or several, and retries reads after a temporary fault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.errors import Failure
from .connection import Connection
from .endpoint import Endpoint
from .errors import ApiError, Busy, NodeDown, ReplyLost, Unreached, is_unavailable
from .failover import Failover, OtherCluster
from .waiting import RETRY, Waiter

_FIRST_CONTACT = 10  # seconds to retry an address that has never answered, which is more likely wrong than busy


class Offline(Failure):
    """A node is offline. What is on it is unknown, which is not the same as absent."""

    def __init__(self, node: str) -> None:
        super().__init__(f"node {node} is offline, so what is on it cannot be read. Bring it back, and run again.")


class Client:
    """Sends requests to one cluster.

    `adapter` replaces the HTTPS transport of `requests`. Tasks that share `run_folder` also share their choice among
    several addresses.
    """

    def __init__(
        self, connection: Connection, waiter: Waiter, adapter: Any = None, run_folder: str | None = None
    ) -> None:
        self.connection = connection
        self.waiter = waiter
        self.warnings: list[str] = []  # about addresses that were skipped
        self._route: Endpoint | Failover = (
            Failover(connection, adapter, run_folder, self.warnings)
            if connection.fails_over
            else Endpoint(connection, connection.addresses[0], adapter)
        )
        self._fatal_error: Failure | None = None  # kept, so that a fleet's other guests fail at once

    @property
    def is_root(self) -> bool:
        """Tell whether the login is root@pam with a password. A token never counts, not even root's own."""
        return self.connection.identity == "root@pam"

    def close(self) -> None:
        """Close the connections to all addresses."""
        self._route.close()

    def get(self, path: str, /, **params: str | int) -> Any:
        """Return the data of a GET. Retry after a lost reply or a held lock, until the waiter's time is up.

        Raise Offline if the path's node is offline, ApiError if Proxmox refuses, and Failure if no answer comes.
        """
        wait = self.waiter.wait(RETRY)
        first_contact = self.waiter.wait(RETRY, min(self.waiter.seconds, _FIRST_CONTACT))
        while True:
            try:
                return self.send("GET", path, params)
            except (ReplyLost, Busy) as error:
                node = path.split("/")[1] if path.startswith("nodes/") else ""
                if isinstance(error, NodeDown) and node and self.nodes().get(node) is False:
                    raise Offline(node) from None
                current = wait if self._route.has_answered else first_contact
                if not current.pause(f"no answer from {self.connection.address}, trying again"):
                    raise self._give_up(
                        f"{self.connection.address} gave no answer to GET /{path} in {current.seconds:g} s: {error}. "
                        "Check the cluster, any proxy before it and api_port (usually 8006), and run again."
                    ) from None

    def get_if_visible(self, path: str, /, **params: str | int) -> Any:
        """Return the data of a GET, or None if the login may not read it or the server lacks it.

        Raise ApiError if the guest itself has gone, or if the server fails to give a list that checks rely on.
        """
        try:
            return self.get(path, **params)
        except ApiError as error:
            if is_unavailable(error, path):
                return None
            raise

    def nodes(self) -> dict[str, bool]:
        """Return whether each node is online, by its name."""
        return {row["node"]: row.get("status") == "online" for row in self.get("nodes")}

    def send(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        """Send a request without retrying, and return its data. A write reaches Proxmox at most once."""
        if self._fatal_error:
            raise self._fatal_error
        try:
            return self._route.send(method, path, params)
        except OtherCluster as error:
            self._fatal_error = error
            raise
        except Unreached as error:
            if self._route.has_answered:
                raise
            raise self._give_up(f"{error}. Check api_host and api_port (usually 8006).") from None

    def _give_up(self, text: str) -> Failure:
        """Return the failure to raise. If the cluster has never answered, later requests raise it too."""
        self._fatal_error = None if self._route.has_answered else Failure(text)
        return Failure(text)
