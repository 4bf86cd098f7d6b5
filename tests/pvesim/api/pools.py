"""Pools and their members."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..errors import ApiError
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, Field, each, needed, one_of, split_list
from .datacenter import resource_row

MEMBERS = {"vms": Field(check=formats.VMID.check, is_list=True), **each("delete allow-move", BOOL), "comment": TEXT}
MEMBER_TYPE = {"type": one_of("qemu lxc storage")}


def _pool_id(call: Call) -> str:
    return call.where.get("poolid") or call.params.get("poolid", "")


def _may_allocate(call: Call) -> None:
    call.require(f"/pool/{_pool_id(call)}", "Pool.Allocate")


@route("GET", "/pools", {"poolid": formats.POOL, **MEMBER_TYPE})
def index(call: Call) -> Any:
    if "poolid" in call.params:
        return [read(call)]
    return [{"poolid": pool} for pool in sorted(call.cluster.pools) if call.may(f"/pool/{pool}", "Pool.Audit")]


@route("GET", "/pools/{poolid}", MEMBER_TYPE)
def read(call: Call) -> Any:
    pool = _pool_id(call)
    call.require(f"/pool/{pool}", "Pool.Audit")
    if pool not in call.cluster.pools:
        raise ApiError(f"pool '{pool}' does not exist")
    guests = [g for g in call.cluster.guests.values() if g.pool == pool and call.params.get("type", g.kind) == g.kind]
    return {"poolid": pool, "members": [resource_row(call, guest) for guest in guests]}


@route("POST", "/pools", {"poolid": needed(formats.POOL), "comment": TEXT}, _may_allocate)
def create(call: Call) -> None:
    if _pool_id(call) in call.cluster.pools:
        raise ApiError(f"create pool failed: pool '{_pool_id(call)}' already exists")
    call.cluster.pools.add(_pool_id(call))


@route("PUT", "/pools", {"poolid": needed(formats.POOL), **MEMBERS}, _may_allocate)
@route("PUT", "/pools/{poolid}", MEMBERS, _may_allocate)
def update(call: Call) -> None:
    pool = _pool_id(call)
    vmids = [int(vmid) for vmid in split_list(call.params.get("vms", ""))]
    try:
        if pool not in call.cluster.pools:
            raise ApiError(f"pool '{pool}' does not exist")
        for vmid in vmids:
            _check_member(call, pool, vmid)
    except ApiError as error:
        if error.status != 500:
            raise
        raise ApiError(f"update pools failed: {error}") from error
    for vmid in vmids:
        new = None if call.flag("delete") else pool
        if guest := call.cluster.guests.get(vmid):
            guest.pool = new
        else:
            call.cluster.pooled_ids[vmid] = new


def _check_member(call: Call, pool: str, vmid: int) -> None:
    """The id need not have a guest (permissions.txt; API2/Pool.pm: update_pool)."""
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


@route("DELETE", "/pools", {"poolid": needed(formats.POOL)}, _may_allocate)
@route("DELETE", "/pools/{poolid}", guard=_may_allocate)
def delete(call: Call) -> None:
    """Delete an empty pool, and its entries in the access lists (API2/Pool.pm: delete_pool)."""
    pool, cluster = _pool_id(call), call.cluster
    if pool not in cluster.pools:
        raise ApiError(f"delete pool failed: pool '{pool}' does not exist")
    for vmid in sorted(vmid for vmid, guest in cluster.guests.items() if guest.pool == pool):
        raise ApiError(f"delete pool failed: pool '{pool}' is not empty (contains VM {vmid})")
    cluster.pools.remove(pool)
    for vmid in [vmid for vmid, former in cluster.pooled_ids.items() if former == pool]:
        del cluster.pooled_ids[vmid]
    for identity in cluster.access.identities.values():
        identity.acl.pop(f"/pool/{pool}", None)
