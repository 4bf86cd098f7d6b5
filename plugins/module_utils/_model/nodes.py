"""The nodes on which a guest may be: one, any of a list, or any at all."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass

from .errors import Refusal, about
from .values import NODE, is_blank

AUTO = "auto"


@dataclass(frozen=True)
class Nodes:
    """The value of the option `node`."""

    names: tuple[str, ...] = ()  # none for `auto`

    @property
    def only(self) -> str | None:
        """Return the node if exactly one is allowed, or else None."""
        return self.names[0] if len(self.names) == 1 else None

    def allow(self, node: str) -> bool:
        """Tell whether the guest may be on this node."""
        return not self.names or node in self.names

    def __str__(self) -> str:
        return " or ".join(self.names) or AUTO


def read_nodes(given: object) -> Nodes | None:
    """Parse the option `node`: a name, `auto`, or several names as a list or text. Return None if it is blank."""
    if isinstance(given, str):  # a survey or `-e key=value` can only give text
        with suppress(ValueError):
            given = json.loads(given) if given.lstrip().startswith("[") else given
    items = given.split(",") if isinstance(given, str) else given if isinstance(given, (list, tuple)) else [given]
    with about("node"):
        names = sorted({NODE.read(item) for item in items if not is_blank(item)})
        if AUTO not in map(str.lower, names):
            return Nodes(tuple(names)) if names else None
        if len(names) > 1:
            raise Refusal("auto means any node, so it cannot be one of a list. Give auto alone, or only names.")
    return Nodes()


def only_node(given: object) -> str | None:
    """Return the node that the option `node` names, or None unless it names exactly one."""
    nodes = read_nodes(given)
    return nodes.only if nodes else None
