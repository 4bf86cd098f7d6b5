"""Reads the parts of a guest's firewall."""

from __future__ import annotations

from typing import Any

from ...._api.errors import ApiError, Forbidden
from ...._model.guest import Guest
from ...cluster import Cluster, real_path
from ...shared.firewall.addresses import GUEST
from ...shared.firewall.parts import ALIASES, COMMENTS, PREFIX, RULES, SET, SWITCHES, Parts, as_part, set_part


def read_part(cluster: Cluster, guest: Guest, part: str) -> dict[str, Any]:
    """Return a part's `items` and `digest`. The items of a missing set are None."""
    expected = _expected(cluster, guest)
    return dict(expected[part]) if part in expected else as_part(part, _read_from_server(cluster, guest, part))


def all_parts(cluster: Cluster, guest: Guest) -> list[str]:
    """Return the names of all parts of the guest's firewall, including one for each IP set."""
    sets = {set_part(row["name"]) for row in _read_from_server(cluster, guest, COMMENTS) or ()}
    sets |= {part for part in _expected(cluster, guest) if part.startswith(SET)}
    return [SWITCHES, RULES, ALIASES, COMMENTS, *sorted(sets)]


def _expected(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """Return the parts that a clone gets from a source which another host's plan changes first."""
    related = cluster.expected_source.related if cluster.expected_source and not guest.exists else {}
    return {name.removeprefix(PREFIX): held for name, held in related.items() if name.startswith(PREFIX)}


def _read_from_server(cluster: Cluster, guest: Guest, tail: str) -> Any:
    """Read a part from the server, or return None if there is none.

    A clone gets its source's firewall, and any other new guest one that was left behind under its id.
    """
    if not (guest.vmid or guest.source):
        return None
    try:
        return cluster.read(f"{real_path(guest)}/firewall/{tail}")
    except ApiError as error:
        if "no such IPSet" in str(error) or (isinstance(error, Forbidden) and not (guest.exists or guest.source)):
            return None
        raise


class GuestParts(Parts):
    """The parts of a guest's firewall, as the plan has left them so far."""

    scope = GUEST

    def _read(self, owner: Guest, part: str) -> dict[str, Any]:
        return read_part(self.draft.cluster, owner, part)

    def set_names(self) -> list[str]:
        """Return the names of the guest's IP sets."""
        guest = self.draft.state
        predicted = [name.removeprefix(PREFIX) for name in guest.related if name.startswith(PREFIX)]
        parts = {*predicted, *all_parts(self.draft.cluster, guest)}
        names = sorted(part.removeprefix(SET) for part in parts if part.startswith(SET))
        return [name for name in names if self.ipset(name) is not None]
