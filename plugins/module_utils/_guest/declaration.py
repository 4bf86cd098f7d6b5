"""Everything that one task asks for."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._engine.options import Options
from .._model.changes import Change
from .._model.errors import Refusals
from .._model.guest_types import GuestType
from .._model.values import ABSENT
from .aspect import Aspect, Stage

W = TypeVar("W")


@dataclass
class Declaration:
    """Besides their specs, the aspects fill in the fields that bear on which guest is meant."""

    stages: Sequence[Stage]
    type: GuestType | None
    whole: bool  # the guest's entire declaration, not one module's part of it
    absent: bool
    allow_template: bool
    audit: bool = False  # asks how the guest differs, so it plans no restart or wait that would merely follow
    new_name: str | None = None
    may_create: bool = False
    source: str | None = None  # of its clone
    new_pool: str | None = None  # that it is made in
    pools: tuple[str, ...] = ()  # that it is declared to be in or to be made in; `absent` for none
    vmid_range: tuple[int, int] | None = None
    specs: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def aspects(self) -> list[Aspect]:
        return aspects_of(self.stages)

    def requested(self) -> list[Change]:
        """The specs as lines of a diff, for when there is no guest to compare them with."""
        wanted = [pair for aspect in self.aspects for pair in aspect.requested(self).items()]
        return [Change(key, None, text) for key, text in sorted(wanted, key=lambda pair: pair[0] == "state") if text]

    def given(self, kind: builtins.type[W]) -> W | None:
        return self.specs.get(kind)

    def spec(self, kind: builtins.type[W]) -> W:
        """For the specs that can be empty."""
        return self.given(kind) or kind()


def aspects_of(stages: Sequence[Stage]) -> list[Aspect]:
    return list(dict.fromkeys(stage.aspect for stage in stages if stage.aspect))


def read_declaration(
    stages: Sequence[Stage],
    guest_type: GuestType | None,
    options: Options,
    whole: bool,
    audit: bool = False,
) -> Declaration:
    """`options` have the shape of a whole declaration's; one aspect's module gives a part of them."""
    absent = options.get("state") == ABSENT
    declaration = Declaration(stages, guest_type, whole, absent, bool(options.get("allow_template")), audit)
    with Refusals() as refusals:
        for aspect in declaration.aspects:
            with refusals.apart():
                spec = aspect.read(declaration, options)
                if spec is not None:
                    declaration.specs[type(spec)] = spec
    return declaration
