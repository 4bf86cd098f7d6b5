"""HA resources and their status, and the requests that a guest's calls leave for the manager (ha.txt)."""

from __future__ import annotations

import time
from typing import Any, Callable

from .. import ha_manager, sections
from ..call import Call
from ..digests import check_digest, digest_of
from ..errors import ApiError
from ..guest import Guest
from ..ha_placement import Placement, members
from ..ha_resource import Resource
from ..router import on_cluster, route
from ..schema import formats
from ..schema.fields import BOOL, Field, checked, each, for_release, integer, needed, one_of, since_9
from ..tasks import Task

RESOURCES = "/cluster/ha/resources"
MAY_READ, MAY_WRITE = on_cluster("Sys.Audit"), on_cluster("Sys.Console")
COMMENT = Field(max_length=4096)
EDIT = {"delete": formats.KEY_LIST, "digest": formats.DIGEST}
SID = {
    "sid": checked(
        formats.by_pattern(r"[a-z]+:\S+|\d+", "value does not look like a valid ha resource id"), required=True
    )
}
TYPE = {"type": one_of("ct vm")}
SETTINGS = {
    "state": one_of("started stopped enabled disabled ignored"),
    **each("max_restart max_relocate", integer(0)),
    **each("failback auto-rebalance", since_9(BOOL)),
    "group": formats.CONFIG_ID,
    "comment": COMMENT,
}


def _file(call: Call) -> dict[str, Any]:
    resources = {guest.ha.sid: guest.ha.settings for guest in call.cluster.guests.values() if guest.ha}
    return {**call.cluster.orphaned_ha, **resources}


def _sid(call: Call) -> str:
    sid = call.where.get("sid") or call.params["sid"]
    if sid.isdecimal():
        if int(sid) not in call.cluster.guests:
            raise ApiError(f"unable to detect SID from VMID - VM/CT {sid} does not exist")
        sid = call.cluster.guests[int(sid)].sid
    if call.params.get("type") not in (None, sid.partition(":")[0]):
        raise ApiError("types does not match")
    if "group" in call.params and call.cluster.major >= 9:
        raise ApiError("invalid parameter 'group': ha groups have been migrated to rules")
    return sid


def _existing(call: Call, sid: str) -> tuple[Guest, Resource]:
    if not (guest := call.cluster.ha_guest(sid)) or not guest.ha:
        raise ApiError(f"no such resource '{sid}'")
    return guest, guest.ha


def _check_no_error(guest: Guest | None, state: str | None = None) -> None:
    if guest and guest.ha and guest.is_ha_managed and guest.ha.state == "error" and state != "disabled":
        raise ApiError(f"service '{guest.ha.sid}' in error state, must be disabled and fixed first")


def _row(sid: str, settings: dict[str, Any], digest: str) -> dict[str, Any]:
    return {**settings, "sid": sid, "type": sid.partition(":")[0], "digest": digest}


@route("GET", RESOURCES, TYPE, MAY_READ)
def index(call: Call) -> Any:
    file = _file(call)
    digest = digest_of(file)
    rows = [_row(sid, settings, digest) for sid, settings in file.items()]
    for row in rows:
        if "group" in row and row["group"] not in call.cluster.ha_groups:
            row["errors"] = {"group": f"group '{row['group']}' does not exist"}
    return [row for row in rows if call.params.get("type", row["type"]) == row["type"]]


@route("GET", RESOURCES + "/{sid}", SID, MAY_READ)
def read(call: Call) -> Any:
    resource = _existing(call, _sid(call))[1]
    return _row(resource.sid, resource.settings, digest_of(_file(call)))


def _write_comments(call: Call) -> None:
    """Garble every comment if one leaves Latin-1, as the file is then UTF-8 and read as Latin-1 (ha-rule-edits.txt)."""
    commented = [settings for settings in _file(call).values() if "comment" in settings]
    if any(ord(letter) > 0xFF for settings in commented for letter in settings["comment"]):
        for settings in commented:
            settings["comment"] = settings["comment"].encode().decode("latin-1")


def enrol(call: Call, guest: Guest, settings: dict[str, Any]) -> None:
    guest.ha = Resource(guest.sid, settings, is_bypassed=call.cluster.ha_disarmed == "ignore")
    _write_comments(call)
    ha_manager.notify(call.cluster, guest)


@route("POST", RESOURCES, {**SID, **TYPE, **SETTINGS}, MAY_WRITE)
def create(call: Call) -> None:
    sid = _sid(call)
    if not (guest := next((guest for guest in call.cluster.guests.values() if guest.sid == sid), None)):
        raise ApiError(f"resource '{sid}' does not exist in cluster")
    if guest.ha:
        raise ApiError(f"create resource failed: resource ID '{sid}' already defined")
    enrol(call, guest, sections.edited({}, call.params, SETTINGS))


@route("PUT", RESOURCES + "/{sid}", {**SID, **SETTINGS, **EDIT}, MAY_WRITE)
def update(call: Call) -> None:
    sid, major = _sid(call), call.cluster.major
    if call.params.get("group") not in (None, *call.cluster.ha_groups):
        raise ApiError(f"HA group '{call.params['group']}' does not exist")
    _check_no_error(call.cluster.ha_guest(sid), call.params.get("state"))
    with sections.under_lock("update resources config failed: "):
        check_digest(_file(call), call.params.get("digest"))
        guest, resource = _existing(call, sid)
        resource.settings = sections.edited(resource.settings, call.params, for_release(SETTINGS, major))
    _write_comments(call)
    ha_manager.notify(call.cluster, guest)


