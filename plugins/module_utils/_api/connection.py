"""The cluster's addresses and the login, read from a task's options and the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any
from urllib.parse import urlsplit

from .._model.errors import Refusal, about
from .._model.values import FLAG, Number, Whole, is_blank
from .headers import Headers, header_secrets, read_headers
from .totp import Totp, read_totp

VARIABLES = {
    "api_host": "PROXMOX_HOST",
    "api_port": "PROXMOX_PORT",
    "api_user": "PROXMOX_USER",
    "api_password": "PROXMOX_PASSWORD",
    "api_totp_secret": "PROXMOX_TOTP_SECRET",
    "api_token_id": "PROXMOX_TOKEN_ID",
    "api_token_secret": "PROXMOX_TOKEN_SECRET",
    "validate_certs": "PROXMOX_VALIDATE_CERTS",
    "ca_path": "PROXMOX_CA_PATH",
    "api_timeout": "PROXMOX_API_TIMEOUT",
    "api_fingerprint": "PROXMOX_FINGERPRINT",
    "api_headers": "PROXMOX_HEADERS",
}
_LIST_OPTIONS = ("api_host", "api_fingerprint")
# Compiled here, once, and not in each of Ansible's workers.
_LIST_AS_TEXT = re.compile(r"""\[\s*["'].*\]""", re.DOTALL)
_HOST, _API_PATH = re.compile(r"[\w.:%-]+"), re.compile(r"/api2(/\w+)?$")
_USER, _SECRET = re.compile(r"[^\s:/!]+@[\w.-]+"), re.compile(r"[!-~]+")
_DEFAULTS = {"api_port": "8006", "validate_certs": "true", "api_timeout": "60"}  # Proxmox's proxy gives up at 30 s


@dataclass(frozen=True)
class Address:
    """One address of the API, with the certificate fingerprint that is pinned for it, if any."""

    host: str
    port: int
    prefix: str  # the path under which a reverse proxy serves Proxmox
    fingerprint: str | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """Return the base URL of the JSON API."""
        return f"https://{self}{self.prefix}/api2/json"


@dataclass(frozen=True)
class Connection:
    """The validated connection options of a task."""

    addresses: tuple[Address, ...]  # of one cluster, in the order in which they are tried
    user: str
    token: str | None  # the token's name; None for a password login
    secret: str = field(repr=False)  # the token's secret, or the password
    verify: bool | str = True  # or the path of the CA to trust
    timeout: float = 60
    headers: Headers = field(default=(), repr=False)
    totp: Totp | None = None

    @property
    def fails_over(self) -> bool:
        """Tell whether there is another address to try when one fails."""
        return len(self.addresses) > 1

    @property
    def address(self) -> str:
        """Return the addresses as one text, which names the cluster whichever of them answers."""
        return ", ".join(sorted(map(str, self.addresses)))

    @property
    def url(self) -> str:
        """Return the base URLs as one text, which does not depend on their order."""
        return ", ".join(sorted(address.url for address in self.addresses))

    @property
    def identity(self) -> str:
        """Return the login as Proxmox names it: `user@realm`, or `user@realm!token`."""
        return f"{self.user}!{self.token}" if self.token else self.user

    @property
    def secrets(self) -> set[str]:
        """Return every text of this connection that no output may show."""
        return {self.secret, *header_secrets(self.headers), *(self.totp.spellings if self.totp else ())}


def read_connection(options: Mapping[str, Any], environ: Mapping[str, str]) -> Connection:
    """Return the connection that the options describe, with the environment filling in for blank ones.

    Raise Refusal if something is missing or malformed. No request is sent.
    """
    options = {**options, **{name: _as_text(name, options.get(name)) for name in _LIST_OPTIONS}}
    given = {name: str(options[name]) for name in VARIABLES if not is_blank(options.get(name))}
    inherited = {name: environ[variable] for name, variable in VARIABLES.items() if not is_blank(environ.get(variable))}
    values = {**_DEFAULTS, **inherited, **given}
    addresses = _read_addresses(values, port_wins="api_port" in given and "api_host" not in given)
    with about(_label("api_timeout")):
        timeout = float(Number(1).read(values["api_timeout"]))
    user, token, secret = _read_login(values, given)
    with about(_label("api_headers")):
        raw_headers = options["api_headers"] if "api_headers" in given else values.get("api_headers", "")
        headers = read_headers(raw_headers, by_token=token is not None)
    with about(_label("api_totp_secret")):
        totp = read_totp(values["api_totp_secret"]) if "api_totp_secret" in values and token is None else None
    return Connection(addresses, user, token, secret, _read_trust(values), timeout, headers, totp)


def entries(given: Any) -> list[str]:
    """Return the entries of a list, of comma-separated text, or of a list that `-e key=value` has made text."""
    if isinstance(given, (list, tuple)):
        return [entry for item in given for entry in entries(item)]
    text = "" if given is None else str(given).strip()
    if _LIST_AS_TEXT.fullmatch(text):
        text = re.sub("[\"']", "", text[1:-1])
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _as_text(name: str, given: Any) -> str:
    if any(isinstance(item, (Mapping, bool)) for item in (given if isinstance(given, list) else [given])):
        raise Refusal(f"{name} takes text, or a list of texts. Put an entry with a colon in quotes.")
    return ",".join(entries(given))


def _read_addresses(values: Mapping[str, str], port_wins: bool) -> tuple[Address, ...]:
    """Return the distinct addresses. With `port_wins`, api_port overrides a port that is part of a host."""
    hosts = [read_host(entry) for entry in entries(values.get("api_host"))]
    if not hosts:
        raise Refusal(f"no cluster is named. Set {_label('api_host')}.")
    pins: list[str | None] = [_read_fingerprint(entry) for entry in entries(values.get("api_fingerprint"))] or [None]
    if len(pins) not in (1, len(hosts)):
        raise Refusal(
            f"{_label('api_fingerprint')} has {len(pins)} entries, and {_label('api_host')} has {len(hosts)}. "
            "Give one fingerprint for each address, in the same order, or use ca_path."
        )
    with about(_label("api_port")):
        ports = [(not port_wins and port) or int(Whole(1, 65535).read(values["api_port"])) for _, port, _ in hosts]
    addresses = (Address(host, port, prefix, pin) for (host, _, prefix), port, pin in zip(hosts, ports, cycle(pins)))
    return tuple(dict.fromkeys(addresses))


def _label(name: str) -> str:
    """Return an option's name together with its environment variable, for a message."""
    return f"{name} (or {VARIABLES[name]})"


def read_host(text: str) -> tuple[str, int | None, str]:
    """Return the host, port and path prefix in one entry of api_host: a name, an address or a URL."""
    if "://" not in text:
        bare_ipv6 = text.count(":") > 1 and not text.startswith("[")
        text = f"https://[{text}]" if bare_ipv6 else f"https://{text}"
    try:
        url = urlsplit(text)
        host, port = url.hostname, url.port
    except ValueError:
        host = None
    # The value is not quoted, as a URL may hold a password.
    if not host or url.username or not _HOST.fullmatch(host):
        raise Refusal(
            f"{_label('api_host')} is not a name, name:port, IPv6 address or URL without a login. "
            "Join several by commas."
        )
    if url.scheme != "https":
        raise Refusal(f"{_label('api_host')}: Proxmox speaks only HTTPS. Start the URL with https://.")
    return host, port, _API_PATH.sub("", url.path.rstrip("/"))


def _read_login(values: Mapping[str, str], given: Mapping[str, str]) -> tuple[str, str | None, str]:
    """Return the user, the token's name (None for a password) and the secret.

    `values` includes the environment, and `given` only the task's options, which decide between token and password.
    """
    token_given = "api_token_secret" in given or ("api_token_id" in given and "api_token_secret" in values)
    password_wins = "api_password" in given and not token_given
    by_token = not password_wins and ("api_token_secret" in values or "api_token_id" in given)
    user, token = values.get("api_user", "").strip(), None
    if by_token:
        owner, token, secret = _read_token(values)
        user = owner or user
    elif "api_password" in values:
        secret = values["api_password"].rstrip("\r\n")
    else:
        raise Refusal(f"no login is given. Set {_label('api_token_id')} and its secret, or {_label('api_password')}.")
    if not _USER.fullmatch(user):
        raise Refusal(f"{_label('api_user')} must be a user with a realm, such as root@pam or ansible@pve.")
    return user, token, secret


def _read_token(values: Mapping[str, str]) -> tuple[str, str, str]:
    """Return the token's user (empty if api_token_id has only a name), its name and its secret."""
    for name in ("api_token_id", "api_token_secret"):
        if name not in values:
            raise Refusal(f"a token needs {_label(name)} too.")
    user, _, token = values["api_token_id"].strip().rpartition("!")
    secret = values["api_token_secret"].strip()
    if not re.fullmatch(r"[\w.-]+", token, re.ASCII) or not _SECRET.fullmatch(secret):
        raise Refusal(
            f"{_label('api_token_id')} must be the token's name or user@realm!name, "
            f"and {_label('api_token_secret')} its secret alone."
        )
    return user, token, secret


def _read_trust(values: Mapping[str, str]) -> bool | str:
    """Return the `verify` argument for `requests`: a boolean, or the path of a CA."""
    with about(_label("validate_certs")):
        if FLAG.read(values["validate_certs"]) == "0":
            return False
    if "ca_path" not in values:
        return True
    path = os.path.expanduser(values["ca_path"].strip())
    if not os.path.exists(path):
        raise Refusal(f"{_label('ca_path')}: there is no file {path}. Copy /etc/pve/pve-root-ca.pem from a node.")
    return path


def _read_fingerprint(text: str) -> str:
    """Return the fingerprint as lower-case hex digits. The output of `openssl x509` is accepted too."""
    digits = re.sub(r"[\s:]", "", text.rpartition("=")[2]).lower()
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise Refusal(f"{_label('api_fingerprint')} is not a SHA-256 fingerprint: 32 pairs of hex digits, as AB:CD:...")
    return digits
