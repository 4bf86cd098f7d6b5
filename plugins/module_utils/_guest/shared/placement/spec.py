"""Where a guest is wanted."""

from __future__ import annotations

from dataclasses import dataclass

from ...._engine.options import Options, optional
from ...._model.nodes import Nodes, read_nodes
from ...._model.values import POOL


@dataclass(frozen=True)
class Place:
    pool: str | None = None  # `absent` takes the guest out of its pool
    nodes: Nodes | None = None
    migrate: bool = False  # else the node is only where a new guest is made

    @property
    def node(self) -> str | None:
        return self.nodes.only if self.nodes else None

    def allows(self, node: str) -> bool:
        return self.nodes is None or self.nodes.allow(node)

    @property
    def required_node(self) -> str | None:
        return self.node if self.migrate else None


def read_place(options: Options) -> Place:
    return Place(optional(options, "pool", POOL), read_nodes(options.get("node")), bool(options.get("migrate")))
