"""The errors that end a task with a message instead of a traceback, and the warnings of reading a declaration."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

LINE = 120
_INPUT_WARNINGS: ContextVar[list[str] | None] = ContextVar("input_warnings", default=None)


class Failure(Exception):
    """An error for the user. Its text says how to fix it."""


class NotApplied(Failure):
    """Proxmox has accepted a request and not carried it out, so the run does not report it as done."""


class Refusal(Failure):
    """A declaration that cannot be carried out, found before it is written. Each reason is a line of its text."""

    def __init__(self, *reasons: str) -> None:
        self.reasons = tuple(dict.fromkeys(reasons))
        super().__init__("\n".join(self.reasons))


class FinalRefusal(Refusal):
    """A refusal that ends the search for more reasons, as any further one would repeat it or follow from it."""


class Refusals:
    """A context manager that collects the refusals of independent parts, and raises them as one at its end.

    They replace any other error in the block, which may well follow from a part that was refused.
    """

    def __init__(self) -> None:
        self.reasons: list[str] = []

    def __enter__(self) -> Refusals:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if self.reasons and isinstance(error, (Exception, type(None))):
            raise Refusal(*self.reasons, *(error.reasons if isinstance(error, Refusal) else ())) from None

    @contextmanager
    def apart(self, subject: str = "") -> Iterator[None]:
        """Collect a refusal that the block raises, prefixed with `subject` if given, and continue after the block."""
        try:
            with about(subject) if subject else nullcontext():
                yield
        except Refusal as refusal:
            self.reasons += refusal.reasons


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Prefix `subject`, usually a key's name, to each refusal and input warning from the block."""
    warnings = _INPUT_WARNINGS.get()
    earlier = len(warnings or ())
    try:
        yield
    except Refusal as refusal:
        raise type(refusal)(*(f"{one_line(subject)}: {reason}" for reason in refusal.reasons)) from None
    if warnings:
        warnings[earlier:] = [f"{one_line(subject)}: {text}" for text in warnings[earlier:]]


@contextmanager
def under(option: str, keys: Collection[str]) -> Iterator[None]:
    """Give a refusal about one of an option's keys its whole path, such as `clone.storage`."""
    try:
        yield
    except Refusal as refusal:
        paths = (f"{option}.{reason}" if subject_of(reason) in keys else reason for reason in refusal.reasons)
        raise type(refusal)(*paths) from None


def subject_of(reason: str) -> str:
    """Return the key or path that a reason opens with, such as `scsi1` or `config.cores`, or empty text."""
    match = re.match(r"[\w.-]+(?=: |, rule | \(for )", reason)
    return match[0] if match else ""


def warn_about_input(text: str) -> None:
    """Warn that a value may not be what the user typed. Do nothing outside `collecting_input_warnings`."""
    warnings = _INPUT_WARNINGS.get()
    if warnings is not None:
        warnings.append(text)


@contextmanager
def collecting_input_warnings(warnings: list[str]) -> Iterator[None]:
    """Append the block's input warnings to the list. Only a task's own options are read in such a block."""
    token = _INPUT_WARNINGS.set(warnings)
    try:
        yield
    finally:
        _INPUT_WARNINGS.reset(token)


def one_line(text: str) -> str:
    """Shorten a user's text to one line of at most LINE characters, for quoting in a message."""
    line = text.strip().partition("\n")[0]
    return text if len(text) <= LINE and "\n" not in text else f"{line[: LINE - 3]}..."


def suggestion(word: str, known: Iterable[str], synonyms: Mapping[str, str] | None = None) -> str:
    """Return " Did you mean X?" for the known word that was most likely meant, or empty text."""
    names = list(known)
    normalized = word.lower().replace("_", "").replace("-", "")
    meant = (synonyms or {}).get(normalized)
    close = [meant] if meant in names else difflib.get_close_matches(word.lower(), names, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def listed(items: Iterable[object]) -> str:
    """Join the items with commas. Return "none" if there are none."""
    return ", ".join(str(item) for item in items) or "none"


def some(items: Iterable[object], at_most: int = 3) -> str:
    """List the first few distinct items, and say how many more there are."""
    distinct = list(dict.fromkeys(items))
    return listed(distinct[:at_most]) + (f" and {len(distinct) - at_most} more" if distinct[at_most:] else "")
