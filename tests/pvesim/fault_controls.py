"""Controls that make things go wrong."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Union

from . import ha_manager
from .controls import Controls
from .faults import PlantedError
from .interception import Interception
from .scheduler import Job
from .tasks import TaskFault

Fault = Union[Interception, TaskFault, PlantedError]


class FaultControls(Controls):
    _planted: list[Fault]  # outlives `heal` and `reset`

    def intercept(self, method: str | None = None, path: str = "*", **how: Any) -> Interception:
        """`how` takes the fields of `Interception`; the result's `hits` tells whether it struck."""
        rule = Interception(method, path, **how)
        with self._monitor:
            self._gateway.interceptions.append(rule)
            self._planted.append(rule)
        return rule

    def interrupt(self, nth: int, drop: str = "before", optional: bool = False) -> Interception:
        """Drop the nth request from now, before or after acting on it. Later ones never arrive."""
        self.intercept(nth=nth + 1, times=None, drop="before", optional=True)
        return self.intercept(nth=nth, drop=drop, optional=optional)

    def late_write(self, method: str, path: str, seconds: float, **how: Any) -> Interception:
        """Answer 596 at once, while the write holds the guest's file lock and lands after `seconds`."""
        return self.intercept(method, path, lands_after=seconds, **how)

    def heal(self) -> None:
        """Forget all interceptions and planted faults."""
        with self._monitor:
            self._gateway.interceptions.clear()
            self.cluster.tasks.faults.clear()
            self.cluster.storages.free_faults.clear()
            self.cluster.agent_faults.clear()

    def unfired_faults(self, forget: bool = False) -> list[Fault]:
        """What was planted and never fired. With `forget`, later calls leave out all that was planted so far."""
        with self._monitor:
            unfired = [fault for fault in self._planted if not fault.hits and not fault.optional]
            if forget:
                self._planted.clear()
            return unfired

    def _plant(self, task_type: str, **fields: Any) -> TaskFault:
        fault = TaskFault(task_type, **fields)
        with self._monitor:
            self.cluster.tasks.faults.append(fault)
            self._planted.append(fault)
        return fault

    def fail_task(self, task_type: str, error: str, log: Sequence[str] = (), **which: Any) -> TaskFault:
        """`which` takes `vmid` (for a clone, the source's), `times` and `optional`, here and below."""
        return self._plant(task_type, error=error, log=log, **which)

    def warn_task(self, task_type: str, *warnings: str, **which: Any) -> TaskFault:
        return self._plant(task_type, warnings=warnings, **which)

    def slow_task(self, task_type: str, seconds: float, **which: Any) -> TaskFault:
        return self._plant(task_type, seconds=seconds, **which)

    def kill_task(self, task_type: str, **which: Any) -> TaskFault:
        """The worker dies halfway, and leaves its locks and volumes behind."""
        return self._plant(task_type, kill=True, **which)

    def _plant_error(self, where: list[PlantedError], fault: PlantedError) -> PlantedError:
        with self._monitor:
            where.append(fault)
            self._planted.append(fault)
        return fault

    def fail_free(self, volid: str = "*", error: str = "volume is busy", **which: Any) -> PlantedError:
        """Freeing a volume fails. `volid` is a shell pattern; `which` takes `times` and `optional`, here and below."""
        return self._plant_error(self.cluster.storages.free_faults, PlantedError(volid, error, **which))

    def fail_agent(self, vmid: int, error: str = "Command has been disabled", **which: Any) -> PlantedError:
        """The agent itself refuses, which a plain command passes on inside a 200."""
        return self._plant_error(self.cluster.agent_faults, PlantedError(str(vmid), error, **which))

    def slow_storage(self, name: str, seconds: float | None) -> None:
        """Each new volume takes this long, under the storage's lock."""
        self.cluster.storages.get(name).volume_seconds = seconds

    def hold_lock(self, vmid: int, seconds: float) -> Job:
        """Hold a guest's file lock in the background, like someone else's slow write."""
        guest, scheduler = self.guest(vmid), self.cluster.scheduler

        def hold() -> None:
            with self.cluster.guest_lock(guest.node, guest.kind, vmid, math.inf):
                scheduler.sleep(seconds)

        with self._monitor:
            return scheduler.spawn(hold)

    @contextmanager
    def locked(self, vmid: int) -> Iterator[None]:
        """Hold a guest's file lock for the length of a block."""
        holder = self.hold_lock(vmid, math.inf)
        try:
            yield
        finally:
            with self._monitor:
                holder.killed = True
                self._monitor.notify_all()
                self._monitor.wait_for(lambda: holder.done)

    def set_offline(self, name: str, *, noticed: bool = True) -> None:
        """Until the cluster has noticed, the node is unreachable but listed as online."""
        with self._monitor:
            self.cluster.refresh_listing()
            node = self.cluster.nodes[name]
            node.reachable, node.listed_online = False, not noticed

    def set_online(self, name: str, *, caught_up: bool = True) -> None:
        """Until it has caught up, the node is listed as offline and denies the guests it got meanwhile."""
        with self._monitor:
            node = self.cluster.nodes[name]
            node.reachable, node.listed_online = True, caught_up
            if caught_up:
                node.missed.clear()
                ha_manager.notify(self.cluster)

    def ignore_shutdown(self, vmid: int, ignores: bool = True) -> None:
        self.guest(vmid).ignores_shutdown = ignores

    def refuse_unplug(self, vmid: int, refuses: bool = True) -> None:
        self.guest(vmid).refuses_unplug = refuses

    def expire_tickets(self) -> None:
        with self._monitor:
            self.cluster.access.tickets.clear()
