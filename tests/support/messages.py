"""The texts of the collection's messages, for the tests that check what the docs quote."""

import ast
import re
from functools import cache

from ansible_collections.steady.proxmox.plugins.module_utils._api.errors import NO_QUORUM
from tests.support.ansible import ROOT

_CONSTANTS = {"NO_QUORUM": NO_QUORUM}  # words that a message takes from a constant


@cache
def _texts():
    """Return each string literal under plugins/ that is not a docstring or a module's documentation."""
    paths = [path for path in (ROOT / "plugins").rglob("*.py") if path.parent.name not in ("modules", "doc_fragments")]
    return [text for path in paths for text in _literals(ast.parse(path.read_text()))]


def _literals(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(map(_part_of_f_string, node.values))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)):
            yield from _literals(child)


def _part_of_f_string(part):
    if isinstance(part, ast.Constant):
        return part.value
    return _CONSTANTS.get(ast.unparse(part.value), "{}")


def is_message(quotation):
    """Return whether one of the collection's texts contains the quotation, in which `...` stands for anything."""
    pattern = re.compile(".*".join(map(re.escape, quotation.split("..."))))
    return any(pattern.search(text) for text in _texts())
