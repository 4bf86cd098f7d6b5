"""The HA aspect: a guest as a resource of the cluster's high availability."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._engine.options import FREE, Options
from ...._model.changes import REMOVED, Change
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...plan import Intent
from ...privilege_check import PrivilegeCheck
from ...shared.ha.layout import nodes_text
from ...shared.ha.lists import ERROR, HaLists, sid_of
from ...shared.ha.spec import RESOURCE_KEYS, Ha, read_ha
from ...shared.ha.suspension import resume, resume_after_failure
from ...shared.ha.view import MEMBER, changes
from ...shared.ha.watching import error_advice
from ...shared.power.spec import RESTART_OPTIONS, State
from .balancing import require_no_rebalancing
from .export import exported, undeclared
from .failover import require_failover, stuck_disks
from .leaving import plan_destroying, purge_changes
from .planner import plan_early_resumption, plan_ha, plan_ha_first
from .privileges import need_ha

_NEVER_UNDER_HA = {"template": "A template cannot be under HA", "hibernated": "Proxmox hibernates no VM under HA"}


class HaAspect(Aspect):
    """The aspect behind the option `ha` and the module guest_ha."""

    def read(self, declaration: Declaration, options: Options) -> Ha | None:
        spec, state = read_ha(options.get("ha")), options.get("state") or ""
        if spec and not spec.absent and state in _NEVER_UNDER_HA:
            raise Refusal(f"ha: {_NEVER_UNDER_HA[state]}. With state: {state}, declare ha: absent.")
        return None if declaration.absent else spec

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        return changes(before, after)

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        return purge_changes(draft) if purge else ()

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        spec = declaration.given(Ha)
        if not spec or spec.absent:
            return {}
        return {
            "ha": "managed",
            **{
                f"ha.{key}": RESOURCE_KEYS[key].kind.show(text) if text else REMOVED
                for key, text in spec.settings.items()
            },
            "ha.nodes": nodes_text(spec.nodes.over({})) if spec.nodes else None,
            "ha.strict": "true" if spec.strict else None,
            **{f"ha.rules.{name}": MEMBER for name, joins in spec.rules.items() if joins},
        }

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        return undeclared(cluster, guest, declaration.given(Ha))

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[str]:
        """Yield a sentence for each disk that would not survive a failover, and for HA's state `error`."""
        spec = declaration.given(Ha)
        if spec and not spec.absent:
            yield from stuck_disks(Draft(guest, declaration, cluster, Intent())).values()
            if HaLists(cluster).states.get(sid_of(guest)) == ERROR:
                yield f"ha: {error_advice(guest)}"

    def recover(self, aftermath: Aftermath) -> str:
        return resume_after_failure(aftermath)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        need_ha(check)

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        options = exported(cluster, guest)
        return {"ha": options} if options else {}


def _check_outcome(draft: Draft) -> None:
    with draft.apart():
        require_failover(draft)
    require_no_rebalancing(draft)


_ASPECT = HaAspect({"ha": FREE}, {"guest_ha": Module({"ha": FREE, "restart": RESTART_OPTIONS["restart"]})})
HA_FIRST = Stage("ha_first", _ASPECT, plan_ha_first, work="ha", whole_only=True)
HA = Stage("ha", _ASPECT, plan_ha)
RESUME_HA_EARLY = Stage("resume_ha_early", None, plan_early_resumption)
RESUME_HA = Stage("resume_ha", None, resume)
CHECK_HA = Stage("check_ha", None, _check_outcome)
# This stage has no task in the role, as guest_state alone destroys a guest.
HA_BEFORE_DESTROY = Stage(
    "destroy", None, lambda draft: plan_destroying(draft, draft.spec(State).purge), for_absent=True
)
