"""Builds a Markdown comment that fits GitHub's limit, and in which users' text has no effect.

Users' text stands only in fenced code, as nothing else keeps a forge from seeing a mention or a reference in it. Each
line there opens with a sign of ours, so none can close the fence or be a quick action of GitLab.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from .names import as_ranges, grouped
from .text import one_line

LIMIT = 65_000  # bytes. GitHub takes 65,536 characters, which leaves a pipeline room for a line of its own
HEAD_LIMIT = LIMIT - 3_000  # the rest is for the title and count of each section

_NAMES_WIDTH = 100
_LONGEST_LINE = 1_000
_MORE = "# and more"
_SHORTENED = "Shortened to fit a comment. The job's output has all of it."


@dataclass(frozen=True)
class Section:
    """A part of a comment that may be shortened."""

    title: str  # our own text, as it is not escaped
    lines: Mapping[str, Sequence[str]]  # by the name of their subject, or all under no name; each opens with a sign
    is_folded: bool = True

    def whole(self) -> str:
        """Return the section with every name and line."""
        return self._framed(fenced(line for block in self._blocks() for line in block))

    def name_list(self, room: int) -> list[str]:
        """Return the lines that name as many of the section's subjects as fit into `room` bytes."""
        names = list(filter(None, self.lines))
        if size(fenced(lines := name_lines(names))) <= room:
            return lines
        if size(fenced(lines := name_lines(as_ranges(names)))) <= room:
            return lines
        return [*_fitting(([line] for line in lines), room), _MORE]

    def shortened(self, name_list: Sequence[str], room: int) -> str:
        """Return the section with its list of names, and as many details as fit into `room` more bytes."""
        details = _fitting((block for block in self._blocks() if block[-1][0] != "#"), room - 1)
        return self._framed(f"{_SHORTENED}\n\n{fenced([*name_list, *([''] if details else ()), *details])}")

    def _blocks(self) -> list[list[str]]:
        """Return the groups of lines that are kept or dropped together: some names, then the lines they share."""
        unnamed = [[_clipped(line)] for line in self.lines.get("", ())]
        groups = grouped({name: lines for name, lines in self.lines.items() if name})
        return [*unnamed, *([*name_lines(names), *map(_clipped, lines)] for lines, names in groups.items())]

    def _framed(self, body: str) -> str:
        """Return the body under the section's title and count, folded if the section is."""
        title = f"{self.title} ({len(self.lines.get('', self.lines))})"
        if self.is_folded:
            return f"<details><summary>{title}</summary>\n\n{body}</details>\n\n"
        return f"### {title}\n\n{body}"


def comment(head: str, sections: Iterable[Section], moment: datetime) -> str:
    """Return the head, which is never shortened, and then the sections that have content.

    Names get room before details do, and an earlier section's names before a later one's.
    """
    sections = [section for section in sections if section.lines]
    foot = f"<sub>steady.proxmox, {moment:%Y-%m-%d %H:%M %Z}</sub>\n"
    room = LIMIT - size(head + foot + "".join(section.shortened([_MORE], 0) for section in sections))
    name_lists = []
    for section in sections:
        name_lists.append(section.name_list(room))
        room -= size(section.shortened(name_lists[-1], 0)) - size(section.shortened([_MORE], 0))
    texts = [section.whole() for section in sections]
    # The smallest come first, and leave what they do not need of their share to the others.
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: size(texts[at]))):
        share, reserved = room // (len(texts) - done), size(sections[at].shortened(name_lists[at], 0))
        if size(texts[at]) > reserved + share:
            texts[at] = sections[at].shortened(name_lists[at], share)
        room -= size(texts[at]) - reserved
    return "".join([head, *texts, foot])


def messages(title: str, texts: Iterable[str], is_folded: bool = True) -> Section:
    """Return a section of messages that name their own subjects."""
    lines = [f"! {text}" for text in texts]
    return Section(title, {"": lines} if lines else {}, is_folded)


def signed(text: str) -> list[str]:
    """Return the lines of a message, each prefixed with the sign `!`."""
    return [f"! {line}" for line in text.splitlines()]


def fenced(lines: Iterable[str]) -> str:
    """Return a block of code. Each line must open with a sign."""
    return "".join(["```diff\n", *(f"{one_line(line)}\n" for line in lines), "```\n\n"])


def name_lines(names: Iterable[str]) -> list[str]:
    """Return the names as comma-separated lines that start with the sign `#`. No name is split."""
    lines: list[str] = []
    for name in names:
        if lines and len(lines[-1]) + len(name) < _NAMES_WIDTH:
            lines[-1] += f", {name}"
        else:
            lines.append(f"# {name}")
    return lines


def size(text: str) -> int:
    """Return the length in bytes, which is never less than the length in characters."""
    return len(text.encode())


def _fitting(blocks: Iterable[Sequence[str]], room: int) -> list[str]:
    """Return the lines of the blocks that fit. A large block does not keep out the smaller ones after it."""
    lines: list[str] = []
    for block in blocks:
        if (needed := size(fenced(block)) - size(fenced(()))) <= room:
            lines += block
            room -= needed
    return lines


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}... ({len(line) - _LONGEST_LINE} more)"
