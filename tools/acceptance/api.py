"""Raw requests, which prepare and judge a case. They share only the login and the transport with the collection."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.module_utils._api.tasks import Request, carry_out
from ansible_collections.steady.proxmox.plugins.module_utils._api.waiting import Waiter

LONGEST_WAIT = 600


class Api:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.connection = read_connection({}, environ)
        self._waiter = Waiter(LONGEST_WAIT, "", lambda _: None)
        self._client = Client(self.connection, self._waiter)

    def get(self, path: str, /, **params: Any) -> Any:
        return self._client.get(path, **params)

    def rows(self, path: str, /, **params: Any) -> list[dict[str, Any]]:
        """Return a listing, which is empty if the login may not read it."""
        return list(self._client.get_if_visible(path, **params) or ())

    def write(self, method: str, path: str, /, **params: Any) -> None:
        """Send a write, and wait for its task."""
        carry_out(self._client, Request(method, path, params), "")

    def privileges(self, path: str) -> set[str]:
        return set(self.get("access/permissions", path=path).get(path) or ())

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Return whether the condition has come true in time."""
        wait = self._waiter.wait()
        while not condition():
            if not wait.pause(""):
                return False
        return True

    def reconnect(self) -> None:
        """Drop the connection, on which an interrupt may have left half a request."""
        self._client.close()
