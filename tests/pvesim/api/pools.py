"""Pools and their members (pools.txt; API2/Pool.pm). They have no digest."""

from __future__ import annotations

import re
from typing import Any

from .. import sections
from ..call import Call
from ..cluster import Pool
from ..errors import ApiError
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, Field, each, needed, one_of, split_list
from .datacenter import resource_row, storage_rows

MEMBERS = {
    "vms": Field(check=formats.VMID.check, is_list=True),
    "storage": Field(check=formats.STORAGE.check, is_list=True),
    **each("delete allow-move", BOOL),
    "comment": TEXT,
}
MEMBER_TYPE = {"type": one_of("qemu lxc storage")}


def _pool_id(call: Call) -> str:
    return call.where.get("poolid") or call.params.get("poolid", "")


def _may_allocate(call: Call) -> None:
    """A path with a character that no path may have comes out empty (AccessControl.pm: normalize_path)."""
    path = f"/pool/{_pool_id(call)}"
    if re.fullmatch(r"[\w./-]+", path, re.ASCII):
        call.require(path, "Pool.Allocate")
    elif not call.identity.is_root:
        raise ApiError("Permission check failed (, Pool.Allocate)", 403)


def _existing(call: Call) -> Pool:
    if (pool := call.cluster.pools.get(_pool_id(call))) is None:
        raise ApiError(f"pool '{_pool_id(call)}' does not exist")
    return pool


def _row(name: str, pool: Pool) -> dict[str, Any]:
    return {"poolid": name, **({"comment": pool.comment} if pool.comment else {})}


def _as_read_back(comment: str) -> str:
    """user.cfg trims its fields, and takes `0` for none."""
    return "" if comment == "0" else comment.strip(" ")


@route("GET", "/pools", {"poolid": formats.POOL, **MEMBER_TYPE})
def index(call: Call) -> Any:
    if "poolid" in call.params:
        return [read(call)]
    pools = sorted(call.cluster.pools.items())
    return [_row(name, pool) for name, pool in pools if call.may(f"/pool/{name}", "Pool.Audit")]


@route("GET", "/pools/{poolid}", MEMBER_TYPE)
def read(call: Call) -> Any:
    """The members are listed whether or not the caller may see them."""
    name = _pool_id(call)
    call.require(f"/pool/{name}", "Pool.Audit")
    pool = _existing(call)
    members = [resource_row(call, guest) for guest in call.cluster.guests.values() if guest.pool == name]
    for storage in sorted(pool.storages):
        members += [row for row in storage_rows(call.cluster) if row["storage"] == storage][:1]
    return {
        **_row(name, pool),
        "members": [row for row in members if call.params.get("type", row["type"]) == row["type"]],
    }


@route("POST", "/pools", {"poolid": needed(formats.POOL), "comment": TEXT}, _may_allocate)
def create(call: Call) -> None:
    name, pools = _pool_id(call), call.cluster.pools
    parent, _, leaf = name.rpartition("/")
    with sections.under_lock("create pool failed: "):
        if name in pools:
            raise ApiError(f"pool '{name}' already exists")
        if parent and parent not in pools:
            raise ApiError(f"parent '{parent}' of pool '{name}' does not exist")
        if call.cluster.release == "9.2" and not leaf[0].isalpha():
            raise ApiError("pool name must start with a letter")
    pools[name] = Pool(_as_read_back(call.params.get("comment", "")))


@route("PUT", "/pools", {"poolid": needed(formats.POOL), **MEMBERS}, _may_allocate)
@route("PUT", "/pools/{poolid}", MEMBERS, _may_allocate)
def update(call: Call) -> None:
    """The members are taken all or not at all."""
    name = _pool_id(call)
    vmids = [int(vmid) for vmid in split_list(call.params.get("vms", ""))]
    storages = set(split_list(call.params.get("storage", "")))
    with sections.under_lock("update pools failed: "):
        pool = _existing(call)
        for vmid in vmids:
            _check_guest(call, name, vmid)
        for storage in sorted(storages):
            _check_storage(call, pool, storage)
    pool.comment = _as_read_back(call.params.get("comment", pool.comment))
    pool.storages = pool.storages - storages if call.flag("delete") else pool.storages | storages
    for vmid in vmids:
        new = None if call.flag("delete") else name
        if guest := call.cluster.guests.get(vmid):
            guest.pool = new
        else:
            call.cluster.pooled_ids[vmid] = new


def _check_guest(call: Call, pool: str, vmid: int) -> None:
    """The id need not have a guest (permissions.txt)."""
    call.require(f"/vms/{vmid}", "Permissions.Modify", "VM.Allocate")
    guest = call.cluster.guests.get(vmid)
    present = guest.pool if guest else call.cluster.pooled_ids.get(vmid)
    if call.flag("delete"):
        if present != pool:
            raise ApiError(f"VM {vmid} is not a pool member")
    elif present == pool:
        raise ApiError(f"VM {vmid} is already a pool member")
    elif present:
        if not call.flag("allow-move"):
            raise ApiError(f"VM {vmid} belongs already to pool '{present}' and 'allow-move' is not set")
        call.require(f"/pool/{present}", "Pool.Allocate")


def _check_storage(call: Call, pool: Pool, storage: str) -> None:
    """The storage need not exist, and may be in other pools too."""
    call.require(f"/storage/{storage}", "Permissions.Modify", "Datastore.Allocate")
    if call.flag("delete") != (storage in pool.storages):
        raise ApiError(f"Storage '{storage}' is {'not' if call.flag('delete') else 'already'} a pool member")


@route("DELETE", "/pools", {"poolid": needed(formats.POOL)}, _may_allocate)
@route("DELETE", "/pools/{poolid}", guard=_may_allocate)
def delete(call: Call) -> None:
    """Delete an empty pool. A backup job does not hold it. Only a top-level pool's access entries go with it."""
    name, cluster = _pool_id(call), call.cluster
    with sections.under_lock("delete pool failed: "):
        contents = [
            *(f"pool '{child}'" for child in sorted(cluster.pools) if child.rpartition("/")[0] == name),
            *(f"VM {vmid}" for vmid, guest in sorted(cluster.guests.items()) if guest.pool == name),
            *(f"storage '{each}'" for each in sorted(_existing(call).storages) if each in cluster.storages.by_name),
        ]
        if contents:
            raise ApiError(f"pool '{name}' is not empty (contains {contents[0]})")
    del cluster.pools[name]
    for vmid in [vmid for vmid, former in cluster.pooled_ids.items() if former == name]:
        del cluster.pooled_ids[vmid]
    for identity in cluster.access.identities.values() if "/" not in name else ():
        for path in [path for path in identity.acl if f"{path}/".startswith(f"/pool/{name}/")]:
            del identity.acl[path]
