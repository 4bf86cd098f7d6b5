"""The texts of the collection's messages, for the tests that check what the docs quote."""

import ast
import re
from functools import cache

from tests.support.ansible import ROOT

_VALUE = "\0"  # stands for an f-string's placeholder


@cache
def _texts():
    """Return each string literal under plugins/ that is not a docstring or a module's documentation."""
    paths = [path for path in (ROOT / "plugins").rglob("*.py") if path.parent.name not in ("modules", "doc_fragments")]
    return [text for path in paths for text in _literals(ast.parse(path.read_text()))]


def _literals(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else _VALUE for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)):
            yield from _literals(child)


def is_message(quotation):
    """Return whether one of the collection's texts contains the quotation, in which `...` stands for anything."""
    pattern = re.compile(".*".join(map(re.escape, quotation.split("..."))))
    return any(pattern.search(text) for text in _texts())
