"""Reads a task's options into a declaration."""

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
    """Everything that one task asks for.

    Each aspect adds its spec, and fills in the fields that help to decide which guest is meant.
    """

    stages: Sequence[Stage]
    type: GuestType | None
    whole: bool  # the guest's entire declaration, not one module's part of it
    absent: bool
    allow_template: bool
    audit: bool = False  # only reports drift, so it plans no restart or wait that would merely follow a change
    new_name: str | None = None
    may_create: bool = False  # a missing guest is created
    source: str | None = None  # the name or id of the guest to clone
    new_pool: str | None = None  # the pool that the guest is created in
    pools: tuple[str, ...] = ()  # the pools that it is declared to be in or created in; `absent` for none
    vmid_range: tuple[int, int] | None = None
    specs: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def aspects(self) -> list[Aspect]:
        """Return the aspects that take part, in the order of their stages."""
        return aspects_of(self.stages)

    def requested(self) -> list[Change]:
        """Return the declared values as changes, for when there is no guest to compare them with."""
        wanted = [pair for aspect in self.aspects for pair in aspect.requested(self).items()]
        return [Change(key, None, text) for key, text in sorted(wanted, key=lambda pair: pair[0] == "state") if text]

    def given(self, kind: builtins.type[W]) -> W | None:
        """Return the spec of that type, or None if it is not declared."""
        return self.specs.get(kind)

    def spec(self, kind: builtins.type[W]) -> W:
        """Return the spec of that type, or an empty one if it is not declared."""
        return self.given(kind) or kind()


def aspects_of(stages: Sequence[Stage]) -> list[Aspect]:
    """Return each aspect of the stages once, in order."""
    return list(dict.fromkeys(stage.aspect for stage in stages if stage.aspect))


def read_declaration(
    stages: Sequence[Stage],
    guest_type: GuestType | None,
    options: Options,
    whole: bool,
    audit: bool = False,
) -> Declaration:
    """Let each aspect read its options. Raises one Refusal for all that are wrong.

    `options` are named as in a whole declaration. The module of a single aspect gives only some of them.
    """
    absent = options.get("state") == ABSENT
    declaration = Declaration(stages, guest_type, whole, absent, bool(options.get("allow_template")), audit)
    with Refusals() as refusals:
        for aspect in declaration.aspects:
            with refusals.apart():
                spec = aspect.read(declaration, options)
                if spec is not None:
                    declaration.specs[type(spec)] = spec
    return declaration
