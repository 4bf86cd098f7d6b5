"""The aspects of backups: which of the cluster's jobs back a guest up, and the backups that a run takes itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...._engine.options import FREE, Options
from ...._model.changes import REMOVED, Change
from ...._model.errors import about
from ...._model.guest import Guest
from ...._model.values import ABSENT
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.named import read_slots
from .age import overdue_backups
from .final import (
    FINAL_BACKUP,
    FinalBackup,
    explain_failed_final_backup,
    need_final_backup,
    plan_before_destroy,
    read_final_backup,
)
from .gaps import no_job_runs, skipped_volumes
from .jobs import EXCLUDED, MEMBERSHIPS, read_jobs, visible_jobs
from .on_demand import BACKUP, OPTIONS, OnDemand, plan_on_demand, read_on_demand
from .planner import MEMBER, by_id, fate_of_jobs, plan_backup_jobs
from .privileges import need_jobs
from .spec import Memberships, read_memberships


class BackupJobsAspect(Aspect):
    """The aspect behind the option `backup_jobs` and the module guest_backup_jobs."""

    def read(self, declaration: Declaration, options: Options) -> Memberships | None:
        skipped = read_slots(options, "skipped")
        with about(MEMBERSHIPS):
            return read_memberships(options.get(MEMBERSHIPS), skipped)

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        old, new = (dict.fromkeys(guest.related.get(MEMBERSHIPS, ()), MEMBER) for guest in (before, after))
        return [Change(f"{MEMBERSHIPS}.{name}", old.get(name), new.get(name)) for name in sorted({*old} ^ {*new})]

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        return list(fate_of_jobs(draft, purge))

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        spec = declaration.given(Memberships) or Memberships({})
        return {f"{MEMBERSHIPS}.{name}": MEMBER if member else REMOVED for name, member in spec.jobs.items()}

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterator[str]:
        yield from overdue_backups(cluster, guest)
        spec = declaration.given(Memberships)
        if spec is None or not any(spec.jobs.values()):
            return
        known = visible_jobs(cluster)
        jobs = [known[name] for name, member in by_id(spec, cluster).items() if member]
        if not any(job.runs_on(guest.node) for job in jobs):
            yield no_job_runs(jobs, guest)
        yield from skipped_volumes(declaration, guest, spec).values()

    def check_privileges(self, check: PrivilegeCheck) -> None:
        if spec := check.declaration.given(Memberships):
            with check.of(MEMBERSHIPS):
                need_jobs(check, spec)

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        jobs = read_jobs(cluster)
        if jobs is None:
            return {MEMBERSHIPS: None}
        covering = {job.id: True for job in jobs.values() if job.covers(guest.vmid, guest.pool)}
        others = {job.id: ABSENT for job in jobs.values() if job.selects_by == EXCLUDED and job.id not in covering}
        return {MEMBERSHIPS: {**covering, **others}}


class BackupTakingAspect(Aspect):
    """The aspect behind the option `final_backup` and the module guest_backup."""

    def read(self, declaration: Declaration, options: Options) -> OnDemand | FinalBackup | None:
        if BACKUP not in options:
            return read_final_backup(options)
        declaration.allow_template = True  # a backup does not change it
        return read_on_demand(options[BACKUP])

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        spec = declaration.given(OnDemand)
        return {BACKUP: f"back it up to {spec.storage}"} if spec else {}

    def receipts(self, declaration: Declaration) -> Mapping[str, Any]:
        if final := declaration.given(FinalBackup):
            return {FINAL_BACKUP: final.volumes[-1]} if final.volumes else {}
        spec = declaration.given(OnDemand)
        if not (spec and spec.receipts):
            return {}
        return {BACKUP: spec.receipts[-1].backup.volume, "pruned": spec.receipts[-1].pruned}

    def recover(self, aftermath: Aftermath) -> str:
        return explain_failed_final_backup(aftermath)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        if spec := check.declaration.given(FinalBackup):
            need_final_backup(check, spec)


_TAKING = BackupTakingAspect({FINAL_BACKUP: FREE}, {"guest_backup": Module(OPTIONS, nested_under=BACKUP)})
BACK_UP = Stage(BACKUP, None, plan_on_demand)
BACKUP_BEFORE_DESTROY = Stage("destroy", _TAKING, plan_before_destroy, work="state", for_absent=True)
_MODULE = Module({"jobs": FREE, "skipped": FREE}, whole_names={"jobs": MEMBERSHIPS})
BACKUP_JOBS = Stage(
    MEMBERSHIPS,
    BackupJobsAspect({MEMBERSHIPS: FREE}, {"guest_backup_jobs": _MODULE}),
    plan_backup_jobs,
    independent=True,
)
