"""Plans a clone, and predicts the guest that it creates."""

from __future__ import annotations

from dataclasses import replace

from ...._model import notes
from ...._model.builds import Builds, further_disks
from ...._model.changes import Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CDROM, CLOUDINIT, DEVICE, DISK, Drive, predicted_volume
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM, family
from ...._model.seeds import seeds_of
from ...._model.values import NEW, truth
from ...draft import Draft
from ...shared.cluster_checks import require_node, require_storage, volume_content
from ...shared.config.ranges import with_inherited_addresses
from ...shared.config.spec import Config
from ...shared.machines import is_always_raw
from ...shared.noting import description_write, with_creation_note
from ...shared.origin.spec import Clone, Origin
from ...shared.writing import add_write
from ..disks.change import move
from ..disks.guards import require_unlimited_size_support
from ..firewall.nics import noted_for_filtering
from ..placement.planner import migrate
from ..placement.storage_map import can_copy_offline, is_usable
from ..replication.volumes import nodes_to_replicate_to, nodes_without_base
from .inheritance import inherited_changes, source_state
from .operations import CloneGuest, MarkCloneFinished

_NOT_INHERITED = ("template", "parent", "lock", "snaptime", "snapstate", "vmstate", "runningmachine", "runningcpu")


def plan_clone(draft: Draft, origin: Origin, clone: Clone) -> None:
    """Plan the clone and its move to its node. `draft.guest` has only the new guest's type, vmid and name."""
    cluster, new = draft.cluster, draft.guest
    source = source_of(draft, origin, clone)
    if draft.past.reviewed.is_approved and (parts := draft.past.reviewed.source_changes(draft.intent.source_state)):
        raise Refusal(
            f"source: {source} has changed since the plan was approved ({parts}). Run the playbook plan again."
        )
    node = origin.node or source.node
    require_node(cluster, node)
    full = _is_full(draft, source, clone, node)
    if full and clone.snapshot and new.type is VM:
        _require_copyable(draft, source, clone.snapshot)
    clone = _with_usable_storage(draft, clone, node)
    direct = node == source.node or _lands_on_shared_storage(draft, source, clone.storage)
    if direct and node != source.node:  # Proxmox checks neither that it answers, nor that it has the storage
        _require_storages(draft, source, node, clone.storage)
    reachable = direct or is_usable(draft, source.node, clone.storage)
    storage = clone.storage if reachable else None
    config = _inherited(draft, source, full, storage, clone.format if reachable else None)

    params: dict[str, str | int | None] = {
        new.type.name_key: new.name,
        "full": int(full),
        "storage": storage,
        "format": clone.format if reachable else None,
        "pool": origin.pool,
        "snapname": clone.snapshot,
        "target": node if direct and node != source.node else None,
    }
    description = _description(draft, replace(new, config=config), finished=direct)
    if description != config.get("description"):
        params["description"] = config["description"] = description or ""
    snapshot = f" at {clone.snapshot}" if clone.snapshot else ""
    named = source if source.exists else f"{source.type.name} {source.name} {NEW}"
    announced = [Change("guest", None, f"{'full' if full else 'linked'} clone of {named}{snapshot}")]
    announced += [Change("storage", None, clone.storage)] if clone.storage else []
    announced += [Change("build", None, draft.intent.build)] if draft.intent.build else []
    announced += inherited_changes(source, draft.spec(Config))
    given = {name: value for name, value in params.items() if value is not None}
    created_on = node if direct else source.node
    draft.add(CloneGuest(created_on, origin.pool, origin.vmid_range, config, given, tuple(announced), source))
    draft.fingerprint = source.fingerprint
    if seeds_of(source) and not (draft.spec(Config).user_data or clone.keep_seed):
        way_out = (
            "Declare user_data for it, or user_data: absent."
            if draft.declaration.whole
            else "If a later task replaces it before the first start, set keep_seed: true."
        )
        raise Refusal(
            f"gets the seed of custom user-data that {source} has, with that VM's name and addresses. {way_out}"
        )
    finish_clone(draft, replace(origin, node=node), clone)


