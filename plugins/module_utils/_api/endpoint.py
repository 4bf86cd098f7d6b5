"""One address of the API: its session, its login, and its errors by kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from .._model.errors import Failure
from .connection import Address, Connection
from .errors import GATEWAY_ERRORS, ApiError, Unreached, Unsure, classified
from .libraries import ResourceException, requests
from .transport import ProxmoxSession, api_through, never_connected, root_cause, tls_failure


class Endpoint:
    def __init__(self, connection: Connection, address: Address, adapter: Any = None) -> None:
        self.address = address
        self.has_answered = False
        self.session = ProxmoxSession(connection, address, adapter)
        self._connection = connection
        self._api = api_through(self.session, address)
        self._hopeless: Failure | None = None  # so that the other guests of a fleet do not each find out again
        self._logged_in = connection.token is not None
        if connection.token:
            self.session.headers["Authorization"] = (
                f"PVEAPIToken={quote(connection.identity, '@!')}={connection.secret}"
            )

    def close(self) -> None:
        self.session.close()

    def send(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        """One attempt, but for a ticket that has run out."""
        if self._hopeless:
            raise self._hopeless
        renewable = self._logged_in and self._connection.token is None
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
        user = self._connection.user
        self.session.headers.pop("Cookie", None)
        try:
            ticket = self._call("POST", "access/ticket", {"username": user, "password": self._connection.secret})
        except ApiError as error:
            if error.status == 401:
                raise self._rejected() from None
            raise
        if ticket.get("NeedTFA"):
            raise Failure(f"{user} has a second factor, which a task cannot answer. Use an API token.")
        self.session.headers["Cookie"] = f"PVEAuthCookie={quote(ticket['ticket'], '@:')}"
        self.session.headers["CSRFPreventionToken"] = ticket["CSRFPreventionToken"]
        self._logged_in = True

    def _rejected(self) -> Failure:
        what = "api_token_id and api_token_secret" if self._connection.token else "api_user and api_password"
        self._hopeless = Failure(
            f"{self.address} rejected the login of {self._connection.identity} (401). Check {what}."
        )
        return self._hopeless

    def _call(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        try:
            data = getattr(self._api(path), method.lower())(**params)
        except ResourceException as error:
            self.has_answered |= error.status_code not in GATEWAY_ERRORS
            raise classified(error.errors, error.status_code) from None
        except (requests.RequestException, OSError) as error:
            raise self._broken(error) from None
        self.has_answered = True
        return data

    def _broken(self, error: Exception) -> Failure:
        is_tls = isinstance(error, requests.exceptions.SSLError)
        failure = tls_failure(self._connection, self.address, error) if is_tls else None
        if failure:
            self._hopeless = None if self.has_answered else failure
            return failure
        if never_connected(error):
            return Unreached(f"cannot connect to {self.address}: {root_cause(error)}")
        return Unsure(f"the connection to {self.address} broke ({root_cause(error)})")
