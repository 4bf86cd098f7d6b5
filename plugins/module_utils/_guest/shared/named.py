"""Parses options that list names, such as those of jobs, nodes or slots."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..._engine.options import Options, optional
from ..._model.errors import Refusal, listed, warn_about_input
from ..._model.mappings import unknown_key
from ..._model.values import ABSENT, Joined, Text, excerpt, is_blank, truth

_SLOTS = Joined(Text("a slot such as scsi1 or mp0", r"(ide|sata|scsi|virtio|mp|efidisk|tpmstate)\d+|rootfs"), ",")


def read_slots(options: Options, name: str) -> tuple[str, ...]:
    """Return the slots that an option lists."""
    return tuple(_SLOTS.split(optional(options, name, _SLOTS) or ""))


def by_name(given: object, kind: Text, example: str) -> dict[str, Any]:
    """Return the option as a mapping by name, keeping blank entries. Refuse an invalid or repeated name.

    The option may also be JSON, a list, or comma-separated text as a survey gives it; each listed name maps to True.
    `kind` validates a name, and `example` is quoted in messages.
    """
    if isinstance(given, str):
        given = _from_text(given)
    if isinstance(given, list) and not any(isinstance(item, (Mapping, list)) for item in given):
        return {kind.read(item): True for item in given if not is_blank(item)}
    if not isinstance(given, Mapping):
        raise Refusal(f"{excerpt(given)} is neither a list of names nor a mapping such as {example}.")
    entries: dict[str, Any] = {}
    for key, value in given.items():
        try:
            name = kind.read(key)
        except Refusal as refusal:
            raise unknown_key(given, key, str(refusal)) from None
        if name in entries:
            raise Refusal(f"{name} is given twice. Keep one.")
        entries[name] = value
    warn_about_bare_names(entries, example)
    return entries


def warn_about_bare_names(entries: Mapping[Any, Any], example: str) -> None:
    """Warn of names without a value, such as `new` in {new, old: absent}, which would only remove `old`."""
    bare = [name for name, value in entries.items() if value is None]
    if bare:
        warn_about_input(
            f"a name without a value is not given, so nothing is done for {listed(bare)}. Write {example}."
        )


def is_wanted(value: object) -> bool | None:
    """Return True for a true value, False for a false one or `absent`, and None for anything else."""
    return False if is_absent(value) else truth(value)


def is_absent(value: object) -> bool:
    """Return whether the value is the word `absent`, ignoring case and surrounding spaces."""
    return isinstance(value, str) and value.strip().lower() == ABSENT


def _from_text(text: str) -> object:
    if text.lstrip()[:1] not in ("{", "["):
        return text.split(",")
    try:
        return json.loads(text)
    except ValueError:
        return text
