"""The NICs' own switches, which are turned on for a new guest and for no other."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...._model import notes
from ...._model.guest import Guest
from ...._model.guest_types import family, natural
from ...._model.prediction import Write
from ...._model.values import truth
from ...declaration import Declaration
from ...draft import Draft
from ...operation import GuestCreation
from ...shared.config.spec import Config
from ...shared.noting import description_write
from ...shared.writing import WriteConfig, add_write
from .parts import GuestParts
from .spec import Firewall

_SWITCH = "firewall"
_NOTE = "new guest, whose NICs are yet to be filtered"  # so that an interrupted run's guest still counts as new


@dataclass(frozen=True)
class FilterNics(WriteConfig):
    """The config write that turns on the firewall switch of a new guest's NICs."""

    says = "turn on the firewall of its NICs"


def unfiltered(declaration: Declaration, guest: Guest) -> list[str]:
    """Return the NICs whose switch is off and not named in the declaration."""
    nics = sorted((key for key in guest.values if family(key) == "net"), key=natural)
    return [nic for nic in nics if not truth(guest.parts(nic).get(_SWITCH)) and not _is_named(declaration, nic)]


def is_new(draft: Draft) -> bool:
    """Return whether this run or an interrupted one creates the guest."""
    is_created = any(isinstance(step.operation, GuestCreation) for step in draft.steps) or draft.past.reviewed.is_new
    return is_created or notes.has_note(draft.found.values.get("description"), _NOTE)


def noted_for_filtering(draft: Draft, created: Guest, description: str | None) -> str | None:
    """Return the description to create a guest with. It has a note if a NIC's switch must be set later."""
    declaration, spec = draft.declaration, draft.declaration.given(Firewall)
    settings = declaration.spec(Config).settings
    added = [
        each.key for each in settings if family(each.key) == "net" and each.patch and each.key not in created.values
    ]
    is_due = spec and spec.protects and _switchable(declaration, [*unfiltered(declaration, created), *added])
    return notes.with_note(description, _NOTE) if is_due and declaration.whole else description


def filter_new_nics(draft: Draft) -> None:
    """Plan one write that turns on the switches which the declaration leaves open, and removes the note.

    A restored guest has no such note. It is the former guest, whose traffic nobody has asked to be filtered.
    """
    declaration, spec, guest = draft.declaration, draft.declaration.given(Firewall), draft.guest
    description = guest.values.get("description")
    if not (declaration.whole and notes.has_note(description, _NOTE)):
        return
    is_enabled = spec and spec.protects and GuestParts(draft).is_enabled
    nics = _switchable(declaration, unfiltered(declaration, guest)) if is_enabled else []
    sets = {nic: guest.type.record(nic).print({**guest.parts(nic), _SWITCH: "1"}) for nic in nics}
    unnoted = description_write(notes.without_note(description, _NOTE))
    add_write(draft, FilterNics(Write({**sets, **unnoted.sets}, unnoted.deletes)))


def _is_named(declaration: Declaration, nic: str) -> bool:
    setting = declaration.spec(Config).setting(nic)
    return bool(setting and _SWITCH in (setting.patch or ()))


def _switchable(declaration: Declaration, nics: Iterable[str]) -> list[str]:
    """Return the NICs whose switch may be turned on unasked.

    A NIC that is declared as one text is declared whole, so the next run would turn its switch off again.
    """
    settings = {nic: declaration.spec(Config).setting(nic) for nic in nics if not _is_named(declaration, nic)}
    return [nic for nic, setting in settings.items() if setting is None or (setting.patch and not setting.whole)]
