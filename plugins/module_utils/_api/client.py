"""Requests to the API: the login, errors by kind, and reads that outlast a passing fault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from .._model.errors import Failure
from .connection import Connection
from .errors import GATEWAY_ERRORS, ApiError, Busy, Missing, NodeDown, Unsure, classified
from .libraries import ResourceException, requests
from .transport import ProxmoxSession, api_through, never_connected, root_cause, tls_failure
from .waiting import RETRY, Waiter

_FIRST_CONTACT = 10  # an address from which Proxmox has never answered is more likely wrong than busy


class Offline(Failure):
    """What is on this node is unknown, which is not the same as absent."""

    def __init__(self, node: str) -> None:
        super().__init__(f"node {node} is offline, so what is on it cannot be read. Bring it back, and run again.")


class Client:
    def __init__(self, connection: Connection, waiter: Waiter, adapter: Any = None) -> None:
        self.connection = connection
        self.waiter = waiter
        self._session = ProxmoxSession(connection, adapter)
        self._api = api_through(self._session, connection)
        self._has_answered = False
        self._hopeless: Failure | None = None  # so that the other guests of a fleet do not each find out again
        self._logged_in = connection.token is not None
        if connection.token:
            self._session.headers["Authorization"] = (
                f"PVEAPIToken={quote(connection.identity, '@!')}={connection.secret}"
            )

    @property
    def is_root(self) -> bool:
        """A token never is, not even root's own."""
        return self.connection.identity == "root@pam"

    def close(self) -> None:
        self._session.close()

    def get(self, path: str, /, **params: str | int) -> Any:
        wait = self.waiter.wait(RETRY)
        first_contact = self.waiter.wait(RETRY, min(self.waiter.seconds, _FIRST_CONTACT))
        while True:
            try:
                return self.send("GET", path, params)
            except (Unsure, Busy) as error:
                node = path.split("/")[1] if path.startswith("nodes/") else ""
                if isinstance(error, NodeDown) and node and self.nodes().get(node) is False:
                    raise Offline(node) from None
                current = wait if self._has_answered else first_contact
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
        """One attempt, but for a ticket that has run out."""
        if self._hopeless:
            raise self._hopeless
        renewable = self._logged_in and self.connection.token is None
        if not self._logged_in:
            self._log_in()
        try:
            return self._call(method, path, params)
        except ApiError as error:
            if error.status != 401:
                raise
            if not renewable:
                raise self._rejected() from None
        self._logged_in = False
        return self.send(method, path, params)

    def _log_in(self) -> None:
        self._session.headers.pop("Cookie", None)
        login = {"username": self.connection.user, "password": self.connection.secret}
        try:
            ticket = self._call("POST", "access/ticket", login)
        except ApiError as error:
            if error.status == 401:
                raise self._rejected() from None
            raise
        if ticket.get("NeedTFA"):
            raise Failure(f"{self.connection.user} has a second factor, which a task cannot answer. Use an API token.")
        self._session.headers["Cookie"] = f"PVEAuthCookie={quote(ticket['ticket'], '@:')}"
        self._session.headers["CSRFPreventionToken"] = ticket["CSRFPreventionToken"]
        self._logged_in = True

    def _rejected(self) -> Failure:
        what = "api_token_id and api_token_secret" if self.connection.token else "api_user and api_password"
        self._hopeless = Failure(
            f"{self.connection.address} rejected the login of {self.connection.identity} (401). Check {what}."
        )
        return self._hopeless

    def _given_up(self, text: str) -> Failure:
        self._hopeless = None if self._has_answered else Failure(text)
        return Failure(text)

    def _call(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        try:
            data = getattr(self._api(path), method.lower())(**params)
        except ResourceException as error:
            self._has_answered |= error.status_code not in GATEWAY_ERRORS
            raise classified(error.errors, error.status_code) from None
        except (requests.RequestException, OSError) as error:
            raise self._broken(error) from None
        self._has_answered = True
        return data

    def _broken(self, error: Exception) -> Failure:
        address = self.connection.address
        failure = tls_failure(self.connection, error) if isinstance(error, requests.exceptions.SSLError) else None
        if failure:
            return self._given_up(str(failure))
        if never_connected(error) and not self._has_answered:
            return self._given_up(
                f"cannot connect to {address}: {root_cause(error)}. Check api_host and api_port (usually 8006)."
            )
        return Unsure(f"the connection to {address} broke ({root_cause(error)})")
