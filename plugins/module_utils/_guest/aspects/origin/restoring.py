"""Plans the restore of a missing guest, and predicts the guest that it makes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn

from ...._api.tasks import Request
from ...._engine.comparing import EVERY_KEY
from ...._model.backups import type_and_id
from ...._model.changes import Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CDROM, CLOUDINIT, DEVICE, DISK, Drive, predicted_volume
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM, family
from ...._model.root_only import passes_host_device
from ...._model.values import NEW, truth
from ...cluster import Cluster
from ...draft import Draft
from ...planner import DeadEnd
from ...shared.cluster_checks import require_node, require_storage, volume_content
from ...shared.noting import with_creation_note
from ...shared.origin.spec import LATEST, Origin, Restore
from ..backup.listing import Hidden
from ..firewall.spec import Firewall
from .backups import Backup, find_backup
from .operations import NewGuest

_NOT_RESTORED = ("lock", "parent", "unused")


@dataclass(frozen=True)
class RestoreGuest(NewGuest):
    """Never with `force`, so Proxmox itself refuses to overwrite a guest that has appeared meanwhile."""

    backup: str
    of_the_host: tuple[str, ...] = field(default=(), compare=False)

    @property
    def says(self) -> str:
        return f"restore {self.backup}"

    def request(self, guest: Guest) -> Request:
        which: dict[str, str | int] = (
            {"archive": self.backup} if guest.type is VM else {"ostemplate": self.backup, "restore": 1}
        )
        return Request("POST", f"nodes/{self.node}/{guest.type.api}", {**which, **self.params})

    def root_only(self, guest: Guest) -> str | None:
        keys = listed(self.of_the_host)
        return f"a restore of {self.backup}, which has the host's path or device {keys}" if self.of_the_host else None


@dataclass(frozen=True)
class UnseenRestore(RestoreGuest):
    """Only for check mode to show."""

    why: str = ""

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        raise Refusal(self.why)


def refuse_remains(guest: Guest) -> None:
    """Proxmox leaves a VM without settings when its restore fails, which must not pass for the restored one."""
    if guest.exists and not set(guest.config) - {"lock", "meta"}:
        raise Refusal(
            f"vmid {guest.vmid} is an empty {guest.type.noun}, as a restore that failed leaves it, and a restore never "
            f"overwrites. Destroy it ({guest.type.command} destroy {guest.vmid}), and run again."
        )


def plan_restore(draft: Draft, origin: Origin, restore: Restore) -> None:
    """`draft.guest` is the bare identity of the guest to make."""
    new = draft.guest
    if origin.node:
        require_node(draft.cluster, origin.node)
    with about("backup"):
        of_type = type_and_id(restore.backup)[0]
        if of_type not in (None, new.type):
            raise Refusal(f"{restore.backup} is of a {of_type.noun}. Set type: {of_type.name}.")
        if restore.backup == LATEST and not new.vmid:
            raise Refusal("latest means the newest backup of a vmid. Give the vmid, or the backup's volume.")
        try:
            backup = find_backup(draft, restore.backup, origin.node)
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
    draft.add(UnseenRestore(node, origin.pool, origin.vmid_range, born, {}, announced, restore.backup, why=why))
    draft.cannot_know(EVERY_KEY, f"{draft.guest}: these are the requested values, not a plan, as {why}")
    raise DeadEnd


def _announced(volume: str, storage: str | None) -> list[Change]:
    what = "its latest backup" if volume == LATEST else volume
    return [Change("guest", None, f"restore of {what}"), *([Change("storage", None, storage)] if storage else ())]


def _restore(draft: Draft, origin: Origin, restore: Restore, backup: Backup) -> RestoreGuest:
    new, old = draft.guest, backup.guest
    root = old.drive("rootfs") if old.type is CT else None
    storage = restore.storage or (root.storage if root else None)  # Proxmox would take `local` for a container
    # Two guests with one MAC address would cut each other off.
    has_twin = old.vmid is not None and old.vmid != new.vmid and not draft.cluster.listings.is_free(old.vmid)
    unique = has_twin if restore.unique is None else restore.unique
    lacking = dict(_lacking(backup))
    draft.warnings += [f"{backup.volume} lacks {slot}: {fate}." for slot, fate in lacking.items()]
    if new.name and old.name and new.name.lower() != old.name.lower():
        lacking["name"] = f"{old.name}, restored as {new.name}"
    announced = (
        *_announced(backup.volume, storage),
        *([Change("unique", None, "true (new MAC addresses)")] if unique else ()),
        *(Change(f"backup.{key}", None, text) for key, text in lacking.items()),
    )
    params = {**new.config, "storage": storage, "pool": origin.pool, "unique": 1 if unique else None}
    born = {**_settings(old, unique), **_volumes(draft, backup, storage), **new.config}
    noted = with_creation_note(draft, born.get("description"))
    if noted and noted != born.get("description"):
        params["description"] = born["description"] = noted
    of_the_host = [key for key, text in old.config.items() if passes_host_device(key, text, old)]
    of_the_host += [drive.slot for drive in old.drives() if old.type is CT and drive.kind == DEVICE]
    return RestoreGuest(
        backup.node,
        origin.pool,
        origin.vmid_range,
        born,
        {name: value for name, value in params.items() if value is not None},
        announced,
        backup.volume,
        tuple(of_the_host),
    )


def _is_dropped(guest: Guest, drive: Drive) -> bool:
    return guest.type is VM and truth(drive.parts.get("backup")) is False


def _lacking(backup: Backup) -> Iterator[tuple[str, str]]:
    guest = backup.guest
    for drive in (drive for drive in guest.drives() if drive.kind in (DISK, DEVICE) and not drive.unused):
        if _is_dropped(guest, drive):
            yield drive.slot, f"{drive} was not backed up, and does not come back"
        elif drive.slot not in backup.saved and (guest.type is VM or drive.kind == DEVICE):
            yield drive.slot, f"{drive} was not backed up, and is attached as it is now, if it still exists"
        elif guest.type is CT and drive.slot != "rootfs" and not truth(drive.parts.get("backup")):
            yield drive.slot, f"{drive} was not backed up, and comes back empty"


def _settings(old: Guest, unique: bool) -> dict[str, str]:
    config = {key: text for key, text in old.config.items() if family(key) not in _NOT_RESTORED}
    for key in config:
        renewed = {"net": old.type.mac_option, "smbios": "uuid"}.get(family(key)) if unique else None
        if renewed:
            config[key] = old.type.record(key).print({**old.parts(key), renewed: NEW})
    # The line of a disk that is dropped becomes a comment, and comments are the description.
    dropped = [f"{slot}: {config.pop(slot)}" for slot in sorted(d.slot for d in old.drives() if _is_dropped(old, d))]
    replaced = {
        "description": "\n".join(filter(None, [config.get("description"), *dropped])),
        "vmgenid": NEW if config.get("vmgenid", "0") != "0" else None,
        "cipassword": "*" * 10 if "cipassword" in config else None,  # as the API shows it
    }
    return {**config, **{key: text for key, text in replaced.items() if text}}


def _volumes(draft: Draft, backup: Backup, storage: str | None) -> dict[str, str]:
    old, volumes = backup.guest, {}
    for drive in old.drives():
        is_made = drive.slot in backup.saved or drive.kind == (CLOUDINIT if old.type is VM else DISK)
        if not is_made or drive.unused or drive.kind == CDROM or _is_dropped(old, drive):
            continue
        was_on, was_format = backup.saved.get(drive.slot, (drive.storage, drive.format))
        home = storage or was_on or "local"
        with about(f"storage (for {drive.slot})"):
            known = require_storage(draft.cluster, backup.node, home, volume_content(old.type))
        image_format = known.format_for(was_format) if known and old.type is VM else None
        parts = {name: text for name, text in drive.parts.items() if name != "format"}
        parts[VOLUME] = predicted_volume(home, drive.slot, image_format, drive.kind == CLOUDINIT)
        volumes[drive.slot] = old.type.record(drive.slot).print(parts)
    return volumes
