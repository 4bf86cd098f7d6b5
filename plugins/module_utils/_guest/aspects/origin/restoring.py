"""Plans the restore of a missing guest, and predicts the guest that it creates."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NoReturn

from ...._api.client import Offline
from ...._api.guests import Invisible, same_name
from ...._api.tasks import Request
from ...._api.turns import place_in_queue
from ...._engine.comparing import EVERY_KEY
from ...._model import notes
from ...._model.backups import is_empty_shell
from ...._model.builds import Builds, known_build
from ...._model.changes import Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CDROM, CLOUDINIT, DEVICE, DISK, predicted_volume
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM, family
from ...._model.harm import Harm
from ...._model.root_only import passes_host_device
from ...._model.values import NEW
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect
from ...planner import DeadEnd
from ...shared.cluster_checks import require_node, require_storage, volume_content
from ...shared.disks.spec import Disks
from ...shared.noting import with_creation_note
from ...shared.origin.recovery import Recovery
from ...shared.origin.spec import LATEST, Origin, Restore
from ..backup.contents import Backup
from ..backup.listing import Hidden
from ..firewall.spec import Firewall
from .backups import find_backup, require_type
from .lacking import is_dropped, lacking_disks
from .operations import NewGuest
from .retention import harms_of_restoring

_NOT_RESTORED = ("lock", "parent", "unused")


@dataclass(frozen=True)
class RestoreGuest(NewGuest):
    """The call that restores a backup. Proxmox refuses to overwrite a guest that has appeared meanwhile."""

    backup: str
    host_devices: tuple[str, ...] = field(default=(), compare=False)
    storages: tuple[str, ...] = field(default=(), compare=False)  # those that the restore reads or writes
    concurrency: int = field(default=Restore.concurrency, compare=False)
    grace: int = field(default=0, compare=False)
    replaces_remains: bool = field(default=False, compare=False)
    harms: tuple[Harm, ...] = field(default=(), compare=False)  # by the backup jobs that the guest joins

    @property
    def says(self) -> str:
        return f"restore {self.backup}"

    def request(self, guest: Guest) -> Request:
        which: dict[str, str | int] = (
            {"archive": self.backup} if guest.type is VM else {"ostemplate": self.backup, "restore": 1}
        )
        params = {**which, **self.params, "vmid": guest.vmid or 0}
        return Request("POST", f"nodes/{self.node}/{guest.type.api}", params, self.grace)

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), harms=self.harms)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """Wait for a place at each storage. All take them in one order, so no two wait for each other."""
        with ExitStack() as places:
            for storage in sorted(self.storages):
                places.enter_context(place_in_queue(cluster.client, f"the storage {storage}", self.concurrency))
            found = cluster.guests.if_there(guest.type, guest.vmid or 0, self.node) if self.replaces_remains else None
            return super().send(
                cluster, guest, request.with_params(force=1) if found and is_empty_shell(found) else request
            )

    def root_only(self, guest: Guest) -> str | None:
        keys = listed(self.host_devices)
        return f"a restore of {self.backup}, which has the host's path or device {keys}" if self.host_devices else None


@dataclass(frozen=True)
class UnseenRestore(RestoreGuest):
    """The restore of a backup that this login cannot see. Check mode shows it, and a real run refuses it."""

    why: str = ""

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        raise Refusal(self.why)


def plan_restore(draft: Draft, origin: Origin, restore: Restore) -> None:
    """Choose the backup and plan its restore. `draft.guest` has only the new guest's type, vmid and name."""
    new = draft.guest
    if origin.node:
        require_node(draft.cluster, origin.node)
    with about("backup"):
        require_type(new, restore)
        if restore.backup == LATEST and not new.vmid:
            raise Refusal(
                "latest means the newest backup of a vmid. Give the vmid, or the backup's volume. The playbook "
                "steady.proxmox.restore finds a guest by its name."
            )
        try:
            backup = find_backup(draft, restore, origin.node)
        except Hidden as hidden:
            backup, needed = None, str(hidden)
    if backup:
        draft.add(_restore(draft, origin, restore, backup))
        if draft.declaration.given(Firewall):
            draft.cannot_know(
                "firewall",
                f"{draft.guest}: no login can read the firewall in a backup, so the declared one is planned as if "
                "there were none.",
            )
    else:
        _plan_unseen(draft, origin, restore, needed)


