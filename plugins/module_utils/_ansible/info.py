"""Implements the module guest_info, which reads one guest or many."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from .._api.client import Offline
from .._api.errors import ApiError
from .._api.guests import CREATION_LOCKS, Invisible
from .._api.listings import Row
from .._engine.options import optional
from .._guest.cluster import Cluster
from .._guest.declaration import aspects_of, read_declaration
from .._guest.handle import Handle, publish
from .._guest.locate import locate, read_target
from .._guest.order import STAGES
from .._guest.pending_cloudinit import unread_keys
from .._model.errors import Refusal, listed
from .._model.guest import Guest
from .._model.guest_types import TYPES, VM
from .._model.power import RUNNING, STOPPED, Power, read_power
from .._model.special_values import TAGS
from .._model.values import Text


def read_info(cluster: Cluster, options: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    """Return the result of guest_info: the guest that the options name, or else all that match its filters."""
    if options.get("vmid") is not None or options.get("name") or options.get("guest"):
        return cluster.retry_if_moved(lambda: _read_one(cluster, options, secrets))
    return _read_matching(cluster, options)


def _read_matching(cluster: Cluster, options: Mapping[str, Any]) -> dict[str, Any]:
    node = optional(options, "node", Text())
    if node and node not in cluster.nodes():
        raise Refusal(f"node: the cluster has no node {node!r}, only {listed(sorted(cluster.nodes()))}.")
    guests, unreadable = [], []
    for row in cluster.listings.live():
        if not _matches(options, row.type, row.tags, row.pool) or node not in (None, row.node):
            continue
        try:
            if not row.live and not cluster.nodes().get(row.node):
                raise Offline(row.node)
            guest = cluster.guests.by_vmid(row.vmid, TYPES[row.type], row.node)
            if guest and guest.lock in CREATION_LOCKS:
                unreadable.append(_unreadable(row, f"it is still being created (lock: {guest.lock})."))
            elif guest:
                known = replace(
                    guest, pool=row.pool, power=_listed_power(row, guest), stale=unread_keys(cluster, guest)
                )
                guests.append(_described(cluster, known))
        except (ApiError, Invisible, Offline) as error:
            unreadable.append(_unreadable(row, str(error)))
    return {"changed": False, "guests": guests, "unreadable": unreadable}


def _read_one(cluster: Cluster, options: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    target = read_target(None, options)
    guest = locate(cluster, target, read_declaration((), target.type, {}, whole=False), check_mode=True, writes=False)
    if guest:
        pool = cluster.pool(guest, "") if guest.pool is None else guest.pool
        if _matches(options, guest.type.api, guest.values.get("tags", ""), pool):
            handle = Handle(guest.type.name, guest.vmid, guest.name, guest.node, cluster.client.connection.address)
            described = _described(cluster, replace(guest, pool=pool))
            published = publish(replace(target.handle, reviewed=None) if target.handle.predicted else handle, secrets)
            return {"changed": False, "guest": published, "guests": [described], "unreadable": []}
    return {"changed": False, "guests": [], "unreadable": []}


def _matches(options: Mapping[str, Any], api_type: str, tags: str, pool: str) -> bool:
    wanted_tags = set(TAGS.split(" ".join(options.get("tags") or ()).lower()))
    return (
        options.get("type") in (None, TYPES[api_type].name)
        and optional(options, "pool", Text()) in (None, pool)
        and wanted_tags <= set(TAGS.split(tags.lower()))
    )


def _described(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    parts = [aspect.describe(cluster, guest) for aspect in aspects_of(STAGES)]
    return {
        "vmid": guest.vmid,
        "name": guest.name,
        "type": guest.type.name,
        **reduce(_merged, parts),
        "pending": guest.waiting,
        "lock": guest.lock,
    }


def _merged(one: Mapping[str, Any], other: Mapping[str, Any]) -> Mapping[str, Any]:
    """Merge at any depth, as the firewall also describes a sub-option of each NIC."""
    shared = [key for key in other if isinstance(one.get(key), Mapping)]
    return {**one, **other, **{key: _merged(one[key], other[key]) for key in shared}}


def _listed_power(row: Row, guest: Guest) -> Power | None:
    """Return the power state from the listing, or None for a VM with a process, which may be paused."""
    if row.running and guest.type is VM:
        return None
    return read_power({"status": RUNNING if row.running else STOPPED, "lock": guest.lock})


def _unreadable(row: Row, reason: str) -> dict[str, Any]:
    return {
        "vmid": row.vmid,
        "name": row.name or None,
        "type": TYPES[row.type].name,
        "node": row.node,
        "reason": reason,
    }
