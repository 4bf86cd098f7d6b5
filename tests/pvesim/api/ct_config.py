"""Writing a container's config. The file is saved once, so an error saves nothing."""

from __future__ import annotations

from .. import replication
from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, family, volume_of
from ..router import CT, on_guest, route
from ..schema import ct
from ..schema.fields import split_list
from . import ct_pending, ct_rights, ct_volumes, updates

MAY_CONFIGURE = on_guest(*(f"VM.Config.{part}" for part in ("Disk", "CPU", "Memory", "Network", "Options")))


@route("PUT", f"{CT}/config", lambda major: {**ct.settings(major), **updates.CONTROLS}, MAY_CONFIGURE)
def put(call: Call) -> None:
    schema = ct.settings(call.cluster.major)
    settings = updates.settings_in(call, schema)
    deletes, reverts = (split_list(call.params.get(name, "")) for name in ("delete", "revert"))
    if call.params.keys() <= {"digest"}:
        raise ApiError("no options specified")
    with call.guest_lock():
        guest = call.unlocked_guest()
        guest.check_digest(call.params.get("digest"))
        config = guest.config.copy()
        updates.check_key_lists(schema, settings, deletes, reverts)
        for key in [*deletes, *reverts, *settings]:
            ct_rights.require_change(call, key, config.values.get(key), settings.get(key), config.is_on("unprivileged"))
        for key in ct_volumes.mount_keys(settings):
            replication.check_addition(call.cluster, guest, settings[key])
        for key in reverts:
            config.pending.pop(key, None)
            config.deletes.pop(key, None)
        for key in deletes:
            _delete(guest, config, key)
        for key, value in sorted(settings.items()):
            if key == "unprivileged":
                raise ApiError(f"unable to modify read-only option: '{key}'")
            config.pending[key] = checked_value(call, guest, key, value)
            config.deletes.pop(key, None)
        config.drop_pointless_pending()
        if errors := ct_pending.apply(call, guest, config, {*deletes, *settings}):
            raise bad_parameters(errors)
        guest.save(config)


def _delete(guest: Guest, config: Config, key: str) -> None:
    if key not in config.values and key not in config.pending:
        return
    if key in ("memory", "rootfs", "ostype"):
        raise ApiError(f"unable to delete required option '{key}'")
    if key == "unprivileged":
        raise ApiError(f"unable to delete read-only option: '{key}'")
    if family(key) in ("mp", "unused"):
        guest.check_unprotected(f"can't remove CT {guest.vmid} drive '{key}'")
    config.delete_later(key)


def checked_value(call: Call, guest: Guest, key: str, value: str) -> str:
    if ct_volumes.is_mount(key):
        guest.check_unprotected(f"can't update CT {guest.vmid} drive '{key}'")
        ct_volumes.check_mount(call, volume_of(value))
    elif key == "hookscript" and (problem := updates.hookscript_problem(call, value)):
        raise ApiError(problem)
    elif key in ("nameserver", "searchdomain"):
        return " ".join(split_list(value))
    elif key == "tags":
        return updates.normal_tags(call, value)
    elif family(key) == "net":
        _check_nic(call, key, guest.parse(key, value))
    elif family(key) == "dev" and "path" not in guest.parse(key, value):
        raise ApiError(f"Path is not defined for passthrough device {key}")
    return value


def realised(call: Call, guest: Guest, settings: dict[str, str], made: list[str]) -> dict[str, str]:
    """A new container's settings as stored. New volumes are noted in `made`, for the clean-up after a failure."""
    values = {key: checked_value(call, guest, key, value) for key, value in settings.items()}
    for key in (key for key in values if family(key) == "net"):
        values[key] = ct_pending.print_nic(call, guest, key, values[key])
    for key in ct_volumes.mount_keys(settings):
        values[key] = ct_volumes.realise(call, guest, key, settings[key])
        if volume_of(values[key]) != volume_of(settings[key]):
            made.append(volume_of(values[key]))
    return values


def _check_nic(call: Call, key: str, nic: dict[str, str]) -> None:
    if "mtu" in nic:
        limit = call.cluster.nodes[call.node].bridges.get(nic.get("bridge", ""))
        if limit is None:
            raise ApiError(f"bridge '{nic.get('bridge', '')}' does not exist")
        if int(nic["mtu"]) > limit:
            raise ApiError(f"{key}: MTU size '{nic['mtu']}' is bigger than bridge MTU '{limit}'")
    if nic.get("host-managed") == "1" and nic.get("ip6") == "auto" and nic.get("link_down") != "1":
        raise ApiError(f"{key}: SLAAC is not supported for host-managed network configuration.")
