"""The cluster's backup jobs, and which guests each selects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...._model.errors import Refusal
from ...._model.values import truth
from ...cluster import Cluster
from ...outlook import AWAITED, JOBS, Roster
from .retention import DEFAULT_STORAGE, Settings

LISTED, EXCLUDED, POOL = "vmid", "exclude", "pool"
MEMBERSHIPS = "backup_jobs"  # in Guest.related: the ids of the jobs that select it by id or by `all`


@dataclass(frozen=True)
class Job:
    """One of the cluster's scheduled backup jobs."""

    id: str
    selects_by: str  # LISTED, EXCLUDED or POOL. Writing another of these keys would change the kind of job
    ids: tuple[str, ...]  # the vmids that the job lists or excludes, as they are stored
    pool: str
    comment: str
    node: str
    enabled: bool
    has_dumpdir: bool
    storage: str
    settings: Settings  # all of them, as they are listed
    roster: Roster | None = None  # set if guest_cluster declares the job
    is_awaited: bool = False  # the job does not exist yet, and its first member creates it
    schedule: str = ""
    names_storage: bool = True  # if false, the node's vzdump.conf decides, and `storage` is a guess

    def covers(self, vmid: int | None, pool: str | None = None) -> bool:
        """Return whether the job selects the guest with this vmid and pool."""
        if self.selects_by == POOL:
            return pool == self.pool
        return (str(vmid) in self.ids) == (self.selects_by == LISTED)

    def may_cover(self, vmid: int | None) -> bool:
        """Return whether it covers that id, given that a missing guest may have been in any pool."""
        return self.covers(vmid, self.pool)

    def runs_on(self, node: str) -> bool:
        """Return whether the job is enabled and applies to the node's guests."""
        return self.enabled and self.node in ("", node)

    def ids_without(self, vmid: int | None) -> list[str]:
        """Return the job's listed or excluded ids, except for this one."""
        return [each for each in self.ids if each != str(vmid)]

    def lists_only(self, vmid: int | None) -> bool:
        """Return whether this guest is the only member in the job's list."""
        return self.selects_by == LISTED and set(self.ids) == {str(vmid)}

    def require_other_members(self, vmid: int | None) -> None:
        """Refuse to take the last member out, unless the run may delete the job."""
        if self.lists_only(vmid) and not (self.roster and self.roster.may_be_deleted):
            raise Refusal(
                "the guest is the job's last member, and Proxmox keeps no job without one. "
                "Add another guest first, or delete the job: the playbook apply does so if guest_cluster has it absent."
            )

    def __str__(self) -> str:
        return f"{self.id} ({self.comment})" if self.comment else self.id


def read_jobs(cluster: Cluster, fresh: bool = False) -> dict[str, Job] | None:
    """Return the jobs by id, or None if the login may not see them."""
    rows = cluster.listing(JOBS, fresh)
    if rows is None:
        return None
    jobs = (_job(row, cluster.outlook.roster(JOBS, str(row["id"]))) for row in rows)
    return {job.id: job for job in sorted(jobs, key=lambda job: job.id)}


def present_jobs(cluster: Cluster) -> list[Job]:
    """Return the visible jobs as they are now, before the run has created or edited any."""
    return [_job(row, None) for row in cluster.present_listing(JOBS) or ()]


def jobs_if_allowed(cluster: Cluster) -> dict[str, Job] | None:
    """Return what `read_jobs` does, without a request that Proxmox would log as denied."""
    return read_jobs(cluster) if "Sys.Audit" in own_privileges(cluster).get("/", {}) else None


def own_privileges(cluster: Cluster) -> Mapping[str, Mapping[str, int]]:
    """Return the login's privileges on each path that a permission or a pool names."""
    return cluster.read_lasting("access/permissions") or {}


def visible_jobs(cluster: Cluster, fresh: bool = False) -> dict[str, Job]:
    """Return the jobs by id, or refuse a login that may not see them."""
    jobs = read_jobs(cluster, fresh)
    if jobs is None:
        raise Refusal("this login cannot read the backup jobs. Grant Sys.Audit on / to this login.")
    return jobs


def uncovered(cluster: Cluster) -> list[int] | None:
    """Return the vmids that no job backs up, templates included, or None if the login cannot know.

    Proxmox's own list is not used: it counts a job that is disabled, or limited to another node than the guest's.
    """
    jobs = read_jobs(cluster)
    if jobs is None or (any(job.enabled and job.selects_by == POOL for job in jobs.values()) and not cluster.pools()):
        return None
    return sorted(
        row.vmid
        for row in cluster.listings.resources()
        if not any(job.runs_on(row.node) and job.covers(row.vmid, row.pool) for job in jobs.values())
    )


def _job(row: Mapping[str, Any], roster: Roster | None) -> Job:
    takes_all = not row.get(LISTED) and (truth(row.get("all")) or row.get(EXCLUDED))
    selects_by = POOL if row.get(POOL) else EXCLUDED if takes_all else LISTED
    return Job(
        str(row["id"]),
        selects_by,
        () if selects_by == POOL else tuple(re.findall(r"\d+", str(row.get(selects_by) or ""))),
        str(row.get(POOL) or ""),
        " ".join(str(row.get("comment") or "").split()),
        str(row.get("node") or ""),
        truth(row.get("enabled")) is not False,
        bool(row.get("dumpdir")),
        str(row.get("storage") or DEFAULT_STORAGE),
        row,
        roster,
        AWAITED in row,
        str(row.get("schedule") or ""),
        bool(row.get("storage")),
    )
