"""Requests to the API: through one address or several, and reads that outlast a passing fault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.errors import Failure
from .connection import Connection
from .endpoint import Endpoint
from .errors import ApiError, Busy, Missing, NodeDown, ReplyLost, Unreached
from .failover import Failover, OtherCluster
from .waiting import RETRY, Waiter

_FIRST_CONTACT = 10  # an address from which Proxmox has never answered is more likely wrong than busy


class Offline(Failure):
    """What is on this node is unknown, which is not the same as absent."""

    def __init__(self, node: str) -> None:
        super().__init__(f"node {node} is offline, so what is on it cannot be read. Bring it back, and run again.")


class Client:
    def __init__(
        self, connection: Connection, waiter: Waiter, adapter: Any = None, run_folder: str | None = None
    ) -> None:
        self.connection = connection
        self.waiter = waiter
        self.warnings: list[str] = []  # of addresses that were passed over
        self._way: Endpoint | Failover = (
            Failover(connection, adapter, run_folder, self.warnings)
            if connection.fails_over
            else Endpoint(connection, connection.addresses[0], adapter)
        )
        self._hopeless: Failure | None = None  # so that the other guests of a fleet do not each find out again

    @property
    def is_root(self) -> bool:
        """A token never is, not even root's own."""
        return self.connection.identity == "root@pam"

    def close(self) -> None:
        self._way.close()

    def get(self, path: str, /, **params: str | int) -> Any:
        wait = self.waiter.wait(RETRY)
        first_contact = self.waiter.wait(RETRY, min(self.waiter.seconds, _FIRST_CONTACT))
        while True:
            try:
                return self.send("GET", path, params)
            except (ReplyLost, Busy) as error:
                node = path.split("/")[1] if path.startswith("nodes/") else ""
                if isinstance(error, NodeDown) and node and self.nodes().get(node) is False:
                    raise Offline(node) from None
                current = wait if self._way.has_answered else first_contact
                if not current.pause(f"no answer from {self.connection.address}, trying again"):
                    raise self._given_up(
                        f"{self.connection.address} gave no answer to GET /{path} in {current.seconds:g} s: {error}. "
                        "Check the cluster, any proxy before it and api_port (usually 8006), and run again."
                    ) from None

    def get_if_visible(self, path: str, /, **params: str | int) -> Any:
        """None for what this login may not read, or this server does not have."""
        try:
            return self.get(path, **params)
        except Missing:
            raise
        except ApiError:
            return None

    def nodes(self) -> dict[str, bool]:
        return {row["node"]: row.get("status") == "online" for row in self.get("nodes")}

    def send(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        """One attempt: a write reaches Proxmox once at most."""
        if self._hopeless:
            raise self._hopeless
        try:
            return self._way.send(method, path, params)
        except OtherCluster as error:
            self._hopeless = error
            raise
        except Unreached as error:
            if self._way.has_answered:
                raise
            raise self._given_up(f"{error}. Check api_host and api_port (usually 8006).") from None

    def _given_up(self, text: str) -> Failure:
        self._hopeless = None if self._way.has_answered else Failure(text)
        return Failure(text)
