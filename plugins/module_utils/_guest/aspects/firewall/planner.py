"""Plans the writes to a guest's firewall."""

from __future__ import annotations

from ...draft import Draft
from ...operation import GuestCreation
from ...shared.firewall.parts import known_lines
from ...shared.firewall.transition import Transition
from .checks import checked_lists
from .parts import GuestParts, all_parts
from .spec import Firewall

INHERITED = "inherited"  # the lines of its source's firewall that a clone keeps


def plan_firewall(draft: Draft) -> None:
    """Add the writes to the guest's firewall, and record which lines a clone inherits from its source."""
    spec = draft.declaration.given(Firewall)
    if spec is None:
        return
    parts = GuestParts(draft)
    has_source = draft.guest.source or draft.cluster.expected_source
    is_cloned = has_source and any(isinstance(step.operation, GuestCreation) for step in draft.steps)
    for part in all_parts(draft.cluster, draft.guest) if is_cloned else ():
        parts.held(part)
    inherited = known_lines(draft.guest) if is_cloned else {}
    Transition(parts, spec, checked_lists(parts, spec)).plan()
    if inherited:
        final, related = known_lines(draft.guest), draft.guest.related
        draft.related(INHERITED, lambda _: {key: text for key, text in inherited.items() if final.get(key) == text})
        draft.learn(related=related)  # only the plan's first state keeps it, so it is in the diff but in no write's
