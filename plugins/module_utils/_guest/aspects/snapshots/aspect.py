"""The snapshots aspect: declared snapshots, rollbacks, and the safeguard around a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...._engine.options import Options
from ...._model.changes import DESTROYED, Change
from ...._model.guest import Guest
from ...._model.special_values import DESCRIPTION
from ...._model.values import ABSENT
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import SNAPSHOTS, Draft
from ...privilege_check import PrivilegeCheck
from ...shared.snapshots import listing
from ...shared.snapshots.spec import (
    ROLLBACK_OPTIONS,
    SNAPSHOT_OPTIONS,
    WHOLE_OPTIONS,
    RollbackTarget,
    Snapshots,
    read_snapshots,
)
from . import safeguard
from .operations import released_by
from .planner import plan_early_deletion, plan_snapshots
from .recovery import recover
from .rollback import plan_rollback


class SnapshotsAspect(Aspect):
    """The aspect behind `snapshots` and `safeguard`, and the modules guest_snapshots and guest_rollback."""

    def read(self, declaration: Declaration, options: Options) -> Snapshots | RollbackTarget:
        return read_snapshots({"safeguard": options.get("safeguard")} if declaration.absent else options)

    def changes(self, before: Guest, after: Guest) -> Iterator[Change]:
        was, now = before.related.get(SNAPSHOTS, {}), after.related.get(SNAPSHOTS, {})
        for name in sorted(name for name in {*was, *now} if was.get(name) != now.get(name)):
            key, old, new = f"{SNAPSHOTS}.{name}", was.get(name), now.get(name)
            if new is None:
                yield Change(key, "present", DESTROYED)
                continue
            if old is None or old["unfinished"]:
                yield Change(key, None, "present, with the VM's memory" if new.get("vmstate") else "present")
            if new["description"] != (old["description"] if old else ""):
                yield Change(f"{key}.description", (old and old["description"]) or None, new["description"] or None)

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        """Warn of volumes that only a snapshot names, since Proxmox does not free them with the guest."""
        drives = {drive.volume: drive for saved in draft.snapshots.values() for drive in released_by(draft, saved)}
        for volume in (volume for volume, drive in sorted(drives.items()) if draft.owns(drive)):
            draft.warnings.append(
                f"{draft.guest}: only a snapshot names {volume}, so Proxmox leaves it on its storage. "
                f"Free it afterwards on {draft.guest.node} with: pvesm free {volume}"
            )
        return ()

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        back = declaration.given(RollbackTarget)
        wanted: dict[str, str | None] = {"rollback": f"to the snapshot {back.snapshot}" if back else None}
        for entry in declaration.spec(Snapshots).entries:
            wanted[f"{SNAPSHOTS}.{entry.name}"] = "present" if entry.present else ABSENT
            wanted[f"{SNAPSHOTS}.{entry.name}.description"] = entry.description
        return wanted

    def recover(self, aftermath: Aftermath) -> str:
        return recover(aftermath)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        spec = check.declaration.spec(Snapshots)
        if spec.entries or spec.safeguard:
            with check.of(SNAPSHOTS if spec.entries else "safeguard"):
                check.on_guest("VM.Snapshot", *(["VM.PowerMgmt"] if spec.rolls_back else ()))
                check.on_own_storages()

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        """Return the guest's snapshots, without the temporary ones of a safeguard or a backup."""
        found = guest.related[SNAPSHOTS] if SNAPSHOTS in guest.related else listing.read_listing(cluster, guest)
        return {
            SNAPSHOTS: {
                name: {"description": DESCRIPTION.plain(each["description"])} if each["description"] else {}
                for name, each in sorted(found.items())
                if not (name == listing.SAFEGUARD or listing.is_reserved(guest, name) or each["unfinished"])
            }
        }


_ASPECT = SnapshotsAspect(
    WHOLE_OPTIONS, {"guest_snapshots": Module(SNAPSHOT_OPTIONS), "guest_rollback": Module(ROLLBACK_OPTIONS)}
)
ROLL_BACK = Stage("rollback", None, plan_rollback)
SAFEGUARD = Stage(safeguard.STAGE, _ASPECT, safeguard.plan_safeguard, whole_only=True)
CLEAR_SNAPSHOTS = Stage("clear_snapshots", _ASPECT, plan_early_deletion, work="snapshots", whole_only=True)
TAKE_SNAPSHOTS = Stage("snapshots", _ASPECT, plan_snapshots, independent=True)
# This stage has no task of its own in the role. The last task, which verifies the whole guest, carries it out.
RELEASE_SAFEGUARD = Stage("release", None, safeguard.plan_safeguard_removal, work=safeguard.STAGE)
UNGUARDED_DESTROY = Stage("destroy", None, safeguard.refuse_destroy, for_absent=True)