def _plan_unseen(draft: Draft, origin: Origin, restore: Restore, needed: str) -> NoReturn:
    """Plan a restore by the requested values alone, and end the planning. `needed` names the lacking privileges."""
    node = origin.node or min(name for name, online in draft.cluster.nodes().items() if online)
    if restore.storage and origin.node:
        with about("storage"):
            require_storage(draft.cluster, node, restore.storage, volume_content(draft.guest.type))
    announced = (
        *_announced(restore.backup, restore.storage),
        Change("backup", None, "(cannot be known to this login: whether it exists, its settings, the disks it lacks)"),
    )
    born = {**draft.guest.config, "lock": "create"}  # so that a later task in check mode does not plan on it either
    why = (
        "this login cannot see the backup, so it cannot know whether that exists, on which node, what settings it "
        f"holds, or which disks it lacks. That takes {needed}."
    )
    unseen = UnseenRestore(node, origin.pool, origin.vmid_range, born, {}, announced, restore.backup, why=why)
    draft.add(replace(unseen, harms=harms_of_restoring(draft, origin, node)))
    draft.cannot_know(EVERY_KEY, f"{draft.guest}: these are the requested values, not a plan, as {why}")
    raise DeadEnd


def _announced(volume: str, storage: str | None) -> list[Change]:
    what = "its latest backup" if volume == LATEST else volume
    return [Change("guest", None, f"restore of {what}"), *([Change("storage", None, storage)] if storage else ())]


def _restore(draft: Draft, origin: Origin, restore: Restore, backup: Backup) -> RestoreGuest:
    """Return the operation that restores this backup, with the config that the guest will have."""
    new, old = draft.guest, backup.guest
    recovery, storage = draft.declaration.given(Recovery), restore.storage or _storage(draft, backup)
    remains = _remains(draft, backup.node) if recovery else None
    # Two guests with one MAC address would take each other off the network.
    unique = old.vmid != new.vmid and _may_still_exist(draft.cluster, old) if restore.unique is None else restore.unique
    lacking = lacking_disks(draft, backup)
    draft.warnings += [f"{backup.volume} lacks {slot}: {fate}." for slot, fate in lacking.items()]
    if new.name and old.name and new.name.lower() != old.name.lower():
        lacking["name"] = f"{old.name}, restored as {new.name}"
    announced = (
        *_announced(backup.volume, storage),
        *([Change("unique", None, "true (new MAC addresses)")] if unique else ()),
        *(Change(f"backup.{key}", None, text) for key, text in lacking.items()),
    )
    params = {**new.config, "storage": storage, "pool": origin.pool, "unique": 1 if unique else None}
    volumes = _volumes(draft, backup, storage)
    born = {**_settings(old, unique), **volumes, **new.config}
    noted = with_creation_note(draft, _as_unfinished(old, born) if recovery else born.get("description"))
    if noted and noted != born.get("description"):
        params["description"] = born["description"] = noted
    host_devices = [key for key, text in old.config.items() if passes_host_device(key, text, old)]
    host_devices += [drive.slot for drive in old.drives() if old.type is CT and drive.kind == DEVICE]
    return RestoreGuest(
        backup.node,
        origin.pool,
        origin.vmid_range,
        born,
        {name: value for name, value in params.items() if value is not None},
        announced,
        backup.volume,
        tuple(host_devices),
        _places(draft, backup, [backup.volume, *volumes.values()]),
        restore.concurrency,
        recovery.grace if recovery else 0,
        remains is not None,
        harms_of_restoring(draft, origin, backup.node),
    )


def _may_still_exist(cluster: Cluster, old: Guest) -> bool:
    """Tell whether the guest that was backed up has its vmid still, or one that cannot be told from it."""
    try:
        holder = cluster.guests.by_vmid(old.vmid) if old.vmid else None
    except (Invisible, Offline):
        return True
    if holder is None:
        return False
    return bool(holder.unique_ids & old.unique_ids) or same_name(holder.name or "", old.name or "")


