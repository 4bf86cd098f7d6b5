"""Measures the collection's playbooks against their targets on one simulator, and prints Markdown tables."""

import argparse
import re
import time

from tests.benchmark import report
from tests.benchmark.runs import Runs
from tests.benchmark.targets import ROWS
from tests.pvesim import Simulator
from tests.support.ansible import ROOT

PAGE = ROOT / "docs/develop/performance.md"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, help="the rows to measure; default: all")
    choice.add_argument("--write", action="store_true", help="also put the tables into docs/develop/performance.md")
    options = parser.parse_args()

    began = time.monotonic()
    with Simulator(task_seconds=0) as sim:
        runs = Runs(sim)
        runs.warm_up()
        rows = {name: list(row(runs)) for name, row in ROWS.items() if name in options.only}
    machine = report.machine(runs.baseline_version, time.monotonic() - began)
    text = "\n\n".join([machine, report.targets(rows), report.runs(runs.figures)])
    print(text)
    if options.write:
        PAGE.write_text(re.sub(r"(?s)(?<=<!-- figures -->).*(?=<!-- end -->)", f"\n{text}\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
