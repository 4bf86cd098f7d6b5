"""High availability: a task only files a request, which takes effect later."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, Callable

from ..call import Call
from ..errors import ApiError
from ..router import route
from ..tasks import Task


def request(call: Call, action: str, carry_out: Callable[[Call], object], state: str | None = None) -> str:
    """The manager later acts as root, on the same guest and with the same parameters."""
    cluster, guest = call.cluster, call.guest()

    def manager() -> None:
        cluster.scheduler.sleep(cluster.switches.ha_seconds)
        with suppress(ApiError):
            root = cluster.access.identities["root"]
            carry_out(replace(call, identity=root, where={**call.where, "node": guest.node}))

    def work(task: Task) -> None:
        task.take_time()
        task.log.append(f"Requesting HA {action} for {guest.noun} {guest.vmid}")
        guest.ha_state = state or guest.ha_state
        cluster.scheduler.spawn(manager)

    return call.start_task(f"ha{action}", work)


@route("GET", "/cluster/ha/resources", guard=lambda call: call.require("/", "Sys.Audit"))
def resources(call: Call) -> Any:
    return [
        {"sid": f"{guest.noun.lower()}:{guest.vmid}", "type": guest.noun.lower(), "state": guest.ha_state}
        for guest in call.cluster.guests.values()
        if guest.ha_state
    ]
