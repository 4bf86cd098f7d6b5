"""The errors that end a task with a message instead of a traceback, and the warnings of reading a declaration."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

LINE = 120
_DOUBTS: ContextVar[list[str] | None] = ContextVar("doubts", default=None)


class Failure(Exception):
    """Anything the user has to hear about; the text says how to mend it."""


class NotApplied(Failure):
    """Proxmox has accepted a request and not carried it out, so the run does not report it as done."""


class Refusal(Failure):
    """A declaration that cannot be carried out, found before it is written. Each reason is a line of its text."""

    def __init__(self, *reasons: str) -> None:
        self.reasons = tuple(dict.fromkeys(reasons))
        super().__init__("\n".join(self.reasons))


class FinalRefusal(Refusal):
    """Ends the search for more reasons, as any further one would repeat this one or follow from it."""


class Refusals:
    """Collects the refusals of independent parts, and raises them as one when its block ends.

    They also take the place of any other error in the block, which may well follow from a part that was refused.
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
        """Keep a refusal of the block, under `subject` if there is one, and go on after the block."""
        try:
            with about(subject) if subject else nullcontext():
                yield
        except Refusal as refusal:
            self.reasons += refusal.reasons


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put the name of the key in front of a refusal or a doubt."""
    doubts = _DOUBTS.get()
    earlier = len(doubts or ())
    try:
        yield
    except Refusal as refusal:
        raise type(refusal)(*(f"{one_line(subject)}: {reason}" for reason in refusal.reasons)) from None
    if doubts:
        doubts[earlier:] = [f"{one_line(subject)}: {text}" for text in doubts[earlier:]]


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


def doubt(text: str) -> None:
    """Warn that what is being read may not be what the user typed. Only a task's own options are listened to."""
    doubts = _DOUBTS.get()
    if doubts is not None:
        doubts.append(text)


@contextmanager
def noting_doubts(doubts: list[str]) -> Iterator[None]:
    token = _DOUBTS.set(doubts)
    try:
        yield
    finally:
        _DOUBTS.reset(token)


def one_line(text: str) -> str:
    """As much of a user's text as a message quotes."""
    line = text.strip().partition("\n")[0]
    return text if len(text) <= LINE and "\n" not in text else f"{line[: LINE - 3]}..."


def suggestion(word: str, known: Iterable[str], synonyms: Mapping[str, str] | None = None) -> str:
    """A sentence that names the word most likely meant, or nothing."""
    names = list(known)
    squeezed = word.lower().replace("_", "").replace("-", "")
    meant = (synonyms or {}).get(squeezed)
    close = [meant] if meant in names else difflib.get_close_matches(word.lower(), names, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def listed(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items) or "none"


def some(items: Iterable[object], at_most: int = 3) -> str:
    """The first few distinct ones, and how many more there are."""
    distinct = list(dict.fromkeys(items))
    return listed(distinct[:at_most]) + (f" and {len(distinct) - at_most} more" if distinct[at_most:] else "")
