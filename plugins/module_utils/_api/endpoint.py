"""Requests to one address of the API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from .._model.errors import Failure
from .connection import Address, Connection
from .errors import GATEWAY_ERRORS, ApiError, ReplyLost, Unreached, classified_reply
from .libraries import ResourceException, requests
from .second_factor import SecondFactor, Ticket
from .transport import NotProxmox, ProxmoxSession, api_through, never_connected, root_cause, tls_failure


class Endpoint:
    """Holds the session and the login for one address, and turns its errors into those of `errors`."""

    def __init__(self, connection: Connection, address: Address, adapter: Any = None) -> None:
        self.address = address
        self.has_answered = False
        self.session = ProxmoxSession(connection, address, adapter)
        self._connection = connection
        self._api = api_through(self.session, address)
        self._fatal_error: Failure | None = None  # kept, so that a fleet's other guests fail at once
        self._ticket: str | None = None
        self._refused_tickets: set[str] = set()
        self.session.headers.update(connection.headers)
        self._proxy_cookie = self.session.headers.get("Cookie")
        if connection.token:
            self.session.headers["Authorization"] = (
                f"PVEAPIToken={quote(connection.identity, '@!')}={connection.secret}"
            )

    def close(self) -> None:
        """Close the session's connections."""
        self.session.close()

    def send(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        """Send a request and return its data. Log in first if needed, and again if the ticket has expired."""
        if self._fatal_error:
            raise self._fatal_error
        has_logged_in = self._connection.token is None and self._ticket is None and self._take_ticket()
        try:
            return self._call(method, path, params)
        except ApiError as error:
            if error.status != 401:
                raise
            if has_logged_in or self._ticket is None:
                raise self._login_rejected() from None
        self._refused_tickets.add(self._ticket)
        self._ticket = None
        return self.send(method, path, params)

    def _take_ticket(self) -> bool:
        """Put a ticket into the session. Return whether it is new, and not one that another process has shared."""
        connection = self._connection
        self._set_cookie(None)
        try:
            if connection.totp:
                factor = SecondFactor(connection, connection.totp, self.address, self._post_login)
                ticket, is_new = factor.ticket(self._refused_tickets)
            else:
                ticket, is_new = self._post_login(password=connection.secret), True
        except ApiError as error:
            if error.status == 401:
                raise self._login_rejected() from None
            raise
        if ticket.get("NeedTFA"):
            raise Failure(
                f"{connection.user} has a second factor. "
                "Give its TOTP seed as api_totp_secret (or PROXMOX_TOTP_SECRET), or use an API token."
            )
        self._ticket = ticket["ticket"]
        self._set_cookie(f"PVEAuthCookie={quote(ticket['ticket'], '@:')}")
        self.session.headers["CSRFPreventionToken"] = ticket["CSRFPreventionToken"]
        return is_new

    def _post_login(self, **params: str) -> Ticket:
        return dict(self._call("POST", "access/ticket", {"username": self._connection.user, **params}))

    def _set_cookie(self, own: str | None) -> None:
        self.session.headers.pop("Cookie", None)
        if own or self._proxy_cookie:
            self.session.headers["Cookie"] = "; ".join(str(each) for each in (own, self._proxy_cookie) if each)

    def _login_rejected(self) -> Failure:
        """Return the failure to raise, and remember it so that the login is not tried again."""
        what = "api_token_id and api_token_secret" if self._connection.token else "api_user and api_password"
        what += ", and api_headers" if self._connection.headers else ""
        self._fatal_error = Failure(
            f"{self.address} rejected the login of {self._connection.identity} (401). Check {what}."
        )
        return self._fatal_error

    def _call(self, method: str, path: str, params: Mapping[str, str | int]) -> Any:
        try:
            data = getattr(self._api(path), method.lower())(**params)
        except ResourceException as error:
            self.has_answered |= error.status_code not in GATEWAY_ERRORS
            raise classified_reply(error.errors, error.status_code, method, path) from None
        except NotProxmox as error:
            if self.has_answered and error.status >= 500:  # the address is right, so a proxy is in trouble
                raise ReplyLost(f"{error.status} from a proxy", error.status) from None
            raise
        except (requests.RequestException, OSError) as error:
            raise self._connection_failure(error) from None
        self.has_answered = True
        return data

    def _connection_failure(self, error: Exception) -> Failure:
        is_tls = isinstance(error, requests.exceptions.SSLError)
        failure = tls_failure(self._connection, self.address, error) if is_tls else None
        if failure:
            self._fatal_error = None if self.has_answered else failure
            return failure
        if never_connected(error):
            return Unreached(f"cannot connect to {self.address}: {root_cause(error)}")
        return ReplyLost(f"the connection to {self.address} broke ({root_cause(error)})")
