"""The HTTPS session under proxmoxer.

We use proxmoxer's resources and errors, but not the session that `ProxmoxAPI` creates. That one cannot be given a
pinned certificate, logs in before our checks, follows redirects, and mistakes a web page for data.
"""

from __future__ import annotations

import hashlib
import re
import socket
import ssl
from typing import Any

from .._model.errors import Failure
from .connection import Address, Connection
from .errors import GATEWAY_ERRORS, TooLarge
from .files import form_and_files
from .libraries import HTTPAdapter, ProxmoxResource, Session, requests, urllib3

_HINT_SECONDS = 10


class NotProxmox(Failure):
    """Something else has answered, such as a proxy's login page."""

    def __init__(self, address: Address, answer: str, status: int) -> None:
        asks_for_login = 300 <= status < 400 or status in (401, 403)
        super().__init__(
            f"{address} answered with {answer}, not as Proxmox's API does. "
            "Check api_host and api_port (usually 8006), and any proxy in between."
            + (" If that asks for a login of its own, give it in api_headers." if asks_for_login else "")
        )
        self.status = status


class _PinnedAdapter(HTTPAdapter):
    """A transport that accepts only the certificate with this fingerprint."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint
        super().__init__()

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        """Pin the certificate for direct connections."""
        super().init_poolmanager(*args, assert_fingerprint=self._fingerprint, **kwargs)

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        """Pin the certificate for connections through a proxy."""
        return super().proxy_manager_for(proxy, assert_fingerprint=self._fingerprint, **kwargs)


class ProxmoxSession(Session):
    """A session for one address, which raises NotProxmox for an answer that cannot be the API's."""

    def __init__(self, connection: Connection, address: Address, adapter: Any = None) -> None:
        super().__init__()
        self._address = address
        self.timeout: float | tuple[float, float] = connection.timeout  # one limit, or (connect, read)
        if adapter or address.fingerprint:
            self.mount("https://", adapter or _PinnedAdapter(address.fingerprint or ""))
        verify = False if address.fingerprint else connection.verify
        if verify is False:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        # Proxies and CA bundle are read once; trusting the environment would also put ~/.netrc over our login.
        inherited = self.merge_environment_settings(address.url, {}, None, verify, None)
        self.proxies, self.verify, self.trust_env = dict(inherited["proxies"]), inherited["verify"], False

    def request(self, method: str, url: str, data: Any = None, params: Any = None) -> Any:  # type: ignore[override]
        """Send one request. Skip a session's redirects, cookies and merged settings, which cost a third of the CPU."""
        prepared = requests.PreparedRequest()
        prepared.prepare_method(method)
        prepared.prepare_url(url, params or "")
        prepared.prepare_headers(self.headers)
        prepared.prepare_body(*(form_and_files(data) if data else (None, None)))
        adapter, verify = self.get_adapter(url), self.verify or False
        reply = adapter.send(prepared, timeout=self.timeout, verify=verify, proxies=self.proxies)
        _ = reply.content  # reading it frees the connection
        status = f"{reply.status_code} {reply.reason}"
        if reply.status_code == 413:  # never Proxmox's own answer, which is 501
            size = int(reply.request.headers.get("Content-Length", 0))
            raise TooLarge(f"The proxy at {self._address} refuses a request of {size} bytes as too large (413)", 413)
        if "html" in reply.headers.get("Content-Type", "") and reply.status_code not in GATEWAY_ERRORS:
            raise NotProxmox(self._address, f"an HTML page ({status})", reply.status_code)
        if 300 <= reply.status_code < 400 or reply.status_code in (404, 405):
            raise NotProxmox(self._address, status, reply.status_code)
        return reply


class Replies:
    """Reads reply bodies for proxmoxer, which would pass on a web page as data."""

    def __init__(self, address: Address) -> None:
        self._address = address

    def loads(self, reply: Any) -> Any:
        """Return the `data` of a reply. Raise NotProxmox if the body is not the API's JSON."""
        try:
            return reply.json()["data"]
        except (ValueError, KeyError, TypeError):
            content = reply.headers.get("Content-Type", "no type")
            raise NotProxmox(self._address, f"other data ({content})", reply.status_code) from None

    def loads_errors(self, reply: Any) -> str:
        """Return the whole error text on one line. The reason phrase has only its start, and HTTP/2 has none."""
        try:
            body = dict(reply.json())
        except (ValueError, TypeError):
            body = {}
        errors = body.get("errors")
        details = [f"{key}: {text}" for key, text in sorted(errors.items())] if isinstance(errors, dict) else []
        return " ".join(" ".join([str(body.get("message") or reply.reason or ""), *details]).split())


def api_through(session: ProxmoxSession, address: Address) -> Any:
    """Return proxmoxer's root resource for the address, using our session."""
    return ProxmoxResource(base_url=address.url, session=session, serializer=Replies(address))


def never_connected(error: Exception) -> bool:
    """Tell whether an error of `requests` proves that the request was not sent."""
    cause = getattr(error.args[0], "reason", None) if error.args else None
    refused = (urllib3.exceptions.ConnectTimeoutError, urllib3.exceptions.ProxyError)
    return isinstance(cause, refused) or isinstance(error, requests.exceptions.InvalidURL)


def root_cause(error: BaseException) -> str:
    """Return the text of the innermost exception in the chain, such as "Connection refused"."""
    while error.__cause__ or error.__context__:
        error = error.__cause__ or error.__context__ or error
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def tls_failure(connection: Connection, address: Address, error: Exception) -> Failure | None:
    """Return a failure that explains a TLS error and its fix, or None if the connection merely broke."""
    text = str(error)
    if re.search(r"WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|UNKNOWN_PROTOCOL|PACKET_LENGTH", text):
        return Failure(f"{address} does not speak HTTPS. Check api_port; Proxmox listens on 8006.")
    if "NO_CERTIFICATE" in text or "PEM" in text:
        return Failure(f"ca_path: {connection.verify} holds no certificate. Copy /etc/pve/pve-root-ca.pem from a node.")
    if "Fingerprints did not match" in text:
        problem = "does not match api_fingerprint"
        problem += ", which takes one for each address, in the same order" if connection.fails_over else ""
    elif "key usage" in text:
        problem = (
            "comes from a cluster CA without a key usage extension, which Python 3.13 and later refuse. "
            "Use api_fingerprint instead of ca_path"
        )
    elif re.search(r"CERTIFICATE_VERIFY_FAILED|CertificateError|doesn't match", text):
        reason = re.sub(r".*verify failed: | \(_ssl.*", "", root_cause(error))
        problem = f"is not trusted ({reason}). Set ca_path to the cluster's CA, or api_fingerprint"
    else:
        return None
    return Failure(f"the certificate of {address} {problem}. No credential was sent.{_fingerprint_hint(address)}")


def _fingerprint_hint(address: Address) -> str:
    """Return a sentence with the server's fingerprint, or empty text. Its handshake sends no credential."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        plain = socket.create_connection((address.host, address.port), _HINT_SECONDS)
        with plain, context.wrap_socket(plain, server_hostname=address.host) as secured:
            certificate = secured.getpeercert(binary_form=True) or b""
    except OSError:
        return ""
    fingerprint = hashlib.sha256(certificate).digest().hex(":").upper()
    return f" Its fingerprint is {fingerprint}; compare that with pvenode cert info on the node before you trust it."
