"""The little Markdown that the reference needs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def code(text: object) -> str:
    return f"`{str(text).lower() if isinstance(text, bool) else text}`"


def codes(items: Iterable[object]) -> str:
    return ", ".join(map(code, items))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A column that is empty in every row is left out."""
    lines = [header, *rows]
    columns = [index for index in range(len(header)) if any(line[index] for line in lines[1:])]
    printed = ["| " + " | ".join(line[index].replace("|", "\\|") for index in columns) + " |" for line in lines]
    return "\n".join([printed[0], "|---" * len(columns) + "|", *printed[1:]])


def paragraphs(description: str | list[str]) -> list[str]:
    """Ansible's markup, such as O(name), as Markdown."""
    texts = [description] if isinstance(description, str) else description
    linked = (re.sub(r"\bM\(steady\.proxmox\.(\w+)\)", r"[`\1`](\1.md)", text) for text in texts)
    return [re.sub(r"\b(?:[COVE]|RV)\(([^)]*)\)", r"`\1`", text) for text in linked]


def prose(description: str | list[str]) -> str:
    return " ".join(paragraphs(description))
