"""Describes and reads a module's options. The descriptions are entries of an Ansible argument spec."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.errors import Refusals, about
from .._model.values import Kind, is_blank

ArgumentSpec = dict[str, dict[str, Any]]
Options = Mapping[str, Any]

TEXT = {"type": "str"}
NUMBER = {"type": "int"}
SWITCH = {"type": "bool"}
OFF = {"type": "bool", "default": False}
MAPPING = {"type": "dict"}
TYPE = {"type": "str", "choices": ["vm", "ct"], "default": "vm"}
FREE = {"type": "raw"}
SECRET = {"type": "str", "no_log": True}


def optional(options: Options, name: str, kind: Kind) -> str | None:
    """Return the option's text as `kind` reads it, or None if it is blank."""
    if is_blank(options.get(name)):
        return None
    with about(name):
        return kind.read(options[name])


def optionals(options: Options, **kinds: Kind) -> dict[str, Any]:
    """Return each named option as `optional` reads it. Raises one Refusal for all that are wrong."""
    read = dict.fromkeys(kinds)
    with Refusals() as refusals:
        for name in (name for name in kinds if not is_blank(options.get(name))):
            with refusals.apart(name):
                read[name] = kinds[name].read(options[name])
    return read
