"""Finds the hosts whose guests are cloned from the guest of another host of the same run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ..engine import Engine
from ..inputs.hosts import Host


def clone_sources(
    hosts: Sequence[Host], engine: Engine, on_same_cluster: Callable[[Host, Host], bool]
) -> dict[str, Host]:
    """Return, by the name of each host that is cloned from another host's guest, that other host."""
    declaring: dict[str, list[Host]] = {}  # by vmid, and by the guest's name
    for host in hosts:
        for key in {host.text("vmid"), (host.text("name") or host.name).lower()} - {""}:
            declaring.setdefault(key, []).append(host)
    some_lack_vmid = any(not host.text("vmid") for host in hosts)
    names: dict[str, dict[str, str]] = {}  # by address and vmid

    def candidates(clone: Host) -> list[Host]:
        if clone.source in declaring or not (some_lack_vmid and clone.source.isdecimal()):
            return declaring.get(clone.source, [])
        # The source is given by its vmid, while its own host may declare only its name.
        if clone.address not in names:
            guests = engine.census(clone.connection, with_guests=True).get("guests", ())
            names[clone.address] = {str(guest["vmid"]): str(guest["name"]).lower() for guest in guests}
        namesakes = declaring.get(names[clone.address].get(clone.source, ""), ())
        return [each for each in namesakes if not each.text("vmid")]

    sources = {}
    for host in hosts:
        others = (each for each in candidates(host) if each is not host and each.type == host.type)
        if found := [each for each in others if on_same_cluster(each, host)]:
            sources[host.name] = min(found, key=partial(_preference, host))
    return sources


def _preference(clone: Host, source: Host) -> tuple[bool, bool]:
    """Return a sort key that ranks sources as the engine does: templates first, then those on the clone's node."""
    return source.text("state").lower() != "template", source.text("node") != clone.text("node")
