"""Where the cluster is and who logs in, from options and the environment."""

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
_SEVERAL = ("api_host", "api_fingerprint")
# Compiled here, once, and not in each of Ansible's workers.
_LIST_AS_TEXT = re.compile(r"""\[\s*["'].*\]""", re.DOTALL)
_HOST, _API_PATH = re.compile(r"[\w.:%-]+"), re.compile(r"/api2(/\w+)?$")
_USER, _SECRET = re.compile(r"[^\s:/!]+@[\w.-]+"), re.compile(r"[!-~]+")
_DEFAULTS = {"api_port": "8006", "validate_certs": "true", "api_timeout": "60"}  # Proxmox's proxy gives up at 30 s


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    prefix: str  # the path under which a reverse proxy serves Proxmox
    fingerprint: str | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"https://{self}{self.prefix}/api2/json"


@dataclass(frozen=True)
class Connection:
    addresses: tuple[Address, ...]  # of one cluster, in the order in which they are tried
    user: str
    token: str | None
    secret: str = field(repr=False)
    verify: bool | str = True  # or the path of the CA to trust
    timeout: float = 60
    headers: Headers = field(default=(), repr=False)
    totp: Totp | None = None

    @property
    def fails_over(self) -> bool:
        return len(self.addresses) > 1

    @property
    def address(self) -> str:
        """Names the cluster, whichever of its addresses answers."""
        return ", ".join(sorted(map(str, self.addresses)))

    @property
    def url(self) -> str:
        return ", ".join(sorted(address.url for address in self.addresses))

    @property
    def identity(self) -> str:
        return f"{self.user}!{self.token}" if self.token else self.user

    @property
    def secrets(self) -> set[str]:
        """Return every text of this connection that no output may show."""
        return {self.secret, *header_secrets(self.headers), *(self.totp.spellings if self.totp else ())}


def read_connection(options: Mapping[str, Any], environ: Mapping[str, str]) -> Connection:
    options = {**options, **{name: _joined(name, options.get(name)) for name in _SEVERAL}}
    given = {name: str(options[name]) for name in VARIABLES if not is_blank(options.get(name))}
    inherited = {name: environ[variable] for name, variable in VARIABLES.items() if not is_blank(environ.get(variable))}
    values = {**_DEFAULTS, **inherited, **given}
    addresses = _read_addresses(values, port_wins="api_port" in given and "api_host" not in given)
    with about(_both("api_timeout")):
        timeout = float(Number(1).read(values["api_timeout"]))
    user, token, secret = _read_login(values, given)
    with about(_both("api_headers")):
        raw_headers = options["api_headers"] if "api_headers" in given else values.get("api_headers", "")
        headers = read_headers(raw_headers, by_token=token is not None)
    with about(_both("api_totp_secret")):
        totp = read_totp(values["api_totp_secret"]) if "api_totp_secret" in values and token is None else None
    return Connection(addresses, user, token, secret, _read_trust(values), timeout, headers, totp)


def entries(given: Any) -> list[str]:
    """Of a list, of text joined by commas, or of a list that has become text on its way, as with `-e key=value`."""
    if isinstance(given, (list, tuple)):
        return [entry for item in given for entry in entries(item)]
    text = "" if given is None else str(given).strip()
    if _LIST_AS_TEXT.fullmatch(text):
        text = re.sub("[\"']", "", text[1:-1])
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _joined(name: str, given: Any) -> str:
    if any(isinstance(item, (Mapping, bool)) for item in (given if isinstance(given, list) else [given])):
        raise Refusal(f"{name} takes text, or a list of texts. Put an entry with a colon in quotes.")
    return ",".join(entries(given))


def _read_addresses(values: Mapping[str, str], port_wins: bool) -> tuple[Address, ...]:
    hosts = [read_host(entry) for entry in entries(values.get("api_host"))]
    if not hosts:
        raise Refusal(f"no cluster is named. Set {_both('api_host')}.")
    pins: list[str | None] = [_read_fingerprint(entry) for entry in entries(values.get("api_fingerprint"))] or [None]
    if len(pins) not in (1, len(hosts)):
        raise Refusal(
            f"{_both('api_fingerprint')} has {len(pins)} entries, and {_both('api_host')} has {len(hosts)}. "
            "Give one fingerprint for each address, in the same order, or use ca_path."
        )
    with about(_both("api_port")):
        ports = [(not port_wins and port) or int(Whole(1, 65535).read(values["api_port"])) for _, port, _ in hosts]
    addresses = (Address(host, port, prefix, pin) for (host, _, prefix), port, pin in zip(hosts, ports, cycle(pins)))
    return tuple(dict.fromkeys(addresses))


def _both(name: str) -> str:
    return f"{name} (or {VARIABLES[name]})"


def read_host(text: str) -> tuple[str, int | None, str]:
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
            f"{_both('api_host')} is not a name, name:port, IPv6 address or URL without a login. "
            "Join several by commas."
        )
    if url.scheme != "https":
        raise Refusal(f"{_both('api_host')}: Proxmox speaks only HTTPS. Start the URL with https://.")
    return host, port, _API_PATH.sub("", url.path.rstrip("/"))


def _read_login(values: Mapping[str, str], given: Mapping[str, str]) -> tuple[str, str | None, str]:
    token_given = "api_token_secret" in given or ("api_token_id" in given and "api_token_secret" in values)
    password_wins = "api_password" in given and not token_given
    by_token = not password_wins and ("api_token_secret" in values or "api_token_id" in given)
    user, token = values.get("api_user", "").strip(), None
    if by_token:
        for name in ("api_token_id", "api_token_secret"):
            if name not in values:
                raise Refusal(f"a token needs {_both(name)} too.")
        owner, _, token = values["api_token_id"].strip().rpartition("!")
        user, secret = owner or user, values["api_token_secret"].strip()
        if not re.fullmatch(r"[\w.-]+", token, re.ASCII) or not _SECRET.fullmatch(secret):
            raise Refusal(
                f"{_both('api_token_id')} must be the token's name or user@realm!name, "
                f"and {_both('api_token_secret')} its secret alone."
            )
    elif "api_password" in values:
        secret = values["api_password"].rstrip("\r\n")
    else:
        raise Refusal(f"no login is given. Set {_both('api_token_id')} and its secret, or {_both('api_password')}.")
    if not _USER.fullmatch(user):
        raise Refusal(f"{_both('api_user')} must be a user with a realm, such as root@pam or ansible@pve.")
    return user, token, secret


def _read_trust(values: Mapping[str, str]) -> bool | str:
    with about(_both("validate_certs")):
        if FLAG.read(values["validate_certs"]) == "0":
            return False
    if "ca_path" not in values:
        return True
    path = os.path.expanduser(values["ca_path"].strip())
    if not os.path.exists(path):
        raise Refusal(f"{_both('ca_path')}: there is no file {path}. Copy /etc/pve/pve-root-ca.pem from a node.")
    return path


def _read_fingerprint(text: str) -> str:
    digits = re.sub(r"[\s:]", "", text.rpartition("=")[2]).lower()
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise Refusal(f"{_both('api_fingerprint')} is not a SHA-256 fingerprint: 32 pairs of hex digits, as AB:CD:...")
    return digits
