"""Recognises what Ansible has put in place of a secret, wherever a result's text happened to contain one."""

from __future__ import annotations

import re
from collections.abc import Mapping

_MASK = re.compile(r"\*{8}|VALUE_SPECIFIED_IN_NO_LOG_PARAMETER")


def is_masked(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(is_masked, value.values()))
    if isinstance(value, list):
        return any(map(is_masked, value))
    return isinstance(value, str) and bool(_MASK.search(value))


def could_be(masked: str, text: str) -> bool:
    """Whether `text` can be what was masked, apart from case."""
    return bool(re.fullmatch(".+".join(map(re.escape, _MASK.split(masked))), text, re.IGNORECASE))
