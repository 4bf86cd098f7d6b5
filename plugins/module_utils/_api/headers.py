"""The secret HTTP headers that a proxy in front of the API asks for."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .._model.errors import Refusal
from .._model.values import ABSENT

Headers = tuple[tuple[str, str], ...]

_NAME, _VALUE = re.compile(r"[\w.-]+", re.ASCII), re.compile(r"[\t -~]*")
_RESERVED = ("content-length", "content-type", "csrfpreventiontoken", "transfer-encoding")
_FORMS = "takes a mapping of names to values, that mapping as JSON, or a line NAME: VALUE for each header."


def read_headers(given: Any, by_token: bool) -> Headers:
    """Return the names and values, without those that are empty or absent. No refusal quotes a value."""
    headers: dict[str, tuple[str, str]] = {}
    for name, value in _pairs(given):
        if not _NAME.fullmatch(name) or value is None:
            raise Refusal(f"{_FORMS} Put a value with a comma or a colon in quotes.")
        if not isinstance(value, str):
            raise Refusal(f"the value of {name} is not text. Put it in quotes.")
        value = value.strip()
        if value in ("", ABSENT):
            continue
        if not _VALUE.fullmatch(value):
            raise Refusal(f"the value of {name} must be one line of ASCII.")
        if name.lower() in _RESERVED:
            raise Refusal(f"{name} is set by the collection. Leave it out.")
        if name.lower() == "authorization" and by_token:
            raise Refusal("Authorization carries the API token. Let the proxy read another header, or use a password.")
        if name.lower() in headers:
            raise Refusal(f"{name} is given twice. Keep one.")
        headers[name.lower()] = name, value
    return tuple(headers.values())


def header_secrets(headers: Headers) -> set[str]:
    """Return each value, and the credential alone in `Bearer CREDENTIAL` or `Basic CREDENTIAL`."""
    values = {value for _, value in headers}
    return values | {re.sub(r"(?i)^(bearer|basic)\s+", "", value) for value in values}


def _pairs(given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = json.loads(given)
        except ValueError:
            raise Refusal("is not valid JSON. Put each name and each value in double quotes.") from None
    if isinstance(given, Mapping):
        return [(str(name).strip(), value) for name, value in given.items()]
    if not isinstance(given, str):
        raise Refusal(_FORMS)
    lines = [line.partition(":") for line in given.splitlines() if line.strip() not in ("", ABSENT)]
    return [(name.strip(), value if colon else None) for name, colon, value in lines]
