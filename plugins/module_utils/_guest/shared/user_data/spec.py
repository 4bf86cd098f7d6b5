"""Parses the options `user_data` and `user_data_storage`. No message quotes the data, as it may hold secrets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...._engine.options import TEXT, ArgumentSpec, Options
from ...._model.errors import Refusal, about
from ...._model.guest_types import VM, GuestType
from ...._model.values import ABSENT, is_blank
from .payload import Payload, read_payload

USER_DATA_OPTIONS: ArgumentSpec = {"user_data": {"type": "raw", "no_log": True}, "user_data_storage": TEXT}
_LARGEST = 3 * 2**20  # as for Proxmox's own drive
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class UserData:
    """The declared user-data, and the storage to upload its seed to."""

    content: Payload | None = field(repr=False)  # None for absent
    storage: str | None


def read_user_data(guest_type: GuestType, options: Options) -> UserData | None:
    """Return the declared user-data, or None if there is none to manage. Refuse data for a container."""
    given, storage = options.get("user_data"), (options.get("user_data_storage") or "").strip() or None
    if is_blank(given) or given == {}:
        return None
    if isinstance(given, str) and given.strip().lower() == ABSENT:
        return UserData(None, storage) if guest_type is VM else None
    with about("user_data"):
        if guest_type is not VM:
            raise Refusal("a container has no cloud-init. Set it only for VMs.")
        if len(str(given)) > _LARGEST:
            raise Refusal("is larger than 3 MiB. Let the VM download what is big.")
        return UserData(read_payload(given), storage)


def mask_user_data(text: str, given: object) -> str:
    """Return the text with all pieces of the user-data masked. Cloud-init's errors may quote them."""
    for piece in sorted(set(_secret_pieces(given)), key=len, reverse=True):
        text = text.replace(piece, "*" * 8)
    return text


def _secret_pieces(given: object) -> Iterator[str]:
    """Yield the strings to mask. Package names are left out: they are not secret, and explain most errors."""
    if isinstance(given, Payload):
        given = given.meaning
    if isinstance(given, Mapping):
        given = [value for key, value in given.items() if key != "packages"]
    if isinstance(given, list):
        for item in given:
            yield from _secret_pieces(item)
    elif isinstance(given, str) and given.strip() != ABSENT:
        lines = [line.strip(" \t-") for line in given.splitlines()]
        pieces = [piece for line in lines for piece in (line, line.partition(": ")[2], line.partition("=")[2])]
        yield from (bare for piece in pieces if len(bare := piece.strip(" \"'")) >= _SHORTEST_SECRET)
