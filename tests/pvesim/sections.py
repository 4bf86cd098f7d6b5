"""Editing an entry of one of the cluster's section files, such as an HA resource or a job (SectionConfig.pm)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .errors import ApiError
from .schema.fields import Field, split_list


def typed(params: Mapping[str, str], known: Mapping[str, Field]) -> dict[str, Any]:
    numbers = ("boolean", "integer")
    return {key: int(text) if known[key].type in numbers else text for key, text in params.items() if key in known}


def edited(stored: Mapping[str, Any], params: Mapping[str, str], known: Mapping[str, Field]) -> dict[str, Any]:
    """Merge, then apply `delete`. An empty value is not written."""
    entry = {**stored, **typed(params, known)}
    for key in split_list(params.get("delete", "")):
        if key not in known:
            raise ApiError(f"no such option '{key}'")
        if known[key].required:
            raise ApiError(f"unable to delete required option '{key}'")
        entry.pop(key, None)
    return {key: value for key, value in entry.items() if value != ""}


def all_optional(known: Mapping[str, Field]) -> dict[str, Field]:
    return {key: replace(field, required=False) for key, field in known.items()}


@contextmanager
def under_lock(prefix: str = "") -> Iterator[None]:
    """What fails under a cluster lock comes out as text: a 400 turns into a 500 (backup-jobs.txt, ha-rules.txt)."""
    try:
        yield
    except ApiError as error:
        lines = [error.message, *(f"{key}: {text}" for key, text in error.errors.items())]
        raise ApiError(prefix + ("" if error.status == 500 else f"{error.status} ") + "\n".join(lines)) from error
