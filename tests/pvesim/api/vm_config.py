"""Writing a VM's config. It is not atomic: each key is saved as pending, and only then applied."""

from __future__ import annotations

from .. import replication
from ..access import VM_CONFIG
from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, family, volume_of
from ..router import VM, on_guest, route
from ..schema import formats, vm
from ..schema.fields import BOOL, Field, integer, needed, split_list
from ..tasks import Task
from . import cloudinit, updates, vm_drives, vm_pending, vm_rights, vm_values

STALE_DIGEST = "checksum mismatch (file change by other user?)"


def _put_parameters(major: int) -> dict[str, Field]:
    return {**vm.settings(major), **updates.CONTROLS, "skiplock": BOOL, "force": Field("boolean", requires="delete")}


def _post_parameters(major: int) -> dict[str, Field]:
    return {**_put_parameters(major), "background_delay": integer(1, 30), "import-working-storage": formats.STORAGE}


@route("PUT", f"{VM}/config", _put_parameters, on_guest(*VM_CONFIG))
def put(call: Call) -> None:
    update = Update(call)
    with call.guest_lock():
        update.run()


@route("POST", f"{VM}/config", _post_parameters, on_guest(*VM_CONFIG))
def post(call: Call) -> str | None:
    update = Update(call)
    if call.cluster.major < 9:
        # It locks before it forks, so the reply carries a lock time-out.
        with call.guest_lock():
            update.check()

    def work(task: Task) -> None:
        sent = {key: "<hidden>" if key == "cipassword" else value for key, value in sorted(call.params.items())}
        task.log.append(f"update VM {call.vmid}: {' '.join(f'-{key} {value}' for key, value in sent.items())}")
        update.run()

    upid = call.start_locked_task("qmconfig", work)
    task, patience = call.cluster.tasks.by_upid[upid], int(call.params.get("background_delay", 0))
    if not patience or not call.cluster.scheduler.wait(lambda: task.job.done, patience):
        return upid
    if task.failed:
        raise ApiError(f"failed to update VM {call.vmid}: {task.exitstatus}")
    return None


@route("PUT", f"{VM}/unlink", {"idlist": needed(formats.KEY_LIST), "force": BOOL}, on_guest("VM.Config.Disk"))
def unlink(call: Call) -> None:
    call.params["delete"] = call.params.pop("idlist")
    put(call)


