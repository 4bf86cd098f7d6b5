"""The devices that can name a resource mapping instead of a node's own hardware or folder."""

from __future__ import annotations

from collections.abc import Mapping

from .guest_types import family

# By a device's family: the kind of mapping that it uses, and its option that names the mapping.
MAPPED = {"hostpci": ("pci", "mapping"), "usb": ("usb", "mapping"), "virtiofs": ("dir", "dirid")}


def mapping_path(key: str, parts: Mapping[str, str]) -> str | None:
    """Return the ACL path of the resource mapping that a device uses, or None if it uses none."""
    kind, option = MAPPED.get(family(key), ("", ""))
    return f"/mapping/{kind}/{parts[option]}" if option in parts else None
