"""Where a guest is wanted."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.options import Options, optional
from ..._model.values import NODE, POOL


@dataclass(frozen=True)
class Place:
    pool: str | None = None  # `absent` takes the guest out of its pool
    node: str | None = None
    migrate: bool = False  # else the node is only where a new guest is made

    @property
    def required_node(self) -> str | None:
        return self.node if self.migrate else None


def read_place(options: Options) -> Place:
    return Place(optional(options, "pool", POOL), optional(options, "node", NODE), bool(options.get("migrate")))
