"""Reads the parts of a guest's firewall."""

from __future__ import annotations

from typing import Any

from ...._api.errors import ApiError, Forbidden
from ...._model.guest import Guest
from ...cluster import Cluster, real_path
from ...shared.firewall.addresses import GUEST
from ...shared.firewall.parts import ALIASES, COMMENTS, PREFIX, RULES, SET, SWITCHES, Parts, as_part, set_part


def read_part(cluster: Cluster, guest: Guest, part: str) -> dict[str, Any]:
    """Return its `items`, which are None for a set that is not there, and its `digest`."""
    expected = _expected(cluster, guest)
    return dict(expected[part]) if part in expected else as_part(part, _ask(cluster, guest, part))


def all_parts(cluster: Cluster, guest: Guest) -> list[str]:
    sets = {set_part(row["name"]) for row in _ask(cluster, guest, COMMENTS) or ()}
    sets |= {part for part in _expected(cluster, guest) if part.startswith(SET)}
    return [SWITCHES, RULES, ALIASES, COMMENTS, *sorted(sets)]


def _expected(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """The parts that a clone gets from a source which another host's plan changes first."""
    around = cluster.expected_source.related if cluster.expected_source and not guest.exists else {}
    return {name.removeprefix(PREFIX): held for name, held in around.items() if name.startswith(PREFIX)}


def _ask(cluster: Cluster, guest: Guest, tail: str) -> Any:
    """A clone gets its source's firewall, and any other new guest one that was left behind under its id."""
    if not (guest.vmid or guest.source):
        return None
    try:
        return cluster.read(f"{real_path(guest)}/firewall/{tail}")
    except ApiError as error:
        if "no such IPSet" in str(error) or (isinstance(error, Forbidden) and not (guest.exists or guest.source)):
            return None
        raise


class GuestParts(Parts):
    scope = GUEST

    def _read(self, owner: Guest, part: str) -> dict[str, Any]:
        return read_part(self.draft.cluster, owner, part)

    def set_names(self) -> list[str]:
        guest = self.draft.state
        predicted = [name.removeprefix(PREFIX) for name in guest.related if name.startswith(PREFIX)]
        parts = {*predicted, *all_parts(self.draft.cluster, guest)}
        names = sorted(part.removeprefix(SET) for part in parts if part.startswith(SET))
        return [name for name in names if self.ipset(name) is not None]
