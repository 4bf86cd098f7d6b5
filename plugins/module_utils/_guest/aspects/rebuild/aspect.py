"""The rebuild aspect, which labels a guest with its build, and replaces its system disks when that is outdated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._engine.options import FREE, TYPE, ArgumentSpec, Options
from ...._model.builds import Builds, label_in
from ...._model.changes import Change
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...privilege_check import PrivilegeCheck
from ...shared.power.spec import STATE_OPTIONS
from ...shared.rebuild.label import BUILD, REBUILD, REBUILD_KEYS
from ...shared.rebuild.spec import OPTIONS, Build, read_build
from ..origin.aspect import ORIGIN
from .ending import plan_end, plan_start
from .operations import DestroySpare
from .planner import intend_build, plan_rebuild, plan_spare_removal
from .privileges import need_build
from .spare import destroy_spare

_MODULE: ArgumentSpec = {
    **OPTIONS,
    **{name: ORIGIN.options[name] for name in ("clone", "create", "vmid_range", "start_empty")},
    **{name: STATE_OPTIONS[name] for name in ("force_stop", "shutdown_timeout")},
    "type": TYPE,
    "disks": FREE,
    "final_backup": FREE,
}


class RebuildAspect(Aspect):
    """The aspect behind the options `build` and `rebuild`, and the module guest_rebuild."""

    def read(self, declaration: Declaration, options: Options) -> Build | None:
        return None if declaration.absent else read_build(options)

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        old, new = _label(before), _label(after)
        return [Change(BUILD, old, new)] if old != new else []

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        return {BUILD: declaration.spec(Build).label}

    def check_privileges(self, check: PrivilegeCheck) -> None:
        need_build(check, check.declaration.spec(Build))

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        return {BUILD: _label(guest)} if _label(guest) else {}

    def recover(self, aftermath: Aftermath) -> str:
        """Destroy the spare guest of a failed rebuild, as the next run can create another. Return a message."""
        guest = aftermath.last_seen
        is_planned = any(change.root in REBUILD_KEYS for change in aftermath.reviewed.changes)
        progress = Builds.of(guest).progress if is_planned else None
        if not progress:
            return ""
        start = ", and starts the guest if it is down" if progress.restart else ""
        unfinished = f"The rebuild is unfinished. The next run continues it{start}."
        try:
            if destroy_spare(aftermath.cluster, guest, progress.spare):
                aftermath.own.record(DestroySpare.says)
        except Failure:
            return f"{unfinished} It also deals with the spare guest {progress.spare}, which may be left."
        return unfinished


def _label(guest: Guest) -> str | None:
    return label_in(guest.values.get("description"))


_ASPECT = RebuildAspect(OPTIONS, {"guest_rebuild": Module(_MODULE)})
NEW_SYSTEM = Stage(REBUILD, _ASPECT, plan_rebuild)
# These stages have no role tasks of their own. guest_state starts and destroys; the last task ends the rebuild.
INTEND_BUILD = Stage("intend_build", None, intend_build)
START_REBUILT = Stage("state", None, plan_start)
END_REBUILD = Stage("end_rebuild", None, plan_end, work=REBUILD)
SPARE_BEFORE_DESTROY = Stage("destroy", None, plan_spare_removal, for_absent=True)
