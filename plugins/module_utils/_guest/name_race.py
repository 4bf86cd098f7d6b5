"""Ensures that two runs which create the same name at once end with one guest.

Each run looks for a namesake once its own guest is created, so at least the later one sees the other. A run that sees
one renames its own guest, and looks again. It removes its guest only if the namesake still has the name; otherwise it
takes the name back and starts over. So, however the requests interleave, the last run to give up the name never removes
its guest, and no two guests keep the name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Callable

from .._api.errors import Busy, ReplyLost, Stale, Unfinished
from .._api.guests import Invisible
from .._api.namesakes import SET_ASIDE, Namesakes
from .._api.tasks import Request, carry_out
from .._api.waiting import RETRY
from .._engine.journal import Journal
from .._model.changes import DESTROYED, Change
from .._model.errors import Failure
from .._model.guest import Guest
from .cluster import Cluster

_HEAD_START = 5  # seconds in which the higher id may give way first, so that both runs seldom start over


class NameRace:
    """One run's side of a race for a name."""

    def __init__(self, cluster: Cluster, namesakes: Namesakes, journal: Journal, warnings: list[str]) -> None:
        self._cluster, self._namesakes, self._journal, self._warnings = cluster, namesakes, journal, warnings
        self._waiter = cluster.client.waiter

    def survivor(self, created: Guest, other: Guest | None) -> Guest:
        """Return the guest that keeps the name, and remove `created` if that is another.

        `other` is the namesake that has been seen. Raises Failure if the race does not end in time.
        """
        own, wait = created, self._waiter.wait(RETRY)
        while other:
            if self._keeps_name(other, own):
                aside = self._set_aside(own, other)
                if aside is None:
                    return own
                other = self._namesakes.first_besides(own)
                if other:
                    self._remove(aside, created, other)
                    return other
                own = self._take_name_back(aside, created)
            if not wait.pause("waiting for another run that creates a guest of the same name"):
                raise Failure(f"other guests kept being given the name of {created}. Run again.")
            other = self._namesakes.first_besides(own)
        return own

    def _keeps_name(self, other: Guest, own: Guest) -> bool:
        """Return whether `other` still has the name after its chance to give way."""
        if (other.vmid or 0) < (own.vmid or 0):
            return True
        wait = self._waiter.wait(seconds=min(_HEAD_START, self._waiter.seconds / 4))
        now: Guest | None = other
        while now and now.digest == other.digest and wait.pause(f"waiting for {other}, which has the same name"):
            now = self._read(other)
        return now is not None and now.name == other.name

    def _set_aside(self, own: Guest, other: Guest) -> Guest | None:
        """Rename the run's own guest and return it, or return None if someone has begun to use it.

        This also lifts the protection that a clone inherits from its source, which would block the removal.
        """
        name = f"{SET_ASIDE}{own.vmid}"
        self._cluster.forget_power(own)
        if not self._cluster.power(own).running:
            lifted = {"protection": "0"} if own.protected else {}
            found = self._write(own, {own.type.name_key: name, **lifted}, f"rename {own} to {name}")
            if found and found.name == name:
                return found
        self._warnings.append(
            f"{other} was created at the same time as {own}, which stays, as someone has begun to use it. "
            "If both are still there, destroy or rename one."
        )
        return None

    def _take_name_back(self, aside: Guest, created: Guest) -> Guest:
        former = {created.type.name_key: created.name or "", **({"protection": "1"} if created.protected else {})}
        found = self._write(aside, former, f"rename {aside} back to {created.name}")
        if not found or found.name != created.name:
            raise Failure(f"someone has changed {aside}, which was to be named {created.name} again. Destroy it.")
        return found

    def _write(self, guest: Guest, values: Mapping[str, str], says: str) -> Guest | None:
        request = Request("PUT", f"{guest.path}/config", {**values, "digest": guest.digest})
        found = self._send(guest, request, says, lambda now: now is None or now.digest != guest.digest)
        if found and found.name == values[guest.type.name_key]:
            self._journal.record(says)
        return found

    def _remove(self, aside: Guest, created: Guest, other: Guest) -> None:
        says = f"remove {created}, which it had just created, as {other} was created at the same time"
        self._send(aside, Request("DELETE", aside.path), says, lambda now: now is None or now.name != aside.name)
        self._journal.record(says, [Change("duplicate", f"{created} on {created.node}", DESTROYED)])
        self._warnings.append(f"{other} was created at the same time as {created}, so this run removed that, its own.")

    def _send(self, guest: Guest, request: Request, says: str, is_over: Callable[[Guest | None], bool]) -> Guest | None:
        """Send the request until `is_over` holds, whoever caused that. Return the guest as it is then."""
        wait, unanswered = self._waiter.wait(RETRY), None
        while True:
            try:
                self._warnings += carry_out(self._cluster.client, request, says)
            except (Busy, Stale):
                pass
            except (ReplyLost, Unfinished) as error:
                unanswered = unanswered or self._journal.record(says, answered=False)
                if isinstance(error, Unfinished):
                    raise
            if is_over(now := self._read(guest)):
                self._journal.remove(unanswered)
                return now
            if not wait.pause(f"waiting to {says}"):
                raise Failure(f"Proxmox did not {says} in {wait.seconds:g} s. Destroy vmid {guest.vmid}.")
            if is_over(now := self._read(guest)):  # Its id may have gone to another guest during the pause.
                return now

    def _read(self, guest: Guest) -> Guest | None:
        try:
            return self._cluster.guests.by_vmid(guest.vmid or 0, guest.type, guest.node)
        except Invisible:
            return None
