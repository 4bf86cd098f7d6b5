"""Works out which volumes a guest's source supplies for a rebuild, and on which storage each one goes."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._model.applications import is_application
from ...._model.builds import system_disks
from ...._model.disk_keys import VOLUME
from ...._model.drives import DISK, FIRMWARE_SLOTS, Drive, predicted_volume
from ...._model.errors import Refusal, about
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...._model.seeds import mark_of
from ...._model.values import truth
from ...draft import Draft
from ...shared.config.spec import Config
from ...shared.disks.spec import PRESENT, DiskEntry, Disks
from ...shared.origin.spec import Clone, Create, Origin
from ...shared.rebuild.spec import Build
from ..origin.cloning import is_copied_for_replication, source_of
from ..origin.images import template_for
from .spare import Recipe, new_spare
from .system import slots_to_replace


@dataclass(frozen=True)
class Supply:
    """The new volumes of a rebuild, and the recipe for the spare guest that brings them."""

    source: str  # as it is declared
    shown: str  # with its vmid, so that a saved plan is tied to that very guest
    recipe: Recipe
    drives: dict[str, str]  # by slot, what the guest is to have there
    is_application: bool  # the image has, or may have, an entry point


def source_name(draft: Draft) -> str:
    """Return the source as it is declared, which costs no request. Empty if there is none."""
    way = _origin(draft).way
    if isinstance(way, Clone):
        return way.source + _at_snapshot(way)
    if isinstance(way, Create) and way.ostemplate:
        return (way.download and way.download.reference) or way.ostemplate
    return ", ".join(entry.import_from for entry in _imports(draft) if entry.import_from)


def supply_of(draft: Draft, has_spare: bool) -> Supply:
    """Return what the declared source supplies. Refuse a source that does not fit the guest."""
    guest, origin, name = draft.guest, _origin(draft), source_name(draft)
    if not name:
        other = "a disk's import_from" if guest.type is VM else "create with ostemplate"
        raise Refusal(f"nothing is declared to take new system disks from. Declare clone, or {other}.")
    origin, shown = replace(origin, node=guest.node, pool=None if has_spare else _pool(draft)), name
    if isinstance(origin.way, Clone):
        source = source_of(draft, origin, origin.way)
        recipe = _clone_recipe(draft, origin, origin.way, source)
        shown = f"clone of {source}{_at_snapshot(origin.way)}"
    elif guest.type is CT and isinstance(origin.way, Create):
        recipe = _container_recipe(draft, origin, origin.way)
    else:
        recipe = Recipe(replace(origin, way=Create()), Disks(tuple(_imported(draft))))
        recipe = recipe.only(slots_to_replace(draft, name, [entry.slot for entry in recipe.disks.entries]))
    slots = [entry.slot for entry in recipe.disks.entries]
    require_replaceable(draft, name, slots)
    recipe = _at_least_as_large(draft, recipe, _predicted_spare(draft, recipe))
    spare = _predicted_spare(draft, recipe)
    _require_fitting(draft, name, spare, isinstance(origin.way, Clone))
    drives = [drive for drive in spare.drives() if drive.slot in slots]
    _require_same_mounts(guest, name, drives)
    if not has_spare:
        _require_replicable(draft, drives)
    held = {drive.slot: _value_in_guest(drive, guest) for drive in drives}
    return Supply(name, shown, recipe, held, is_application(spare.values.get("entrypoint")))


def _at_snapshot(clone: Clone) -> str:
    return f" at {clone.snapshot}" if clone.snapshot else ""


def _origin(draft: Draft) -> Origin:
    return draft.declaration.given(Origin) or Origin(Create())


def _imports(draft: Draft) -> list[DiskEntry]:
    return [entry for entry in draft.spec(Disks).entries if entry.import_from and entry.state == PRESENT]


def _pool(draft: Draft) -> str | None:
    """Return the guest's pool for the spare to join, since the login may have its privileges only there."""
    known = draft.guest.pool
    return (draft.cluster.pool(draft.guest, _origin(draft).pool or "") if known is None else known) or None


