"""Taking, deleting and going back to snapshots (snapshots.txt, snapshots-rollback.txt; AbstractConfig.pm)."""

from __future__ import annotations

import time
from itertools import dropwhile
from typing import Any

from .. import ha_manager, replication
from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, disks_in, family, slots_in
from ..router import CT, GUEST, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, needed
from ..storage import is_volume_id
from ..tasks import Task
from . import lifecycle, power, vm_state

ONE = GUEST + "/snapshot/{snapname}"
NEW = {"snapname": needed(formats.SNAPSHOT), "description": TEXT}
MAY_SNAPSHOT = on_guest("VM.Snapshot")
NOT_COPIED = ("snapstate", "snaptime", "vmstate", "lock", "description")


def _copied(values: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in values.items() if key not in NOT_COPIED and family(key) != "unused"}


def _existing(guest: Guest, name: str) -> dict[str, str]:
    if name not in guest.config.snapshots:
        raise ApiError(f"snapshot '{name}' does not exist")
    return guest.config.snapshots[name]


def _edit(guest: Guest, name: str, **changes: str | None) -> None:
    """An empty value removes its key."""
    config = guest.config.copy()
    config.snapshots[name] = {key: text for key, text in {**config.snapshots.get(name, {}), **changes}.items() if text}
    guest.save(config)


@route("GET", f"{GUEST}/snapshot", guard=on_guest("VM.Audit"))
def index(call: Call) -> Any:
    guest, rows = call.guest(), []
    for name, values in guest.config.snapshots.items():
        row = {"name": name, "snaptime": int(values["snaptime"]), "description": values.get("description", "")}
        row.update({key: values[key] for key in ("parent", "snapstate") if key in values})
        rows.append({**row, "vmstate": int("vmstate" in values)} if guest.kind == "qemu" else row)
    current = {"name": "current", "description": "You are here!", "running": int(guest.running)}
    parent = {"parent": guest.config.values["parent"]} if "parent" in guest.config.values else {}
    rows.sort(key=lambda row: str(row["name"])[::-1])  # a Perl hash has no order that a client could use
    return [*rows, {**current, **parent, "digest": guest.config.digest}]


@route("GET", f"{ONE}/config", guard=on_guest("VM.Snapshot", "VM.Snapshot.Rollback", "VM.Audit"))
def read(call: Call) -> Any:
    """Unlike `config`, it does not mask `cipassword` (API2/Qemu.pm: get_snapshot_config)."""
    guest = call.guest()
    return {key: guest.typed(key, value) for key, value in _existing(guest, call.where["snapname"]).items()}


@route("PUT", f"{ONE}/config", {"description": TEXT}, MAY_SNAPSHOT)
def describe(call: Call) -> None:
    if "description" in call.params:
        with call.guest_lock():
            guest, name = call.unlocked_guest(), call.where["snapname"]
            _existing(guest, name)
            _edit(guest, name, description=guest.as_read_back("description", call.params["description"]))


@route("POST", f"{VM}/snapshot", {**NEW, "vmstate": BOOL}, MAY_SNAPSHOT)
@route("POST", f"{CT}/snapshot", NEW, MAY_SNAPSHOT)
def create(call: Call) -> str:
    name, is_vm = call.params["snapname"], call.kind == "qemu"
    if name == "current" or (name.lower() == "pending" if is_vm else name == "vzdump"):
        raise ApiError(f"unable to use snapshot name '{name.lower()}' (reserved name)")
    if is_vm and (values := call.guest().config.values) and call.flag("vmstate"):
        vm_state.check_savable(values)

    def work(task: Task) -> None:
        with call.guest_lock():
            guest = _prepare(call, name)
        try:
            task.take_time()
        except ApiError:
            _remove(call, guest, name, force=True)
            raise
        for volid in disks_in(guest.config.snapshots[name]).values():
            volume = call.storages.volume(guest.node, volid)
            volume.snapshots = {**volume.snapshots, name: (volume.content, volume.size)}
            volume.guids = {**volume.guids, name: call.cluster.new_uuid()}
        _edit(guest, name, snapstate=None)
        guest.set("lock", None)
        guest.set("parent", name)

    return call.start_task("qmsnapshot" if is_vm else "vzsnapshot", work)


def _prepare(call: Call, name: str) -> Guest:
    guest = call.guest()
    if guest.is_template:
        raise ApiError("you can't take a snapshot if it's a template")
    guest.check_unlocked()
    if name in guest.config.snapshots:
        raise ApiError(f"snapshot name '{name}' already used")
    if not lifecycle.has_feature(call, guest, "snapshot"):
        raise ApiError("snapshot feature is not available")
    state = vm_state.allocate(call, guest, name) if call.flag("vmstate") and guest.running else {}
    own = {"snapstate": "prepare", "snaptime": str(int(time.time()))}
    guest.config.snapshots[name] = {**state, **_copied(guest.config.values), **own}
    _edit(guest, name, description=guest.as_read_back("description", call.params.get("description", "")))
    guest.set("lock", "snapshot")
    return guest


@route("DELETE", ONE, {"force": BOOL}, MAY_SNAPSHOT)
def delete(call: Call) -> str:
    """A failure leaves `lock: snapshot-delete` and the snapshot's `snapstate`."""
    name = call.where["snapname"]

    def work(task: Task) -> None:
        with call.guest_lock():
            guest = call.guest()
            _check_tpm(call, guest, name, _existing(guest, name))
            _check_not_needed(call, guest, name, _existing(guest, name))
            guest.check_unlocked()
            guest.set("lock", "snapshot-delete")
            _edit(guest, name, snapstate="delete")
        task.take_time()
        _remove(call, guest, name, call.flag("force"))

    return call.start_task("qmdelsnapshot" if call.kind == "qemu" else "vzdelsnapshot", work)


