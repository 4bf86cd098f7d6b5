"""What goes because a run takes all of its members, such as a backup job. No guest's own plan can see that."""

from __future__ import annotations

from dataclasses import asdict, replace

from ..module_utils._ansible.diff import diff_of
from ..module_utils._engine.handle import read_handle
from ..module_utils._model.changes import DESTROYED, Change
from ..module_utils._model.errors import listed
from .fleet_hosts import Host
from .fleet_planner import Fleet
from .fleet_shown import reshow, shown_by


def show_emptied(fleet: Fleet) -> None:
    """In the diff of the last host, though any of them may turn out to be the last."""
    leaving: dict[tuple[object, str], list[Host]] = {}
    for host in fleet.hosts:
        for key in host.result.get("fleet", {}).get("leaves", ()):
            leaving.setdefault((fleet.certificates_of(host) or host.address, key), []).append(host)
    for (_, key), hosts in leaving.items():
        members = set(hosts[0].result["fleet"]["leaves"][key])
        if len(members) < 2 or not members <= {read_handle(host.result["guest"]).vmid for host in hosts}:
            continue
        change = Change(key, "present, until the last of its members goes", DESTROYED)
        for host in hosts:
            shown = shown_by(host)
            reshow(host, replace(shown, passing=(*shown.passing, change)))
        _add_to_diff(hosts[-1], change)
        fleet.warnings.append(
            f"{listed(host.name for host in hosts)} are all members that {key} has, so it is deleted."
        )


def _add_to_diff(host: Host, change: Change) -> None:
    result, shown = host.result, shown_by(host)
    reshow(host, replace(shown, changes=(*(each for each in shown.changes if each.key != change.key), change)))
    result["changes"] = [*(each for each in result["changes"] if each["key"] != change.key), asdict(change)]
    result["diff"] = diff_of(result["diff"]["before_header"], [Change(**each) for each in result["changes"]])
