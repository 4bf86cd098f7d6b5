"""What the planning task of a playbook has read, and what it leaves for the plays that follow."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ....module_utils._engine.options import Options
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._model.errors import Refusal, some
from ..approval.saved_plan import Stale
from ..engine import GuestPlan
from ..inputs.coverage import Coverage
from ..inputs.hosts import Host
from ..inputs.predecessors import oriented, predecessors
from ..inputs.settings import Settings
from ..running.run import Run, Store, Turn
from .planner import Fleet

PlanGuest = Callable[[Host, Options, FleetLoad], GuestPlan]


@dataclass
class Scope:
    fleet: Fleet
    settings: Settings
    store: Store
    check_mode: bool
    say: Callable[[str], None]
    inventory: Collection[str] = ()  # all declared hosts, selected or not
    strays: Collection[str] = ()  # hosts that destroy has added, for guests that the inventory no longer has
    overrides: Mapping[str, Any] = field(default_factory=dict)  # the run's own guest_state and guest_safeguard
    coverage: Callable[[], Coverage] = Coverage  # called only if an owner has a guest without a host
    empty_groups: Sequence[Host] = ()  # a stand-in for each group that has guest_owner and no hosts
    may_prune: bool = False
    awx_job: str | None = None
    forks: int = 5
    plan_guest: PlanGuest | None = None  # in place of the engine, for the playbook restore
    groups: Mapping[str, Collection[str]] = field(default_factory=dict)  # the inventory's, each with its hosts
    artifacts: dict[str, Any] = field(default_factory=dict)  # for the later jobs of a workflow
    _in_doubt: dict[str, int] = field(default_factory=dict, init=False)  # the batch of each such host

    @cached_property
    def waits(self) -> dict[str, set[str]]:
        """Return the selected hosts that each one waits for by guest_after. Refuse a cycle and an unknown name."""
        hosts = {host.name: host for host in self.fleet.hosts}
        named = {host.name: host.after for host in (*hosts.values(), *self.fleet.others)}
        removed = {name for name, host in hosts.items() if host.text("state").lower() == "absent"}
        return oriented(predecessors(named, self.groups, hosts), hosts, removed)

    def new_run(self) -> Run:
        """Store each host's plan, and return a run in which the refused hosts fail."""
        hosts = self.fleet.hosts
        # These get no turn, so they never prove to be well.
        self._in_doubt = {host.name: -1 for host in hosts if host.plan.is_refused and host.is_in_doubt}
        for host in hosts:
            plan = {key: value for key, value in host.plan.result.items() if key != "warnings"}
            self.store.write("plan", plan, host.name)
        pruned = self.fleet.pruned
        # The first host stands in for the pruned guests in the recap.
        changing = [host for host in hosts if host.plan.has_changes or (host is hosts[0] and pruned)]
        return Run(
            [host.name for host in hosts],
            complaints={host.name: host.plan.result["msg"] for host in hosts if host.plan.is_refused},
            noted=[host.name for host in changing if self.check_mode],
            not_pruned={each.name: each.plan.result["msg"] for each in pruned if each.plan.is_refused},
            would_prune=self.check_mode and any(each.plan.has_changes for each in pruned),
            registered=[host.name for host in hosts if host.has_result],
        )

    def add_turn(self, run: Run, host: Host, turn: Turn) -> None:
        """Store a host's turn, with its task files, and put the host into its batch. Batches come in their order.

        A guest is restarted only once those in doubt have proved to be well.
        """
        plan = host.plan
        in_doubt = [name for name, batch in self._in_doubt.items() if batch < turn.batch] if plan.restarts else []
        if host.is_in_doubt:
            self._in_doubt[host.name] = turn.batch
        turn = replace(
            turn,
            restarts=plan.restarts,
            recovery=plan.recovery,
            after=tuple(dict.fromkeys((*turn.after, *in_doubt))),
            pre_tasks=host.pre_tasks if plan.has_changes else (),
            post_tasks=host.post_tasks if plan.has_changes or plan.is_unchecked else (),
        )
        self.store.write("turn", turn, host.name)
        run.batches += [[] for _ in range(turn.batch + 1 - len(run.batches))]
        run.batches[turn.batch].append(host.name)
        run.has_hooks |= bool(turn.pre_tasks or turn.post_tasks)
        if plan.has_changes:
            run.actions[host.name] = plan.action

    def add_prune_turns(self, run: Run) -> None:
        """Store the turn of each pruned guest. It comes last, and only if no host is refused or has failed."""
        after = (*(host for batch in run.batches for host in batch), *run.complaints)
        for guest in (each for each in self.fleet.pruned if each.plan.has_changes):
            self.store.write("turn", Turn(guest.plan.options, guest.plan.handle, len(run.batches), after), guest.name)
            run.pruned.append(guest.name)

    def refused_run(self, refusal: Refusal) -> Run:
        """Return a run that changes nothing, and in which each host fails that has work, or may have some.

        The reason is given once: under the host that it concerns, or else under the first.
        """
        hosts, reasons = self.fleet.hosts, dict(refusal.by_host if isinstance(refusal, Stale) else {"": str(refusal)})
        own = {host.name: [reasons.pop(host.name)] for host in hosts if host.name in reasons}
        failing = [host for host in hosts if host.name in own or host.plan.has_changes or not host.is_planned]
        if reasons:
            failing = failing or [hosts[0]]
            own.setdefault(failing[0].name, []).extend(reasons.values())
        cause = str(refusal).partition("\n")[0].partition(". ")[0].rstrip(".")
        pointer = f"{cause}. So the whole run was refused; see {some(own)}."
        for host in failing:
            lines = [*own.get(host.name, ()), *filter(None, [host.plan.result.get("msg")])]
            host.plan = GuestPlan.refused("\n".join(lines) or pointer)
        self.fleet.pruned = []
        return replace(self.new_run(), ends_on_failure=True)
