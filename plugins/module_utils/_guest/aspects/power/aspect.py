"""The power aspect: whether a guest runs, is a template, or exists at all."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._engine.options import FREE, Options
from ...._model.guest import Guest
from ...._model.power import RUNNING, Power
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...privilege_check import PrivilegeCheck
from ...shared.config.spec import Config
from ...shared.power.spec import STATE_OPTIONS, State, read_state
from .addresses import await_addresses, is_incomplete, known_addresses
from .cloud_init import DONE, await_cloud_init, known_cloud_init
from .planner import plan_destroy, plan_state, plan_stop, plan_wake
from .privileges import need_state
from .recovery import recover


class PowerAspect(Aspect):
    """The aspect behind the option `state` and the module guest_state."""

    def read(self, declaration: Declaration, options: Options) -> State:
        return read_state(declaration, options)

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        name = declaration.spec(State).name
        return {} if name == "present" else {"state": name}

    def results(self, declaration: Declaration, cluster: Cluster, guest: Guest, settled: bool) -> Mapping[str, Any]:
        state = declaration.spec(State)
        results: dict[str, Any] = {}
        if state.wait_for_cloud_init:  # cloud-init comes first, as it may change the addresses
            user_data = declaration.spec(Config).user_data
            results["cloud_init"] = (
                await_cloud_init(cluster, guest, user_data and user_data.content)
                if settled
                else known_cloud_init(cluster, guest)
            )
        if state.wait_for_ip:
            results.update((await_addresses if settled else known_addresses)(cluster, guest, state.ip_version))
        return results

    def recover(self, aftermath: Aftermath) -> str:
        return recover(aftermath)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        need_state(check, check.declaration.spec(State))

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        power = guest.power or cluster.power(guest)
        return {"state": "template" if guest.template else _state_name(power), "power": power.state}


def _state_name(power: Power) -> str:
    if power.state == RUNNING:
        return "started"
    return "paused" if power.halted else power.state


def is_awaited(state: State, results: Mapping[str, Any]) -> bool:
    """Return whether a real run would still have to wait, judging by the results that a plan read without waiting."""
    if results.get("cloud_init", DONE) != DONE:
        return True
    return "addresses" in results and is_incomplete(results["addresses"], state.ip_version)


POWER = PowerAspect(STATE_OPTIONS, {"guest_state": Module({**STATE_OPTIONS, "final_backup": FREE})})
WAKE = Stage("wake", POWER, plan_wake, work="state", whole_only=True)
STOP = Stage("stop", POWER, plan_stop, whole_only=True)
STATE = Stage("state", POWER, plan_state)
DESTROY = Stage("destroy", POWER, plan_destroy, work="state", for_absent=True)
