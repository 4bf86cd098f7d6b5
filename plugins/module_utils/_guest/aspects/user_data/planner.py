"""Plans `user_data`. A new seed is added before the old one goes, so an interrupted run leaves a VM that boots."""

from __future__ import annotations

from ...._model.disk_keys import VOLUME
from ...._model.drives import CLOUDINIT, DISK, FIRMWARE_SLOTS, Drive, predicted_volume
from ...._model.errors import Refusal, about
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.prediction import Write
from ...._model.seeds import Mark, mark_of, seeds_of
from ...._model.values import NEW
from ...cluster import Cluster
from ...draft import Draft
from ...shared.cluster_checks import require_file_storage
from ...shared.disks.spec import CLOUDINIT_ENTRY, CloudinitEntry, Disks
from ...shared.power.spec import State
from ...shared.user_data.libraries import library
from ...shared.user_data.payload import Payload
from ...shared.user_data.spec import UserData
from ...shared.writing import add_write
from ..disks.change import move
from ..disks.cloudinit_drive import plan_missing_cloudinit
from ..disks.operations import RevertPendingDrive
from .content import LABELS, layout_of, legacy_mark_for, mark_for
from .operations import DeleteUpload, ImportSeed, PadSeed, RemoveLastSeed, UploadSeed, upload_prefix
from .retiring import remove_cloudinit_drive, retire_seeds

# A seed takes the highest free slot, where it is out of the way of data disks and leaves their device names alone.
_LAST_SLOTS = {"scsi": 30, "virtio": 15, "sata": 5, "ide": 3}
_LAST_WITHOUT_VIRTIO_SCSI = 13


def intend_user_data(draft: Draft, spec: UserData) -> None:
    """Mark the seeds and the cloud-init drive as replaceable. Refuse a `disks` entry that conflicts with them."""
    guest, disks = draft.guest, draft.spec(Disks)
    seeds = {drive.slot for drive in guest.all_drives() if mark_of(drive)}
    with about("user_data"):
        if spec.content is not None and disks.cloudinit and disks.cloudinit.present:
            raise Refusal("replaces the cloud-init drive, which disks declares. Remove the entry cloudinit there.")
        for slot in sorted(seeds.intersection(entry.slot for entry in disks.entries)):
            raise Refusal(f"its seed is in {slot}, which disks declares too. Use another slot there.")
    replaced = {drive.slot for drive in guest.all_drives() if drive.kind == CLOUDINIT and spec.content is not None}
    unwanted = {CLOUDINIT_ENTRY} if disks.cloudinit and not disks.cloudinit.present else set()
    draft.intend(destroys=draft.intent.destroys | seeds | replaced | unwanted)


def plan_user_data(draft: Draft, spec: UserData) -> None:
    """Plan to give the VM exactly one seed with the declared data, or none for `absent`."""
    with about("user_data"):
        storage = spec.storage or default_upload_storage(draft.cluster, draft.guest.node)
        uploads = _uploads(draft, storage)
        kept = None if spec.content is None else _provide_seed(draft, spec.content, storage, uploads)
        for volume in sorted(uploads):
            draft.add(DeleteUpload(volume))
        if kept is None:
            _remove_all_seeds(draft)
            return
        remove_cloudinit_drive(draft)
        retire_seeds(draft, kept)


def _provide_seed(draft: Draft, payload: Payload, storage: str | None, uploads: set[str]) -> str:
    """Return the slot of a seed with this payload, and plan a new seed if the VM has none that matches.

    A new seed's upload is added to `uploads`, which the caller deletes.
    """
    guest, seeds = draft.guest, seeds_of(draft.guest)
    _require_seedable(draft)
    password = guest.values.get("cipassword")
    if password not in (None, NEW):
        password = draft.cluster.stored_password(guest)
    is_hidden = password is None and "cipassword" in guest.values
    own_drive = guest.cloudinit()
    former = own_drive.slot if own_drive else next((mark.former_slot for _, mark in seeds), None)
    wanted = mark_for(guest, payload, password, former)
    for drive, mark in seeds:
        if _is_same(mark, wanted, is_hidden) or _is_same(mark, legacy_mark_for(guest, payload, password), is_hidden):
            _follow_system_disk(draft, drive)
            return drive.slot
    if payload.flaw:
        raise Refusal(payload.flaw)
    library("pycdlib", "pycdlib")
    upload = UploadSeed(_upload_name(draft, storage, wanted), wanted, payload, password)
    if not (upload.volume in uploads and draft.past.has(upload)):  # an earlier run's may be incomplete
        draft.add(upload)
    uploads.add(upload.volume)
    return _import_seed(draft, upload)


def _is_same(found: Mark, wanted: Mark | None, password_is_hidden: bool) -> bool:
    if wanted is None or found.inputs != wanted.inputs:
        return False
    return password_is_hidden or found.password == wanted.password


def _require_seedable(draft: Draft) -> None:
    guest = draft.guest
    if guest.template or draft.spec(State).name == "template":
        raise Refusal("a template's clones would all get its name and addresses. Declare it for the clones instead.")
    if "cicustom" in guest.values:
        raise Refusal("the VM has cicustom, whose snippets no API call can read. Set cicustom: absent in its config.")
    if layout_of(guest) not in LABELS:
        raise Refusal(
            f"cannot build a seed for citype {layout_of(guest)}. If the VM reads NoCloud, set citype: nocloud."
        )


