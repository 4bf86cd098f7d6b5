"""Checks of the keys in a user's mapping. An unknown key is an error whatever its value.

Inside braces, YAML reads `cores:4`, and whatever follows a comma, as a key with a null value. A reader that dropped
blank values before it checked their keys would silently lose what the user wrote.
"""

from __future__ import annotations

import ipaddress
import itertools
import re
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from typing import Any

from .errors import Refusal, Refusals, listed, one_line, suggestion
from .values import excerpt, is_blank, spellings

_SECRET = re.compile(r"passw|secret|^(env|url|user_data)$")
_PAIRS = [re.compile(pattern, re.DOTALL) for pattern in (r"([^:=]+)([:=])\s*(.*)", r"(\S+)(\s)\s*(.*)")]


def known_entries(
    given: Mapping[Any, Any], known: Collection[str], noun: str = "key", refusals: Refusals | None = None
) -> dict[str, Any]:
    """Return the entries that are not blank, under their known spelling.

    Unknown and repeated keys are refused. With `refusals` the reasons are added there instead of raised, so that the
    caller can go on to check the values.
    """
    entries: dict[str, Any] = {}
    with nullcontext(refusals) if refusals else Refusals() as found:
        for key, value in given.items():
            name = next((each for each in spellings(str(key).strip()) if each in known), None)
            if name is None:
                hint = suggestion(str(key), known) or f" It takes {listed(known)}."
                found.reasons += unknown_key(given, key, f"there is no {noun} {excerpt(key)}.{hint}").reasons
            elif not is_blank(value):
                if name in entries:
                    found.reasons.append(f"{name} is given twice. Keep one.")
                entries[name] = value
    return entries


def appended_key(key: object) -> str | None:
    """Return KEY for a key written as `KEY+`, and None for any other, such as the name g++."""
    text = str(key).strip()
    return (text[:-1].rstrip() or None) if text.endswith("+") and not text.endswith("++") else None


def unknown_key(given: object, key: object, complaint: str) -> Refusal:
    """Return a refusal with the complaint, and advice on quoting if a comma may have split the key off a value."""
    split = value_split_at_commas(given, key)
    if split and _SECRET.search(split[0]):  # the key is a piece of the secret
        return Refusal(f"{split[0]}: inside braces, a comma ends the value. Put it in quotes.")
    return Refusal(f"{complaint} {comma_advice(*split)}" if split else complaint)


def value_split_at_commas(given: object, key: object) -> tuple[str, str] | None:
    """Return the name and whole value of the entry that YAML split at its commas to give `key`, or None.

    For `{tags: a,b}`, which YAML reads as `{tags: a, b: null}`, the key `b` gives `("tags", "a,b")`.
    """
    if not isinstance(given, Mapping) or given.get(key, "") is not None:
        return None
    keys = list(given)
    start = next((index for index in range(keys.index(key), -1, -1) if given[keys[index]] is not None), None)
    if start is None or isinstance(given[keys[start]], (Mapping, list)) or is_blank(given[keys[start]]):
        return None
    rest = itertools.takewhile(lambda each: given[each] is None, keys[start + 1 :])
    return str(keys[start]), ",".join(map(str, [given[keys[start]], *rest]))


def comma_advice(name: str, value: str) -> str:
    """Return the sentence that tells the user to quote a value with commas."""
    return f'Inside braces a comma ends a value, so if this is a part of {name}, write {name}: "{one_line(value)}".'


def refuse_yaml_typos(given: object, secret: bool = False) -> None:
    """Refuse, at any depth, the keys that come from a YAML typo, such as `cores:4` or an unquoted `no`.

    This also covers mappings whose keys the user chooses freely. With `secret`, no refusal quotes the input.
    """
    if not isinstance(given, (dict, list)):
        return
    with Refusals() as refusals:
        for item in given if isinstance(given, list) else ():
            with refusals.apart():
                refuse_yaml_typos(item, secret)
        if isinstance(given, dict):
            for key, value in given.items():
                # YAML reads a key such as no or on as a boolean, which arrives here as text.
                if key in ("True", "False") and not secret:
                    refusals.reasons.append(f"YAML has read a key as the boolean {key.lower()}. Put it in quotes.")
                elif value is None:
                    _refuse_pair(given, key, secret)  # the keys after it may be further pieces of the same value
                elif isinstance(value, (dict, list)):
                    with refusals.apart(str(key)):
                        refuse_yaml_typos(value, secret or bool(_SECRET.search(str(key))))


def _refuse_pair(given: Mapping[Any, Any], key: object, secret: bool) -> None:
    """Refuse a key without a value that looks like `name:value`, `name=value` or `name value`."""
    pair = next(filter(None, (pattern.fullmatch(str(key).strip()) for pattern in _PAIRS)), None)
    if not pair or _is_address(pair[0]):
        return
    name, sign, value = pair.groups()
    split = value_split_at_commas(given, key)
    if secret or (split and _SECRET.search(split[0])):
        raise Refusal(
            "YAML has read a part of a secret as a key. Write NAME: VALUE, with a space after the colon, "
            "and put a value with a comma in quotes."
        )
    name, value = one_line(name.strip()), "..." if _SECRET.search(name) else one_line(value)
    complaint = f"YAML has read {name}{sign}{value} as a key without a value."
    if sign != ":" and split:
        raise Refusal(f"{complaint} {comma_advice(*split)} Otherwise write {name}: {value}")
    raise Refusal(f"{complaint} Write {name}: {value} with a space after the colon.")


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_interface(text)
    except ValueError:
        return False
    return True
