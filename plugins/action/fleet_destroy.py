# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook destroy: plans the end of the guests that are named, and of no others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._model.errors import Refusal, some
from ..plugin_utils.fleet_changing import ChangingAction
from ..plugin_utils.fleet_hosts import Host
from ..plugin_utils.fleet_planner import Fleet
from ..plugin_utils.fleet_selection import NO_HOST, STRAYS, destroy_pattern, stray_name


class ActionModule(ChangingAction):
    def passed_over(self, variables: Mapping[str, Any]) -> set[str]:
        return super().passed_over(variables) - ({stray_name(self.play_setting) or ""} - self.only_observed)

    def work(self) -> dict[str, Any]:
        pattern = destroy_pattern(self.play_setting, self.variables["groups"])
        if self.setting("guest_state") != "absent":
            raise Refusal("The extra var guest_state contradicts this playbook. Leave it out.")
        name = self.play_setting("guest_name")
        if pattern is None and name and str(name).lower() in map(str.lower, self.variables["groups"]["all"]):
            raise Refusal(
                f"The inventory still has the host {name}. To destroy its guest, give only -e guest_hosts={name}."
            )
        # One that only the inventory sets has selected no host, which is said below.
        if pattern is None and (self.play_setting("guest_hosts") or not self.setting("guest_hosts")):
            raise Refusal(
                "destroy has no default. Name the hosts to destroy, as in -e guest_hosts=web1,web2; or a guest that "
                "the inventory no longer has, as in -e guest_name=web1 -e guest_vmid=120."
            )
        nothing = (
            "guest_hosts selects no host, so nothing was destroyed. Check its spelling, and give it as an extra var."
        )
        return self.prepare(self.read_fleet(pattern or NO_HOST, nothing))

    def plan(self, fleet: Fleet) -> list[str]:
        serial = super().plan(fleet)
        gone = [
            f"{host.name} with the vmid {host.text('vmid')}" if host.text("vmid") else host.name
            for host in fleet.hosts
            if not (host.result.get("changed") or host.result.get("failed"))
        ]
        if gone:
            fleet.warnings.append(f"Nothing is destroyed for {some(gone)}: there is no such guest.")
        return serial

    def keeps_safeguard(self, host: Host) -> bool:
        """The inventory's is meant for apply. One on this very command line is refused, as it cannot be kept."""
        return "guest_safeguard" in self.extra_vars

    def plan_host(self, host: Host, asked: Mapping[str, Any], **added: Any) -> dict[str, Any]:
        result = super().plan_host(host, asked, **added)
        # With its host, the word on its type has left the inventory. The vmid and name together still have to match.
        if (
            result.get("failed")
            and host.name in self.variables["groups"].get(STRAYS, ())
            and "type" not in host.options
        ):
            container = super().plan_host(host, asked, **added, type="ct")
            return container if "guest" in container else result
        return result
