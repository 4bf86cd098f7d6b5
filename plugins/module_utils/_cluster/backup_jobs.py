"""Backup jobs. A job covers a pool, all guests, or the guests that name it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._guest.aspects.backup.retention import DEFAULT_STORAGE, KEY, harm_of_pruning, is_shortened, storage_row
from .._guest.cluster import Cluster
from .._guest.outlook import JOBS
from .._guest.shared.cluster_checks import require_known_node
from .._guest.shared.replication.schedule import Schedule
from .._model.changes import Change
from .._model.errors import Refusal, Refusals, some
from .._model.harm import Damage, Harm
from .._model.records import Field, Parts
from .._model.values import CONFIG_ID, FLAG, NODE, PATH, POOL, STORAGE_ID, Choice, Joined, Kind, Text, Whole, truth
from .coverage import is_enabled, left_without_job, prunes_existing_backups, storage_of, vmids_in
from .draft import ClusterDraft
from .kind import Specs
from .pools import POOLS
from .retention import RETENTION
from .table import AUDIT, Access, Table, Values
from .values import Array, Options

_NOTES = Text(
    r"one line with no variable but {{cluster}}, {{guestname}}, {{node}} and {{vmid}}, and no escape but \n and \\",
    r"(\{\{(cluster|guestname|node|vmid)\}\}|\\[n\\]|(?!\{\{[^\s{}]+\}\})[^\\])*",
    1024,
)


class _Compression(Choice):
    """A job's `compress`, where YAML's true and false stand for 1 and 0."""

    def read(self, given: object) -> str:
        return super().read(int(given) if isinstance(given, bool) else given)


def _require_fleecing_storage(parts: Parts) -> None:
    if truth(parts.get("enabled")) and "storage" not in parts:
        raise Refusal("needs a storage to be enabled.")


_FLEECING = Options(
    {"enabled": Field(FLAG), "storage": Field(STORAGE_ID)},
    bare="enabled",
    printed_bare=False,
    rule=_require_fleecing_storage,
)
_FIELDS = {
    "schedule": Field(Schedule(), required=True),
    "enabled": Field(FLAG, "1", required=True),
    "comment": Field(Text(longest=512)),
    "all": Field(FLAG, "0"),
    "pool": Field(POOL),
    "node": Field(NODE),
    "storage": Field(STORAGE_ID),
    KEY: Field(RETENTION),
    "repeat-missed": Field(FLAG, "0"),
    # These have no default here, as a node's vzdump.conf can set another.
    "mode": Field(Choice("snapshot suspend stop")),
    "compress": Field(_Compression("0 1 gzip lzo zstd")),
    "notes-template": Field(_NOTES),
    "exclude-path": Field(Array(Text("a path or a pattern"))),
    "fleecing": Field(_FLEECING),
    "performance": Field(Options(dict.fromkeys(("max-workers", "pbs-entries-max"), Field(Whole(1))))),
    "pbs-change-detection-mode": Field(Choice("legacy data metadata")),
    "notification-mode": Field(Choice("auto legacy-sendmail notification-system")),
    "notification-policy": Field(Choice("always failure never"), until=8),
    "notification-target": Field(CONFIG_ID, until=8),
    "mailnotification": Field(Choice("always failure")),
    "mailto": Field(Joined(Kind(), ",")),
    "ionice": Field(Whole(0, 8)),
    **dict.fromkeys(("bwlimit", "lockwait", "stopwait", "pigz", "zstd"), Field(Whole(0))),
    **dict.fromkeys(("protected", "remove", "quiet", "stdexcludes"), Field(FLAG)),
    **dict.fromkeys(("script", "tmpdir", "dumpdir"), Field(PATH, root_only=True)),
}
_NEED_STORAGE = ("notes-template", "protected")  # Proxmox takes them only together with it


class BackupJobs(Table):
    """The backup jobs. One that lists its guests exists only while it has any."""

    advice_if_used = (
        "Take them out of it in guest_backup_jobs. The playbook apply does that and deletes the job in one run. "
        "With modules, leave the last guest in it, and set enabled: false first."
    )

    def read_one(self, given: object) -> dict[str, Any] | None:
        """Return the job's declared values. Refuse `all` together with `pool`."""
        spec = super().read_one(given)
        if spec and spec.get("pool") and truth(spec.get("all")):
            raise Refusal("all and pool both say which guests it covers. Keep one.")
        return spec

    def adjust(self, draft: ClusterDraft, name: str, spec: Mapping[str, Any], values: dict[str, str]) -> None:
        """Drop the selection that Proxmox replaces with the declared one."""
        replaced: tuple[str, ...] = ()
        if spec.get("pool"):
            replaced = ("all", "vmid", "exclude")
        elif truth(spec.get("all")):
            replaced = ("pool", "vmid")
        for key in replaced:
            if key != "all" or truth(values.get(key)):
                values.pop(key, None)
        found = self.objects(draft).get(name, {})
        if any(key in values and values[key] != found.get(key) for key in _NEED_STORAGE):
            values.setdefault("storage", DEFAULT_STORAGE)

    def takes_members(self, values: Values) -> bool:
        """Return whether the job lists its guests, instead of covering a pool or all."""
        return not (truth(values.get("all")) or values.get("pool"))

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse a job that would cover no guest, or names a pool, node or storage that cannot serve it."""
        found = self.objects(draft).get(name)
        if found and found.get("dumpdir"):
            draft.root_only.append(f"anything of {self.named(name)}, which has a dumpdir")
        with Refusals() as refusals:
            with refusals.apart():
                if found is None:
                    CONFIG_ID.read(name)
                elif self.takes_members(values) and not values.get("vmid"):
                    raise Refusal("would cover no guest, which Proxmox does not allow. Give all or pool, or absent.")
            with refusals.apart("pool"):
                if pool := edits.get("pool"):
                    POOLS.require(draft, pool)
            with refusals.apart():
                if node := edits.get("node"):
                    require_known_node(draft.cluster, node)
            with refusals.apart("storage"):
                if (found is None or "storage" in edits) and "dumpdir" not in values:
                    _require_backup_storage(draft.cluster, storage_of(values))

    def update_parameters(self, edits: Mapping[str, str | None], values: Values) -> dict[str, Any]:
        """Return the edits, and repeat `storage` for the keys that Proxmox takes only with it."""
        repeated = {"storage": values["storage"]} if any(map(edits.get, _NEED_STORAGE)) else {}
        return {**super().update_parameters(edits, values), **repeated}

    def harms_of_creating(self, draft: ClusterDraft, name: str, values: Values) -> list[Harm]:
        """Return the harm of pruning backups that the job has not created."""
        if not prunes_existing_backups(draft, self.objects(draft), name, values):
            return []
        return [harm_of_pruning(name, storage_of(values))]

    def consequences(self, draft: ClusterDraft, name: str, values: Values) -> tuple[list[Harm], list[Change]]:
        """Return the harm of a shorter retention, or of applying it to other guests or another storage."""
        if is_shortened(draft.cluster, self.objects(draft)[name], values):
            return [Harm(Damage.SHORTEN_RETENTION, self.named(name))], []
        return self.harms_of_creating(draft, name, values), []

    def plan_after_guests(self, draft: ClusterDraft, specs: Specs) -> None:
        """Plan the deletions, and name the guests that the whole plan leaves without a job."""
        super().plan_after_guests(draft, specs)
        before, after = (state.related.get(self.path, {}) for state in (draft.found, draft.objects))
        for name in sorted(specs.keys() & before.keys()):
            if guests := [f"the guest {vmid}" for vmid in left_without_job(draft, name, before[name], after)]:
                draft.warnings.append(f"{self.key}.{name}: after this change, no job backs up {some(guests)}.")

    def users(self, draft: ClusterDraft, name: str) -> list[str]:
        """Return the guests that the job lists, whether or not this login sees them.

        Proxmox lets no last member leave, so that one does not count once the job is disabled.
        """
        job, listings = self.objects(draft)[name], draft.cluster.listings
        staying = (vmid for vmid in vmids_in(job, "vmid") if not draft.guests.has_left(f"{self.key}.{name}", vmid))
        members = [f"the guest {vmid}" for vmid in sorted(staying) if not listings.is_free(vmid)]
        return members if is_enabled(job) or len(members) > 1 else []

    def more_privileges(self, cluster: Cluster, name: str, spec: Mapping[str, Any] | None) -> Iterator[tuple[str, str]]:
        """Yield the privileges on the job's old and new storage, its pool and its fleecing storage."""
        if spec is None:
            return
        found = self.listed(cluster).get(name) if self.may_see(cluster, name) else None
        former = storage_of(found) if found else None
        for storage in filter(None, (former, spec.get("storage", former) or DEFAULT_STORAGE)):
            yield f"/storage/{storage}", "Datastore.Allocate"
        if spec.get("pool"):
            yield f"/pool/{spec['pool']}", "VM.Backup"
        if fleecing := (spec.get("fleecing") or {}).get("storage"):
            yield f"/storage/{fleecing}", "Datastore.AllocateSpace"


def _require_backup_storage(cluster: Cluster, name: str) -> None:
    """Refuse a storage on which each run of the job would fail. Proxmox takes any name."""
    row = storage_row(cluster, name)
    if row is None and cluster.has_privilege(f"/storage/{name}", "Datastore.Audit"):
        raise Refusal(f"the cluster has no storage {name}. Name one that holds backups.")
    if row and "backup" not in str(row.get("content", "")).split(","):
        raise Refusal(f"{name} does not hold the content backup. Name a storage that does.")


BACKUP_JOBS = BackupJobs(
    "backup_jobs",
    "backup job",
    JOBS,
    "id",
    _FIELDS,
    to_see=AUDIT,
    to_write=Access("/", ("Sys.Modify",)),
    names=Text("a job's id, of letters, digits, hyphens and underscores", r"[\w:-]+"),  # Proxmox generates odd ones
    members=dict.fromkeys(("vmid", "exclude"), "guest_backup_jobs"),
)
