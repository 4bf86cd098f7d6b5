"""Parameter descriptions, their validation, and property strings (`a,b=1,c=2`)."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Callable

UNKNOWN = "property is not defined in schema and the schema does not allow additional properties"
TYPE_PATTERNS = {
    "boolean": re.compile(r"[01]"),
    "integer": re.compile(r"[+-]?[0-9]+"),
    "number": re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"),
}
BOOLEAN_WORDS = {"on": "1", "yes": "1", "true": "1", "off": "0", "no": "0", "false": "0"}


@dataclass(frozen=True)
class Field:
    type: str = "string"
    minimum: int | None = None
    maximum: int | None = None
    enum: tuple[str, ...] = ()
    pattern: str = ""
    min_length: int = 0
    max_length: int | None = None
    check: Callable[[str], None] | None = None  # raises ValueError
    is_list: bool = False  # `check` applies to each item
    is_array: bool = False  # sent as a repeated key; the rest describes each item
    options: Mapping[str, Field] | None = None  # makes it a property string
    required: bool = False
    requires: str = ""
    default_key: bool = False
    alias: str = ""
    key_alias: str = ""  # `virtio=MAC` also sets this sub-option to `virtio`
    only: int | None = None  # the one major release that has it


TEXT = Field()
BOOL = Field("boolean")


def integer(minimum: int | None = None, maximum: int | None = None, **more: Any) -> Field:
    return Field("integer", minimum, maximum, **more)


def number(minimum: int | None = None, maximum: int | None = None, **more: Any) -> Field:
    return Field("number", minimum, maximum, **more)


def one_of(words: str, **more: Any) -> Field:
    return Field(enum=tuple(words.split()), **more)


def matching(pattern: str, **more: Any) -> Field:
    return Field(pattern=pattern, **more)


def checked(check: Callable[[str], None], **more: Any) -> Field:
    return Field(check=check, **more)


def needed(field: Field) -> Field:
    return replace(field, required=True)


def since_9(field: Field) -> Field:
    return replace(field, only=9)


def each(names: str, field: Field) -> dict[str, Field]:
    return dict.fromkeys(names.split(), field)


def numbered(prefix: str, count: int, field: Field) -> dict[str, Field]:
    return {f"{prefix}{index}": field for index in range(count)}


def for_release(fields: Mapping[str, Field], major: int) -> dict[str, Field]:
    return {
        name: replace(field, options=for_release(field.options, major)) if field.options else field
        for name, field in fields.items()
        if field.only in (None, major)
    }


def split_list(text: str) -> list[str]:
    return [item for item in re.split(r"[,;\s\0]+", text) if item]


def parse(field: Field, text: str) -> dict[str, str]:
    """Split a property string and resolve its aliases, without judging the values."""
    options = field.options or {}
    found: dict[str, str] = {}
    for part in text.split(","):
        if not part.strip():
            continue
        key, equals, value = part.partition("=")
        if not equals:
            key, value = next((name for name, option in options.items() if option.default_key), ""), part
            if not key:
                raise ValueError("value without key, but schema does not define a default key")
        elif not key or not value:
            raise ValueError("missing key in comma-separated list property")
        option = options.get(key, TEXT)
        if option.key_alias:
            if option.key_alias in found:
                raise ValueError(f"key alias '{option.key_alias}' is already defined")
            found[option.key_alias] = key
        key = option.alias or key
        if key in found:
            raise ValueError(f"duplicate key in comma-separated list property: {key}")
        is_boolean = options.get(key, TEXT).type == "boolean"
        found[key] = BOOLEAN_WORDS.get(value.lower(), value) if is_boolean else value
    return found


def reprint(field: Field, values: Mapping[str, str]) -> str:
    """The bare default key, then the required keys, then the rest by name."""
    options = field.options or {}

    def rank(key: str) -> tuple[bool, bool, str]:
        option = options.get(key, TEXT)
        return not option.default_key, not option.required, key

    keys = sorted(values, key=rank)
    return ",".join(values[key] if options.get(key, TEXT).default_key else f"{key}={values[key]}" for key in keys)


def validate(fields: Mapping[str, Field], values: Mapping[str, Any], major: int, prefix: str = "") -> dict[str, str]:
    """Return the complaint about each value that has one."""
    errors = {}
    for key, value in values.items():
        field = fields.get(key)
        is_array = field and field.is_array and isinstance(value, list)
        items = {f"{key}[{index}]": item for index, item in enumerate(value)} if is_array else {key: value}
        for name, item in items.items():
            if complaint := _complaint(field, item, prefix + name, major) if field else UNKNOWN:
                errors[prefix + name] = complaint
        if field and field.requires and field.requires not in values:
            errors[prefix + field.requires] = (
                f"missing property required by '{prefix}{key}'"
                if major >= 9
                else f"missing property - '{prefix}{key}' requires this property"
            )
    for key, field in fields.items():
        if field.required and key not in values:
            errors[prefix + key] = "property is missing and it is not optional"
    return errors


def _complaint(field: Field, value: Any, path: str, major: int) -> str:
    if not isinstance(value, str):
        return f"type check ('{field.type}') failed - got {'HASH' if isinstance(value, dict) else 'ARRAY'}"
    if field.type in TYPE_PATTERNS and not TYPE_PATTERNS[field.type].fullmatch(value):
        return f"type check ('{field.type}') failed - got '{value}'"
    if field.enum and value not in field.enum:
        return f"value '{value}' does not have a value in the enumeration '{', '.join(field.enum)}'"
    try:
        _check_format(field, value, path, major)
    except ValueError as error:
        return f"invalid format - {error}\n"
    if field.pattern and not re.fullmatch(field.pattern, value, re.ASCII):
        return "value does not match the regex pattern"
    if field.max_length is not None and len(value) > field.max_length:
        return f"value may only be {field.max_length} characters long"
    if len(value) < field.min_length:
        return f"value must be at least {field.min_length} characters long"
    if field.maximum is not None and float(value) > field.maximum:
        return f"value must have a maximum value of {field.maximum}"
    if field.minimum is not None and float(value) < field.minimum:
        return f"value must have a minimum value of {field.minimum}"
    return ""


def _check_format(field: Field, value: str, path: str, major: int) -> None:
    if field.options:
        options = parse(field, value)
        if major < 9:
            # There `agent=on` is refused, though `agent=enabled=on` passes.
            bare = [part for part in value.split(",") if part.lower() in BOOLEAN_WORDS]
            options.update((key, word) for word in bare for key, option in field.options.items() if option.default_key)
        errors = validate(field.options, options, major, f"{path}.")
        if errors:
            raise ValueError("\n".join(["format error", *(f"{key}: {text.strip()}" for key, text in errors.items())]))
    if field.check:
        for item in split_list(value) if field.is_list else [value]:
            field.check(item)
