"""Which build a guest is to have, and what may be done about another."""

from __future__ import annotations

from dataclasses import dataclass

from ...._engine.options import FREE, OFF, TEXT, ArgumentSpec, Options, optional
from ...._model.builds import known_build, label_in
from ...._model.guest import Guest
from ...._model.values import ABSENT, Text
from ...shared.named import read_slots

OPTIONS: ArgumentSpec = {
    "build": TEXT,
    "rebuild": {"type": "str", "choices": ["never", "if_outdated"], "default": "never"},
    "rebuild_discard": OFF,
    "rebuild_disks": FREE,
    "rebuild_unknown": OFF,
}
_LABEL = Text("one line of text", ".+", 255, numeric=True)


@dataclass(frozen=True)
class Build:
    label: str | None = None
    absent: bool = False
    rebuilds: bool = False
    discards: bool = False
    rebuilds_unknown: bool = False
    slots: tuple[str, ...] = ()  # if any, the only ones of which a rebuild replaces the disk, besides boot and firmware

    @property
    def is_named(self) -> bool:
        """Otherwise even an unfinished rebuild is left as it is."""
        return bool(self.label or self.absent)

    def is_outdated(self, guest: Guest) -> bool:
        """Return whether a build is declared, and the guest has another or an unknown one."""
        return bool(self.label) and not self.label == label_in(guest.values.get("description")) == known_build(guest)


def read_build(options: Options) -> Build:
    label = optional(options, "build", _LABEL)
    return Build(
        None if label == ABSENT else label,
        label == ABSENT,
        options.get("rebuild") == "if_outdated",
        bool(options.get("rebuild_discard")),
        bool(options.get("rebuild_unknown")),
        read_slots(options, "rebuild_disks"),
    )
