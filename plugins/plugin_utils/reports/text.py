"""Helpers that format the lines of a report."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from ansible import constants
from ansible.utils.color import stringc


def one_line(text: str) -> str:
    """Return the text with line breaks and other unprintable characters escaped, so that it cannot fake a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wrapped(names: Sequence[str]) -> list[str]:
    """Return a list of names as indented lines."""
    unbroken = [one_line(name).replace(" ", "\0") for name in names]
    lines = textwrap.wrap(", ".join(unbroken), 116, break_on_hyphens=False, break_long_words=False)
    return ["  " + line.replace("\0", " ") for line in lines]


def colored(line: str) -> str:
    """Return a line of a diff in the colour that Ansible would give it."""
    return stringc(line, constants.COLOR_DIFF_ADD if line.startswith("+") else constants.COLOR_DIFF_REMOVE)
