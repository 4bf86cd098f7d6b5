"""A task's arguments, made the same whether the module runs in the controller or as a program."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._engine.options import Spec
from .._model.errors import Refusal
from .._model.values import is_blank
from .jobs import Job

_ALL_SECRET = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


def plain(value: Any) -> Any:
    """What JSON would make of a value: no tagged, lazy or vaulted kinds, and dates as text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {"".join(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    for number in (int, float):
        if isinstance(value, number):
            return number(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "".join(str(value))  # str() of Ansible's unsafe text is that text again


def without_blanks(arguments: Mapping[str, Any], spec: Spec) -> dict[str, Any]:
    """Blank options are not given, so they must go before Ansible tries to make a number of them.

    A choice is also freed of the case and the spaces that it was typed with.
    """
    given = {name: value for name, value in arguments.items() if not is_blank(value)}
    for name, value in list(given.items()):
        if isinstance(value, str) and "choices" in spec.get(name, {}):
            given[name] = value.strip().lower()
        elif isinstance(value, Mapping) and "options" in spec.get(name, {}):
            given[name] = without_blanks(value, spec[name]["options"])
            if not given[name] and name == "clone":
                del given[name]
    return given


def secrets_in(arguments: Mapping[str, Any], spec: Spec) -> set[str]:
    secrets = set()
    for name, value in arguments.items():
        option = spec.get(name, {})
        if option.get("no_log") and not is_blank(value):
            secrets |= {str(value), str(value).strip()}
        elif isinstance(value, Mapping) and "options" in option:
            secrets |= secrets_in(value, option["options"])
    return secrets


def masked(value: Any, secrets: Collection[str]) -> Any:
    """As Ansible masks a module's result. Its own function for that is deprecated."""
    if isinstance(value, Mapping):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, secrets) for item in value]
    if value is None or isinstance(value, bool):
        return value
    text = str(value)
    found = sorted((secret for secret in secrets if secret and secret in text), key=len, reverse=True)
    if found and (text in found or not isinstance(value, str)):
        return _ALL_SECRET
    for secret in found:
        value = value.replace(secret, "*" * 8)
    return value


def validated(name: str, job: Job, arguments: Mapping[str, Any]) -> dict[str, Any]:
    result = ArgumentSpecValidator(job.spec).validate(dict(arguments))
    if result.error_messages:
        unknown = ["Unsupported parameters: "] if result.unsupported_parameters else []
        raise Refusal(f"steady.proxmox.{name}: {''.join(unknown)}{result.error_messages[-1 if unknown else 0]}")
    return dict(result.validated_parameters)
