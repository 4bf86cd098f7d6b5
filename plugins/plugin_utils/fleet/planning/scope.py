"""The input of a playbook's planning task, and the functions that store its outcome for the later plays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ....module_utils._engine.options import Options
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._model.errors import Refusal, some
from ...inventory.observed_hosts import GROUP
from ..approval.enforcing import Stale
from ..engine import GuestPlan
from ..inputs.coverage import Coverage
from ..inputs.hosts import Host
from ..inputs.predecessors import oriented, predecessors
from ..inputs.settings import Settings
from ..running.run import Run, Store, Turn, without_warnings
from .planner import Fleet

PlanGuest = Callable[[Host, Options, FleetLoad], GuestPlan]


@dataclass
class Scope:
    """All that the planning task has read, as each playbook's planning function receives it."""

    fleet: Fleet
    settings: Settings
    store: Store
    check_mode: bool
    say: Callable[[str], None]
    inventory: Collection[str] = ()  # all declared hosts, selected or not
    strays: Collection[str] = ()  # hosts that destroy has added, for guests that the inventory no longer has
    dropped: Sequence[Host] = ()  # selected hosts that Ansible leaves out, as they have failed in an earlier play
    overrides: Mapping[str, Any] = field(default_factory=dict)  # the run's own guest_state and guest_safeguard
    coverage: Callable[[], Coverage] = Coverage  # called only if an owner has a guest without a host
    empty_groups: Sequence[Host] = ()  # a stand-in for each group that has guest_owner and no hosts
    may_prune: bool = False
    awx_job: str | None = None
    forks: int = 5
    plan_guest: PlanGuest | None = None  # in place of the engine, for the playbook restore
    groups: Mapping[str, Collection[str]] = field(default_factory=dict)  # the inventory's, each with its hosts
    artifacts: dict[str, Any] = field(default_factory=dict)  # for the later jobs of a workflow

    @cached_property
    def waits(self) -> dict[str, set[str]]:
        """Return the selected or failed hosts that each waits for by guest_after. Refuse a cycle or unknown name."""
        hosts = {host.name: host for host in (*self.fleet.hosts, *self.fleet.failed)}
        named = {host.name: host.after for host in (*hosts.values(), *self.fleet.others)}
        removed = {name for name, host in hosts.items() if host.is_absent}
        return oriented(predecessors(named, self.groups, hosts), hosts, removed)

    @property
    def ignored(self) -> set[str]:
        """Return the declared hosts that are neither in proxmox_guests nor selected, if that group exists."""
        known = {host.name for host in (*self.fleet.hosts, *self.fleet.others)}
        return set(self.inventory).difference(known, self.groups.get(GROUP, self.inventory))

    def new_run(self) -> Run:
        """Store each host's plan, and return a run without turns, in which the refused hosts fail."""
        hosts, pruned = self.fleet.hosts, self.fleet.pruned
        for host in hosts:
            self.store.write("plan", without_warnings(host.plan.result), host.name)
        run = Run(
            [host.name for host in hosts],
            complaints={host.name: host.plan.result["msg"] for host in hosts if host.plan.is_refused},
            not_pruned={each.name: each.plan.result["msg"] for each in pruned if each.plan.is_refused},
            registered=[host.name for host in hosts if host.has_result],
        )
        if self.check_mode:  # pruned guests have no line in the recap, so the first host stands in for them
            run.in_recap = [host.name for host in hosts if host.plan.has_changes or (host is hosts[0] and pruned)]
            run.would_change.update(hosts[0].name for each in pruned if each.plan.has_changes)
        return run

    def add_turns(self, run: Run, batches: Sequence[Sequence[str]], turn_of: Callable[[Host], Turn]) -> None:
        """Store a turn for each host of the batches, and add the batches to the run.

        `turn_of` returns the part of a turn that depends on the playbook. In a rolling run, each turn also waits for
        the batch before it. An interruption also waits until the guests in doubt have passed their checks.
        """
        in_doubt = self._in_doubt_without_turn()  # an interruption that waits for one of these is never tried
        hosts = {host.name: host for host in self.fleet.hosts}
        previous: Sequence[str] = ()
        for number, batch in enumerate(batches):
            due = [hosts[name] for name in batch if hosts[name].needs_turn]
            for host in due:
                turn, plan = turn_of(host), host.plan
                after = (*turn.after, *previous, *(in_doubt if host.is_interrupted else ()))
                turn = replace(
                    turn,
                    batch=number,
                    restarts=plan.restarts,
                    interrupts=host.is_interrupted,
                    recovery=plan.recovery,
                    after=tuple(dict.fromkeys(after)),
                    # A guest that was left stopped has nothing to drain, and a task that connects to it would fail.
                    pre_tasks=host.pre_tasks if plan.has_changes and not plan.is_left_stopped else (),
                    post_tasks=host.post_tasks if plan.has_changes or plan.is_unchecked else (),
                )
                self.store.write("turn", turn, host.name)
                run.has_task_files |= bool(turn.pre_tasks or turn.post_tasks)
                if plan.has_changes:
                    run.actions[host.name] = plan.action
            run.batches.append([host.name for host in due])
            in_doubt += [host.name for host in due if host.is_in_doubt]
            previous = batch if self.settings.serial else ()

    def _in_doubt_without_turn(self) -> list[str]:
        """Return the refused and the dropped hosts whose guests are in doubt, if the run would interrupt a guest.

        A guest that is down is a likely cause of its host's failure in an earlier play.
        """
        if not any(host.is_interrupted for host in self.fleet.hosts):
            return []
        for host in self.dropped:
            host.plan = self.fleet.engine.plan({"wait_for_ip": bool(self.settings.serial), **host.options})
        refused = (host for host in self.fleet.hosts if host.plan.is_refused)
        return [host.name for host in (*refused, *self.dropped) if host.is_in_doubt or host.plan.is_awaited]

    def add_prune_turns(self, run: Run) -> None:
        """Store the turn of each pruned guest. Those turns come last, and only if no host is refused or has failed."""
        after = (*(host for batch in run.batches for host in batch), *run.complaints)
        for guest in (each for each in self.fleet.pruned if each.plan.has_changes):
            self.store.write("turn", Turn(guest.plan.options, guest.plan.handle, len(run.batches), after), guest.name)
            run.pruned.append(guest.name)

    def refused_run(self, refusal: Refusal) -> Run:
        """Return a run that changes nothing, and in which each host fails that has work or might have some.

        The reason is given once: under the host that it concerns, or else under the first failing host.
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
