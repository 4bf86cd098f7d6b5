"""Keeps a new guest from inheriting what the cluster still has under its id.

Proxmox knows a guest by its id alone. A destroy without a purge leaves that in backup jobs, and a config that is
deleted by hand leaves everything. An id that we pick passes over such ids. A declared one is cleared, or refused.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...._api.vmids import Vmids
from ...._model.backups import type_and_id
from ...._model.errors import Refusal, listed, some
from ...._model.guest import Guest
from ...cluster import REPLICATION_JOBS, Cluster
from ...creation import EXCLUDED_IDS
from ...draft import Draft
from ...shared.firewall.parts import ALIASES, PREFIX, RULES, lines
from ...shared.origin.spec import LATEST, Clone, Origin, Restore
from ...shared.placement.spec import Place
from ..backup.jobs import jobs_if_allowed, own_privileges
from ..backup.planner import plan_former_places
from ..firewall.parts import all_parts, read_part
from ..firewall.spec import Firewall
from ..replication.volumes import ids_with_copies
from .lost import ids_with_backups, refuse_empty_start, refuse_lost_namesake


def plan_vmid(draft: Draft) -> None:
    """Refuse to replace a lost guest by an empty one, and keep the new guest clear of its vmid's past."""
    origin = draft.declaration.given(Origin)
    if origin is None or draft.guest.node:  # it exists, or an earlier task has predicted it
        return
    if not (origin.starts_empty or isinstance(origin.way, Restore)):
        (refuse_empty_start if draft.guest.vmid else refuse_lost_namesake)(draft)
    if not draft.guest.vmid:
        _exclude_used_ids(draft, origin)
        return
    for reason in _obstacles(draft, origin):
        with draft.apart():
            raise Refusal(f"vmid: a former guest has left {reason}")
    if not comes_back(draft.guest, origin):
        plan_former_places(draft)


def comes_back(guest: Guest, origin: Origin) -> bool:
    """Return whether the guest is the id's former owner itself."""
    way = origin.way
    return isinstance(way, Restore) and (way.backup == LATEST or type_and_id(way.backup)[1] == guest.vmid)


def _exclude_used_ids(draft: Draft, origin: Origin) -> None:
    """Record the free ids that a former guest has left something under, so that none of them is picked."""
    cluster = draft.cluster
    excluded = {
        *(int(vmid) for job in (jobs_if_allowed(cluster) or {}).values() for vmid in job.ids),
        *_ha_resources(cluster),
        *_replication_jobs(cluster),
        *(() if origin.starts_empty else _ids_with_access(cluster)),
        *ids_with_backups(draft),
        *ids_with_copies(draft),
    }
    if excluded:
        excluded -= {row.vmid for row in cluster.listings.resources()}
    while not isinstance(origin.way, Clone):  # Proxmox replaces a firewall that was left only for a clone
        vmid = Vmids(cluster.client, cluster.shared, cluster.listings, origin.vmid_range, excluded).pick()
        if not _firewall_left(cluster, replace(draft.guest, vmid=vmid)):
            break
        excluded.add(vmid)
    if excluded:
        draft.related(EXCLUDED_IDS, lambda _: sorted(excluded))


def _obstacles(draft: Draft, origin: Origin) -> Iterator[str]:
    """Yield what the guest would inherit and no plan removes, each with the way to remove it."""
    guest, cluster, vmid = draft.guest, draft.cluster, draft.guest.vmid or 0
    if sid := _ha_resources(cluster).get(vmid):
        yield f"the HA resource {sid}, which would take this one over. Remove it: ha-manager remove {sid}"
    if job := _replication_jobs(cluster).get(vmid):
        yield f"the replication job {job}, whose copy does not fit this one. Remove it: pvesr delete {job} --force"
    if comes_back(guest, origin):
        return
    if not origin.starts_empty and vmid in _ids_with_access(cluster):
        yield from _access_left(draft, origin)
    if not isinstance(origin.way, Clone):
        undeclared = [key for key in _firewall_left(cluster, guest) if key not in _declared_keys(draft)]
        if undeclared:
            yield f"a firewall with {some(undeclared)}. Declare that, or remove it: rm /etc/pve/firewall/{vmid}.fw"


def _ha_resources(cluster: Cluster) -> dict[int, str]:
    may_read = jobs_if_allowed(cluster) is not None  # which takes the same privilege
    sids = [str(row["sid"]) for row in (cluster.listing("cluster/ha/resources") if may_read else None) or ()]
    return {int(sid.partition(":")[2]): sid for sid in sids}


def _replication_jobs(cluster: Cluster) -> dict[int, str]:
    return {int(row["guest"]): str(row["id"]) for row in cluster.listing(REPLICATION_JOBS) or ()}


def _ids_with_access(cluster: Cluster) -> set[int]:
    """Return the ids that are in a pool or have permissions of their own, whether they have a guest or not.

    Only the paths of the login's own permissions show both. One that is confined to some ids needs those grants.
    """
    paths = own_privileges(cluster)
    ids = [path.removeprefix("/vms/") for path in paths] if "VM.Audit" in paths.get("/vms", {}) else []
    return {int(vmid) for vmid in ids if vmid.isdecimal()}


def _access_left(draft: Draft, origin: Origin) -> Iterator[str]:
    cluster, path = draft.cluster, f"/vms/{draft.guest.vmid}"
    identity = cluster.client.connection.identity
    holders = {str(row["ugid"]) for row in cluster.listing("access/acl") or () if row["path"] == path}
    if others := holders - {identity, identity.partition("!")[0]}:
        yield (
            f"permissions on {path} for {listed(sorted(others))}. Remove them with pveum acl delete, or set "
            "start_empty: true if they are meant for this guest."
        )
    elif not holders and not (origin.pool or draft.spec(Place).pool):
        yield (
            "this id in a pool, or with permissions that this login cannot read. Declare pool: NAME or pool: absent, "
            "or set start_empty: true to keep what is there."
        )


def _firewall_left(cluster: Cluster, guest: Guest) -> list[str]:
    """Return the keys of the firewall that Proxmox has under the id. Any node can be asked."""
    stand_in = replace(guest, node=min(name for name, online in cluster.nodes().items() if online))
    parts = {part: read_part(cluster, stand_in, part)["items"] for part in all_parts(cluster, stand_in)}
    return [key.removeprefix(PREFIX) for part, items in parts.items() for key, _ in lines(part, items)]


def _declared_keys(draft: Draft) -> set[str]:
    spec = draft.declaration.given(Firewall)
    if spec is None:
        return set()
    named = [*(f"{ALIASES}.{name}" for name in spec.aliases), *(f"ipsets.{name}" for name in spec.ipsets)]
    return {*spec.options, *named, *([] if spec.rules is None else [RULES])}
