"""Reading VMs and containers."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..errors import ApiError
from ..guest import Guest
from ..listing import measure
from ..router import GUEST, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, needed, one_of

HIDDEN_PASSWORD = "*" * 10


def _shown(call: Call, guest: Guest, section: dict[str, str]) -> dict[str, Any]:
    shown = {key: guest.typed(key, value) for key, value in section.items()}
    if "cipassword" in shown:
        shown["cipassword"] = HIDDEN_PASSWORD
    if "env" in shown and not call.may(f"/vms/{guest.vmid}", "VM.Config.Options"):
        del shown["env"]
    return shown


def _summary(call: Call, guest: Guest, full: bool) -> dict[str, Any]:
    row = {**measure(guest, call.storages), "vmid": guest.vmid}
    row["cpus"] = row.pop("maxcpu")
    if not row["template"]:
        del row["template"]
    if guest.running:
        row["pid"] = 2 + int(guest.started_at * 10**6) % 4_000_000
    if guest.kind == "lxc":
        row["type"] = "lxc"
    elif full:
        row["qmpstatus"] = guest.qmpstatus
    return {**row, **{key: guest.config.values[key] for key in ("lock", "tags") if key in guest.config.values}}


@route("GET", "/nodes/{node}/{qemu}", {"full": BOOL})
@route("GET", "/nodes/{node}/{lxc}")
def index(call: Call) -> Any:
    guests = (call.cluster.find(call.node, call.kind, vmid) for vmid in call.cluster.guests)
    return [
        _summary(call, guest, call.flag("full"))
        for guest in guests
        if guest and call.may(f"/vms/{guest.vmid}", "VM.Audit")
    ]


@route("GET", f"{GUEST}/config", {"current": BOOL, "snapshot": formats.SNAPSHOT}, on_guest("VM.Audit"))
def config(call: Call) -> Any:
    guest = call.guest()
    stored, values = guest.config, guest.config.values
    if name := call.params.get("snapshot"):
        if name not in stored.snapshots:
            raise ApiError(f"snapshot '{name}' does not exist")
        values = stored.snapshots[name]
    elif not call.flag("current"):
        # The pending deletion of a 0 does not show in the merged view.
        values = {**{k: v for k, v in values.items() if k not in stored.deletes or v == "0"}, **stored.pending}
    raw = {"lxc": [list(line) for line in stored.raw_lxc]} if stored.raw_lxc else {}
    return {**_shown(call, guest, values), **raw, "digest": stored.digest}


@route("GET", f"{GUEST}/pending", guard=on_guest("VM.Audit"))
def pending(call: Call) -> Any:
    """vm-running.txt, ct-running.txt; GuestHelpers.pm: config_with_pending_array."""
    guest = call.guest()
    stored = guest.config
    rows = {key: {"key": key, "value": value} for key, value in _shown(call, guest, stored.values).items()}
    for key, value in _shown(call, guest, stored.pending).items():
        rows.setdefault(key, {"key": key})["pending"] = f"{value} " if key == "cipassword" else value
    for key, force in stored.deletes.items():
        rows.setdefault(key, {"key": key})["delete"] = 2 if force else 1
    return [*rows.values(), {"key": "digest", "value": stored.digest}]


@route("GET", f"{GUEST}/status/current", guard=on_guest("VM.Audit"))
def status(call: Call) -> Any:
    guest = call.guest()
    row = _summary(call, guest, full=True)
    row["ha"] = {"managed": 0}
    if guest.ha and guest.is_ha_managed:  # the manager's state, not the wanted one (HA/Config.pm: get_service_status)
        group = {"group": guest.ha.settings.get("group")} if guest.major < 9 else {}
        row["ha"] = {"managed": 1, "state": guest.ha.state, **group}
    if guest.kind == "qemu" and guest.parse("agent", guest.config.values.get("agent", "")).get("enabled") == "1":
        row["agent"] = 1
    return row


@route("GET", f"{GUEST}/rrddata", {"timeframe": needed(one_of("hour day week month year"))}, on_guest("VM.Audit"))
def statistics(call: Call) -> Any:
    """RRD.pm: create_rrd_data. It gives only whole minutes, and no guest here is that old."""
    call.guest()
    return []