def _storage(draft: Draft, backup: Backup) -> str | None:
    """Return the storage for all volumes if none is named, or None for each to go where it was.

    Proxmox would take `local` for a container. The playbook restore takes the declared storage if a former one is gone.
    """
    old, known = backup.guest, draft.cluster.storages(backup.node)
    root = old.drive("rootfs") if old.type is CT else None
    former = {root.storage} if root else {storage for storage, _ in backup.saved.values()}
    if (recovery := draft.declaration.given(Recovery)) and not former <= known.keys():
        declared = [*(entry.storage for entry in draft.spec(Disks).entries), recovery.storage]
        if usable := next((name for name in declared if name in known), None):
            return usable
    return root.storage if root else None


def _remains(draft: Draft, node: str) -> Guest | None:
    """Return what a failed restore has left under the vmid, which only a restore on the same node can replace."""
    found = draft.cluster.guests.by_vmid(draft.guest.vmid) if draft.guest.vmid else None
    if found and (found.node, found.type) != (node, draft.guest.type):
        raise Refusal(
            f"a restore that failed has left the empty {found} on {found.node}. Set node: {found.node}, or destroy it "
            f"({found.type.command} destroy {found.vmid})."
        )
    if found:
        draft.warnings.append(f"{found} is empty, as a restore that failed leaves it, and is replaced.")
    return found


def _as_unfinished(old: Guest, born: dict[str, str]) -> str:
    """Return the description with the note of an unfinished restore, and without the builds of the lost snapshots."""
    description, builds = born.get("description"), Builds.of(old)
    if builds.former:
        description = replace(builds, label=known_build(old), former={}).written_into(description)
    return notes.with_note(description, notes.UNFINISHED_RESTORE)


def _places(draft: Draft, backup: Backup, volumes: list[str]) -> tuple[str, ...]:
    """Return the storages of these volumes. One that is not shared is another on each node."""
    known, names = draft.cluster.storages(backup.node), {volume.partition(":")[0] for volume in volumes}
    return tuple(name if name in known and known[name].shared else f"{name} on {backup.node}" for name in names)


def _settings(old: Guest, unique: bool) -> dict[str, str]:
    """Return the config that a restore leaves, before its volumes get new names."""
    config = {key: text for key, text in old.config.items() if family(key) not in _NOT_RESTORED}
    for key in config:
        renewed = {"net": old.type.mac_option, "smbios": "uuid"}.get(family(key)) if unique else None
        if renewed:
            config[key] = old.type.record(key).print({**old.parts(key), renewed: NEW})
    # The line of a disk that is dropped becomes a comment, and comments are the description.
    dropped = [f"{slot}: {config.pop(slot)}" for slot in sorted(d.slot for d in old.drives() if is_dropped(old, d))]
    replaced = {
        "description": "\n".join(filter(None, [config.get("description"), *dropped])),
        "vmgenid": NEW if config.get("vmgenid", "0") != "0" else None,
        "cipassword": "*" * 10 if "cipassword" in config else None,  # as the API shows it
    }
    return {**config, **{key: text for key, text in replaced.items() if text}}


def _volumes(draft: Draft, backup: Backup, storage: str | None) -> dict[str, str]:
    """Return the predicted value of each slot for which the restore creates a volume."""
    old, volumes = backup.guest, {}
    for drive in old.drives():
        is_created = drive.slot in backup.saved or drive.kind == (CLOUDINIT if old.type is VM else DISK)
        if not is_created or drive.unused or drive.kind == CDROM or is_dropped(old, drive):
            continue
        was_on, was_format = backup.saved.get(drive.slot, (drive.storage, drive.format))
        home = storage or was_on or "local"
        with about(f"storage (for {drive.slot})"):
            try:
                known = require_storage(draft.cluster, backup.node, home, volume_content(old.type))
            except Refusal as refusal:
                raise Refusal(f"{refusal} Name one for all its volumes, as in restore: {{storage: NAME}}.") from None
        image_format = known.format_for(was_format) if known and old.type is VM else None
        parts = {name: text for name, text in drive.parts.items() if name != "format"}
        parts[VOLUME] = predicted_volume(home, drive.slot, image_format, drive.kind == CLOUDINIT)
        volumes[drive.slot] = old.type.record(drive.slot).print(parts)
    return volumes
