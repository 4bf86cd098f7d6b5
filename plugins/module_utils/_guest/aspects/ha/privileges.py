"""The privileges for HA, which Proxmox checks only on /."""

from __future__ import annotations

from ...._model.guest_types import CT
from ...privilege_check import PrivilegeCheck
from ...shared.ha.lists import listed_state
from ...shared.ha.spec import Ha
from ...shared.power.spec import State
from ...shared.rebuild.spec import Build
from ...shared.snapshots.spec import Snapshots


def need_ha(check: PrivilegeCheck) -> None:
    """Record the privileges for the declared HA, and for suspending HA where a run would do that."""
    spec = check.declaration.given(Ha)
    if spec:
        with check.of("ha"):
            check.on("/", "Sys.Audit", "Sys.Console")
            if spec.nodes or spec.rules:  # HA may move the guest, and the plan must check that it can
                check.on_own_storages()
                check.on_own_bridges("SDN.Audit")
    cause = _cause_of_suspension(check)
    if cause and (spec or listed_state(check.cluster, check.guest)):
        with check.of(cause):
            check.on("/", "Sys.Audit", "Sys.Console")
            check.on_guest("VM.Config.Options")


def _cause_of_suspension(check: PrivilegeCheck) -> str | None:
    """Return the option for which a run would suspend HA for the guest, or remove its own rule."""
    declaration = check.declaration
    state = declaration.spec(State)
    # Through HA, a VM is always powered off at the time-out, and a container never.
    differs_under_ha = state.force_stop == (check.guest.type is CT)
    causes = {
        "purge": declaration.absent and state.purge,
        "state": differs_under_ha and state.name == "stopped",
        "restart": differs_under_ha and state.may_restart,
        "rebuild": differs_under_ha and declaration.spec(Build).rebuilds,
        "safeguard": declaration.spec(Snapshots).rolls_back,
    }
    return next((option for option, holds in causes.items() if holds), None)
