"""The errors that end a task with a message instead of a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager


class Failure(Exception):
    """Anything the user has to hear about; the text says how to mend it."""


class Refusal(Failure):
    """A declaration that cannot be carried out, found before it is written."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put the name of the key in front of a refusal."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{subject}: {refusal}") from None


def suggestion(word: str, known: Iterable[str], synonyms: Mapping[str, str] | None = None) -> str:
    """A sentence that names the word most likely meant, or nothing."""
    names = list(known)
    squeezed = word.lower().replace("_", "").replace("-", "")
    meant = (synonyms or {}).get(squeezed)
    close = [meant] if meant in names else difflib.get_close_matches(word.lower(), names, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def listed(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items) or "none"