def _check_tpm(call: Call, guest: Guest, name: str, saved: dict[str, str]) -> None:
    """API2/Qemu.pm: assert_tpm_snapshot_delete_possible."""
    volid = disks_in(guest.config.values).get("tpmstate0", "")
    is_top = guest.config.values.get("parent") == name and disks_in(saved).get("tpmstate0") == volid
    if guest.running and is_top and volid.endswith(".qcow2") and call.storages.holding(volid).volume_chain:
        raise ApiError(
            f"top-most snapshot of TPM state '{volid}' on storage with 'snapshot-as-volume-chain' cannot be removed "
            "while the VM is running."
        )


def _check_not_needed(call: Call, guest: Guest, name: str, saved: dict[str, str]) -> None:
    """AbstractConfig.pm: snapshot_delete_assert_not_needed_by_replication."""
    held = [each for each in replication.volumes(call.cluster, guest, False) if each.volid in disks_in(saved).values()]
    for job in () if call.flag("force") else call.cluster.replication_of(guest.vmid).values():
        if not all(replication.snapshots_of(job, volume) for volume in held):
            raise ApiError(f"snapshot '{name}' needed by replication job '{job.id}' - run replication first")


def _remove(call: Call, guest: Guest, name: str, force: bool) -> None:
    gone = guest.config.snapshots[name]
    if "vmstate" in gone:
        (call.storages.try_free if force else call.storages.free)(guest.node, gone["vmstate"])
    for volid in disks_in(gone).values():
        if volume := call.storages.find(guest.node, volid):
            volume.drop_snapshots([name])
        elif not force:
            call.storages.activate(guest.node, volid)
    for child in [child for child, values in guest.config.snapshots.items() if values.get("parent") == name]:
        _edit(guest, child, parent=gone.get("parent"))
    if guest.config.values.get("parent") == name:
        guest.set("parent", gone.get("parent"))
    config = guest.config.copy()
    del config.snapshots[name], config.values["lock"]
    for volid in disks_in(gone).values():
        config.add_unused(volid)  # saving drops those in a slot, which leaves gaps in the numbers
    guest.save(config)


@route("POST", f"{ONE}/rollback", {"start": BOOL}, on_guest("VM.Snapshot", "VM.Snapshot.Rollback"))
def rollback(call: Call) -> str:
    """It ignores protection and HA. A failure after the stop leaves `lock: rollback`."""
    name = call.where["snapname"]
    if call.flag("start") and call.kind == "qemu" and call.cluster.major >= 9:
        call.require_on_guest("VM.PowerMgmt")

    def work(task: Task) -> None:
        with call.guest_lock():
            guest = call.guest()
            saved = _check_rollback(call, guest, name)
            before = guest.config.copy()
            if guest.running:
                power.halt(call, guest, task)
                ha_manager.notify(call.cluster, guest)  # which finds it stopped, and starts it again
            guest.save(before)  # as it was read before the stop
            guest.set("lock", "rollback")
        task.take_time()
        for volid in disks_in(saved).values():
            volume = call.storages.volume(guest.node, volid)
            if name not in volume.snapshots:
                raise ApiError(f"can't rollback, snapshot '{name}' does not exist on '{volid}'")
            volume.content, volume.size = volume.snapshots[name]
            later = list(dropwhile(name.__ne__, volume.guids))  # replication's are removed to make way
            volume.drop_snapshots([each for each in later if each.startswith(replication.SNAPSHOT_PREFIX)])
        guest.save(_rolled_back(call, guest, name))
        if "vmstate" in saved:
            power.boot(call, guest, task)
        if call.flag("start") and not guest.running:
            power.start(call.about(guest.vmid))

    return call.start_task("qmrollback" if call.kind == "qemu" else "vzrollback", work)


def _check_rollback(call: Call, guest: Guest, name: str) -> dict[str, str]:
    if guest.is_template:
        raise ApiError("you can't rollback if vm is a template")
    saved = _existing(guest, name)
    for volid in disks_in(saved).values():
        volume, storage = call.storages.find(guest.node, volid), call.storages.holding(volid)
        if storage.type == "zfspool" or storage.volume_chain:  # the plugins' volume_rollback_is_possible
            if not volume or name not in volume.snapshots:
                raise ApiError(f"can't rollback, snapshot '{name}' does not exist on '{volid}'")
            if list(volume.snapshots)[-1] != name:
                raise ApiError(f"can't rollback, '{name}' is not most recent snapshot on '{volid}'")
    if "snapstate" in saved:
        raise ApiError(f"unable to rollback to incomplete snapshot (snapstate = {saved['snapstate']})")
    guest.check_unlocked()
    return saved


def _rolled_back(call: Call, guest: Guest, name: str) -> Config:
    """Pending changes are lost, and a volume that only they named is in no slot."""
    config, saved = guest.config.copy(), guest.config.snapshots[name]
    for key, volid in slots_in(config.values).items():
        is_disk = "media=cdrom" not in config.values[key] or "cloudinit" in volid
        if is_disk and is_volume_id(volid) and volid not in slots_in(saved).values():
            config.add_unused(volid)
    kept = {key: value for key, value in config.values.items() if key == "description" or family(key) == "unused"}
    values = {key: value for key, value in _copied(saved).items() if key not in vm_state.KEYS}
    if values.get("vmgenid", "0") != "0":
        values["vmgenid"] = call.cluster.new_uuid()
    return Config({**kept, **values, "parent": name}, snapshots=config.snapshots, raw_lxc=config.raw_lxc)
