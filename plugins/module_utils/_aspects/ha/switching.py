"""A shutdown or start of a guest that HA manages. The call only files a request with the manager."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._api.tasks import Request
from ..._engine.draft import Draft
from ..._engine.operation import AwaitedOperation, Effect
from ..._engine.tracking import Tracker
from ..._model.guest import Guest
from ..._model.guest_types import CT
from ..power.operations import ShutDown, Start
from . import forcing, managed, watching


def heeding_ha(draft: Draft, operation: ShutDown | Start) -> AwaitedOperation:
    return _ThroughHa(operation) if draft.power.ha else operation


@dataclass(frozen=True)
class _ThroughHa(AwaitedOperation):
    repeatable = True

    call: ShutDown | Start

    @property
    def says(self) -> str:
        return self.call.says

    @property
    def passes_locks(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.call.passes_locks

    def request(self, guest: Guest) -> Request:
        return self.call.request(guest)

    def predict(self, draft: Draft) -> Effect:
        call, effect = self.call, self.call.predict(draft)
        # The power is as it should be already if HA is only about to change it.
        announced = (replace(c, before=draft.power.heading) if c.before == c.after else c for c in effect.announced)
        effect = replace(effect, announced=tuple(announced))
        if isinstance(call, ShutDown):
            return managed.shutting_down(draft, effect, call.seconds, call.force)
        return managed.starting(draft, effect)

    def is_reached(self, tracker: Tracker) -> bool:
        is_settled = watching.is_at_rest if isinstance(self.call, ShutDown) else watching.has_started
        return (tracker.gone or is_settled(tracker)) and self.call.is_reached(tracker)

    def confirm(self, tracker: Tracker) -> None:
        try:
            super().confirm(tracker)
        except watching.HaError:
            if not (isinstance(self.call, ShutDown) and self.call.force and tracker.guest.type is CT):
                raise
            forcing.power_off(tracker)
            super().confirm(tracker)
