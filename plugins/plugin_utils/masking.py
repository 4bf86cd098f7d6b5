"""Recognises values that Ansible has masked, and turns its errors into text without secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ansible.errors import AnsibleUndefinedVariable
from jinja2 import UndefinedError

_MASK = re.compile(r"\*{8}|VALUE_SPECIFIED_IN_NO_LOG_PARAMETER")
_QUOTES_TEMPLATE = re.compile(r"while templating|error occurred on \(|in template string: ")


def is_masked(value: object) -> bool:
    """Tell whether Ansible has masked a secret anywhere in the value."""
    if isinstance(value, Mapping):
        return any(map(is_masked, value.values()))
    if isinstance(value, list):
        return any(map(is_masked, value))
    return isinstance(value, str) and bool(_MASK.search(value))


def matches_masked(masked: str, text: str) -> bool:
    """Tell whether masking a secret in `text` could have given `masked`, ignoring case."""
    return bool(re.fullmatch(".+".join(map(re.escape, _MASK.split(masked))), text, re.IGNORECASE))


def template_error_text(error: BaseException) -> str:
    """Return why a template has failed. Before 2.19, Ansible quotes the whole value, with any secret in it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, (AnsibleUndefinedVariable, UndefinedError)):
            return str(cause).strip().rpartition(": ")[2]
        if not _QUOTES_TEMPLATE.search(str(cause)):
            return str(cause).strip()
        cause = cause.__cause__ or cause.__context__
    return "A template cannot be evaluated. It may refer to itself."


def located_error_text(error: BaseException) -> str:
    """Return an error's message with its file and line, which since 2.19 Ansible keeps apart from the message."""
    for each in (error, error.__context__):  # the plugin for host_vars and group_vars wraps the parser's error
        origin = getattr(each, "obj", None)
        if getattr(origin, "path", None):
            return f"{origin}: {error}"
    return str(error)
