"""Times this collection and two community.proxmox playbooks on one simulator, and prints Markdown tables."""

import argparse
import re
import sys

from tests.benchmark import baselines, fleet, report
from tests.benchmark.measure import play, task_wait
from tests.pvesim import Simulator
from tests.support.ansible import ROOT

CONTENDERS = ("ordinary", "tuned", "steady")
PARTS = (*CONTENDERS, "wait", "growth")
PAGE = ROOT / "docs" / "performance.md"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run; default: all")
    parser.add_argument("--guests", type=int, default=20, help="the size of the compared fleet")
    parser.add_argument("--growth", type=int, nargs=2, default=(50, 500), metavar=("FEW", "MANY"))
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/performance.md")
    options = parser.parse_args()
    if options.write and set(options.only) != set(PARTS):
        parser.error("--write needs all parts")
    version = baselines.install() if {"ordinary", "tuned"} & set(options.only) else None

    compared = {}
    with Simulator(task_seconds=0) as sim:
        for contender in (name for name in CONTENDERS if name in options.only):
            compared.update(_compare(sim, contender, options.guests))
        wait = task_wait(sim) if "wait" in options.only else None
        sized = _grow(sim, options.growth) if "growth" in options.only else {}

    parts = [report.machine(version), report.targets(compared, options.guests, wait, sized)]
    parts += [report.comparison(compared, options.guests)] if compared else []
    parts += [report.growth(sized)] if sized else []
    text = "\n\n".join(parts)
    print(text)
    if options.write:
        PAGE.write_text(re.sub(r"(?s)(?<=<!-- figures -->).*(?=<!-- end -->)", f"\n{text}\n", PAGE.read_text()))


def _compare(sim, contender, count):
    sim.reset()
    fleet.add_template(sim)
    inventory = fleet.inventory(count, baseline=contender != "steady")
    for run in ("first run", "converged run", "converged check"):
        figures = _judged(sim, contender, count, run, inventory, check=run == "converged check")
        yield (run, contender), figures


def _grow(sim, counts):
    sized = {}
    for case, by_name in (("converged, by `vmid`", False), ("converged, by name", True)):
        for count in counts:
            sim.reset()
            fleet.add_template(sim)
            fleet.add_converged(sim, count)
            sized[case, count] = _judged(sim, "steady", count, case, fleet.inventory(count, by_name))
    return sized


def _judged(sim, contender, count, run, inventory, check=False):
    """Figures count only for a run that leaves the wanted cluster."""
    figures = play(sim, contender, inventory, check)
    print(f"{contender}, {count} guests, {run}: {figures.cpu:.1f} s CPU, {figures.wall:.1f} s wall", file=sys.stderr)
    sim.settle()
    sim.refresh_listing()
    faults = fleet.faults(sim, count)
    if contender == "steady" and run.startswith("converged") and (figures.changed or figures.writes):
        faults.append("it changed a converged guest")
    if faults:
        sys.exit(f"{contender}, {run}: {'; '.join(faults[:5])}")
    return figures


if __name__ == "__main__":
    main()
