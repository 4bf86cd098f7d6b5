"""Creating a container from an OS template or a backup."""

from __future__ import annotations

import re

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, family, slots_in, volume_of
from ..router import route
from ..schema import ct, formats
from ..schema.fields import BOOL, TEXT, Field, number
from ..tasks import Task
from . import ct_config, ct_restore, ct_rights, ct_volumes, updates, vm_values
from .vm_create import CREATION, claim, finish_creation, require_extras, require_id

OWN = {
    "ostemplate": Field(max_length=255, required=True),
    "password": Field(min_length=5),
    "ssh-public-keys": TEXT,
    "storage": formats.STORAGE,
    "ignore-unpack-errors": BOOL,
    "force": BOOL,
    "restore": BOOL,
    "unique": Field("boolean", requires="restore"),
    "bwlimit": number(0),
}


@route("POST", "/nodes/{node}/{lxc}", lambda major: {**ct.settings(major), **CREATION, **OWN})
def create(call: Call) -> str:
    """API2/LXC.pm: create_vm."""
    call.where["vmid"] = call.params["vmid"]
    restores, on_9 = call.flag("restore"), call.cluster.major >= 9
    settings = {
        k: v for k, v in updates.settings_in(call, ct.settings(call.cluster.major)).items() if family(k) != "unused"
    }
    unprivileged = settings.pop("unprivileged", "1" if on_9 and not restores else "0") == "1"
    if not unprivileged and on_9 and not restores:
        call.require("/", "Sys.Modify")
    require_extras(call)
    former = call.cluster.find(call.node, "lxc", call.vmid) if restores and call.flag("force") else None
    if not former:
        call.cluster.check_id_unused(call.vmid)
    elif former.running:
        raise ApiError("can't overwrite running container")
    else:
        former.check_unprotected(f"unable to restore CT {call.vmid}")
    vm_values.check_ssh_keys(call.params.get("ssh-public-keys", ""))
    call.check_pool()
    require_id(call, former is not None)
    _check_settings(call, settings, unprivileged)
    prefix = f"unable to {'restore' if restores else 'create'} CT {call.vmid} - "
    guest = claim(call, prefix, former is not None)

    def work(task: Task) -> None:
        made: list[str] = []
        try:
            task.take_time()
            if restores:
                config = ct_restore.restore(call, task, guest, settings, made)
            else:
                config = _build(call, guest, settings, made)
                config.values.update({"unprivileged": "1"} if unprivileged else {})
            guest.save(config)
        except ApiError as error:
            for volid in made:
                call.storages.try_free(call.node, volid)
            if former and not made:
                guest.set("lock", None)
            else:
                call.cluster.guests.pop(guest.vmid, None)
            raise ApiError(f"{prefix}{error}") from error
        finish_creation(call, guest)

    return call.start_task("vzrestore" if restores else "vzcreate", work)


def _check_settings(call: Call, settings: dict[str, str], unprivileged: bool) -> None:
    default = call.params.get("storage", "local")
    for key in ct_volumes.mount_keys(settings):
        if re.fullmatch(r"\d+(\.\d+)?", settings[key]):
            settings[key] = f"{default}:{settings[key]}"
    for key, value in settings.items():
        ct_rights.require_change(call, key, None, value, unprivileged)
    call.require_volume(call.params["ostemplate"], call.vmid, "backup" if call.flag("restore") else "vztmpl")
    volumes = list(slots_in(settings).values())
    if volumes and "rootfs" not in settings:
        raise ApiError("mount points configured, but 'rootfs' not set - aborting")
    for name in (
        [volume.partition(":")[0] for volume in volumes if not volume.startswith("/")] if volumes else [default]
    ):
        if "rootdir" not in call.storages.usable(name, call.node).content:
            raise bad_parameters({"storage": f"storage '{name}' does not support container directories"})
        call.require_space(name)


def _build(call: Call, guest: Guest, settings: dict[str, str], made: list[str]) -> Config:
    archive = call.storages.volume(call.node, call.params["ostemplate"])
    ostype = next((name for name in guest.schema["ostype"].enum if name in archive.leaf), "debian")
    settings = {"rootfs": f"{call.params.get('storage', 'local')}:4", **settings}
    values = {"arch": "amd64", "ostype": ostype, "hostname": f"CT{guest.vmid}", "memory": "512", "swap": "512"}
    values.update(ct_config.realised(call, guest, settings, made))
    if root := call.storages.find(call.node, volume_of(values["rootfs"])):
        root.origin = archive.content
    image = archive.image
    if not (image and archive.leaf.endswith(".tar") and guest.major >= 9):
        return Config(values)
    for key in (key for key in values if family(key) == "net" and image.is_application):
        values[key] = guest.print(key, {"host-managed": "1", **guest.parse(key, values[key])})
    return Config({**values, "ostype": settings.get("ostype", image.ostype), **image.settings}, raw_lxc=image.raw_lxc)