def default_upload_storage(cluster: Cluster, node: str) -> str | None:
    """Return the default storage for a seed's upload, preferably `local`. None if the node has no suitable one."""
    storages = cluster.storages(node).values()
    names = [each.name for each in storages if each.usable and each.takes_files and "import" in each.content]
    return min(names, key=lambda name: (name != "local", name), default=None)


def _uploads(draft: Draft, storage: str | None) -> set[str]:
    """Return the guest's uploaded seeds. Every run asks, as the config does not show what an interrupted run left."""
    guest = draft.guest
    if not (storage and guest.exists):
        return set()
    rows = draft.cluster.client.get_if_visible(f"nodes/{guest.node}/storage/{storage}/content", content="import")
    return {row["volid"] for row in rows or () if row["volid"].startswith(upload_prefix(storage, guest))}


def _upload_name(draft: Draft, storage: str | None, mark: Mark) -> str:
    node = draft.guest.node
    if storage is None:
        raise Refusal(
            f"its seed is uploaded to a storage with the content import, and {node} has none for uploads that "
            "this login can see. Add Import to the content of a directory storage, such as local."
        )
    with about("user_data_storage"):
        require_file_storage(draft.cluster, node, storage, "import")
    return f"{upload_prefix(storage, draft.guest)}{mark.digest.lower()}.raw"


def _import_seed(draft: Draft, upload: UploadSeed) -> str:
    system = _system_disk(draft.guest)
    if system is None:
        raise Refusal("its seed is kept beside the VM's system disk, and the VM has no disk. Declare one.")
    slot, image_format, record = _free_slot(draft, family(system.slot)), _format(draft, system), VM.record(system.slot)
    options = {"serial": upload.mark.serial, **{k: v for k, v in system.options.items() if k == "replicate"}}
    sent = {VOLUME: f"{system.storage}:0", "import-from": upload.volume, "format": image_format}
    predicted = {VOLUME: predicted_volume(system.storage or "", f"{slot}made", image_format)}
    write = Write({slot: record.print({**options, **sent})}, stored={slot: record.print({**options, **predicted})})
    add_write(draft, ImportSeed(write, slot, upload.volume))
    storage = draft.cluster.storages(draft.guest.node).get(system.storage or "")
    if slot in draft.guest.config and storage and (storage.holds_files or storage.type == "btrfs"):
        draft.add(PadSeed(slot), completes=())
    return slot


def _system_disk(guest: Guest) -> Drive | None:
    """Return the first own disk in boot order, whose storage and bus the seed shares.

    The VM's kernel then sees the seed, and the seed can migrate and have snapshots whenever that disk can.
    """
    disks = {
        drive.slot: drive
        for drive in guest.drives()
        if drive.kind == DISK and not (drive.unused or drive.slot in FIRMWARE_SLOTS or mark_of(drive))
    }
    in_order = [disks[slot] for slot in (*guest.boot_devices(), *disks) if slot in disks]
    return next((drive for drive in in_order if drive.owner is None or drive.owned_by(guest.vmid)), None)


def _format(draft: Draft, system: Drive) -> str:
    storage = draft.cluster.storages(draft.guest.node).get(system.storage or "")
    return "qcow2" if system.format == "qcow2" or (storage and storage.holds_files) else "raw"


def _free_slot(draft: Draft, bus: str) -> str:
    guest = draft.guest
    is_emulated = bus == "scsi" and not guest.config.get("scsihw", "").startswith("virtio")
    slots = [f"{bus}{n}" for n in range(_LAST_WITHOUT_VIRTIO_SCSI if is_emulated else _LAST_SLOTS[bus], -1, -1)]
    slot = next((slot for slot in slots if not guest.occupant(slot)), None)
    if slot is None:
        raise Refusal(f"its seed needs a free {bus} slot, and the VM has none. Move a drive to another bus.")
    return slot


def _follow_system_disk(draft: Draft, seed: Drive) -> None:
    """Plan to move the seed to the system disk's storage, unless the VM has snapshots."""
    system = _system_disk(draft.guest)
    if system and system.storage != seed.storage and not draft.snapshots:
        move(draft, seed, system.storage, _format(draft, system))


def _remove_all_seeds(draft: Draft) -> None:
    """Plan to remove every seed, and to bring back the cloud-init drive if a seed replaced one."""
    seeds = seeds_of(draft.guest)
    former = next((mark.former_slot for _, mark in seeds if mark.former_slot), None)
    if former and not draft.guest.cloudinit() and CLOUDINIT_ENTRY not in draft.intent.destroys:
        leaving = draft.guest.cloudinit(in_force=True)
        if leaving and leaving.slot in draft.guest.deletes:
            add_write(draft, RevertPendingDrive(Write(reverts=(leaving.slot,)), leaving.slot))
        else:
            slot = None if draft.guest.occupant(former) else former
            plan_missing_cloudinit(draft, CloudinitEntry(present=True, slot=slot), set())
    retire_seeds(draft, None, RemoveLastSeed)