def _declared(draft: Draft, slot: str) -> DiskEntry:
    return next((entry for entry in draft.spec(Disks).entries if entry.slot == slot), DiskEntry(slot))


def _placed(draft: Draft, slot: str, storage: str | None, image_format: str | None, stays: bool = True) -> DiskEntry:
    """Return the entry for a new volume.

    Its storage is the declared one, or else the origin's `storage`, or else, if it `stays`, that of the old volume.
    """
    entry, old = _declared(draft, slot), draft.guest.drive(slot)
    home = entry.storage or storage or (old.storage if old and stays else None)
    wanted = entry.format or (None if slot in FIRMWARE_SLOTS else image_format)
    if old and stays and (old.storage, old.format) == (home, "qcow2"):  # keep qcow2, which allows snapshots
        wanted = wanted or old.format
    return DiskEntry(slot, size=entry.size, storage=home, format=wanted)


def _clone_recipe(draft: Draft, origin: Origin, clone: Clone, source: Guest) -> Recipe:
    if source.vmid == draft.guest.vmid:
        raise Refusal(f"source: {clone.source} is the guest itself. Name its template.")
    drives = [each for each in source.drives(in_force=True) if each.kind == DISK and not (each.unused or mark_of(each))]
    drives = [each for each in drives if _is_open_to_source(_declared(draft, each.slot))]
    lacking = [drive.slot for drive in system_disks(draft.guest)[:1] if not source.drive(drive.slot)]
    imports = [entry for entry in _imported(draft) if entry.slot in lacking]
    slots = slots_to_replace(draft, clone.source, [*(each.slot for each in drives), *(each.slot for each in imports)])
    drives = [each for each in drives if each.slot in slots]
    entries = [_placed(draft, each.slot, clone.storage, clone.format, clone.full is not False) for each in drives]
    homes = {entry.storage for entry in entries}
    moves = any(entry.storage not in (None, drive.storage) for entry, drive in zip(entries, drives))
    if moves and len(homes) == 1 and clone.full is not False and source.node == origin.node:  # one copy, not two
        clone = replace(clone, storage=homes.pop())
    is_tying = clone.full is None and any(_would_tie(draft, source, drive) for drive in drives)
    if is_tying or is_copied_for_replication(draft, source, clone):
        clone = replace(clone, full=True)
    return Recipe(replace(origin, way=clone), Disks((*entries, *imports)))


def _would_tie(draft: Draft, source: Guest, drive: Drive) -> bool:
    """Return whether a linked clone would make an independent disk depend on the template. On LVM-thin none does."""
    old, home = draft.guest.drive(drive.slot), draft.cluster.storages(source.node).get(drive.storage or "")
    return bool(old and not old.linked and not (home and home.type == "lvmthin"))


def _is_open_to_source(entry: DiskEntry) -> bool:
    """Return whether the source may fill the slot: it is not declared absent, or with other content."""
    return entry.state == PRESENT and not (entry.volume or entry.path or entry.iso)


def _container_recipe(draft: Draft, origin: Origin, create: Create) -> Recipe:
    guest, entry = draft.guest, _placed(draft, "rootfs", create.storage, None)
    old = guest.drive("rootfs")
    sizes = [size for size in (old.size if old else None, create.size) if size is not None]
    size = entry.size or (0 if 0 in sizes else max(sizes, default=None))
    template = template_for(draft, guest.node, create, draft.spec(Build).label)
    way = replace(create, ostemplate=template, storage=entry.storage, size=size, unprivileged=_is_unprivileged(guest))
    # Proxmox would look for a system that it knows, and fail.
    born_with = {"ostype": "unmanaged"} if guest.values.get("ostype") == "unmanaged" else {}
    return Recipe(replace(origin, way=way), Disks((entry,)), born_with)


def _imported(draft: Draft) -> list[DiskEntry]:
    pairs = ((entry, _placed(draft, entry.slot, None, None)) for entry in _imports(draft))
    return [replace(entry, storage=placed.storage, format=placed.format) for entry, placed in pairs]


