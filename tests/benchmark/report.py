"""The figures as the Markdown tables of docs/develop/performance.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from tests.benchmark.measure import FORKS, OURS


def machine(baseline_version, seconds):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    other = f", community.proxmox {baseline_version}" if baseline_version else ""
    return (
        f"Measured on {os.cpu_count()} cores ({model[1] if model else platform.machine()}), {platform.system()}, "
        f"Python {platform.python_version()}, ansible-core {version('ansible-core')}{other}, with {FORKS} forks, "
        f"in {seconds / 60:.0f} minutes."
    )


def targets(rows):
    lines = [
        [f"`{name}`", each.measure, each.bound, each.measured, "held" if each.met else "**missed**"]
        for name, row in rows.items()
        for each in row
    ]
    return _table(["Row", "Measure", "Target", "Measured", "Result"], lines)


def runs(figures):
    lines = [
        [
            f"{run.guests:,}",
            run.case,
            f"`{run.playbook}`" if run.playbook in OURS else f"*{run.playbook}*",
            *(f"{f.cpu:.1f}", f"{f.megabytes:.0f}", f.requests, f.writes, f.connections),
        ]
        for run, f in sorted(figures.items())
    ]
    return _table(["Guests", "Case", "Playbook", "CPU (s)", "Memory (MB)", "Requests", "Writes", "Connections"], lines)


def _table(head, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])
