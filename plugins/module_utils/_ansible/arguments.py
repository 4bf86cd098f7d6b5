"""Normalises and validates a task's arguments, alike in the controller and in a module run as a program."""

from __future__ import annotations

import datetime
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._engine.options import ArgumentSpec
from .._guest.declaration import read_declaration
from .._guest.order import STAGES
from .._model.errors import LINE, Refusal, Refusals, about, listed, one_line, suggestion
from .._model.mappings import refuse_yaml_typos, unknown_key
from .._model.values import ABSENT, Retyped, check_text, is_blank
from .definitions import ModuleDefinition
from .messages import STARS, fit_to_show, shortened

_ALL_SECRET = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


def plain(value: Any) -> Any:
    """Return the value as plain JSON data: without Ansible's tagged, lazy or vaulted types, and with dates as text."""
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


def without_omitted(value: Any) -> Any:
    """Return the value without the entries of mappings that are `omit`, which is a text before ansible-core 2.19."""
    if isinstance(value, dict):
        return {
            key: without_omitted(item)
            for key, item in value.items()
            if not (isinstance(item, str) and item.startswith("__omit_place_holder__"))
        }
    return [without_omitted(item) for item in value] if isinstance(value, list) else value


def without_blanks(arguments: Mapping[str, Any], spec: ArgumentSpec) -> dict[str, Any]:
    """Return the arguments without blank options, and with each choice trimmed and in lower case.

    A blank option counts as not given, so it must go before Ansible converts it to a number. An unknown option stays,
    to be refused later.
    """
    given = {name: value for name, value in arguments.items() if name not in spec or not is_blank(value)}
    for name, value in list(given.items()):
        if isinstance(value, str) and "choices" in spec.get(name, {}):
            given[name] = value.strip().lower()
        elif isinstance(value, Mapping) and "options" in spec.get(name, {}):
            given[name] = without_blanks(value, spec[name]["options"])
            if not given[name] and name in ("clone", "restore"):
                del given[name]
    return given


def secrets_in(arguments: Mapping[str, Any], spec: ArgumentSpec) -> set[str]:
    """Return the texts to mask: the values of all no_log options, at any depth."""
    secrets = set()
    for name, value in arguments.items():
        option = spec.get(name, {})
        if option.get("no_log") and option["type"] == "raw":  # Its parts are everyday words, so mask it whole.
            text = json.dumps(value, sort_keys=True) if isinstance(value, (Mapping, list)) else str(value).strip()
            secrets |= {text} if value and text.lower() not in ("", ABSENT) else set()
        elif option.get("no_log") and not is_blank(value):
            secrets |= {str(value), str(value).strip()}
        elif "options" in option and isinstance(value, Mapping):
            secrets |= secrets_in(value, option["options"])
    return secrets


def check_secrets(options: Mapping[str, Any], spec: ArgumentSpec) -> None:
    """Check each secret that YAML did not read as text, since no diff would show how it was changed."""
    for name, value in options.items():
        option = spec.get(name, {})
        if option.get("no_log") and isinstance(value, Retyped):
            with about(name):
                check_text(value, secret=True)
        elif "options" in option and isinstance(value, Mapping):
            with about(name):
                check_secrets(value, option["options"])


def masked(value: Any, secrets: Collection[str]) -> Any:
    """Return the value with its secrets masked as Ansible does it. Ansible's own function for that is deprecated."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, secrets) for item in value]
    text = str(value)
    found = sorted((secret for secret in secrets if secret and secret in text), key=len, reverse=True)
    if found and (text in found or not isinstance(value, str)):
        return _ALL_SECRET
    for secret in found:
        value = value.replace(secret, STARS)
    return value


def validated(name: str, definition: ModuleDefinition, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options converted and with their defaults. Raises one Refusal for all that are wrong."""
    lead = f"steady.proxmox.{name}"
    spec, secrets = keeping_types(definition.spec), secrets_in(arguments, definition.spec)
    result = ArgumentSpecValidator(spec).validate(dict(arguments))
    valid: dict[str, Any] = {}
    with about(lead):
        refuse_yaml_typos(arguments)  # first, or a typo such as {cores:4} would be called an unknown option
    with Refusals() as refusals:
        for option in dict.fromkeys([*arguments, *spec] if result.error_messages else arguments):
            given = {option: arguments[option]} if option in arguments else {}
            with refusals.apart(lead):
                _refuse_unknown(arguments, definition.spec, given)
                if result.error_messages:
                    _refuse_invalid(option, spec[option], given, secrets)
                valid.update(given)
        if refusals.reasons and ("type" in valid or "type" not in arguments):
            refuse_unreadable(definition, valid)
    if result.error_messages:
        raise Refusal(*masked(result.error_messages, secrets))
    return dict(result.validated_parameters)


def refuse_unreadable(definition: ModuleDefinition, arguments: Mapping[str, Any]) -> None:
    """Raise the refusals that reading these valid options gives, so that a failing task lists all reasons."""
    result = ArgumentSpecValidator(keeping_types(definition.spec)).validate(dict(arguments))
    options = result.validated_parameters
    if (definition.module or definition.whole) and not result.error_messages:
        try:
            read_declaration(STAGES, definition.guest_type(options), definition.as_whole(options), definition.whole)
        except Refusal as refusal:
            secrets = secrets_in(options, definition.spec)
            raise Refusal(*(fit_to_show(reason, options, secrets, ()) for reason in refusal.reasons)) from None


def _refuse_invalid(option: str, spec: dict[str, Any], given: dict[str, Any], secrets: Collection[str]) -> None:
    """Validate one option alone, since Ansible's messages name it in many ways, and some only follow from others."""
    errors = ArgumentSpecValidator({option: spec}).validate(given).error_messages
    if errors:
        # Mask the message before shortening it, or the start of a secret would remain.
        message = shortened(masked(errors[0], secrets), given)
        raise Refusal(f"{option}: {message if len(message) < 3 * LINE else f'{message[: 2 * LINE]}...'}")


def _refuse_unknown(arguments: Mapping[str, Any], spec: ArgumentSpec, names: Iterable[str], path: str = "") -> None:
    with Refusals() as refusals:
        for name in names:
            value = arguments[name]
            if name not in spec:
                hint = (
                    suggestion(name.removeprefix("guest_"), spec)
                    or f" Supported parameters include: {listed(sorted(spec))}."
                )
                complaint = f"Unsupported parameters: {path}{one_line(name)}.{hint}"
                refusals.reasons += unknown_key(arguments, name, complaint).reasons
            elif spec[name].get("type") == "dict" and (value == ABSENT or isinstance(value, bool)):
                raise Refusal(f"{path}{name}: takes a mapping, in which each key is set or removed on its own.")
            elif isinstance(value, Mapping) and "options" in spec[name]:
                _refuse_unknown(value, spec[name]["options"], value, f"{path}{name}.")


def keeping_types(spec: ArgumentSpec) -> ArgumentSpec:
    """Return the spec with `text` in place of the type str, which would hide that YAML read a number or boolean."""
    kept = {name: {**option, "type": text} if option.get("type") == "str" else option for name, option in spec.items()}
    return {
        name: {**option, "options": keeping_types(option["options"])} if "options" in option else option
        for name, option in kept.items()
    }


def text(given: object) -> str:
    """Convert a single value to text, and mark it if it was not text. Ansible's errors show this name as the type."""
    if isinstance(given, (Mapping, list)):
        raise TypeError("it takes a single value. Put text with brackets or braces in quotes.")
    return given if isinstance(given, str) else Retyped(given)
