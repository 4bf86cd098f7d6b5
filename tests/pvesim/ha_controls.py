"""Controls that set up and read HA."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from . import ha_manager
from .controls import Controls
from .ha_placement import Placement
from .ha_resource import Resource


class HaControls(Controls):
    def set_ha(self, vmid: int, state: str | None = "started", **settings: Any) -> None:
        """Only registers the guest (None: forgets it). Its power stays until something makes the manager look."""
        with self._monitor:
            guest = self.guest(vmid)
            if state is None:
                guest.ha = None
                return
            guest.ha = Resource(guest.sid, {"state": state, **settings}, seen_running=guest.running)
            guest.ha.is_bypassed = self.cluster.ha_disarmed == "ignore"
            guest.ha.state = {"started": "started", "ignored": None}.get(guest.ha.wanted, "stopped")

    def ha_error(self, vmid: int) -> None:
        """Put a resource into `error`, as failed starts or a container that does not stop would."""
        with self._monitor:
            if not (resource := self.guest(vmid).ha):
                raise ValueError(f"{vmid} is not an HA resource")
            resource.state = "error"

    def set_maintenance(self, node: str, enabled: bool = True) -> None:
        """Switch HA's maintenance mode for a node, which has no API call. HA then takes its started resources away."""
        with self._monitor:
            self.cluster.nodes[node].in_maintenance = enabled
            ha_manager.notify(self.cluster)

    def disarm_ha(self, mode: str | None) -> None:
        """Disarm HA with the resource mode `freeze` or `ignore`, or arm it with None."""
        with self._monitor:
            ha_manager.disarm(self.cluster, mode)

    def add_ha_rule(self, name: str, *vmids: int, **settings: Any) -> None:
        """With `nodes` it is a node affinity rule, with only `affinity` a resource affinity rule."""
        kind = "node-affinity" if "nodes" in settings else "resource-affinity"
        resources = ",".join(self.guest(vmid).sid for vmid in vmids)
        self.call("root", "POST", "/cluster/ha/rules", rule=name, type=kind, resources=resources, **settings)

    def add_ha_group(self, name: str, nodes: str, **settings: Any) -> None:
        self.call("root", "POST", "/cluster/ha/groups", group=name, nodes=nodes, **settings)

    def ha(self, vmid: int) -> dict[str, Any] | None:
        """The resource's settings as stored, or None."""
        with self._monitor:
            resource = self.guest(vmid).ha
            return dict(resource.settings) if resource else None

    def ha_status(self, vmid: int) -> str | None:
        """The manager's state, such as `request_stop` or `error`."""
        resource = self.guest(vmid).ha
        return resource.state if resource else None

    def ha_rules(self) -> dict[str, dict[str, Any]]:
        with self._monitor:
            return deepcopy(self.cluster.ha_rules)

    def ha_groups(self) -> dict[str, dict[str, Any]]:
        with self._monitor:
            return deepcopy(self.cluster.ha_groups)

    def fence(self, node: str) -> None:
        """An offline node is reset, and HA takes its resources elsewhere, without their local volumes."""
        with self._monitor:
            cluster = self.cluster
            if cluster.nodes[node].reachable:
                raise ValueError(f"{node} is not offline")
            for guest in [guest for guest in cluster.guests.values() if guest.node == node]:
                guest.power_off()
                is_recovered = guest.ha and guest.ha.wanted in ("started", "stopped") and guest.ha.state != "error"
                if is_recovered and (target := Placement(cluster, guest).choose()):
                    cluster.move(guest, target)
                    ha_manager.notify(cluster, guest)
