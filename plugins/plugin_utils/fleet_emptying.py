"""What a run takes too many members from, such as a backup job. No guest's own plan can see that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace

from ..module_utils._ansible.diff import diff_of
from ..module_utils._engine.handle import read_handle
from ..module_utils._model.changes import DESTROYED, Change
from ..module_utils._model.errors import listed, some
from .fleet_hosts import Host
from .fleet_planner import Fleet
from .fleet_shown import reshow, shown_by


def refuse_emptying(fleet: Fleet) -> None:
    """All that ask to leave, as it would be chance which of them the run refuses half-way."""
    refusals = {}
    for key, hosts, staying in _departures(fleet):
        for host in hosts:
            fewest = host.result["fleet"]["leaves"][key]["fewest"]
            if len(staying) < fewest:
                refusals[host.name] = (
                    f"{host.name}: {some(each.name for each in hosts)} all leave {key}, which must keep "
                    f"{'a member' if fewest == 1 else f'{fewest} members'}, so this host changed nothing. "
                    "Add other guests first, or delete it in Proxmox and take it out of the declaration."
                )
    for host in (host for host in fleet.hosts if host.name in refusals):
        host.result = {"failed": True, "changed": False, "msg": refusals[host.name]}


def show_emptied(fleet: Fleet) -> None:
    """In the diff of the last host, though any of them may turn out to be the last."""
    for key, hosts, staying in _departures(fleet):
        if staying:
            continue
        change = Change(key, "present, until the last of its members goes", DESTROYED)
        for host in hosts:
            shown = shown_by(host)
            reshow(host, replace(shown, passing=(*shown.passing, change)))
        _add_to_diff(hosts[-1], change)
        fleet.warnings.append(
            f"{listed(host.name for host in hosts)} are all members that {key} has, so it is deleted."
        )


def _departures(fleet: Fleet) -> Iterator[tuple[str, list[Host], set[int]]]:
    """Each thing that several hosts leave, with those hosts and the members that stay."""
    leaving: dict[tuple[object, str], list[Host]] = {}
    for host in fleet.hosts:
        for key in host.result.get("fleet", {}).get("leaves", ()):
            leaving.setdefault((fleet.certificates_of(host) or host.address, key), []).append(host)
    for (_, key), hosts in leaving.items():
        if len(hosts) > 1:
            members = hosts[0].result["fleet"]["leaves"][key]["members"]
            yield key, hosts, set(members) - {read_handle(host.result["guest"]).vmid for host in hosts}


def _add_to_diff(host: Host, change: Change) -> None:
    result, shown = host.result, shown_by(host)
    reshow(host, replace(shown, changes=(*(each for each in shown.changes if each.key != change.key), change)))
    result["changes"] = [*(each for each in result["changes"] if each["key"] != change.key), asdict(change)]
    result["diff"] = diff_of(result["diff"]["before_header"], [Change(**each) for each in result["changes"]])
