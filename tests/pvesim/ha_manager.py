"""The HA manager (HA/Manager.pm: the `next_state_*` subs; HA/LRM.pm: exec_resource_agent; ha.txt).

The real one looks at every resource every few seconds. Here a job looks at one from the moment that something
concerns it until it is at rest, so that `settle` can wait for it.
"""

from __future__ import annotations

from contextlib import suppress

from .call import Call
from .cluster import Cluster
from .errors import ApiError
from .guest import Guest
from .ha_placement import Placement, is_in_service
from .ha_resource import Resource
from .router import resolve


def notify(cluster: Cluster, *guests: Guest) -> None:
    """Without guests, all resources are concerned."""
    for guest in guests or list(cluster.guests.values()):
        if guest.ha:
            guest.ha.unreached.clear()
            if not guest.ha.is_watched:
                guest.ha.is_watched = True
                cluster.scheduler.spawn(Service(cluster, guest, guest.ha).watch)


def disarm(cluster: Cluster, mode: str | None) -> None:
    """Disarm HA in that resource mode, or arm it with None (ha-disarmed.txt; HA/Manager.pm: handle_disarm)."""
    cluster.ha_disarmed = mode
    for resource in (guest.ha for guest in cluster.guests.values() if guest.ha):
        resource.command, resource.is_bypassed = None, mode == "ignore"
        if mode == "freeze" and resource.state in ("started", "stopped", "request_stop"):
            resource.state = "freeze"
    notify(cluster)


def queue_motion(cluster: Cluster, guest: Guest, verb: str, node: str) -> None:
    """Positive partners come along (HA/Manager.pm: queue_resource_motion)."""
    placement = Placement(cluster, guest)
    if node != guest.node and is_in_service(cluster, node) and not placement.blockers(node):
        for mover in (guest, *placement.together):
            if mover.ha and mover.is_ha_managed and mover.node != node:
                mover.ha.command = (verb, node)
                notify(cluster, mover)


