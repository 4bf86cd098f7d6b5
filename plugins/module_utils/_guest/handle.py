"""Encodes and decodes the result `guest`: four readable keys, and an opaque one for the next task."""

from __future__ import annotations

import base64
import json
import string
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from .._engine.journal import Entry
from .._engine.operation import Identity
from .._model.approval import Approval
from .._model.changes import Change
from .._model.errors import Refusal
from .._model.guest import Guest
from .._model.guest_types import TYPES, GuestType
from .._model.harm import Damage, Harm
from .._model.power import Power
from .comparing import ReviewedPlan
from .plan import Intent

OPAQUE = "handle"
_BASE32 = string.ascii_uppercase + "234567"


@dataclass(frozen=True)
class Handle:
    """What one task passes on to the next: which guest is meant, and how far its plan has come."""

    type: str | None = None
    vmid: int | None = None
    name: str | None = None
    node: str | None = None
    cluster: str = ""  # its address
    stale: tuple[str, ...] = ()  # cloud-init keys whose edit waits for a restart
    started: bool = False  # an earlier task of this plan has started the guest
    intent: Intent = field(default_factory=Intent)
    predicted: Guest | None = None  # in check mode, the guest as the earlier tasks would have left it
    predicted_gone: bool = False  # in check mode, an earlier task would have destroyed it
    by_name: bool = False  # the first task named no vmid
    planned_name: str | None = None
    fingerprint: str = ""
    new_addresses: Mapping[str, str] = field(default_factory=dict)  # the config key of each address that the plan adds
    reviewed: ReviewedPlan | None = None  # guest_plan's plan, for the tasks that carry it out
    journal: tuple[Entry, ...] = ()  # the writes of those tasks so far
    until: str | None = None  # the stage after which the next task stops


def publish(handle: Handle, secrets: Collection[str]) -> dict[str, Any]:
    """Return the handle as a module's result. Ansible's masking of `secrets` cannot damage the opaque key."""
    if handle.predicted:  # A container's variables may be secrets, and the handle is not encrypted.
        views = {name: dict(getattr(handle.predicted, name)) for name in ("config", "pending")}
        for view in views.values():
            view.pop("env", None)
        handle = replace(handle, predicted=replace(handle.predicted, config=views["config"], pending=views["pending"]))
    # Ansible masks every secret in a result, so the text is made of letters that no secret starts with.
    first_letters = {secret[:1] for secret in secrets}
    alphabet = "".join(letter for letter in string.ascii_letters if letter not in first_letters)[:32]
    encoded = base64.b32encode(zlib.compress(json.dumps(handle, default=_as_data).encode())).decode().rstrip("=")
    readable = {"vmid": handle.vmid, "name": handle.name, "type": handle.type, "node": handle.node}
    return {**readable, OPAQUE: alphabet + encoded.translate(str.maketrans(_BASE32, alphabet))}


def read_handle(given: Mapping[str, Any] | None) -> Handle:
    """Return the handle in the option `guest`, or an empty one. Raises Refusal if it is malformed."""
    if not given:
        return Handle()
    try:
        if OPAQUE in given:
            return _decoded(given[OPAQUE])
        name, node = (str(given.get(key) or "").strip() or None for key in ("name", "node"))
        return Handle(TYPES[given["type"]].name, int(given["vmid"]), name, node)
    except (KeyError, TypeError, ValueError, zlib.error):
        raise Refusal('guest: is not the guest of an earlier result. Pass it whole, as "{{ step.guest }}".') from None


def _as_data(value: Any) -> Any:
    if isinstance(value, GuestType):
        return value.name
    return {each.name: getattr(value, each.name) for each in fields(value)} if is_dataclass(value) else sorted(value)


def _decoded(opaque: str) -> Handle:
    encoded = opaque[32:].translate(str.maketrans(opaque[:32], _BASE32))
    data = json.loads(zlib.decompress(base64.b32decode(encoded + "=" * (-len(encoded) % 8))))
    typed = {
        "stale": tuple(data["stale"]),
        "intent": _intent(**data["intent"]),
        "predicted": data["predicted"] and _guest(**data["predicted"]),
        "reviewed": data["reviewed"] and _reviewed(**data["reviewed"]),
        "journal": tuple(_entry(**each) for each in data["journal"]),
    }
    return Handle(**{**data, **typed})


def _entry(says: str, changes: list[Any], identity: list[Any], answered: bool) -> Entry:
    return Entry(says, _changes(changes), _identity(*identity), answered)


def _identity(types: list[str], values: str) -> Identity:
    return Identity(tuple(types), values)


def _intent(destroys: list[str], boot: list[str] | None, keeps: list[Any], **plain: Any) -> Intent:
    return Intent(frozenset(destroys), None if boot is None else tuple(boot), frozenset(map(tuple, keeps)), **plain)


def _guest(type: str, power: Any, source: Any, stale: list[str], **plain: Any) -> Guest:
    return Guest(
        TYPES[type], power=power and Power(**power), source=source and tuple(source), stale=tuple(stale), **plain
    )


def _reviewed(harms: list[Any], marks: list[str], unknown: list[str], **data: Any) -> ReviewedPlan:
    typed: dict[str, Any] = {name: _changes(data[name]) for name in ("changes", "effects", "passing")}
    typed["harms"] = tuple(Harm(**{**harm, "damage": Damage(harm["damage"])}) for harm in harms)
    given = data["approval"]
    typed["approval"] = given and Approval(given["id"], given["creates"], tuple(given["harms"]), tuple(given["used"]))
    typed.update(notes=tuple(data["notes"]), process=data["process"] and tuple(data["process"]))
    typed["operations"] = tuple(_identity(*each) for each in data["operations"])
    return ReviewedPlan(**{**data, **typed, "marks": tuple(marks), "unknown": tuple(unknown)})


def _changes(changes: list[Any]) -> tuple[Change, ...]:
    return tuple(Change(**change) for change in changes)
