"""File uploads among a request's parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class File:
    """A parameter that is sent as an uploaded file."""

    name: str
    data: bytes = field(repr=False)


def form_and_files(data: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split parameters into the `data` and `files` of `requests`, which sends files last, as Proxmox needs."""
    files = {
        key: (each.name, each.data, "application/octet-stream") for key, each in data.items() if isinstance(each, File)
    }
    return {key: each for key, each in data.items() if key not in files}, files
