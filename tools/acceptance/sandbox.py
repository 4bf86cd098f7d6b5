"""The suite's ids and its pool: the check that they are unused, and the clean-up.

The clean-up remembers nothing, so it also works after a run that was killed. A guest is the suite's only if it is both
in the range and in the pool. Anything else is the suite's only if it carries the pool's name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Callable
from urllib.parse import quote

from ansible_collections.steady.proxmox.plugins.module_utils._api.errors import ApiError, ReplyLost
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Failure, Refusal

from .site import Site

Row = dict[str, Any]

_ROUNDS = 4


class Sandbox:
    def __init__(self, site: Site) -> None:
        self._site, self._api = site, site.api
        self.pool, self.ids = site.settings.pool, site.settings.ids

    def refuse_if_used(self) -> None:
        if self._has_pool():
            raise Refusal(
                f"the pool {self.pool} exists. If no other run is under way, remove what an earlier one has left: "
                "run the same command with CLEAN=yes."
            )
        if used := self._uses():
            raise Refusal(f"these ids are not unused: {'; '.join(used[:10])}. Give another range.")

    def open(self) -> None:
        """Create the pool. Raise Refusal if Proxmox refuses, as when another run has just taken the range."""
        try:
            self._api.write("POST", "pools", poolid=self.pool, comment="For steady.proxmox's acceptance suite")
        except ReplyLost:
            raise
        except ApiError as error:
            raise Refusal(f"cannot create the pool {self.pool}: {error}") from None

    def members(self) -> dict[int, Row]:
        """Return the suite's guests by id, each with the `path` of its API."""
        rows = self._api.get(f"pools/{self.pool}")["members"]
        return {
            row["vmid"]: {**row, "path": f"nodes/{row['node']}/{row['type']}/{row['vmid']}"}
            for row in rows
            if row.get("vmid") in self.ids
        }

    def empty(self) -> list[str]:
        """Remove all that the suite has made but its pool. Return the errors of the last round."""
        errors: list[str] = []
        for _ in range(_ROUNDS):  # a lock may pass, and a write of an interrupted run may land late
            self._api.wait_until(lambda: not self._is_busy())
            members = sorted(self.members().values(), key=lambda row: bool(row.get("template")))
            steps: list[tuple[Callable[[str], None], str]] = []
            errors = []
            for marked in (self._marked_jobs, self._marked_files):
                try:
                    steps += [(self._delete, path) for path in marked()]
                except Failure as error:  # the guests go all the same
                    errors.append(str(error))
            steps += [(self._destroy, row["path"]) for row in members]
            if not steps:
                return errors
            for step, path in steps:
                try:
                    step(path)
                except Failure as error:
                    errors.append(f"{path}: {error}")
        return errors

    def close(self) -> list[str]:
        """Remove all that the suite has made. Return what is left, in words."""
        self._api.reconnect()
        try:
            if not self._has_pool():
                return []
            errors = self.empty()
            if not errors:
                self._api.write("DELETE", f"pools/{self.pool}")
            return errors or self._uses()
        except Failure as error:
            return [str(error)]

    def _has_pool(self) -> bool:
        return any(row["poolid"] == self.pool for row in self._api.get("pools"))

    def _uses(self) -> list[str]:
        """Return whatever names an id of the range: the suite would inherit it, or destroy it with its own guest."""
        uses = [(vmid, "a guest") for vmid in self.ids if not self._is_free(vmid)]
        for node, storages in self._site.storages.items():
            for name, storage in storages.items():
                is_seen_elsewhere = storage.get("shared") and node != self._site.node
                if not (is_seen_elsewhere and name in self._site.storages[self._site.node]):
                    rows = self._site.content(node, name)
                    uses += [(int(row["vmid"]), row["volid"]) for row in rows if row.get("vmid")]
        for job in self._api.rows("cluster/backup"):
            named = re.findall(r"\d+", f"{job.get('vmid', '')} {job.get('exclude', '')}")
            uses += [(int(vmid), f"the backup job {job['id']}") for vmid in named]
        uses += [
            (int(row["sid"].partition(":")[2]), "an HA resource") for row in self._api.rows("cluster/ha/resources")
        ]
        uses += [(int(row["guest"]), "a replication job") for row in self._api.rows("cluster/replication")]
        return [f"{vmid} has {what}" for vmid, what in sorted(set(uses)) if vmid in self.ids]

    def _is_free(self, vmid: int) -> bool:
        """Ask in the one way that also counts guests which the login cannot see."""
        try:
            self._api.get("cluster/nextid", vmid=vmid)
        except ApiError as error:
            if "already exists" not in str(error):
                raise
            return False
        return True

    def _is_busy(self) -> bool:
        """Return whether a task still works in the range. A new guest joins the pool only when its task ends."""
        tasks = [row for node in self._site.nodes for row in self._api.rows(f"nodes/{node}/tasks", source="active")]
        subjects = [str(task.get("id", "")) for task in tasks if not task["type"].endswith("proxy")]  # not a console
        return any(self.pool in each or (each.isdigit() and int(each) in self.ids) for each in subjects)

    def _marked_jobs(self) -> list[str]:
        return [f"cluster/backup/{job['id']}" for job in self._api.rows("cluster/backup") if job["id"] == self.pool]

    def _marked_files(self) -> Iterator[str]:
        site = self._site
        storage = site.settings.files or site.storage
        for row in self._api.get(f"nodes/{site.node}/storage/{storage}/content"):  # an error is no empty storage
            name = row["volid"].rpartition("/")[2]
            seed = re.match(r"steady-seed-(\d+)-", name)
            is_backup = row.get("content") == "backup" and row.get("notes") == self.pool and row["vmid"] in self.ids
            if is_backup or name.startswith(f"{self.pool}.") or (seed and int(seed[1]) in self.ids):
                yield f"nodes/{site.node}/storage/{storage}/content/{quote(row['volid'], safe='')}"

    def _delete(self, path: str) -> None:
        self._api.write("DELETE", path)

    def _destroy(self, path: str) -> None:
        api, vmid = self._api, int(path.rpartition("/")[2])
        self._leave_ha(vmid)
        self._end_replication(vmid)
        if api.get(f"{path}/status/current")["status"] != "stopped":
            api.write("POST", f"{path}/status/stop")
        if api.get(f"{path}/config").get("protection"):
            api.write("PUT", f"{path}/config", protection=0)
        api.write("DELETE", path)  # a purge would also edit jobs that this login could not check

    def _leave_ha(self, vmid: int) -> None:
        """Take the guest out of HA, with the rule that the collection has made for it alone."""
        api, sids = self._api, (f"vm:{vmid}", f"ct:{vmid}")
        rules = api.rows("cluster/ha/rules") if self._site.major >= 9 else []
        for rule in (rule for rule in rules if rule["resources"] in sids):
            self._delete(f"cluster/ha/rules/{rule['rule']}")
        for resource in (row for row in api.rows("cluster/ha/resources") if row["sid"] in sids):
            self._delete(f"cluster/ha/resources/{resource['sid']}")

    def _end_replication(self, vmid: int) -> None:
        """Wait for the scheduler to remove the replicas, which a purge would leave behind."""

        def jobs() -> list[Row]:
            return [job for job in self._api.rows("cluster/replication") if int(job["guest"]) == vmid]

        for job in jobs():
            self._delete(f"cluster/replication/{job['id']}")
        if not self._api.wait_until(lambda: not jobs()):
            raise Failure("its replication job has not ended")
