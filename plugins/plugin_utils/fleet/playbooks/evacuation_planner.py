"""Finds a new node for each guest of the one that is emptied."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._guest.aspects.placement.evacuation import Evacuation
from ....module_utils._guest.cluster import Cluster
from ....module_utils._model.errors import Refusal
from ....module_utils._model.nodes import read_nodes
from ....module_utils._model.values import truth
from ..engine import GuestPlan
from ..inputs.hosts import Host
from ..planning.nodes import partners_moved
from ..planning.planner import Fleet
from ..planning.post_tasks import require_note_privilege
from .evacuation_source import Resident, Source, sid_of

# The options that identify the guest (a config may rename it), and say how it may move.
_OPTIONS = (
    *("vmid", "name", "type", "config", "extra_config", "state", "allow_template"),
    *("node", "disks", "restart", "shutdown_timeout"),
)
_MOST_TASKS = 1000


class Moves:
    """The plans that move the guests off one node.

    `fleet` has the hosts whose guests are on that node, and those whose earlier move must be checked again.
    """

    def __init__(self, fleet: Fleet, source: Source, is_rolling: bool) -> None:
        if not source.online:
            raise Refusal(
                f"guest_from: {source.node} is offline, and no guest can migrate from it. Bring it back first."
            )
        residents = {host.name for resident in source.residents for host in resident.hosts}
        self.source, self.fleet = source, fleet.narrowed([host for host in fleet.hosts if host.name in residents])
        self.leaders: dict[str, str] = {}  # for each host that HA takes along, the host whose move does that
        self._hosts = {sid_of(each.row): each.hosts[0] for each in source.residents if each.hosts}
        self._arriving: Counter[str] = Counter()
        self._placed: dict[str, str] = {}
        self._is_rolling = is_rolling
        for host in sorted(self.fleet.hosts, key=lambda host: _has_choice(host, source.node)):
            if host.name not in self.leaders:
                self._place(host)
        self.fleet.hosts = [*self._in_doubt(residents), *self.fleet.hosts]
        self.fleet.refuse_twins()

    @property
    def staying(self) -> list[Resident]:
        """Return the guests that no plan takes off the node."""
        plans = [host.plan for host in self.fleet.hosts if host.plan.has_changes]
        leaving = {sid for plan in plans for sid in (plan.ha_id, *_taken_along(plan))}
        return [resident for resident in self.source.residents if sid_of(resident.row) not in leaving]

    def waits_for(self, host: Host) -> Any:
        """Return the host's wait_for_ip for after a restart. A rolling run waits unless the host says otherwise."""
        return host.options.get("wait_for_ip", self._is_rolling)

    def _in_doubt(self, residents: Collection[str]) -> Iterator[Host]:
        """Yield the hosts whose guests have already moved, but are stopped, unchecked or yet to report an address."""
        for guest in self.source.elsewhere:
            state = guest.row["state"] if guest.row["type"] == "ct" else None  # only containers restart
            for host in (host for host in guest.hosts if host.name not in residents):
                is_wanted = truth(self.waits_for(host)) is not False  # it may also name a family
                waits = state == "started" and is_wanted and self._may_have_moved(host, guest)
                if waits or state == "stopped" or host.post_tasks:
                    plan = self._plan(host, None, (), wait_for_ip=waits and self.waits_for(host))
                    if replace(host, plan=plan).is_in_doubt:
                        host.plan = plan
                        yield host

    def _may_have_moved(self, host: Host, guest: Resident) -> bool:
        """Return whether the source node lists a migration of the container, or the login cannot rule one out."""

        def look(cluster: Cluster) -> Result:
            path = f"nodes/{self.source.node}"
            lists = [
                cluster.read_lasting(f"{path}/tasks", typefilter=each, source="all", limit=_MOST_TASKS) or ()
                for each in ("vzmigrate", "hamigrate")
            ]
            is_known = cluster.has_privilege(f"/{path}", "Sys.Audit")
            return {
                "stayed": is_known and all(str(row["id"]) != str(guest.row["vmid"]) for rows in lists for row in rows)
            }

        return not self.fleet.engine.ask(host.connection, look).get("stayed")

    def _place(self, host: Host) -> None:
        """Plan the host's move to a node that also suits each partner that HA takes along, and plan those partners."""
        barred: dict[str, str] = {}
        while (plan := self._plan(host, self.fleet.kept_nodes.get(host.name), barred)).has_changes and plan.arrival:
            try:
                partners = self._plan_partners(host, _taken_along(plan), plan.arrival.node)
            except Refusal as refusal:
                barred[plan.arrival.node] = str(refusal)
                continue
            for each, planned in [(host, plan), *partners]:
                self._settle(each, planned)
            self.leaders.update({partner.name: host.name for partner, _ in partners})
            return
        causes = dict.fromkeys(barred.values())
        host.plan = GuestPlan.refused(" ".join([plan.result["msg"], *causes])) if plan.is_refused else plan

    def _plan_partners(self, host: Host, sids: Sequence[str], node: str) -> list[tuple[Host, GuestPlan]]:
        """Return the partners that move along to the node, with their plans. Raise a Refusal if one cannot."""
        planned = []
        for sid in sids:
            partner = self._hosts.get(sid)
            if partner:
                plan = self._plan(partner, node, ())
                if plan.is_refused:
                    raise Refusal(f"Its partner {plan.result['msg']}")
                planned += [(partner, plan)] if plan.has_changes else []
            elif self._is_restarted(sid) and host.text("restart").lower() in ("", "never"):
                raise Refusal(
                    f"Its partner {sid} is no host of this run, and HA would restart that container. To agree, set "
                    f"guest_restart: if_pending for {host.name}."
                )
        return planned

    def _is_restarted(self, sid: str) -> bool:
        return sid.startswith("ct:") and self.source.guests.get(sid, {}).get("state") != "stopped"

    def _plan(self, host: Host, to: str | None, barred: Collection[str], **more: Any) -> GuestPlan:
        """Plan the host's move to the node `to`, or else to any node that is not `barred`."""
        if host.error or host.is_absent:
            reason = host.error or "is declared absent, so it is not moved. Run apply, which destroys it."
            return GuestPlan.refused(f"{host.name}: {reason}")
        spec = Evacuation(self.source.node, to, list(barred), dict(self._placed))
        options, engine = {**_move_options(host), **more}, self.fleet.engine
        plan = engine.plan(options, FleetLoad(dict(self._arriving)), evacuation=spec)
        return require_note_privilege(engine, host, plan)

    def _settle(self, host: Host, plan: GuestPlan) -> None:
        """Give the host its plan, and count its guest on the new node."""
        host.plan = plan
        if plan.arrival:
            self._arriving[plan.arrival.node] += plan.arrival.memory
            self._placed[plan.ha_id] = plan.arrival.node


def _move_options(host: Host) -> dict[str, Any]:
    return {**host.connection, **{name: host.options[name] for name in _OPTIONS if name in host.options}}


def _taken_along(plan: GuestPlan) -> list[str]:
    """Return the ids in HA of the guests that follow this plan's guest to its new node."""
    return [sid for sid, node in partners_moved(plan).items() if plan.arrival and node == plan.arrival.node]


def _has_choice(host: Host, node: str) -> bool:
    """Return whether the guest may go to several nodes. Guests with no choice are placed first, for others to count."""
    with suppress(Refusal):  # its plan reports that
        nodes = read_nodes(host.options.get("node"))
        return nodes is None or len(set(nodes.names) - {node}) != 1
    return False
