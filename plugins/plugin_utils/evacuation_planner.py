"""Finds a new node for each guest of the one that is emptied, and the order in which they move."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from ..module_utils._ansible.evacuation_job import EVACUATE
from ..module_utils._engine.fleet import batches
from ..module_utils._engine.handle import STEP
from ..module_utils._model.errors import Refusal
from ..module_utils._model.nodes import read_nodes
from .evacuation_source import Source, sid_of
from .fleet_hosts import Host
from .fleet_planner import Fleet
from .variable_slips import heeding_slips

AT_ONCE = "2"
# What says which guest is meant (a config may rename it), and how it may move.
_OPTIONS = (
    *("vmid", "name", "type", "config", "extra_config", "state", "allow_template"),
    *("node", "disks", "restart", "shutdown_timeout"),
)

Result = dict[str, Any]


def move_options(host: Host) -> dict[str, Any]:
    return {**host.connection, **{name: host.options[name] for name in _OPTIONS if name in host.options}}


def plan_evacuation(fleet: Fleet, source: Source) -> Fleet:
    """Gives every host its result, and returns those that have a guest on the node."""
    if not source.online:
        raise Refusal(f"guest_from: {source.node} is offline, and no guest can migrate from it. Bring it back first.")
    by_name = {host.name: host for resident in source.residents for host in resident.hosts}
    for host in fleet.hosts:
        host.result = {} if host.name in by_name else {"changed": False}
    movers = fleet.narrowed([host for host in fleet.hosts if host.name in by_name])
    planner = _Planner(movers, source)
    for host in sorted(movers.hosts, key=lambda host: _has_choice(host, source.node)):
        if not host.result:
            planner.place(host)
    movers.refuse_twins()
    return movers


def order_moves(movers: Fleet, serial: Sequence[str]) -> list[list[str]]:
    """The batches. Each result's `needs` has the hosts whose failure keeps it from moving."""
    results = {host.name: host.result for host in movers.hosts if host.result["changed"]}
    # A partner has been taken along by then, so its turn only sees it arrive.
    partners = {name: 1 for name, result in results.items() if result.get("needs")}
    formed = batches(list(results), results, serial or [AT_ONCE], partners)
    for earlier, batch in zip(formed, formed[1:] if serial else ()):
        for name in batch:
            results[name]["needs"] = [*results[name].get("needs", ()), *earlier]
    return formed


class _Planner:
    def __init__(self, fleet: Fleet, source: Source) -> None:
        self._fleet, self._source = fleet, source
        self._hosts = {sid_of(each.row): each.hosts[0] for each in source.residents if each.hosts}
        self._arriving: Counter[str] = Counter()
        self._placed: dict[str, str] = {}

    def place(self, host: Host) -> None:
        """HA takes a guest's partners along, so its node must do for each of them."""
        barred: dict[str, str] = {}
        while (result := self._plan(host, self._fleet.kept_nodes.get(host.name), barred))["changed"]:
            node = result["fleet"]["arrival"]["node"]
            try:
                partners = self._plan_partners(host, _taken_along(result, node), node)
            except Refusal as refusal:
                barred[node] = str(refusal)
                continue
            self._settle(host, result)
            for partner, planned in partners:
                self._settle(partner, {**planned, "needs": [host.name]})
            return
        causes = dict.fromkeys(barred.values())
        host.result = {**result, "msg": " ".join([result["msg"], *causes])} if result.get("failed") else result

    def _plan_partners(self, host: Host, sids: Sequence[str], node: str) -> list[tuple[Host, Result]]:
        planned = []
        for sid in sids:
            partner = self._hosts.get(sid)
            if partner:
                result = self._plan(partner, node, ())
                if result.get("failed"):
                    raise Refusal(f"Its partner {result['msg']}")
                planned += [(partner, result)] if result["changed"] else []
            elif self._is_restarted(sid) and host.text("restart").lower() in ("", "never"):
                raise Refusal(
                    f"Its partner {sid} is no host of this run, and HA would restart that container. To agree, set "
                    f"guest_restart: if_pending for {host.name}."
                )
        return planned

    def _is_restarted(self, sid: str) -> bool:
        return sid.startswith("ct:") and self._source.guests.get(sid, {}).get("state") != "stopped"

    def _plan(self, host: Host, to: str | None, barred: Collection[str]) -> Result:
        if host.error or host.text("state").lower() == "absent":
            reason = host.error or "is declared absent, so it is not moved. Run apply, which destroys it."
            return {"failed": True, "changed": False, "msg": f"{host.name}: {reason}"}
        wish = {"node": self._source.node, "to": to, "barred": list(barred), "placed": dict(self._placed)}
        private = {STEP: EVACUATE, EVACUATE: wish, "arriving": dict(self._arriving)}
        result = self._fleet.call("guest_plan", {**move_options(host), "guest": private})
        return heeding_slips(result, host.slips, host.name)

    def _settle(self, host: Host, result: Result) -> None:
        host.result, arrival = result, result["fleet"]["arrival"]
        self._arriving[arrival["node"]] += arrival["memory"]
        self._placed[sid_of(result["guest"])] = arrival["node"]


def leaving(movers: Fleet) -> set[str]:
    """The guests that the plans take off the node, by their ids in HA."""
    results = [host.result for host in movers.hosts if host.result["changed"]]
    partners = (sid for each in results for sid in _taken_along(each, each["fleet"]["arrival"]["node"]))
    return {*(sid_of(each["guest"]) for each in results), *partners}


def _taken_along(result: Result, node: str) -> list[str]:
    moves = (each for each in result["changes"] if each["key"].startswith("partner."))
    return [each["key"].split(".")[1] for each in moves if each["after"].partition(",")[0] == node]


def _has_choice(host: Host, node: str) -> bool:
    """Those without one are placed first, so that the others count them."""
    with suppress(Refusal):  # its plan reports that
        nodes = read_nodes(host.options.get("node"))
        return nodes is None or len(set(nodes.names) - {node}) != 1
    return False