class Update:
    """Making one runs the checks that come before the lock and the task."""

    def __init__(self, call: Call) -> None:
        call.root_only("skiplock")
        self.call = call
        self.settings = vm_values.requested_settings(call)
        self.deletes = ["ide2" if key == "cdrom" else key for key in split_list(call.params.get("delete", ""))]
        self.reverts = split_list(call.params.get("revert", ""))
        self.touched: set[str] = set()
        self.boot_order: list[str] = []
        if not (self.settings or self.deletes or self.reverts):
            raise ApiError("no options specified")
        updates.check_key_lists(vm.settings(call.cluster.major), self.settings, self.deletes, self.reverts)
        for slot in sorted(vm_drives.SLOTS & set(self.settings)):
            replication.check_addition(call.cluster, call.guest(), self.settings[slot])
        vm_rights.require_keys(call, [*self.deletes, *self.settings])
        vm_rights.require_resources(call, self.settings)
        self.check()

    def check(self) -> Guest:
        self.call.guest().check_digest(self.call.params.get("digest"), STALE_DIGEST)
        guest = self.call.unlocked_guest()
        values = guest.config.values
        vm_rights.require_cpu_model(self.call, self.settings.get("cpu"), values.get("cpu"))
        sent = {**{key: values[key] for key in self.reverts if key in values}, **self.settings}
        if "memory" in sent or "balloon" in sent:
            merged = {**values, **guest.config.pending, **sent}
            if int(merged.get("balloon", 0)) > vm_values.memory_mib(merged.get("memory")):
                raise ApiError("balloon value too large (must be smaller than assigned memory)")
        return guest

    def run(self) -> None:
        guest = self.check()
        # A revert is a write of the value in force, with all that such a write does.
        for key in self.reverts:
            if key in guest.config.values:
                self.settings[key] = guest.config.values[key]
            elif key in guest.config.pending:
                self.deletes.append(key)
        self.boot_order = vm_values.boot_order(guest.config.values.get("boot", ""))
        for key in self.deletes:
            self._delete(guest, key)
        for key in self.call.cluster.random.sample(sorted(self.settings), len(self.settings)):
            self._set(guest, key, self.settings[key])
        guest.config.drop_pointless_pending()
        if not guest.config.pending and not guest.config.deletes:
            return
        if guest.running:
            errors = vm_pending.Hotplug(self.call, guest).run(self.touched)
        else:
            errors = vm_pending.apply_all(self.call, guest)
        if errors:
            raise bad_parameters(errors)

    def _edit_boot_order(self, config: Config, devices: list[str]) -> None:
        """It starts from the order in force, so it overwrites a pending or just-sent one."""
        self.boot_order = devices
        config.pending["boot"] = vm_values.print_boot_order(devices)
        self.touched.add("boot")

    def _delete(self, guest: Guest, key: str) -> None:
        call, config = self.call, guest.config.copy()
        value = config.values.get(key, config.pending.get(key))
        if value is None:
            return
        self.touched.add(key)
        was_pending = config.pending.pop(key, None) is not None
        if key in self.boot_order:
            self._edit_boot_order(config, [device for device in self.boot_order if device != key])
        if family(key) == "unused":
            guest.check_unprotected(f"can't remove unused disk '{value}'")
            call.require_on_guest("VM.Config.Disk")
            vm_drives.destroy(call, config, key, value)
        elif key in vm_drives.SLOTS:
            guest.check_unprotected(f"can't remove drive '{key}'")
            vm_rights.require_drive(call, key, value)
            if was_pending:
                vm_drives.detach(call, config, key, value)
        elif key == "tags":
            updates.require_tags(call, value, "")
        else:
            vm_rights.require_device(call, key, value, "delete")
            vm_rights.require_bridges(call, {key: value})
        if key == "tags" or family(key) == "unused":
            config.values.pop(key, None)
        else:
            config.delete_later(key, call.flag("force"))
        guest.save(config)

    def _set(self, guest: Guest, key: str, value: str) -> None:
        call, config = self.call, guest.config.copy()
        old = config.values.get(key)
        self.touched.add(key)
        if config.pending.get(key) == value:
            return
        for state in filter(None, (old, value)):
            vm_rights.require_device(call, key, state)
        if key in vm_drives.SLOTS:
            value = self._prepare_drive(guest, config, key, value)
        elif key == "tags":
            updates.require_tags(call, old or "", value)
            value = updates.normal_tags(call, value)
        elif key == "boot":
            value = self._prepare_boot(config, value)
        elif key == "machine":
            vm_values.checked_machine(value)
        elif key == "ostype" and not {"machine"} & {*self.settings, *config.pending, *self.touched}:
            if machine := vm_values.machine_for(call, config.values.get("machine", ""), value):
                config.pending["machine"] = machine
        elif old:
            vm_rights.require_bridges(call, {key: old})
        if key == "cipassword":
            # It is never pending, and so never noted as newer than the image.
            config.values[key] = value if vm_values.is_windows(config.values.get("ostype")) else cloudinit.hashed(value)
        else:
            config.pending[key] = value
        config.deletes.pop(key, None)
        guest.save(config)

    def _prepare_drive(self, guest: Guest, config: Config, slot: str, value: str) -> str:
        old = config.values.get(slot)
        for state in filter(None, (old, value)):
            vm_rights.require_drive(self.call, slot, state)
        if slot == "tpmstate0" and old and volume_of(old) == volume_of(value):
            before, after = (vm_drives.read(slot, text).get("version", "v1.2") for text in (old, value))
            if before != after:
                raise ApiError("cannot change TPM state version after creation")
        if slot in config.pending:
            vm_drives.detach(self.call, config, slot, config.pending[slot])
        created = vm_drives.create(self.call, guest, config, slot, value)
        if self.boot_order and slot not in self.boot_order and vm_drives.is_real_cdrom(vm_drives.read(slot, value)):
            self._edit_boot_order(config, [*self.boot_order, slot])
        return created

    def _prepare_boot(self, config: Config, value: str) -> str:
        if not (devices := vm_values.boot_order(value)):
            return value
        for device in devices:
            if device in self.deletes or device not in {**config.values, **config.pending, **self.settings}:
                raise ApiError(f"invalid bootorder: device '{device}' does not exist'")
        if "bootdisk" in config.values:
            config.delete_later("bootdisk")
        return vm_values.print_boot_order(devices)
