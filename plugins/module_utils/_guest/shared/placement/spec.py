"""The options `pool`, `node` and `migrate`: where a guest is declared to be."""

from __future__ import annotations

from dataclasses import dataclass

from ...._engine.options import Options, optional
from ...._model.nodes import Nodes, read_nodes
from ...._model.values import POOL


@dataclass(frozen=True)
class Place:
    """The declared pool and nodes of a guest. Whatever is None stays as it is."""

    pool: str | None = None  # `absent` takes the guest out of its pool
    nodes: Nodes | None = None
    migrate: bool = False  # if false, `nodes` only says where a new guest is created

    @property
    def node(self) -> str | None:
        """Return the declared node if there is exactly one, and otherwise None."""
        return self.nodes.only if self.nodes else None

    def allows(self, node: str) -> bool:
        """Return whether the declaration lets the guest be on that node."""
        return self.nodes is None or self.nodes.allow(node)

    @property
    def required_node(self) -> str | None:
        """Return the one node to which the guest must be migrated if it is elsewhere, or None."""
        return self.node if self.migrate else None


def read_place(options: Options) -> Place:
    """Parse the options `pool`, `node` and `migrate`. Raise Refusal for invalid input."""
    return Place(optional(options, "pool", POOL), read_nodes(options.get("node")), bool(options.get("migrate")))
