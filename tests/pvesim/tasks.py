"""Background tasks, their logs, and the faults that tests plant in them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Callable

from .errors import ApiError, Killed
from .scheduler import Job, Scheduler
from .switches import Switches


@dataclass
class TaskFault:
    """What happens to the next `times` tasks of a type (None: to all of them)."""

    type: str
    vmid: int | None = None
    times: int | None = 1
    error: str | None = None
    log: Sequence[str] = ()
    warnings: Sequence[str] = ()
    kill: bool = False
    seconds: float = 0.0
    optional: bool = False  # need not fire
    hits: int = 0


@dataclass(eq=False)
class Task:
    node: str
    type: str
    id: str
    user: str
    pid: int
    job: Job
    scheduler: Scheduler = field(repr=False)
    seconds: float = 0.0
    fault: TaskFault | None = None
    starttime: int = field(default_factory=lambda: int(time.time()))
    endtime: int | None = None
    exitstatus: str | None = None
    log: list[str] = field(default_factory=list)
    warnings: int = 0
    planted_error: str | None = None
    hurried: bool = False

    @property
    def upid(self) -> str:
        numbers = f"{self.pid:08X}:{self.pid * 7:08X}:{self.starttime:08X}"
        return f"UPID:{self.node}:{numbers}:{self.type}:{self.id}:{self.user}:"

    @property
    def failed(self) -> bool:
        return self.exitstatus not in (None, "OK") and not str(self.exitstatus).startswith("WARNINGS: ")

    def warn(self, text: str) -> None:
        self.warnings += 1
        self.log.append(f"WARN: {text}")

    def take_time(self) -> None:
        """The slow part of the work, where a planted fault strikes. Only the first call counts."""
        seconds, fault = self.seconds, self.fault
        self.seconds, self.fault = 0.0, None
        if fault:
            fault.hits += 1
        self.scheduler.wait(lambda: self.hurried, seconds + (fault.seconds if fault else 0))
        if fault is None:
            return
        self.log.extend(fault.log)
        for text in fault.warnings:
            self.warn(text)
        if fault.kill:
            raise Killed
        if fault.error is not None:
            self.planted_error = fault.error
            raise ApiError(fault.error)

    def run(self, work: Callable[[Task], None]) -> None:
        status = "unexpected status"
        try:
            work(self)
            status = f"WARNINGS: {self.warnings}" if self.warnings else "OK"
            self.log.append(f"TASK {status}")
        except ApiError as error:
            status = self.planted_error or str(error)
            self.log.append(f"TASK ERROR: {status}")
        finally:
            self.exitstatus, self.endtime = status, int(time.time())


class Tasks:
    def __init__(self, scheduler: Scheduler, switches: Switches) -> None:
        self.scheduler = scheduler
        self.switches = switches
        self.by_upid: dict[str, Task] = {}
        self.faults: list[TaskFault] = []

    def start(self, node: str, task_type: str, task_id: str, user: str, work: Callable[[Task], None]) -> Task:
        parent = self.scheduler.job
        job = Job(direct=parent.direct, stall=parent.stall)
        task = Task(node, task_type, task_id, user, 1000 + len(self.by_upid), job, self.scheduler)
        if not job.direct:
            task.seconds, task.fault = self.switches.task_seconds, self._take_fault(task)
        self.by_upid[task.upid] = task
        self.scheduler.spawn(lambda: task.run(work), job)
        return task

    def _take_fault(self, task: Task) -> TaskFault | None:
        for fault in self.faults:
            if fault.times != 0 and fault.type == task.type and (fault.vmid is None or str(fault.vmid) == task.id):
                if fault.times is not None:
                    fault.times -= 1
                return fault
        return None

    def running(self) -> list[Task]:
        return [task for task in self.by_upid.values() if task.exitstatus is None]

    def signal(self, task: Task, kill: bool = False) -> None:
        task.job.killed, task.job.interrupted = kill, not kill
        self.scheduler.monitor.notify_all()
