"""The cluster's option log_ratelimit, the one option of a firewall that has parts."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from ...._model.errors import about
from ...._model.mappings import known_entries
from ...._model.values import ABSENT, FLAG, Kind, Text, Whole

_PARTS: dict[str, Kind] = {
    "enable": FLAG,
    "burst": Whole(0),
    "rate": Text("a rate such as 5/second, or per minute, hour or day", r"[1-9][0-9]*/(second|minute|hour|day)"),
}


def _split(text: str) -> dict[str, str]:
    pairs = (part.strip().rpartition("=") for part in text.split(",") if part.strip())
    return {key or "enable": value for key, _, value in pairs}


def _joined(parts: Mapping[str, str]) -> str:
    return ",".join(f"{key}={parts[key]}" for key in _PARTS if key in parts)


class RateLimit(Kind):
    """The value of log_ratelimit. It is read from a mapping or from Proxmox's text, and either is a patch."""

    def read(self, given: object) -> str:
        parts = {}
        for key, value in known_entries(given if isinstance(given, Mapping) else _split(str(given)), _PARTS).items():
            with about(key):
                parts[key] = ABSENT if value == ABSENT else _PARTS[key].read(value)
        return _joined(parts)

    def meaning(self, text: str) -> Hashable:
        return frozenset((key, _PARTS.get(key, Kind()).meaning(value)) for key, value in _split(text).items())

    def patched(self, found: str | None, patch: str) -> str | None:
        """Return `found` with the parts that `patch` names. It keeps its spelling if they change nothing."""
        old = _split(found or "")
        new = {key: value for key, value in {**old, **_split(patch)}.items() if value != ABSENT}
        text = _joined({"enable": "1", **new})  # Proxmox requires that part
        return found if new == old or (found and self.meaning(found) == self.meaning(text)) else text
