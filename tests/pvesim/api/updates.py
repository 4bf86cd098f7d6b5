"""What config writes to VMs and containers have in common."""

from __future__ import annotations

from ..call import Call
from ..errors import bad_parameters
from ..guest import Guest
from ..schema import formats
from ..schema.fields import Field, split_list
from ..storage import is_volume_id

CONTROLS = {"delete": formats.KEY_LIST, "revert": formats.KEY_LIST, "digest": formats.DIGEST}
MAX_CPU_UNITS = 10000  # under cgroup v2


def settings_in(call: Call, schema: dict[str, Field]) -> dict[str, str]:
    settings = {key: value for key, value in call.params.items() if key in schema}
    if "cpuunits" in settings:
        settings["cpuunits"] = str(max(1, min(int(settings["cpuunits"]), MAX_CPU_UNITS)))
    return settings


def check_key_lists(schema: dict[str, Field], settings: dict[str, str], deletes: list[str], reverts: list[str]) -> None:
    for parameter, keys in (("revert", reverts), ("delete", deletes)):
        for key in keys:
            if key not in schema:
                raise bad_parameters({parameter: f"unknown option '{key}'"})
            if key in settings:
                raise bad_parameters({"delete": f"you can't use '-{key}' and -{parameter} {key}' at the same time"})
    for key in set(deletes) & set(reverts):
        raise bad_parameters({"revert": f"you can't use '-delete {key}' and -revert {key}' at the same time"})


def normal_tags(call: Call, text: str) -> str:
    style = call.cluster.options.get("tag-style", {})
    tags = list(dict.fromkeys(split_list(text if style.get("case-sensitive") else text.lower())))
    return ";".join(tags if style.get("ordering") == "config" else sorted(tags))


def require_tags(call: Call, old: str, new: str) -> None:
    call.require_on_guest("VM.Config.Options")
    access = call.cluster.options.get("user-tag-access", {})
    mode, allowed = access.get("user-allow", "free"), set(split_list(str(access.get("user-allow-list", ""))))
    if mode == "existing":
        allowed.update(tag for guest in call.cluster.guests.values() for tag in _tags(guest))
    for tag in set(split_list(old)) ^ set(split_list(new)):
        is_open = mode == "free" or (mode != "none" and tag in allowed)
        if tag in call.cluster.options.get("registered-tags", []) or not is_open:
            call.require("/", "Sys.Modify")


def allowed_tags(call: Call) -> list[str]:
    """GuestHelpers.pm: get_allowed_tags."""
    options, is_privileged = call.cluster.options, call.may("/", "Sys.Modify")
    access, registered = options.get("user-tag-access", {}), set(options.get("registered-tags", []))
    mode = access.get("user-allow", "free")
    tags = set(split_list(access.get("user-allow-list", ""))) if is_privileged or mode != "none" else set()
    if is_privileged or mode in ("free", "existing"):
        visible = (guest for guest in call.cluster.guests.values() if call.may(f"/vms/{guest.vmid}", "VM.Audit"))
        tags.update(tag for guest in visible for tag in _tags(guest))
    return sorted(tags | registered if is_privileged else tags - registered)


def _tags(guest: Guest) -> list[str]:
    return split_list(guest.config.values.get("tags", ""))


def hookscript_problem(call: Call, volid: str) -> str | None:
    if not is_volume_id(volid) or call.storages.parse(volid).kind != "snippets":
        return f"'{volid}' is not in the snippets directory"
    return None if call.storages.find(call.node, volid) else f"script '{volid}' does not exist"
