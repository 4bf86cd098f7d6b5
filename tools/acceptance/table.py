"""The result, as Markdown for a bug report. It holds no name, address or secret: only the suite's words and numbers."""

from __future__ import annotations

import platform
from collections import Counter
from importlib.metadata import version
from typing import NamedTuple

import yaml

from tools import ROOT

from .site import Site

PASSED, FAILED, SKIPPED, NOT_RUN = "passed", "FAILED", "skipped", "not run"
_OWN_TYPES = ("btrfs", "cifs", "dir", "glusterfs", "lvm", "lvmthin", "nfs", "rbd", "zfs", "zfspool")


class Row(NamedTuple):
    case: str
    result: str
    note: str = ""
    seconds: float = 0


def table(site: Site, rows: list[Row]) -> str:
    cells = [("Case", "Result", "Seconds", "Note"), *((r.case, r.result, f"{r.seconds:.0f}", r.note) for r in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ("-" * widths[0], "-" * widths[1], "-" * widths[2], "-" * widths[3]))
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
    counts = Counter(row.result for row in rows)
    total = ", ".join(f"{counts[result]} {result.lower()}" for result in (PASSED, FAILED, SKIPPED, NOT_RUN))
    return "\n".join([*_circumstances(site), "", *lines, "", f"{total}."])


def _circumstances(site: Site) -> list[str]:
    connection, storage = site.api.connection, site.storage_row
    collection = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    release = ".".join(map(str, site.release))
    kind = storage["type"] if storage["type"] in _OWN_TYPES else "of a third party"
    login = "a token" if connection.token else "a password and TOTP" if connection.totp else "a password"
    return [
        f"steady.proxmox {collection}, ansible-core {version('ansible-core')}, Python {platform.python_version()}",
        f"Proxmox VE {release}, {len(site.nodes)} node(s) online, {'shared' if storage.get('shared') else 'local'} "
        f"storage ({kind}), login by {login}" + (", through a proxy" if connection.headers else ""),
    ]
