"""How many backups a job keeps, and whether it keeps fewer than another."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...._model.harm import Damage, Harm
from ...._model.values import truth
from ...cluster import Cluster
from .vzdump import node_defaults

DEFAULT_STORAGE = "local"
KEY = "prune-backups"
COUNTS = ("keep-last", "keep-hourly", "keep-daily", "keep-weekly", "keep-monthly", "keep-yearly")

Settings = Mapping[str, Any]  # of a job or a storage, by Proxmox's keys


def counts_in(retention: str | Mapping[str, Any]) -> dict[str, int]:
    """Return the counts above zero of a `prune-backups`, as text or as listed. There are none if all is kept."""
    parts = dict(re.findall(r"([\w-]+)=(\d+)", retention)) if isinstance(retention, str) else retention
    return {key: int(parts[key]) for key in COUNTS if int(parts.get(key, 0))}


def is_shortened(cluster: Cluster, before: Settings, after: Settings) -> bool:
    """Return whether the job `after` may delete a backup that `before` keeps. In doubt, it may."""
    if all(before.get(key) == after.get(key) for key in (KEY, "maxfiles", "remove", "storage")):
        return False
    old, new = _kept(cluster, before), _kept(cluster, after)
    if new == {}:
        return False
    return not old or new is None or any(new.get(key, 0) < count for key, count in old.items())


def may_prune(cluster: Cluster, job: Settings) -> bool:
    """Return whether the job may delete any backup. In doubt, it may."""
    return _kept(cluster, job) != {}


def harm_of_pruning(job: str, storage: str) -> Harm:
    """Return the harm that a job begins to prune backups which are on its storage already."""
    return Harm(Damage.SHORTEN_RETENTION, f"existing backups on {storage}, by the backup job {job}")


def doubt_about_pruning(storage: str, privileges: str) -> str:
    """Return the warning for a login that cannot tell whether a job does that harm."""
    return (
        f"this login cannot see whether the job would prune backups that are on {storage} already. "
        f"If it would, a saved plan is refused. To see that in the plan, grant it {privileges}."
    )


def _kept(cluster: Cluster, job: Settings) -> dict[str, int] | None:
    """Return the counts in force, or None if they are a node's, or of a storage that this login cannot see."""
    if truth(job.get("remove")) is False:
        return {}
    if (own := _counts_of(job)) is not None:
        return own
    name = job.get("storage", DEFAULT_STORAGE)
    storage = storage_row(cluster, name)
    if storage is None:
        return None
    if (of_storage := _counts_of(storage)) is not None:
        return of_storage
    nodes = [node for node, is_online in cluster.nodes().items() if is_online and job.get("node", node) == node]
    return None if any(_node_prunes(cluster, node, name) for node in nodes) else {}


def _node_prunes(cluster: Cluster, node: str, name: str) -> bool:
    """Return whether the node's vzdump.conf sets a retention, which applies to a storage that has none."""
    storage = cluster.storages(node).get(name)
    takes_backups = storage is not None and storage.usable and "backup" in storage.content
    return takes_backups and bool(_counts_of(node_defaults(cluster, node, name)))


def _counts_of(row: Settings) -> dict[str, int] | None:
    """Return the counts of a job or storage, or None if it sets no retention."""
    if row.get(KEY):
        return counts_in(row[KEY])
    return counts_in({"keep-last": row["maxfiles"]}) if "maxfiles" in row else None  # of release 8


def storage_row(cluster: Cluster, name: str) -> Settings | None:
    """Return a storage's settings, or None if this login sees none of that name."""
    return next((row for row in cluster.read_lasting("storage") or () if row["storage"] == name), None)
