"""The `guest` result: four keys for people, and an opaque one for the next task."""

from __future__ import annotations

import base64
import json
import string
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .._model.errors import Refusal
from .._model.guest import Guest, Power
from .._model.guest_types import TYPES
from .plan import Intent

OPAQUE = "handle"
_BASE32 = string.ascii_uppercase + "234567"


@dataclass(frozen=True)
class Handle:
    type: str | None = None
    vmid: int | None = None
    name: str | None = None
    node: str | None = None
    cluster: str = ""
    stale: tuple[str, ...] = ()
    intent: Intent = field(default_factory=Intent)
    predicted: Guest | None = None  # check mode only
    predicted_gone: bool = False
    by_name: bool = False  # the chain began without a vmid
    planned_name: str | None = None
    landmark: str = ""


def publish(handle: Handle, secrets: Collection[str]) -> dict[str, Any]:
    guest, intent = handle.predicted, handle.intent
    shown = {"vmid": handle.vmid, "name": handle.name, "type": handle.type, "node": handle.node}
    content = {
        **shown,
        "cluster": handle.cluster,
        "stale": handle.stale,
        "intent": {**asdict(intent), "destroys": sorted(intent.destroys), "rescues": sorted(intent.rescues)},
        "predicted": guest and {**{each.name: getattr(guest, each.name) for each in fields(guest)}, **_flat(guest)},
        "predicted_gone": handle.predicted_gone,
        "by_name": handle.by_name,
        "planned_name": handle.planned_name,
        "landmark": handle.landmark,
    }
    # Ansible masks every secret in a result, so the text is made of letters that no secret starts with.
    first_letters = {secret[:1] for secret in secrets}
    alphabet = "".join(letter for letter in string.ascii_letters if letter not in first_letters)[:32]
    encoded = base64.b32encode(zlib.compress(json.dumps(content).encode())).decode().rstrip("=")
    return {**shown, OPAQUE: alphabet + encoded.translate(str.maketrans(_BASE32, alphabet))}


def _flat(guest: Guest) -> dict[str, Any]:
    # A container's variables may be secrets, and the handle is encoded, not encrypted.
    hidden = {name: {k: v for k, v in getattr(guest, name).items() if k != "env"} for name in ("config", "pending")}
    return {"type": guest.type.name, "power": guest.power and asdict(guest.power), **hidden}


def read_handle(given: Mapping[str, Any] | None) -> Handle:
    if not given:
        return Handle()
    try:
        if OPAQUE in given:
            return _decoded(given[OPAQUE])
        name, node = (str(given.get(key) or "").strip() or None for key in ("name", "node"))
        return Handle(TYPES[given["type"]].name, int(given["vmid"]), name, node)
    except (KeyError, TypeError, ValueError, zlib.error):
        raise Refusal('guest: is not the guest of an earlier result. Pass it whole, as "{{ step.guest }}".') from None


def _decoded(opaque: str) -> Handle:
    encoded = opaque[32:].translate(str.maketrans(opaque[:32], _BASE32))
    content = json.loads(zlib.decompress(base64.b32decode(encoded + "=" * (-len(encoded) % 8))))
    guest = content["predicted"]
    if guest:
        power, source = guest["power"] and Power(**guest["power"]), guest["source"] and tuple(guest["source"])
        typed = {"type": TYPES[guest["type"]], "power": power, "source": source, "stale": tuple(guest["stale"])}
        guest = Guest(**{**guest, **typed})
    intent = _intent(**content["intent"])
    return Handle(**{**content, "stale": tuple(content["stale"]), "intent": intent, "predicted": guest})


def _intent(destroys: list[str], boot: list[str] | None, rescues: list[Any], **plain: Any) -> Intent:
    return Intent(frozenset(destroys), None if boot is None else tuple(boot), frozenset(map(tuple, rescues)), **plain)