def remove(call: Call, guest: Guest, purge: bool = True) -> None:
    """A rule goes with its last member (HA/Config.pm: delete_service_from_config). Release 9.0 leaves rules alone."""
    guest.ha, rules = None, call.cluster.ha_rules
    for name in list(rules) if purge and call.cluster.release != "9.0" else ():
        rules[name]["resources"] = ",".join(sorted(members(rules[name]) - {guest.sid}))
        if not rules[name]["resources"]:
            del rules[name]


@route("DELETE", RESOURCES + "/{sid}", {**SID, "purge": since_9(BOOL)}, MAY_WRITE)
def delete(call: Call) -> None:
    if not (guest := call.cluster.ha_guest(sid := _sid(call))):
        raise ApiError(f"cannot delete service '{sid}', not HA managed!")
    remove(call, guest, call.params.get("purge") != "0")


def _move(call: Call, guest: Guest, verb: str, node: str) -> dict[str, Any]:
    _check_no_error(guest)
    ha_manager.queue_motion(call.cluster, guest, verb, node)
    placement = Placement(call.cluster, guest)
    lists = {
        "comigrated-resources": [other.sid for other in placement.together],
        "blocking-resources": placement.blockers(node),
    }
    return {"sid": guest.sid, "requested-node": node, **{key: found for key, found in lists.items() if found}}


@route("POST", RESOURCES + "/{sid}/(?P<verb>migrate|relocate)", {**SID, "node": needed(formats.NODE)}, MAY_WRITE)
def move(call: Call) -> Any:
    guest = call.cluster.ha_guest(sid := _sid(call))
    if not guest or not guest.is_ha_managed:
        raise ApiError(f"resource '{sid}' is not HA managed")
    answer = _move(call, guest, call.where["verb"], call.params["node"])
    return answer if call.cluster.major >= 9 else None


@route("GET", "/cluster/ha/status/current", guard=MAY_READ)
def status(call: Call) -> Any:
    """API2/HA/Status.pm: status."""
    cluster, stamp = call.cluster, {"timestamp": int(time.time())}
    resources = [(guest, guest.ha) for guest in cluster.guests.values() if guest.ha]
    rows: list[dict[str, Any]] = [{"id": "quorum", "type": "quorum", "node": "pve1", "status": "OK", "quorate": 1}]
    if resources:
        rows.append({"id": "master", "type": "master", "node": "pve1", "status": "pve1 (active)", **stamp})
        for name, node in cluster.nodes.items():
            mode = "maintenance mode" if node.in_maintenance else "active"
            rows.append({"id": f"lrm:{name}", "type": "lrm", "node": name, "status": f"{name} ({mode})", **stamp})
    if cluster.release == "9.2":
        armed = "disarmed" if cluster.ha_disarmed else "armed" if resources else "standby"
        fencing = {"id": "fencing", "type": "fencing", "node": "pve1", "status": armed, "armed-state": armed}
        rows.append({**fencing, "resource_mode": cluster.ha_disarmed} if cluster.ha_disarmed else fencing)
    defaults = {"max_restart": 1, "max_relocate": 1, **({"failback": 1} if cluster.major >= 9 else {})}
    for guest, resource in resources:
        sid, state = resource.sid, resource.verbose_state
        row = {**defaults, **resource.settings, "id": f"service:{sid}", "type": "service", "sid": sid}
        row.update(node=guest.node, state=state, status=f"{sid} ({guest.node}, {state})", request_state=resource.wanted)
        rows.append({**row, "crm_state": resource.state} if resource.state else row)
    return rows


@route("POST", "/cluster/ha/status/disarm-ha", {"resource-mode": needed(one_of("freeze ignore"))}, MAY_WRITE, only=9)
def disarm(call: Call) -> None:
    ha_manager.disarm(call.cluster, call.cluster.ha_disarmed or call.params["resource-mode"])


@route("POST", "/cluster/ha/status/arm-ha", guard=MAY_WRITE, only=9)
def arm(call: Call) -> None:
    ha_manager.disarm(call.cluster, None)


def _request(call: Call, action: str, command: str, file: Callable[[Guest, Resource], None]) -> str:
    """The task only runs `ha-manager`, so a refusal is in its log."""
    guest = call.cluster.guests[call.vmid]

    def work(task: Task) -> None:
        task.take_time()
        task.log.append(f"Requesting HA {action} for {guest.noun} {guest.vmid}")
        try:
            _check_no_error(guest)
            file(*_existing(call, guest.sid))
        except ApiError as error:
            task.log.extend(error.message.splitlines())
            raise ApiError(f"command 'ha-manager {command.format(guest.sid)}' failed: exit code 255") from error
        ha_manager.notify(call.cluster, guest)

    return call.start_task(f"ha{action}", work)


def request_start(call: Call) -> str:
    return _request(call, "start", "set {} --state started", lambda _, ha: ha.settings.update(state="started"))


def request_stop(call: Call, timeout: str) -> str:
    def file(guest: Guest, resource: Resource) -> None:
        resource.command = ("stop", timeout)

    return _request(call, "stop", f"crm-command stop {{}} {timeout}", file)


def request_migration(call: Call, node: str) -> str:
    def file(guest: Guest, resource: Resource) -> None:
        if blockers := _move(call, guest, "migrate", node).get("blocking-resources"):
            cause = f"on target node '{node}' in negative affinity with resource '{guest.sid}'"
            reasons = [f"- resource '{blocker['sid']}' {cause}" for blocker in blockers]
            raise ApiError("\n".join([f"cannot migrate resource '{guest.sid}' to node '{node}':", *reasons]))

    return _request(call, "migrate", f"migrate {{}} {node}", file)
