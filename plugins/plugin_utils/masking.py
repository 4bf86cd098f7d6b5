"""Recognises what Ansible has put in place of a secret, and keeps the secrets out of its errors."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ansible.errors import AnsibleUndefinedVariable
from jinja2 import UndefinedError

_MASK = re.compile(r"\*{8}|VALUE_SPECIFIED_IN_NO_LOG_PARAMETER")
_QUOTES_TEMPLATE = re.compile(r"while templating|error occurred on \(|in template string: ")


def is_masked(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(is_masked, value.values()))
    if isinstance(value, list):
        return any(map(is_masked, value))
    return isinstance(value, str) and bool(_MASK.search(value))


def could_be(masked: str, text: str) -> bool:
    """Whether `text` can be what was masked, apart from case."""
    return bool(re.fullmatch(".+".join(map(re.escape, _MASK.split(masked))), text, re.IGNORECASE))


def without_template(error: BaseException) -> str:
    """Return why a template has failed. Before 2.19, Ansible quotes the whole value, with any secret in it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, (AnsibleUndefinedVariable, UndefinedError)):
            return str(cause).strip().rpartition(": ")[2]
        if not _QUOTES_TEMPLATE.search(str(cause)):
            return str(cause).strip()
        cause = cause.__cause__ or cause.__context__
    return "A template cannot be evaluated. It may refer to itself."
