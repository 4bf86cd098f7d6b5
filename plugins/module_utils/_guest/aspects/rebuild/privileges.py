"""Lists the privileges that `build` and `rebuild` require."""

from __future__ import annotations

from dataclasses import replace

from ...._model.guest_types import CT
from ...._model.nodes import Nodes
from ...privilege_check import PrivilegeCheck
from ...shared.origin.spec import Create, Origin, Restore
from ...shared.rebuild.label import BUILD, REBUILD
from ...shared.rebuild.spec import Build
from ..origin.privileges import need_origin

_SPACE = "Datastore.AllocateSpace"


def need_build(check: PrivilegeCheck, spec: Build) -> None:
    """Record the privileges to write the label, and to rebuild the guest through a spare guest."""
    if spec.is_named:
        with check.of(BUILD):
            check.on_guest("VM.Config.Options")
    if spec.label and spec.rebuilds:
        with check.of(REBUILD):
            check.on_guest("VM.Config.Disk", "VM.PowerMgmt")
            check.on_own_storages(_SPACE, borrowed=False)
            _need_spare(check.for_new_neighbour())


def _need_spare(spare: PrivilegeCheck) -> None:
    origin, node = spare.declaration.given(Origin), spare.guest.node or None
    if origin is None or isinstance(origin.way, Restore):
        origin = Origin(Create())
    if isinstance(origin.way, Create) and spare.guest.type is CT:
        origin = replace(origin, way=replace(origin.way, unprivileged=spare.guest.config.get("unprivileged") == "1"))
    spare.on_guest("VM.Audit", "VM.Config.Disk", "VM.Config.Options")
    need_origin(spare, replace(origin, node=node, nodes=Nodes((node,) if node else ())))