class Service:
    def __init__(self, cluster: Cluster, guest: Guest, resource: Resource) -> None:
        self.cluster, self.guest, self.resource = cluster, guest, resource

    def watch(self) -> None:
        """Half of `ha_seconds` passes before the manager decides, and half before the node acts."""
        try:
            if self.resource.state is None:  # new, so the next round is some time away (ha-just-joined.txt)
                self.cluster.scheduler.pause(lambda: self.cluster.switches.ha_seconds * 2)
            while self._pause():
                self._decide()
                if not self._has_work():
                    return
                if self._pause():
                    self._act()
        finally:
            self.resource.is_watched = False

    def _pause(self) -> bool:
        """Returns whether the resource is still there, on a node that can act, and HA is armed."""
        self.cluster.scheduler.pause(lambda: self.cluster.switches.ha_seconds / 2)
        is_reachable = self.cluster.nodes[self.guest.node].reachable
        return self.guest.ha is self.resource and is_reachable and not self.cluster.ha_disarmed

    def _enter(self, state: str | None, argument: str | None = None) -> None:
        """Change the state, which drops a command that was waiting (HA/Manager.pm: change_service_state)."""
        self.resource.state, self.resource.argument, self.resource.seen_running = state, argument, False
        self.resource.command = None

    def _decide(self) -> None:
        resource, wanted = self.resource, self.resource.wanted
        if wanted == "ignored":
            self._enter(None)
        elif resource.state is None and wanted == "started":
            self._request_start()
        elif resource.state in (None, "freeze"):
            self._enter("started" if wanted == "started" else "request_stop")
        elif resource.state == "error" and wanted == "disabled":
            resource.failed_nodes.clear()
            self._enter("stopped")
        if resource.state == "stopped":
            self._obey()
            if resource.state == "stopped" and wanted == "started":
                self._request_start()
        if resource.state == "started":
            if wanted != "started":
                self._enter("request_stop")
            elif not self._obey() and (self.guest.running or not resource.failed_nodes):
                self._move_to(Placement(self.cluster, self.guest).choose())
        if resource.state == "started" and self.guest.running and self._rebalances():
            self._move_to(Placement(self.cluster, self.guest).least_loaded())

    def _request_start(self) -> None:
        """Start it, or first send it to the best node (HA/Manager.pm: next_state_request_start)."""
        balances = self.cluster.options.get("crs", {}).get("ha-rebalance-on-start") and not self.guest.running
        node = Placement(self.cluster, self.guest).least_loaded() if balances else None
        self._enter(*(("request_start_balance", node) if node else ("started", None)))

    def _rebalances(self) -> bool:
        """Return whether the load balancer may move it (HA/Manager.pm: load_balance)."""
        crs = self.cluster.options.get("crs", {})
        is_on = crs.get("ha-auto-rebalance") and crs.get("ha") in ("static", "dynamic")
        return bool(is_on and self.resource.settings.get("auto-rebalance", 1))

    def _obey(self) -> bool:
        """Returns whether a command changed the state. A stop overwrites a start that was asked for after it."""
        resource, before = self.resource, self.resource.state
        (verb, argument), resource.command = resource.command or ("", ""), None
        if verb == "stop" and before == "started":
            resource.settings["state"] = "stopped"
            self._enter("request_stop", argument)
        elif verb in ("migrate", "relocate") and argument != self.guest.node and is_in_service(self.cluster, argument):
            self._enter(verb, argument)
        return resource.state != before

    def _move_to(self, node: str | None) -> None:
        """The real manager repeats a failed migration for ever; this one until it is notified again."""
        if node and node != self.guest.node and node not in self.resource.unreached:
            self._enter("migrate" if self.guest.kind == "qemu" else "relocate", node)

    def _has_work(self) -> bool:
        state = self.resource.state
        if state == "started":
            self.resource.seen_running = self.guest.running
            return not self.guest.running
        return self.guest.running if state == "stopped" else state not in (None, "error")

    def _act(self) -> None:
        resource, guest = self.resource, self.guest
        if resource.state == "started":
            self._start()
        elif resource.state in ("request_stop", "stopped"):
            self._shut_down(resource.argument or "60")
            self._enter("error" if guest.running else "stopped")
        elif resource.state in ("migrate", "relocate", "request_start_balance"):
            self._migrate(str(resource.argument), resource.state == "migrate" and guest.kind == "qemu")
            self._enter("started" if resource.wanted == "started" else "request_stop")

    def _post(self, tail: str, params: dict[str, str]) -> None:
        """As root, and a failure shows only in the guest's state."""
        guest, root = self.guest, self.cluster.access.identities["root"]
        route, where = resolve("POST", f"/nodes/{guest.node}/{guest.kind}/{guest.vmid}/{tail}", self.cluster.major)
        call = Call(self.cluster, root, where, params, by_ha=True)
        with suppress(ApiError):
            route.run(call)
        if task := call.task:
            self.cluster.scheduler.wait(lambda: task.job.done, float("inf"))

    def _start(self) -> None:
        resource, guest = self.resource, self.guest
        for attempt in range(resource.settings.get("max_restart", 1) + 1):
            if attempt and not (self._pause() and resource.wanted == "started"):
                return
            if not guest.running:
                self._post("status/start", {})
            if guest.running:
                resource.failed_nodes.clear()
                return
        resource.failed_nodes.append(guest.node)
        if len(resource.failed_nodes) > resource.settings.get("max_relocate", 1):
            self._enter("error")
        else:
            self._move_to(Placement(self.cluster, guest).choose(stay=False))

    def _shut_down(self, timeout: str) -> None:
        """After the time-out a VM is killed and a container is not (HA/Resources/PVEVM.pm, PVECT.pm: shutdown)."""
        if self.guest.running and timeout == "0":
            self._post("status/stop", {})
        elif self.guest.running:
            self._post("status/shutdown", {"timeout": timeout, "forceStop": str(int(self.guest.kind == "qemu"))})

    def _migrate(self, node: str, online: bool) -> None:
        """It knows the target and nothing else of the caller's request."""
        if not online:
            self._shut_down("60")
        extras = {"force": "1", "with-local-disks": "1"} if self.guest.kind == "qemu" else {}
        self._post("migrate", {"target": node, "online": str(int(online)), **extras})
        if self.guest.node != node:
            self.resource.unreached.add(node)
        elif self.guest.ha:  # its place bears on theirs
            placement = Placement(self.cluster, self.guest)
            for partner in (*placement.together, *placement.apart):
                notify(self.cluster, partner)
