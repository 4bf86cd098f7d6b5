"""Reads and checks the site's values for the playbook awx, before any request goes to AWX."""

from __future__ import annotations

import hashlib
import re
import ssl
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._api.connection import entries, read_connection
from ...module_utils._model.errors import Refusal, about, suggestion
from ...module_utils._model.values import ABSENT, Text, Whole, is_blank

PREFIX = "steady_"
TOKEN = "CONTROLLER_OAUTH_TOKEN"
LOGINS = ("read", "write")
Site = dict[str, str]  # without the prefix, and without blanks


def _secret_reader(pattern: str, advice: str) -> Callable[[Any], str]:
    """Return a reader whose refusal never quotes the value, which is a secret or may be one by mistake."""

    def read(given: Any) -> str:
        if not (isinstance(given, str) and re.fullmatch(pattern, given.strip(), re.ASCII)):
            raise Refusal(advice)
        return given.strip()

    return read


def _joined(given: Any) -> str:
    return ",".join(entries(given))


def _names(given: Any) -> str:
    """Return one name a line. A text is a single name, as that of a team may hold a comma."""
    return "\n".join(_NAME(each) for each in (given if isinstance(given, list) else [given]))


def _certificate(given: Any) -> str:
    text = str(given).strip()
    if text == ABSENT:
        return text
    if "PRIVATE KEY" in text:
        raise Refusal("holds a private key, which AWX would show. Give only the text of pve-root-ca.pem.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        raise Refusal(
            "is not a certificate. Give the text of pve-root-ca.pem, not its path, as with lookup('file', ...)."
        ) from None
    return text


_NAME = Text("a name", numeric=True).read
_TOKEN_ID = _secret_reader(r"[^\s:/!]+@[\w.-]+![\w.-]+", "is not a token's id, such as steady@pve!ansible.")
_SECRET = _secret_reader(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "is not a token's secret: the UUID that Proxmox showed, alone."
)
_REQUIRED: dict[str, Callable[[Any], str]] = {
    "awx_host": _secret_reader(
        r"(https?://)?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?",
        "is not a name, name:port or URL without a login, such as https://awx.example.com.",
    ),
    "organization": _NAME,
    "image": Text(
        "an image such as registry.example.com/steady-proxmox-ee:2.0.0",
        r"([a-zA-Z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]*)?(@\w+:[0-9a-fA-F]{32,})?",
    ).read,
    "repository": _secret_reader(
        r"(https?|ssh|git)://([^\s:/@]+@)?[^\s/@]+/\S+|([^\s:/@]+@)?[\w.-]+:(?!//)[^\s:@]+|file:///\S+",
        "is not a git URL without a password, such as https://git.example.com/ops/guests.git. "
        "A login belongs in the credential that steady_repository_credential names.",
    ),
    "proxmox_host": _joined,
    **{f"{login}_token_id": _TOKEN_ID for login in LOGINS},
    **{f"{login}_token_secret": _SECRET for login in LOGINS},
}
_READERS: dict[str, Callable[[Any], str]] = {
    **_REQUIRED,
    "proxmox_ca": _certificate,
    "proxmox_fingerprint": _joined,
    "branch": Text("a branch, tag or commit", r"\S+", numeric=True).read,
    "inventory": Text("a path inside the repository", r"(?!/|(.*/)?\.\.(/|$)).+").read,
    "approvers": _names,
    "approver_teams": _names,
    "job_slices": Whole(1).read,
    **{f"{use}_credential": _NAME for use in ("repository", "registry", "vault")},
}


def read_site(variables: Mapping[str, Any], environ: Mapping[str, str]) -> Site:
    """Return the site's values, given the variables that start with PREFIX. Raise one Refusal for all problems."""
    if not variables:
        raise Refusal("No site values are given. Copy the collection's awx/site.yml, fill it in, and add -e @site.yml.")
    known = [PREFIX + name for name in _READERS]
    problems = [f"{name} is not a site value.{suggestion(name, known)}" for name in variables if name not in known]
    given = {name.removeprefix(PREFIX): value for name, value in variables.items() if not is_blank(value)}
    given = {"awx_host": environ.get("CONTROLLER_HOST"), **given}
    site: Site = {}
    for name, read in _READERS.items():
        try:
            with about(PREFIX + name):
                if not is_blank(given.get(name)):
                    site[name] = read(given[name])
                elif name in _REQUIRED:
                    hint = " If it comes from the environment, export it there." if read is _SECRET else ""
                    raise Refusal(f"is missing or blank.{hint}")
        except Refusal as refusal:
            problems.append(str(refusal))
    problems = problems or _connection_problems(site)
    # With a password, each lookup of awx.awx would leave a token behind in AWX.
    if not re.fullmatch(r"[!-~]+", environ.get(TOKEN, "")):
        problems.append(f"{TOKEN} must hold a token of AWX, alone. Add one with the scope Write under Users, Tokens.")
    if problems:
        raise Refusal("\n".join(problems))
    return site


def _connection_problems(site: Site) -> list[str]:
    """Return why the jobs could not connect to Proxmox with these values, in the names of the site's variables."""
    pins = site.get("proxmox_fingerprint")
    options = {"api_host": site["proxmox_host"], "api_fingerprint": None if pins == ABSENT else pins}
    try:
        read_connection({**options, "api_token_id": site["read_token_id"], "api_token_secret": "any"}, {})
    except Refusal as refusal:
        return [re.sub(r"api_(\w+) \(or \w+\)", rf"{PREFIX}proxmox_\1", str(refusal)).replace("ca_path", "a CA")]
    return []


def checksum(secret: str) -> str:
    """Return a short digest that shows whether a secret has changed, since AWX never returns the secret itself.

    The secret is a random UUID, so it cannot be guessed from the digest.
    """
    return hashlib.sha256(secret.encode()).hexdigest()[:8]
