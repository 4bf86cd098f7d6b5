"""The disks aspect, which manages a guest's disks, CD-ROMs, mount points and cloud-init drive."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._engine.options import FREE, OFF, ArgumentSpec, Options
from ...._model.changes import Change, patch_as_lines, undeclared_parts
from ...._model.drives import CLOUDINIT
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...._model.seeds import mark_of
from ...._model.sizes import show_size
from ...._model.values import truth
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.config.spec import Config
from ...shared.disks.spec import Disks, read_disks
from ...volumes import with_doubts_settled
from .export import export_disks, volumes_by_owner
from .keeping import contradicted_removals, slots_given_up
from .planner import plan_disks, plan_disks_before_restart
from .privileges import need_disks

_OPTIONS: ArgumentSpec = {"disks": FREE, "exclusive": OFF}
_SHOWN_OPTIONS = ("storage", "format", "import_from", "iso", "path", "borrow")


class DisksAspect(Aspect):
    """The aspect behind the options `disks` and `exclusive`, and the modules vm_disks and ct_disks."""

    def read(self, declaration: Declaration, options: Options) -> Disks | None:
        if declaration.absent:
            return None
        return read_disks(declaration.type or VM, options.get("disks"), bool(options.get("exclusive")))

    def intend(self, draft: Draft) -> None:
        guest, disks, earlier = draft.guest, draft.spec(Disks), draft.intent
        draft.intend(
            destroys=earlier.destroys | slots_given_up(guest, disks),
            keeps=earlier.keeps | contradicted_removals(guest, disks),
            volumes_on=earlier.volumes_on or (guest.node if disks.own_volumes else None),
        )

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        disks = declaration.spec(Disks)
        wanted: dict[str, str | None] = {}
        for entry in disks.entries:
            wanted[f"{entry.slot}.state"] = entry.state
            size = show_size(entry.size) if entry.size else None
            wanted[f"{entry.slot}.size"] = "0" if entry.unlimited else size
            wanted[f"{entry.slot}.volume"] = None if entry.borrow else entry.volume
            wanted.update({f"{entry.slot}.{name}": getattr(entry, name) for name in _SHOWN_OPTIONS})
            wanted.update(patch_as_lines(entry.slot, (declaration.type or VM).record(entry.slot), entry.options))
        if disks.cloudinit:
            wanted["cloudinit.state"] = "present" if disks.cloudinit.present else "absent"
            wanted.update({"cloudinit.storage": disks.cloudinit.storage, "cloudinit.slot": disks.cloudinit.slot})
        return wanted

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        """Yield the drives and drive options that are not declared.

        Unused volumes are skipped, as they cannot be declared as present. A container's rootfs is always expected, so
        only its options are reported.
        """
        disks = declaration.spec(Disks)
        entries = {entry.slot: entry for entry in disks.entries}
        for drive in (drive for drive in guest.drives() if not drive.unused):
            if drive.kind == CLOUDINIT:
                if not disks.cloudinit:
                    yield Change("cloudinit", str(drive), None)
            elif mark_of(drive):
                if not declaration.spec(Config).user_data:
                    yield Change("user_data", str(drive), None)
            elif drive.slot in entries or drive.slot == "rootfs":
                named = (*entries[drive.slot].options, "ms-cert") if drive.slot in entries else ()
                if guest.type is CT and truth(drive.parts.get("backup")):  # the default for a new mount point
                    named += ("backup",)
                yield from undeclared_parts(drive.slot, guest.type.record(drive.slot), drive.options, named)
            else:
                yield Change(drive.slot, str(drive), None)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        need_disks(check, check.declaration.spec(Disks))

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        guest = with_doubts_settled(cluster, guest)
        return {"disks": export_disks(guest), **volumes_by_owner(guest)}


VOLUMES = DisksAspect(_OPTIONS, {"vm_disks": Module(_OPTIONS, VM), "ct_disks": Module(_OPTIONS, CT)})
DISKS_BEFORE_RESTART = Stage("disks_before_restart", VOLUMES, plan_disks_before_restart, work="disks", whole_only=True)
DISKS = Stage("disks", VOLUMES, plan_disks)
