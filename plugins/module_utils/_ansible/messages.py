"""Removes from messages what they may not repeat: a secret in any encoding, and more than one line of a value."""

from __future__ import annotations

import base64
import html
import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from .._model.errors import one_line

STARS = "*" * 8
_ALPHANUMERIC = re.compile("[A-Za-z0-9]+")
_SHORTEST_SECRET = 4  # A value such as 1 or on is no secret, and masking it would garble the message.


def fit_to_show(message: str, options: Mapping[str, Any], secrets: Collection[str], variables: Collection[str]) -> str:
    """Return the message masked and then shortened. In the other order, the start of a secret would remain."""
    return shortened(_without_variables(_without_echoes(message, secrets), variables), options)


def shortened(message: str, options: Mapping[str, Any]) -> str:
    """Return the message with each long option value that it quotes reduced to one line."""
    long = {text for given in _texts(options) for text in (given, given.strip()) if one_line(text) != text}
    for text in sorted(long, key=len, reverse=True):
        for spelling in (text, repr(text)[1:-1], quote(text, safe="")):
            message = message.replace(spelling, one_line(text))
    return message


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)


def _without_echoes(message: str, secrets: Collection[str]) -> str:
    """Mask each secret in any encoding that a server or proxy may echo. Ansible masks only the given form."""
    for secret in sorted({secret.strip() for secret in secrets} - {""}, key=len, reverse=True):
        # Building the pattern is slow, and each spelling but base64 keeps the secret's letters and digits.
        plain = _ALPHANUMERIC.findall(secret)
        if len(secret) <= len(message) and (all(run in message for run in plain) or _base64(secret) in message):
            message = re.sub(_any_spelling(secret), STARS, message)
    return message


def _without_variables(message: str, variables: Collection[str]) -> str:
    """Mask the value of each container variable, which is given as NAME=value."""
    pairs = [variable.partition("=") for variable in variables]
    message = _without_echoes(message, [value for _, _, value in pairs if len(value) >= _SHORTEST_SECRET])
    for name, _, value in pairs:
        if 0 < len(value) < _SHORTEST_SECRET:
            message = re.sub(rf"({re.escape(name)}(?:=|%3[Dd]))(?:{_any_spelling(value)})", rf"\1{STARS}", message)
    return message


def _base64(secret: str) -> str:
    return base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")


def _any_spelling(secret: str) -> str:
    """Return a pattern for the secret in which each character may be encoded, since encoders differ on which."""
    spelled = "".join(map(_spellings_of, secret))
    return f"{spelled}|{re.escape(_base64(secret))}=*" if len(secret) >= _SHORTEST_SECRET else spelled


def _spellings_of(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    data = character.encode(errors="replace")
    percent = "".join(f"%{byte:02X}" for byte in data)
    forms = {character, percent, percent.lower(), quote(percent), quote_plus(data), data.decode("latin-1")}
    forms |= {json.dumps(character)[1:-1], f"\\{character}", html.escape(character), f"&#{ord(character)};"}
    forms |= {repr(data)[2:-1], f"\\x{{{ord(character):x}}}"}  # as Python and Perl print it
    return f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"
