"""A file among a request's parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)


def form_and_files(data: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a request's parameters for requests, which sends the files last, as Proxmox wants them."""
    files = {
        key: (each.name, each.data, "application/octet-stream") for key, each in data.items() if isinstance(each, File)
    }
    return {key: each for key, each in data.items() if key not in files}, files
