"""The origin aspect: how a missing guest is created."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ...._api.vmids import Vmids
from ...._engine.options import FREE, OFF, TEXT, TYPE, Options
from ...._model.errors import under
from ...._model.guest_types import CT, VM
from ...aspect import Aspect, Module, Stage
from ...creation import EXCLUDED_IDS
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.cluster_checks import require_pool
from ...shared.origin.spec import (
    CT_CLONE,
    CT_CREATE,
    NEW_GUEST,
    RESTORE,
    VM_CLONE,
    Clone,
    Create,
    Origin,
    Restore,
    read_bounds,
    read_origin,
    read_restore_settings,
    ways_in,
)
from .cloning import finish_clone, plan_clone
from .creating import plan_create
from .finishing import end_restore, require_restored
from .former_owner import plan_vmid
from .privileges import need_backups, need_origin
from .restoring import plan_restore

_START_EMPTY = {"start_empty": OFF}
_BEFORE = {"restore_before": TEXT}
_WAYS = {"clone": VM_CLONE, "create": CT_CREATE, "restore": RESTORE}


class OriginAspect(Aspect):
    """The aspect behind the options `clone`, `create` and `restore`, and the modules that create a guest."""

    def read(self, declaration: Declaration, options: Options) -> Origin | None:
        way = next(iter(ways_in(options)), "")
        with _own_keys(declaration, way):
            origin = None if declaration.absent else read_origin(declaration.type or VM, options)
        declaration.pools, declaration.vmid_range = read_bounds(options, options.get(way) or {})
        if settings := read_restore_settings(options):
            declaration.specs[Restore] = settings
        if origin:
            declaration.may_create, declaration.new_pool = True, origin.pool
            declaration.source = origin.way.source if isinstance(origin.way, Clone) else None
        return origin

    def check_privileges(self, check: PrivilegeCheck) -> None:
        origin = check.declaration.given(Origin)
        if origin and check.may_be_new:
            need_origin(check, origin)
        if (settings := check.declaration.given(Restore)) and not check.declaration.absent:
            with check.of("restore"):
                need_backups(check, settings)


def _own_keys(declaration: Declaration, way: str) -> AbstractContextManager[None]:
    """Name the keys of clone, create and restore by their path, except under a module that has them as options."""
    return under(way, set(_WAYS.get(way, ())) - set(NEW_GUEST) if declaration.whole else ())


@contextmanager
def _creating(draft: Draft, origin: Origin) -> Iterator[None]:
    """Check the free ids and the pool, let the caller plan the creation, and continue from the predicted guest."""
    cluster, excluded = draft.cluster, draft.guest.related.get(EXCLUDED_IDS, ())
    if not draft.guest.vmid:
        with draft.apart():
            Vmids(cluster.client, cluster.shared, cluster.listings, origin.vmid_range, excluded).require_one()
    if origin.pool:
        with draft.apart():
            require_pool(cluster, origin.pool)
    with _own_keys(draft.declaration, draft.stage):
        yield


def _plan_clone(draft: Draft) -> None:
    origin = draft.declaration.given(Origin)
    if not origin or not isinstance(origin.way, Clone):
        return
    if draft.guest.node:  # it exists, or an earlier task has predicted it
        finish_clone(draft, origin, origin.way)
        return
    with _creating(draft, origin):
        plan_clone(draft, origin, origin.way)


def _plan_create(draft: Draft) -> None:
    origin = draft.declaration.given(Origin)
    if origin and isinstance(origin.way, Create) and not draft.guest.node:
        with _creating(draft, origin):
            plan_create(draft, origin, origin.way)


def _plan_restore(draft: Draft) -> None:
    origin = draft.declaration.given(Origin)
    if not origin or not isinstance(origin.way, Restore):
        return
    if draft.guest.node:
        require_restored(draft)
        return
    with _creating(draft, origin):
        plan_restore(draft, origin, origin.way)


ORIGIN = OriginAspect(
    {
        "vmid_range": FREE,
        **_START_EMPTY,
        **_BEFORE,
        **{way: {"type": "dict", "options": options} for way, options in _WAYS.items()},
    },
    {
        "vm_clone": Module({**VM_CLONE, **_START_EMPTY, "keep_seed": OFF}, VM, nested_under="clone"),
        "ct_clone": Module({**CT_CLONE, **_START_EMPTY}, CT, nested_under="clone"),
        "vm_create": Module({**NEW_GUEST, **_START_EMPTY}, VM, nested_under="create"),
        "ct_create": Module({**CT_CREATE, **_START_EMPTY}, CT, nested_under="create"),
        "guest_restore": Module(
            {**RESTORE, **_BEFORE, "backup": {**TEXT, "required": True}, "type": TYPE}, nested_under="restore"
        ),
    },
)
CLEAR_VMID = Stage("vmid", ORIGIN, plan_vmid, work="make", independent=True)
CLONE = Stage("clone", ORIGIN, _plan_clone, work="make")
CREATE = Stage("create", ORIGIN, _plan_create, work="make")
RESTORE_BACKUP = Stage("restore", ORIGIN, _plan_restore, work="make")
END_RESTORE = Stage("end_restore", None, end_restore)
