"""Which privilege each container setting takes."""

from __future__ import annotations

from ..call import Call
from ..errors import forbidden
from ..guest import family, volume_of
from ..schema import ct
from ..schema.fields import parse
from ..schema.formats import NEW_VOLUME
from . import updates
from .ct_volumes import is_mount, mount_type

PRIVILEGES = {
    **dict.fromkeys(("cores", "cpulimit", "cpuunits"), "VM.Config.CPU"),
    **dict.fromkeys(("memory", "swap"), "VM.Config.Memory"),
    **dict.fromkeys(("hostname", "nameserver", "searchdomain"), "VM.Config.Network"),
}


def require_change(call: Call, key: str, old: str | None, new: str | None, unprivileged: bool) -> None:
    """`new` is None for a deletion."""
    if call.identity.is_root:
        return
    if is_mount(key):
        call.require_on_guest("VM.Config.Disk")
        if new is not None:
            _require_mount(call, volume_of(new))
    elif family(key) == "net":
        call.require_on_guest("VM.Config.Network")
        for value in filter(None, (old, new)):
            call.require_bridge(parse(ct.SETTINGS[key], value))
    elif family(key) == "dev":
        raise forbidden("configuring device passthrough is only allowed for root@pam")
    elif key == "hookscript":
        raise forbidden("changing the hookscript is only allowed for root@pam")
    elif key == "features":
        _require_features(call, old or "", new or "", unprivileged)
    elif key == "tags":
        updates.require_tags(call, old or "", new or "")
    else:
        call.require_on_guest(PRIVILEGES.get(key, "VM.Config.Options"))


def _require_mount(call: Call, volume: str) -> None:
    if mount_type(volume) != "volume":
        raise forbidden(f"mount point type {mount_type(volume)} is only allowed for root@pam")
    if new := NEW_VOLUME.fullmatch(volume):
        call.require_space(new[1])
    else:
        call.require_volume(volume, call.vmid)


def _require_features(call: Call, old: str, new: str, unprivileged: bool) -> None:
    """Compared as text, so adding `keyctl=0` is a change."""
    if not unprivileged:
        raise forbidden("changing feature flags for privileged container is only allowed for root@pam")
    before, after = (parse(ct.SETTINGS["features"], text) for text in (old, new))
    changed = {name for name, _ in before.items() ^ after.items()}
    if changed - {"nesting"}:
        raise forbidden("changing feature flags (except nesting) is only allowed for root@pam")
    if changed:
        call.require_on_guest("VM.Allocate")
