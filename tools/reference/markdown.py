"""Markdown for the reference, and the conversion of Ansible's documentation markup to it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

_LONGEST_IN_A_CELL = 220  # characters; a longer description gets a heading of its own
_TOPIC = re.compile(r"\AB\(([^)]+)\.\) ")


def code(text: object) -> str:
    """Format a value as inline code, with booleans spelled as in YAML."""
    return f"`{str(text).lower() if isinstance(text, bool) else text}`"


def codes(items: Iterable[object]) -> str:
    """Format values as inline code, separated by commas."""
    return ", ".join(map(code, items))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a table, leaving out each column that is empty in every row."""
    lines = [header, *rows]
    columns = [index for index in range(len(header)) if any(line[index] for line in lines[1:])]
    printed = ["| " + " | ".join(line[index].replace("|", "\\|") for index in columns) + " |" for line in lines]
    return "\n".join([printed[0], "|---" * len(columns) + "|", *printed[1:]])


def described_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """Return a table whose rows begin with a name and end with a description in Ansible's markup.

    A long description follows the table under a heading. Its cell has the first sentence and a link to the rest.
    """
    cells, details = [], []
    for name, *middle, description in rows:
        text = prose(description)
        if len(text) > _LONGEST_IN_A_CELL:
            first_sentence = re.split(r"(?<=\.) ", text)[0]
            text = f"{first_sentence} [Details](#{name.replace('.', '').lower()})"
            details += [f"### {code(name)}", *paragraphs(description)]
        cells.append((code(name), *middle, text))
    return [table(header, cells), *details]


def sections(description: list[str]) -> tuple[list[str], list[str]]:
    """Return the paragraphs before the first topic, and the topics under their headings.

    A paragraph that opens with bold words, as in `B(Sizes.) A disk never shrinks.`, starts a topic. ansible-doc,
    which has no headings, prints those words in place.
    """
    first = next((index for index, text in enumerate(description) if _TOPIC.match(text)), len(description))
    topics = [_TOPIC.sub(r"### \1\n\n", text) for text in description[first:]]
    return paragraphs(description[:first]), paragraphs(topics)


def paragraphs(description: str | list[str]) -> list[str]:
    """Convert a description in Ansible's markup, such as O(name), to Markdown paragraphs."""
    texts = [description] if isinstance(description, str) else description
    linked = (re.sub(r"\bM\(steady\.proxmox\.(\w+)\)", r"[`\1`](\1.md)", text) for text in texts)
    return [re.sub(r"\b(?:[COVE]|RV)\((?:[\w.]+#module:)?([^)]*)\)", r"`\1`", text) for text in linked]


def prose(description: str | list[str]) -> str:
    """Convert a description to a single line of Markdown."""
    return " ".join(paragraphs(description))
