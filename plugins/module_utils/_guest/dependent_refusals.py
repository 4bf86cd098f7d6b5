"""Drops the reasons for a refusal that only follow from an earlier one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._model.errors import Refusal, subject_of

_BY_KEY = ("config", "extra_config", "disks")  # Planners name the entries of these options by key alone.


def with_independent(earlier: Sequence[str], refusal: Refusal) -> tuple[str, ...]:
    """Return the earlier reasons, and those of the refusal that do not rest on an entry that was refused.

    Such an entry is missing from the draft, so a finding that names it, such as "boot: scsi1 will not exist",
    says nothing about the declaration.
    """
    refused = {_key_of(reason) for reason in earlier} - {""}
    new = [reason for reason in refusal.reasons if (refused - {_key_of(reason)}).isdisjoint(_named_in(reason))]
    return tuple(dict.fromkeys([*earlier, *new]))


def with_later(unread: Sequence[str], reasons: Sequence[str]) -> tuple[str, ...]:
    """Return the reasons of entries that could not be read, and the independent ones of a plan without them."""
    keys = set(map(_key_of, unread))
    return with_independent(unread, Refusal(*(reason for reason in reasons if _key_of(reason) not in keys)))


def _key_of(reason: str) -> str:
    option, _, key = subject_of(reason).partition(".")
    return key if key and option in _BY_KEY else option


def _named_in(reason: str) -> list[str]:
    """Return the words of the finding, which is the first sentence. The advice after it may list anything."""
    return re.findall(r"[\w-]+", reason.partition(". ")[0].lower())
