"""The order of work in a fleet: which guests wait for others, and which are changed together."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from .._model.errors import Refusal


def depths(needs: Mapping[str, str]) -> dict[str, int]:
    """How many sources lie before each host; in a cycle, none. `needs` has the host that each is cloned from."""
    found: dict[str, int] = {}
    for host in needs:
        chain = [host]
        while chain[-1] in needs and needs[chain[-1]] not in chain:
            chain.append(needs[chain[-1]])
        found[host] = 0 if chain[-1] in needs else len(chain) - 1
    return found


def read_serial(given: object) -> list[str]:
    """The sizes of the batches of a rolling run, as Ansible's `serial` takes them; none for a run all at once."""
    sizes = [str(each or "").strip() for each in (given if isinstance(given, list) else [given])]
    sizes = [size for size in sizes if size not in ("", "0")]
    if not all(re.fullmatch(r"[1-9]\d*%?", size) for size in sizes):
        raise serial_refusal()
    return sizes


def serial_refusal() -> Refusal:
    return Refusal(
        "guest_serial must be a number or a percentage, and an extra var, as in -e guest_serial=2. Nothing was changed."
    )


def batches(
    hosts: Sequence[str], due: Collection[str], serial: Sequence[str], depth: Mapping[str, int]
) -> list[list[str]]:
    """The hosts that are `due`, in the batches that all `hosts` would form, with sources before their clones."""
    waiting = sorted(hosts, key=lambda host: depth.get(host, 0))
    formed: list[list[str]] = []
    start = count = 0
    while start < len(waiting):
        size = serial[min(count, len(serial) - 1)] if serial else "100%"
        end = start + (max(1, len(hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size))
        by_depth: dict[int, list[str]] = {}
        for host in (host for host in waiting[start:end] if host in due):
            by_depth.setdefault(depth.get(host, 0), []).append(host)
        formed += by_depth.values()
        start, count = end, count + 1
    return formed
