"""The option `replication`: which nodes are to hold a copy of a guest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

from ...._model.errors import Refusal, Refusals, about
from ...._model.mappings import known_entries
from ...._model.values import ABSENT, NODE, excerpt, is_blank
from ..named import by_name, is_absent, is_wanted
from .jobs import SETTINGS

Patch = Mapping[str, Optional[str]]  # None removes a setting


@dataclass(frozen=True)
class Replicas:
    """The declared job settings for each node. `none_at_all` stands for `replication: absent`."""

    nodes: Mapping[str, Patch | None]  # None for a node that is to hold no copy
    none_at_all: bool = False


def read_replicas(given: object) -> Replicas | None:
    """Parse the option `replication`, and return None if it declares nothing. Raise Refusal for invalid input."""
    if is_absent(given):
        return Replicas({}, none_at_all=True)
    if is_blank(given):
        return None
    nodes = {}
    with Refusals() as refusals:
        for node, value in by_name(given, NODE, "{pve1: {}, pve2: {}}").items():
            with refusals.apart(node):
                if node in SETTINGS:
                    raise Refusal(f"is a setting, which belongs under a node, as in {{pve2: {{{node}: ...}}}}.")
                if not is_blank(value):
                    nodes[node] = _patch(value)
    return Replicas(nodes) if nodes else None


def _patch(value: object) -> Patch | None:
    if not isinstance(value, Mapping):
        wanted = is_wanted(value)
        if wanted is None:
            raise Refusal(f'{excerpt(value)} is not true, absent or a mapping such as {{schedule: "*/15"}}.')
        return {} if wanted else None
    patch = {}
    for name, given in known_entries(value, SETTINGS, "setting").items():
        with about(name):
            patch[name] = None if given == ABSENT else SETTINGS[name].read(given)
    return patch
