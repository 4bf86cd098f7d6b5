"""The figures as the Markdown tables of docs/performance.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from tests.benchmark.measure import FORKS

NAMES = {"ordinary": "ordinary", "tuned": "tuned", "steady": "`steady.proxmox`"}


def machine(baseline_version):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    other = f", community.proxmox {baseline_version}" if baseline_version else ""
    return (
        f"Measured on {os.cpu_count()} cores ({model[1] if model else platform.machine()}), {platform.system()}, "
        f"Python {platform.python_version()}, ansible-core {version('ansible-core')}{other}, with {FORKS} forks."
    )


def comparison(fleet, count):
    """`fleet` holds Figures by (run, contender)."""
    rows = [
        [run, NAMES[who], f"{f.cpu:.1f}", f"{f.wall:.1f}", f.requests, f.listings, f.writes, f"{f.megabytes:.0f}"]
        for run in ("first run", "converged run", "converged check")
        for (its_run, who), f in fleet.items()
        if its_run == run
    ]
    head = [f"{count} VMs", "Playbook", "CPU (s)", "Wall (s)", "Requests", "Listings", "Writes", "Peak (MB)"]
    return _table(head, rows)


def growth(sized):
    """`sized` holds Figures by (case, number of guests)."""
    rows = [
        [
            case,
            n,
            *(f"{x * 1000 / n:.0f}" for x in (f.cpu, f.wall)),
            f"{f.requests / n:.2f}",
            f.listings,
            f"{f.megabytes:.0f}",
        ]
        for (case, n), f in sized.items()
    ]
    head = ["Run", "Guests", "CPU a guest (ms)", "Wall a guest (ms)", "Requests a guest", "Listings", "Peak (MB)"]
    return _table(head, rows)


def targets(fleet, count, wait, sized):
    rows = [*_fleet_targets(fleet, count), *_growth_targets(sized)]
    if wait is not None:
        rows.append(("Wait on a task that ends at once", "under 0.2 s", f"{wait:.3f} s", wait < 0.2))
    return _table(["Measure", "Target", "Measured", "Met"], [[*row[:3], "yes" if row[3] else "**no**"] for row in rows])


def _fleet_targets(fleet, count):
    factors = [
        (run, *pair) for run in ("converged run", "converged check") for pair in (("ordinary", 15), ("tuned", 1.25))
    ]
    for run, other, factor in [*factors, ("first run", "tuned", 4)]:
        if (run, other) in fleet and (run, "steady") in fleet:
            ratio = fleet[run, other].cpu / fleet[run, "steady"].cpu
            yield f"CPU of a {run}, against {other}", f"{factor} times less", f"{ratio:.2f} times less", ratio >= factor
    ours = fleet.get(("converged run", "steady"))
    if ours:
        measured = f"{ours.requests / count:g}, with {ours.listings} listings"
        met = ours.requests <= 2 * count and not ours.listings
        yield "Requests for a converged guest", "at most 2, no listing", measured, met


def _growth_targets(sized):
    if not sized:
        return
    few, many = min(n for _, n in sized), max(n for _, n in sized)
    for case in dict.fromkeys(case for case, _ in sized):
        small, large = sized[case, few], sized[case, many]
        ratios = {
            name: (getattr(large, name.lower()) / many) / (getattr(small, name.lower()) / few)
            for name in ("CPU", "wall", "requests")
        }
        measured = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        yield f"Each guest, {many} against {few}: {case}", "at most 1.3 times", measured, max(ratios.values()) <= 1.3
    peak = max(figures.megabytes for (_, n), figures in sized.items() if n == many)
    yield f"Peak memory of one process at {many} guests", "under 300 MB", f"{peak:.0f} MB", peak < 300


def _table(head, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])