def _predicted_spare(draft: Draft, recipe: Recipe) -> Guest:
    """Return the spare as the recipe would create it. Any id will do for this prediction."""
    spare = new_spare(draft.guest, draft.guest.vmid)
    return recipe.plan(draft.cluster, spare).guest or spare


def _at_least_as_large(draft: Draft, recipe: Recipe, spare: Guest) -> Recipe:
    """Return the recipe with each undeclared size raised to that of the old disk."""
    entries = []
    for entry in recipe.disks.entries:
        old, new = (drive.size if drive else None for drive in (draft.guest.drive(entry.slot), spare.drive(entry.slot)))
        entries.append(replace(entry, size=old) if not entry.size and old and new and old > new else entry)
    return replace(recipe, disks=Disks(tuple(entries)))


def require_replaceable(draft: Draft, source: str, slots: list[str]) -> None:
    """Refuse if one of the slots has a pending change, or holds anything but a disk of the guest's own."""
    for slot in slots:
        with about(slot):
            old = draft.guest.drive(slot)
            if slot in draft.guest.waiting:
                raise Refusal("has a pending change. Restart the guest first.")
            if old and not (old.kind == DISK and draft.owns(old) and not mark_of(old)):
                raise Refusal(
                    f"{source} has a disk there, and the guest has {old}, which is not a disk of its own. "
                    "To keep that, declare it with borrow, path or iso. Else empty the slot first."
                )


def _require_same_mounts(guest: Guest, source: str, drives: list[Drive]) -> None:
    for new in drives:
        old = guest.drive(new.slot)
        if old and old.parts.get("mp") != new.parts.get("mp"):
            raise Refusal(
                f"{new.slot}: {source} has {new.parts.get('mp')} there, and the guest has {old.parts.get('mp')}, which "
                f"would be replaced. To keep that, leave {new.slot} out of rebuild_disks."
            )


def _require_replicable(draft: Draft, drives: list[Drive]) -> None:
    """Refuse a new volume outside ZFS for a replicated guest. Proxmox would not reassign even a shared one."""
    storages = draft.cluster.storages(draft.guest.node)
    unfit = [drive for drive in drives if (home := storages.get(drive.storage or "")) and home.type != "zfspool"]
    if unfit and draft.cluster.replication_jobs(draft.guest):
        raise Refusal(
            f"{unfit[0].slot}: a replicated guest takes a new volume only on ZFS, and it would be on "
            f"{unfit[0].storage}. Declare a ZFS storage for it, or remove the replication in an earlier run."
        )


def _require_fitting(draft: Draft, source: str, spare: Guest, is_clone: bool) -> None:
    """Refuse a source whose system would not run with the settings that the guest keeps."""
    guest = draft.guest
    if guest.type is CT and _is_unprivileged(spare) != _is_unprivileged(guest):
        raise Refusal(
            f"only one of {source} and the guest is unprivileged, so its files would have the wrong owners. "
            "Use a source with the same value of unprivileged."
        )
    if not is_clone:
        return
    for key in ("bios",) if guest.type is VM else ("ostype", "arch"):
        theirs = spare.values.get(key)
        own = guest.values.get(key)
        if not (draft.spec(Config).setting(key) or own == "unmanaged" or guest.type.field(key).same(theirs, own)):
            raise Refusal(
                f"the guest would keep its {key}, which differs from that of {source}, so it may not start after its "
                f"rebuild. Declare {key}: {theirs or 'absent'} in its config."
            )


def _is_unprivileged(container: Guest) -> bool:
    return bool(truth(container.values.get("unprivileged")))


def _value_in_guest(new: Drive, guest: Guest) -> str:
    """Return the config value that the guest will have for the spare's drive."""
    size = {"size": new.parts["size"]} if "size" in new.parts else {}
    volume = predicted_volume(new.storage or "", f"{new.slot}rebuilt", new.format)
    return guest.type.record(new.slot).print({VOLUME: volume, **new.options, **size})
