"""What cloning a VM and cloning a container have in common."""

from __future__ import annotations

from copy import deepcopy

from ..call import Call
from ..errors import ApiError
from ..firewall import Firewall
from ..guest import Guest, family
from ..schema import formats
from ..schema.fields import BOOL, TEXT, needed, number
from ..tasks import Task
from . import vm_state

PARAMETERS = {
    "newid": needed(formats.VMID),
    "bwlimit": number(0),
    "description": TEXT,
    "full": BOOL,
    "pool": formats.POOL,
    "snapname": formats.SNAPSHOT,
    "storage": formats.STORAGE,
    "target": formats.NODE,
}
NOT_INHERITED = ("template", "parent", "snaptime", "snapstate", "lock", *vm_state.KEYS)


def may_clone(call: Call) -> None:
    call.require(f"/vms/{call.where['vmid']}", "VM.Clone")
    call.require_new_id(call.params.get("newid", ""))


def other_node(call: Call) -> str | None:
    """Nothing checks that it is online."""
    target = call.params.get("target", call.node)
    if target in (call.node, "localhost"):
        return None
    call.cluster.check_node(target)
    return target


def is_full(call: Call, source: Guest) -> bool:
    full = call.flag("full") if "full" in call.params else not source.is_template
    for name in ("storage", "format"):
        if name in call.params and not full:
            raise ApiError(f"parameter '{name}' not allowed for linked clones")
    return full


def inherited_values(call: Call, source: Guest) -> dict[str, str]:
    """Pending changes are not among them."""
    name = call.params.get("snapname")
    if name and name not in source.config.snapshots:
        raise ApiError(f"snapshot '{name}' does not exist")
    values = source.config.snapshots[name] if name else source.config.values
    kept = {key: value for key, value in values.items() if key not in NOT_INHERITED and family(key) != "unused"}
    return {**kept, **({"description": call.params["description"]} if call.params.get("description") else {})}


def copy_firewall(call: Call, newid: int) -> None:
    """Verbatim, with the source's addresses in `ipfilter-netN` (firewall-sets.txt)."""
    call.cluster.firewalls[newid] = deepcopy(call.cluster.firewalls.get(call.vmid, Firewall()))


def copy_data(call: Call, task: Task, volid: str) -> None:
    """The moment at which a clone can be caught with a volume that no config names yet."""
    try:
        task.take_time()
    except ApiError as error:
        raise ApiError(f"clone image '{volid}' error: {error}") from error
    if not call.cluster.nodes[call.node].reachable:
        raise ApiError(
            f"unable to open file '/etc/pve/nodes/{call.node}/{call.params['newid']}.conf.tmp' - Permission denied"
        )


def abandon(call: Call, clone: Guest, volids: list[str], error: ApiError) -> ApiError:
    """A node that is cut off can free its volumes, but not remove the config."""
    for volid in volids:
        call.storages.try_free(call.node, volid)
    if call.cluster.nodes[call.node].reachable:
        call.cluster.guests.pop(clone.vmid, None)
        call.cluster.firewalls.pop(clone.vmid, None)
    return ApiError(f"clone failed: {error}")


def finish(call: Call, clone: Guest, target: str | None) -> None:
    clone.set("lock", None)
    if target:
        call.cluster.move(clone, target)
    clone.pool = call.params.get("pool", clone.pool)
