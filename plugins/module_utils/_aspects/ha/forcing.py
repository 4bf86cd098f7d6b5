"""Powers off a container under HA that has not shut down. HA itself never does, and gives up with `error`."""

from __future__ import annotations

from typing import Callable

from ..._api.errors import PASSING, ApiError, Forbidden
from ..._api.tasks import Request, carry_out
from ..._engine.tracking import Tracker
from ..._model.errors import Failure
from .lists import DISABLED, IGNORED, RESOURCES, STOPPED, Lists, sid_of
from .watching import error_advice


def power_off(tracker: Tracker) -> None:
    """`disabled` is the only way out of the error, and only an `ignored` resource takes a stop past the manager."""
    cluster, sid = tracker.cluster, sid_of(tracker.guest)
    wait = cluster.client.waiter.wait()

    def until(request: Request, is_done: Callable[[], bool]) -> None:
        sent = False
        while not (sent and is_done()):
            try:
                if not sent:
                    carry_out(cluster.client, request, "power it off")
                    sent = True
                    continue
            except ApiError as error:
                if not (isinstance(error, PASSING) or "in error state" in str(error)):
                    raise
                if request.method == "POST" and is_done():
                    return
            if not wait.pause("waiting for HA to let go of the container"):
                raise Failure(f"HA has not let go of it in {wait.seconds:g} s")

    def state(wanted: str) -> Request:
        return Request("PUT", f"{RESOURCES}/{sid}", {"state": wanted})

    def is_let_go() -> bool:
        cluster.forget()
        return sid not in Lists(cluster).states

    def is_off() -> bool:
        cluster.forget()
        return not cluster.power(tracker.guest).running

    try:
        until(state(DISABLED), lambda: True)
        until(state(IGNORED), is_let_go)
        until(Request("POST", f"{tracker.guest.path}/status/stop"), is_off)
        until(state(STOPPED), lambda: True)
    except Forbidden:
        raise Failure(
            f"it has not shut down, and to power it off under HA this login needs Sys.Console on /. "
            f"{error_advice(tracker.guest)}"
        ) from None
    except Failure as error:
        raise Failure(
            f"it has not shut down, and powering it off past HA failed: {error}. Its resource may be left "
            f"{DISABLED} or {IGNORED}. Stop it, and put that right with: ha-manager set {sid} --state {STOPPED}"
        ) from None