def _description(draft: Draft, born: Guest, finished: bool) -> str | None:
    """Return the description that the clone is created with: its own build, and none of the source's notes."""
    inherited = born.config.get("description")
    found = notes.notes_in(inherited)
    text = notes.without_note(inherited, *found) if found else inherited
    if draft.intent.build:
        text = Builds(draft.intent.build, supplied=further_disks(born)).written_into(text)
    text = noted_for_filtering(draft, born, text)
    text = with_inherited_addresses(draft, born, text)
    text = with_creation_note(draft, text)
    is_ignored = bool(found) and not text  # Proxmox would keep the source's, so a second request has to empty it
    return text if finished and not is_ignored else notes.with_note(text, notes.UNFINISHED_CLONE)


def _with_usable_storage(draft: Draft, clone: Clone, node: str) -> Clone:
    """Return the clone, or refuse its storage and return it without one, so that the rest can still be checked."""
    with draft.apart("clone.storage" if draft.declaration.whole else "storage"):
        if clone.storage:
            require_storage(draft.cluster, node, clone.storage, volume_content(draft.guest.type), clone.format)
        return clone
    return replace(clone, storage=None, format=None)


def finish_clone(draft: Draft, origin: Origin, clone: Clone) -> None:
    """Bring a clone that had to be created beside its source to its own node, also in a later run."""
    description = draft.guest.values.get("description")
    if not notes.has_note(description, notes.UNFINISHED_CLONE):
        return
    before = draft.guest.node
    volumes = [drive for drive in draft.guest.drives() if draft.owns(drive)]
    if origin.node not in (None, before):
        node = origin.node or before
        migrate(draft, node, _storage_on_arrival(draft, volumes, node, clone.storage))
    for drive in volumes:
        with about(drive.slot):
            move(draft, drive, clone.storage, clone.format if drive.size else None)
    add_write(draft, MarkCloneFinished(description_write(notes.without_note(description, notes.UNFINISHED_CLONE))))


def _storage_on_arrival(draft: Draft, volumes: list[Drive], node: str, storage: str | None) -> str | None:
    """Return the migration's target storage, or None to keep each volume's storage and move it on the new node."""
    if not storage or all(drive.storage == storage for drive in volumes):
        return None
    stuck = [drive for drive in volumes if not can_copy_offline(draft, drive, node, storage)]
    if stuck and not all(is_usable(draft, node, drive.storage) for drive in volumes):
        raise Refusal(
            f"storage: Proxmox cannot migrate {stuck[0].slot} from {stuck[0].storage} to {storage}, and {node} lacks "
            f"the source's storage. Keep the source on shared storage, or a copy of it on {node}."
        )
    return None if stuck else storage


def source_of(draft: Draft, origin: Origin, clone: Clone) -> Guest:
    """Return the source, as of its snapshot if one is named. Refuse a source that Proxmox cannot clone."""
    with about("source"):
        source = draft.cluster.source(draft.guest.type, clone.source, origin.node)
        found = notes.notes_in(source.values.get("description"))
        if any(note.startswith((notes.UNFINISHED_CLONE, notes.DESTROYING)) for note in found):
            raise Refusal(f"an interrupted run left {source} unfinished. Apply its declaration first.")
        if clone.snapshot:
            snapshots = draft.cluster.snapshots(source)
            if clone.snapshot not in snapshots:
                raise Refusal(f"{source} has no snapshot {clone.snapshot!r}, only {listed(sorted(snapshots))}.")
            described = {key: text for key, text in snapshots[clone.snapshot].config.items() if key != "template"}
            source = replace(source, config={**described, **({"template": "1"} if source.template else {})})
        for drive in source.drives(in_force=True):
            if drive.kind == DEVICE:
                raise Refusal(
                    f"{source} has the host path {drive.volume} in {drive.slot}, and Proxmox cannot clone that. "
                    "Remove it there, and declare it in the clone's disks."
                )
        must_be_stopped = source.type is CT or "tpmstate0" in source.config
        if must_be_stopped and not (source.template or clone.snapshot) and draft.cluster.power(source).running:
            raise Refusal(f"{source} cannot be cloned while it is running. Stop it, or name a snapshot.")
    draft.intend(source_state=source_state(source, is_predicted=draft.cluster.expected_source is not None))
    return source


