"""A file among a request's parameters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)


def with_files(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for requests, which sends files after the other parameters, as Proxmox wants them."""
    form = arguments.get("data") or {}
    files = {
        key: (each.name, each.data, "application/octet-stream") for key, each in form.items() if isinstance(each, File)
    }
    return {**arguments, "data": {key: each for key, each in form.items() if key not in files}, "files": files}
