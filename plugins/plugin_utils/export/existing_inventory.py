"""Reads the inventory that is already in an export's folder: each host's vmid, and each file without its secrets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._model.values import HIDDEN
from .hosts_file import HostsFile

_SECRET = re.compile(r"pass|secret|token|key$|(^|_)(env|url|user_data)$", re.IGNORECASE)


def vmids_by_host(folder: Path, listing: HostsFile) -> dict[str, int]:
    """Return the guest_vmid of each host that has one, in hosts.yml or in its host_vars."""
    vmids = {}
    for host, beside in listing.hosts().items():
        own = folder / "host_vars" / host
        paths = [*sorted(own.glob("*")), *(Path(f"{own}{ending}") for ending in ("", ".yml", ".yaml", ".json"))]
        for variables in (beside, *(_variables(path) for path in paths if path.is_file())):
            if str(variables.get("guest_vmid")).isdecimal():
                vmids[host] = int(variables["guest_vmid"])
    return vmids


def _variables(path: Path) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        data = yaml.load(path.read_bytes(), yaml.BaseLoader)
        return data if isinstance(data, dict) else {}
    return {}


def without_secrets(data: bytes) -> str:
    """Return a YAML file's text with its secrets hidden, for a diff. A file that is not valid is hidden whole."""
    text = data.decode(errors="replace")
    try:
        spans = set(_secret_spans(yaml.compose(text, yaml.BaseLoader)))
    except yaml.YAMLError:
        return f"{HIDDEN}\n"
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + HIDDEN + ("\n" if text[start:end].endswith("\n") else "") + text[end:]
    return text


def _secret_spans(node: Any, secret: bool = False) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value whose key, or a key above it, looks like that of a secret."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            name = re.sub(r"^(guest_user_data)__.*", r"\1", str(key.value))  # drop the label, so that _SECRET matches
            is_section = isinstance(value, yaml.MappingNode) and not name.endswith(("env", "user_data"))
            yield from _secret_spans(value, secret or (not is_section and bool(_SECRET.search(name))))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _secret_spans(item, secret)
    elif secret and node.value:
        yield node.start_mark.index, node.end_mark.index