def _is_full(draft: Draft, source: Guest, clone: Clone, node: str) -> bool:
    """Return whether the clone is a full one. Refuse a declared linked clone that is not possible."""
    placed = "storage" if clone.storage else "format" if clone.format else None
    if clone.full or (clone.full is None and (placed or not source.template)):
        return True
    if placed:
        raise Refusal(f"{placed}: a linked clone stays with its template. Set full: true, or leave {placed} out.")
    if is_copied_for_replication(draft, source, clone):
        return True
    storages = draft.cluster.storages(source.node)
    homes = [storages.get(drive.storage or "") for drive in _volumes(source) if drive.kind == DISK]
    tied = node != source.node and any(home and not home.shared and home.type != "lvmthin" for home in homes)
    if not tied and draft.cluster.can_link(source, clone.snapshot):
        return False
    if clone.full is None:
        return True
    reason = f"is on storage that {node} cannot reach" if tied else "is no template, or on storage that cannot link"
    raise Refusal(f"full: a linked clone is not possible, as {source} {reason}. Set full: true.")


def is_copied_for_replication(draft: Draft, source: Guest, clone: Clone) -> bool:
    """Return whether a linked clone could not be replicated. Refuse that if it is declared to be linked."""
    lacking = [] if clone.full else nodes_without_base(draft, source, nodes_to_replicate_to(draft))
    if lacking and clone.full is False:
        raise Refusal(
            f"full: a linked clone cannot be replicated to {listed(lacking)}, which lacks {source}. Set full: true."
        )
    return bool(lacking)


def _require_copyable(draft: Draft, source: Guest, snapshot: str) -> None:
    if not truth(draft.cluster.client.get(f"{source.path}/feature", feature="copy", snapname=snapshot)["hasFeature"]):
        raise Refusal(
            f"snapshot: Proxmox cannot copy the disks of {source} out of a snapshot on their storage, as on ZFS. "
            "Leave snapshot out, or make the source a template."
        )


def _volumes(source: Guest) -> list[Drive]:
    return [drive for drive in source.drives(in_force=True) if not drive.unused and drive.volume != "none"]


def _lands_on_shared_storage(draft: Draft, source: Guest, storage: str | None) -> bool:
    """Return whether Proxmox can put the clone on another node by itself."""
    own = [drive.storage for drive in _volumes(source)]
    names = own if not storage else [storage] if source.type is CT else [storage, *own]
    storages = draft.cluster.storages(source.node)
    return all(name in storages and storages[name].shared for name in names if name is not None) and None not in names


def _require_storages(draft: Draft, source: Guest, node: str, storage: str | None) -> None:
    for drive in _volumes(source):
        if drive.kind != CDROM:
            with about(drive.slot):
                name, content = storage or drive.storage or "", volume_content(source.type)
                require_storage(draft.cluster, node, name, content, allocates=bool(storage))


def _inherited(
    draft: Draft, source: Guest, full: bool, storage: str | None, image_format: str | None
) -> dict[str, str]:
    """Return the config that the clone will have."""
    guest_type = source.type
    config = {key: text for key, text in source.config.items() if key not in _NOT_INHERITED and family(key) != "unused"}
    for key in config:
        if family(key) == "net":
            config[key] = guest_type.record(key).print({**source.parts(key, in_force=True), guest_type.mac_option: NEW})
    for drive in _volumes(source):
        if drive.kind != CDROM:
            with about(drive.slot):
                config[drive.slot] = _copied(draft, source, drive, full, storage, image_format)
    if guest_type is VM:
        config["name"] = f"Copy-of-VM-{source.name or source.vmid}"
        config["smbios1"] = VM.record("smbios1").print({**source.parts("smbios1", in_force=True), "uuid": NEW})
        config.update({"vmgenid": NEW} if config.get("vmgenid", "0") != "0" else {})
    return {**config, **draft.guest.config}


def _copied(draft: Draft, source: Guest, drive: Drive, full: bool, storage: str | None, wanted: str | None) -> str:
    """Return the value that the drive's slot will have in the clone."""
    home = storage or drive.storage or ""
    known = draft.cluster.storages(source.node).get(home)
    if wanted and known and drive.size:
        require_storage(draft.cluster, source.node, home, "images", wanted)
    if source.type is CT and drive.size == 0:
        require_unlimited_size_support(known)
    if source.type is CT or not known or is_always_raw(draft.cluster, drive.slot):
        image_format = None
    elif full or drive.kind == CLOUDINIT or drive.slot == "tpmstate0":
        image_format = known.format_for(wanted or drive.format)
    else:
        image_format = "qcow2" if known.holds_files else None
    parts = {name: text for name, text in drive.parts.items() if name != "format"}
    parts[VOLUME] = predicted_volume(home, drive.slot, image_format, drive.kind == CLOUDINIT)
    return source.type.record(drive.slot).print(parts)
