"""Parses the option `build` and the `rebuild` options."""

from __future__ import annotations

from dataclasses import dataclass

from ...._engine.options import FREE, OFF, TEXT, ArgumentSpec, Options, optional
from ...._model.builds import known_build, label_in
from ...._model.guest import Guest
from ...._model.values import ABSENT, Text
from ..named import read_slots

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
    """The build that a guest should have, and what may be done if it has another."""

    label: str | None = None
    absent: bool = False
    rebuilds: bool = False
    discards: bool = False
    rebuilds_unknown: bool = False
    slots: tuple[str, ...] = ()  # rebuild_disks: if given, the only slots to replace besides boot and firmware

    @property
    def is_named(self) -> bool:
        """Return whether `build` is declared, even as absent. If not, even an unfinished rebuild is left alone."""
        return bool(self.label or self.absent)

    def is_outdated(self, guest: Guest) -> bool:
        """Return whether a build is declared, and the guest has another or an unknown one."""
        if not self.label:
            return False
        return self.label != label_in(guest.values.get("description")) or self.label != known_build(guest)


def read_build(options: Options) -> Build:
    """Parse the options into a `Build`."""
    label = optional(options, "build", _LABEL)
    return Build(
        None if label == ABSENT else label,
        label == ABSENT,
        options.get("rebuild") == "if_outdated",
        bool(options.get("rebuild_discard")),
        bool(options.get("rebuild_unknown")),
        read_slots(options, "rebuild_disks"),
    )
