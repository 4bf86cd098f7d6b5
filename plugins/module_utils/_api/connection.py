"""Where the cluster is and who logs in, from options and the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._model.errors import Refusal, about
from .._model.values import FLAG, Number, Whole, is_blank

VARIABLES = {
    "api_host": "PROXMOX_HOST",
    "api_port": "PROXMOX_PORT",
    "api_user": "PROXMOX_USER",
    "api_password": "PROXMOX_PASSWORD",
    "api_token_id": "PROXMOX_TOKEN_ID",
    "api_token_secret": "PROXMOX_TOKEN_SECRET",
    "validate_certs": "PROXMOX_VALIDATE_CERTS",
    "ca_path": "PROXMOX_CA_PATH",
    "api_timeout": "PROXMOX_API_TIMEOUT",
    "api_fingerprint": "PROXMOX_FINGERPRINT",
}
_DEFAULTS = {"api_port": "8006", "validate_certs": "true", "api_timeout": "60"}  # Proxmox's proxy gives up at 30 s


@dataclass(frozen=True)
class Connection:
    host: str
    port: int
    prefix: str  # the path under which a reverse proxy serves Proxmox
    user: str
    token: str | None
    secret: str = field(repr=False)
    verify: bool | str = True  # or the path of the CA to trust
    fingerprint: str | None = None
    timeout: float = 60

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"https://{self.address}{self.prefix}/api2/json"

    @property
    def identity(self) -> str:
        return f"{self.user}!{self.token}" if self.token else self.user


def read_connection(options: Mapping[str, Any], environ: Mapping[str, str]) -> Connection:
    given = {name: str(options[name]) for name in VARIABLES if not is_blank(options.get(name))}
    inherited = {name: environ[variable] for name, variable in VARIABLES.items() if not is_blank(environ.get(variable))}
    values = {**_DEFAULTS, **inherited, **given}
    if "api_host" not in values:
        raise Refusal(f"no cluster is named. Set {_both('api_host')}.")
    host, port, prefix = _read_host(values["api_host"].strip())
    if "api_port" in given and "api_host" not in given:
        port = None
    with about(_both("api_port")):
        port = port or int(Whole(1, 65535).read(values["api_port"]))
    with about(_both("api_timeout")):
        timeout = float(Number(1).read(values["api_timeout"]))
    user, token, secret = _read_login(values, given)
    return Connection(host, port, prefix, user, token, secret, _read_trust(values), _read_fingerprint(values), timeout)


def _both(name: str) -> str:
    return f"{name} (or {VARIABLES[name]})"


def _read_host(text: str) -> tuple[str, int | None, str]:
    if "://" not in text:
        bare_ipv6 = text.count(":") > 1 and not text.startswith("[")
        text = f"https://[{text}]" if bare_ipv6 else f"https://{text}"
    try:
        url = urlsplit(text)
        host, port = url.hostname, url.port
    except ValueError:
        host = None
    # The value is not quoted, as a URL may hold a password.
    if not host or url.username or not re.fullmatch(r"[\w.:%-]+", host):
        raise Refusal(f"{_both('api_host')} is not a name, name:port, IPv6 address or URL without a login.")
    if url.scheme != "https":
        raise Refusal(f"{_both('api_host')}: Proxmox speaks only HTTPS. Start the URL with https://.")
    return host, port, re.sub(r"/api2(/\w+)?$", "", url.path.rstrip("/"))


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
        if not re.fullmatch(r"[\w.-]+", token, re.ASCII) or not re.fullmatch(r"[!-~]+", secret):
            raise Refusal(
                f"{_both('api_token_id')} must be the token's name or user@realm!name, "
                f"and {_both('api_token_secret')} its secret alone."
            )
    elif "api_password" in values:
        secret = values["api_password"].rstrip("\r\n")
    else:
        raise Refusal(f"no login is given. Set {_both('api_token_id')} and its secret, or {_both('api_password')}.")
    if not re.fullmatch(r"[^\s:/!]+@[\w.-]+", user):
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


def _read_fingerprint(values: Mapping[str, str]) -> str | None:
    if "api_fingerprint" not in values:
        return None
    digits = re.sub(r"[\s:]", "", values["api_fingerprint"].rpartition("=")[2]).lower()
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise Refusal(f"{_both('api_fingerprint')} is not a SHA-256 fingerprint: 32 pairs of hex digits, as AB:CD:...")
    return digits
