"""The defaults that depend on a VM's other settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .guest import windows_version
from .guest_types import VM, GuestType
from .records import Field


def field_with_default(guest_type: GuestType, key: str, values: Mapping[str, str]) -> Field:
    """Return the key's field, with the default that applies to a guest that has these `values`."""
    field = guest_type.field(key)
    if guest_type is not VM:
        return field
    windows = windows_version(values.get("ostype"))
    if key == "citype":
        return replace(field, default="configdrive2" if windows else "nocloud")
    if key == "tdf" and windows:
        return replace(field, default="1")
    if key == "tablet" and VM.record("vga").parse(values.get("vga")).get("type", "").startswith(("qxl", "serial")):
        return replace(field, default="0")
    return field
