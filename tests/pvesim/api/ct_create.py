"""Creating a container from an OS template."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, family, volume_of
from ..router import route
from ..schema import ct, formats
from ..schema.fields import BOOL, TEXT, Field, number
from ..tasks import Task
from ..volumes import Volume
from . import ct_config, ct_pending, ct_rights, ct_volumes, updates, vm_values
from .vm_create import CREATION, finish_creation, require_extras

OWN = {
    "ostemplate": Field(max_length=255, required=True),
    "password": Field(min_length=5),
    "ssh-public-keys": TEXT,
    "storage": formats.STORAGE,
    "ignore-unpack-errors": BOOL,
    "force": BOOL,
    "bwlimit": number(0),
}


@route("POST", "/nodes/{node}/{lxc}", lambda major: {**ct.settings(major), **CREATION, **OWN})
def create(call: Call) -> str:
    call.where["vmid"] = call.params["vmid"]
    settings = updates.settings_in(call, ct.settings(call.cluster.major))
    unprivileged = settings.pop("unprivileged", "1" if call.cluster.major >= 9 else "0") == "1"
    call.cluster.check_id_unused(call.vmid)
    call.check_pool()
    require_extras(call)
    call.require_new_id(call.params["vmid"])
    if not unprivileged and call.cluster.major >= 9:
        call.require("/", "Sys.Modify")
    vm_values.check_ssh_keys(call.params.get("ssh-public-keys", ""))
    settings.setdefault("rootfs", f"{call.params.get('storage', 'local')}:4")
    call.require_volume(call.params["ostemplate"], call.vmid)
    for key, value in settings.items():
        ct_rights.require_change(call, key, None, value, unprivileged)
        if ct_volumes.is_mount(key) and ct_volumes.mount_type(volume_of(value)) == "volume":
            storage = call.storages.usable(volume_of(value).partition(":")[0], call.node)
            if "rootdir" not in storage.content:
                raise bad_parameters({"storage": f"storage '{storage.name}' does not support container directories"})
    guest = call.cluster.claim(call.node, "lxc", call.vmid, {"lock": "create"})

    def work(task: Task) -> None:
        made: list[str] = []
        try:
            task.take_time()
            values = _build(call, guest, call.storages.volume(call.node, call.params["ostemplate"]), settings, made)
            guest.save(Config({**values, **({"unprivileged": "1"} if unprivileged else {})}))
        except ApiError as error:
            for volid in made:
                call.storages.try_free(call.node, volid)
            call.cluster.guests.pop(guest.vmid, None)
            raise ApiError(f"unable to create CT {guest.vmid} - {error}") from error
        finish_creation(call, guest)

    return call.start_task("vzcreate", work)


def _build(call: Call, guest: Guest, archive: Volume, settings: dict[str, str], made: list[str]) -> dict[str, str]:
    ostype = next((name for name in guest.schema["ostype"].enum if name in archive.leaf), "debian")
    values = {"arch": "amd64", "ostype": ostype, "hostname": f"CT{guest.vmid}", "memory": "512", "swap": "512"}
    for key, value in settings.items():
        values[key] = ct_config.checked_value(call, guest, key, value)
        if family(key) == "net":
            values[key] = ct_pending.print_nic(call, guest, key, value)
    for key in ct_volumes.mount_keys(settings):
        values[key] = ct_volumes.realise(call, guest, key, settings[key])
        if volume_of(values[key]) != volume_of(settings[key]):
            made.append(volume_of(values[key]))
    if root := call.storages.find(call.node, volume_of(values["rootfs"])):
        root.origin = archive.content
    return values
