"""The options `snapshots` and `safeguard`, and those of the module guest_rollback."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...._engine.options import FREE, NUMBER, OFF, ArgumentSpec, Options
from ...._model.errors import Refusal, Refusals, about
from ...._model.mappings import known_entries
from ...._model.special_values import DESCRIPTION
from ...._model.values import ABSENT, FLAG, Text, excerpt, is_blank, truth
from ..named import by_name, is_absent
from .listing import SAFEGUARD

SNAPSHOT_OPTIONS: ArgumentSpec = {"snapshots": FREE}
WHOLE_OPTIONS: ArgumentSpec = {**SNAPSHOT_OPTIONS, "safeguard": FREE}
ROLLBACK_OPTIONS: ArgumentSpec = {
    "snapshot": {"type": "str", "required": True},
    "overwrite": {"type": "list", "elements": "str"},
    "force_stop": OFF,
    "shutdown_timeout": NUMBER,
}

_NAME = Text("a snapshot name: a letter, then 1 to 39 letters, digits, hyphens or underscores", r"[a-zA-Z][\w-]{1,39}")


@dataclass(frozen=True)
class Entry:
    """One declared snapshot."""

    name: str
    present: bool = True
    description: str | None = None  # "" removes the description, and None leaves it
    vmstate: bool = False


@dataclass(frozen=True)
class Snapshots:
    """The declared snapshots of a guest, and whether a safeguard protects the run."""

    entries: tuple[Entry, ...] = ()
    safeguard: bool = False
    rolls_back: bool = False  # a failed run rolls back to the safeguard


@dataclass(frozen=True)
class RollbackTarget:
    """The snapshot that guest_rollback is to restore."""

    snapshot: str
    overwrite: tuple[str, ...] = ()  # volumes of other guests that may be rolled back too


def read_snapshots(options: Options) -> Snapshots | RollbackTarget:
    """Parse the options: a rollback if `snapshot` is given, and otherwise the snapshots and the safeguard.

    Raise Refusal for invalid input.
    """
    if options.get("snapshot") is not None:
        with about("snapshot"):
            return RollbackTarget(
                _NAME.read(options["snapshot"]), tuple(each.strip() for each in options.get("overwrite") or ())
            )
    safeguard = rolls_back = False
    with Refusals() as refusals:
        with refusals.apart("safeguard"):
            safeguard, rolls_back = _read_safeguard(options.get("safeguard"))
        with about("snapshots"):
            entries = _read_entries(options.get("snapshots"))
            if any(entry.name == SAFEGUARD and (entry.present or safeguard) for entry in entries):
                raise Refusal(f"{SAFEGUARD} is the safeguard's, which takes and removes it. Leave that name out.")
    return Snapshots(entries, safeguard, rolls_back)


def _read_safeguard(given: object) -> tuple[bool, bool]:
    """Return whether to take the safeguard, and whether to roll back to it after a failure."""
    if _is_word(given, "rollback"):
        return True, True
    if not is_blank(given) and truth(given) is None:
        raise Refusal(f"{excerpt(given)} is not true, false or rollback.")
    return bool(truth(given)), False


def _read_entries(given: object) -> tuple[Entry, ...]:
    if is_blank(given):
        return ()
    if is_absent(given):
        raise Refusal("only a snapshot that is named is deleted. Write NAME: absent for each.")
    entries = []
    with Refusals() as refusals:
        for name, value in sorted(by_name(given, _NAME, "{golden: true, old: absent}").items()):
            if not is_blank(value):
                with refusals.apart(name):
                    entries.append(_read_entry(name, value))
    return tuple(entries)


def _read_entry(name: str, given: object) -> Entry:
    if is_absent(given):
        return Entry(name, present=False)
    if _is_word(given, "present") or truth(given):
        return Entry(name)
    if not isinstance(given, Mapping):
        raise Refusal(f"{excerpt(given)} is not true, absent, or a mapping such as {{description: Fresh}}.")
    options = known_entries(given, ("description", "vmstate"))
    description, text = options.get("description"), None
    if description is not None:
        with about("description"):
            text = "" if description == ABSENT else DESCRIPTION.read(description)
    with about("vmstate"):
        return Entry(name, True, text, FLAG.read(options.get("vmstate", False)) == "1")


def _is_word(given: object, word: str) -> bool:
    return isinstance(given, str) and given.strip().lower() == word
