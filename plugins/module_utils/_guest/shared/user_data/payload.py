"""Tells cloud-config, which is merged with the VM's settings, from user-data that is delivered as written.

No message quotes the data, as it may hold secrets.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...._model.errors import Refusal
from ...._model.mappings import appended_key
from ...._model.values import ABSENT
from .libraries import library

CLOUD_CONFIG = "#cloud-config"
# Comments and the start of a YAML document may precede the header.
_HEADER = re.compile(r"(?:[ \t]*(?:#.*|---\s?)?\n)*?[ \t]*#(?:cloud-config(?![\w-])| cloud-config\s*\n)", re.IGNORECASE)
_OTHER_FORMATS_OF_CLOUD_INIT = (
    "#!",
    "## template:",
    "#cloud-boothook",
    "#cloud-config-",
    "#include",
    "#part-handler",
    "content-type:",
    "mime-version:",
)
_KEY_OF_CLOUD_CONFIG = re.compile(
    r"ansible|apk_repos|apt(_\w+)?|autoinstall|bootcmd|ca.certs|chef|chpasswd|disable_root|disk_setup|final_message|"
    r"fqdn|fs_setup|groups|growpart|hostname|keyboard|locale|lxd|manage_\w+|mounts|ntp|package(s|_\w+)|password|"
    r"phone_home|power_state|preserve_hostname|puppet|resize_rootfs|resolv_conf|rh_subscription|rsyslog|runcmd|"
    r"salt_minion|snap|ssh(_\w+)?|swap|timezone|ubuntu_\w+|users?|wireguard|write_files|yum_repos|zypper"
)
_ON_WHEN_EMPTY = ("ntp",)  # in a mapping, any other key without a value counts as not written


@dataclass(frozen=True)
class Payload:
    """Parsed user-data. `text` is what the guest receives, after a merge if it is cloud-config."""

    text: str = field(repr=False)
    is_cloud_config: bool
    meaning: Any = field(repr=False)  # equal for two spellings of the same data
    legacy_meaning: Any = field(repr=False)  # what release 1.0.0 digested for its mark; None if it refused this data
    flaw: str | None = None  # why a new seed cannot be built from it; an existing seed may stay


def read_payload(given: object) -> Payload:
    """Parse a mapping or a text. Refuse what no guest could read, unless release 1.0.0 may have delivered it."""
    if isinstance(given, Mapping):
        payload = _from_mapping(given)
    elif isinstance(given, str):
        payload = _from_text(given.lstrip("\ufeff"))
    else:
        raise Refusal("must be a mapping of cloud-config, text, or absent.")
    if payload.flaw and payload.legacy_meaning is None:
        raise Refusal(payload.flaw)
    return payload


def dump_yaml(data: object, sort_keys: bool = True) -> str:
    """Return the data as YAML, without wrapping long lines."""
    return str(library("yaml", "PyYAML").safe_dump(data, width=2**20, sort_keys=sort_keys))


def _from_mapping(given: Mapping[str, Any]) -> Payload:
    """Parse a mapping. Ansible turns some JSON texts into mappings, so Ignition and Talos are recognised too."""
    named = _with_values(given)
    if "ignition" in named:
        return Payload(json.dumps(named, default=str), False, named, named)
    if _is_talos(named):
        return Payload(dump_yaml(named, sort_keys=False), False, named, named)
    data = {key: value for key, value in given.items() if key in named or (key in _ON_WHEN_EMPTY and value is None)}
    return Payload(dump_yaml(data, sort_keys=False), True, data, named, _butane_flaw(named) or _append_flaw(named))


def _from_text(text: str) -> Payload:
    with_unix_lines = text.replace("\r\n", "\n")
    if text.lstrip().lower().startswith(_OTHER_FORMATS_OF_CLOUD_INIT):
        # Leading whitespace would hide the header, and a carriage return would break a script.
        tidy = with_unix_lines.strip() + "\n"
        return Payload(tidy, False, tidy, tidy)
    if _HEADER.match(with_unix_lines):
        data = _cloud_config_in(with_unix_lines)
        return Payload(with_unix_lines, True, data, _with_values(data), _append_flaw(data))
    loaded = None
    with suppress(Refusal):
        loaded = _load_yaml(with_unix_lines)
    legacy_meaning = _with_values(loaded) if isinstance(loaded, dict) else None
    meaning = text
    with suppress(ValueError):
        meaning = json.loads(text)
    return Payload(text, False, meaning, legacy_meaning, _flaw_of(text, loaded))


def _cloud_config_in(text: str) -> dict[str, Any]:
    data = _load_yaml(text)
    if not isinstance(data, (dict, type(None))):
        raise Refusal(
            f"is not a mapping, as text that starts with {CLOUD_CONFIG} must be. Write its keys as key: value."
        )
    return data or {}


def _load_yaml(text: str) -> Any:
    yaml = library("yaml", "PyYAML")
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        place = getattr(error, "problem_mark", None)
        raise Refusal(f"is not valid YAML{f' at its line {place.line + 1}' if place else ''}.") from None


def _flaw_of(text: str, loaded: object) -> str | None:
    """Return why the guest would silently ignore this text, or None if no reason is known."""
    if isinstance(loaded, dict) and _is_talos(loaded):
        return None
    keys = list(loaded) if isinstance(loaded, dict) else re.findall(r"\A\s*(\w+):\s", text)
    if any(_KEY_OF_CLOUD_CONFIG.fullmatch(str(key).rstrip("+")) for key in keys):
        return f"cloud-init would ignore this text. Give it the first line {CLOUD_CONFIG}, or write it as a mapping."
    if re.fullmatch(r"[^\n{<#=]*", text.strip()) and not keys:
        return (
            "a guest would ignore this text, which looks like the name of a file. "
            "For a file's content, use the lookup ansible.builtin.file."
        )
    if text.lstrip().startswith("{") and "ignition" in text:
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            return f"is not valid JSON at its line {error.lineno}, so Ignition would ignore it."
    return _butane_flaw(loaded) if isinstance(loaded, dict) else None


def _butane_flaw(data: Mapping[str, Any]) -> str | None:
    if "variant" in data and "version" in data:
        return (
            "is a Butane config, which no guest reads. Give the Ignition JSON that the program butane produces from it."
        )
    return None


def _append_flaw(data: object) -> str | None:
    """Return why cloud-config with a `KEY+` is not delivered: cloud-init would ignore that list."""
    entries = data.items() if isinstance(data, Mapping) else enumerate(data) if isinstance(data, list) else ()
    for key, value in entries:
        if appended_key(key) and isinstance(value, list):
            return (
                "has a key that ends in +, which cloud-init would ignore. Only a mapping in the variables of the "
                "role and the playbooks can append. Leave the + out."
            )
        if flaw := _append_flaw(value):
            return flaw
    return None


def _is_talos(data: Mapping[str, Any]) -> bool:
    return "machine" in data or "v1alpha1" in (data.get("version"), data.get("apiVersion"))


def _with_values(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value not in (None, ABSENT)}
