"""The runs that the targets compare. Each is made once, when a target first asks for it."""

import sys
from typing import NamedTuple

from tests.benchmark import baselines, fleet
from tests.benchmark.measure import OURS, play

BASELINES = ("ordinary", "tuned")
DRIFTED_GUESTS, ANSWER_SECONDS, WORKERS = 10, 0.01, 3
TASK_SECONDS = 1
CONVERGED, BY_NAME, FIRST = "converged", "converged, by name", "first run"
DRIFTED, SLOW = f"{DRIFTED_GUESTS} drifted", "converged, slow answers"
PROTECTED = "converged, with firewall, HA, jobs and snapshots"
FIRST_WITH_DIFF, FIRST_SLOWLY = "first run, with `--diff`", "first run, slow tasks"
FIRST_RUNS = (FIRST, FIRST_WITH_DIFF, FIRST_SLOWLY)
ONE_KEY = "one key changed on each"


class Run(NamedTuple):
    guests: int
    case: str
    playbook: str


class Runs:
    def __init__(self, sim):
        self.sim, self.figures, self.baseline_version = sim, {}, None
        self._converged = None  # how many converged guests the simulator holds, as thousands are slow to make

    def __call__(self, playbook, guests, case=CONVERGED):
        run = Run(guests, case, playbook)
        if run not in self.figures:
            self._prepare(run)
            flags = ["--diff"] if case == FIRST_WITH_DIFF else []
            figures = self.figures[run] = play(self.sim, playbook, self._inventory(run), flags)
            print(
                f"{playbook}, {guests} guests, {case}: {figures.cpu:.1f} s CPU, {figures.wall:.0f} s", file=sys.stderr
            )
            self._judge(run, figures)
        return self.figures[run]

    def in_turns(self, *runs, times=3):
        """Repeat the runs in turn, and return the figures with the middle CPU of each.

        The machine's speed drifts, and a short run feels that most.
        """
        repeats = {run: [] for run in runs}
        for run in runs * times:
            self.figures.pop(run, None)
            repeats[run].append(self(run.playbook, run.guests, run.case))
        for run, figures in repeats.items():
            self.figures[run] = sorted(figures, key=lambda each: each.cpu)[times // 2]
        return [self.figures[run] for run in runs]

    def warm_up(self):
        """So that no measured run pays for Python's bytecode cache."""
        for playbook in OURS:
            self._prepare(Run(1, CONVERGED, playbook))
            play(self.sim, playbook, fleet.inventory(1))

    def reset(self):
        self.sim.reset()
        self._converged = None

    def _inventory(self, run):
        if run.playbook in BASELINES:
            self.baseline_version = baselines.install()
            return fleet.baseline_inventory(run.guests)
        return fleet.inventory(run.guests, by_name=run.case == BY_NAME, protected=run.case == PROTECTED)

    def _prepare(self, run):
        if run.case in FIRST_RUNS or self._converged != run.guests:
            self.reset()
            fleet.add_template(self.sim)
            fleet.add_converged(self.sim, 0 if run.case in FIRST_RUNS else run.guests)
        if run.case == DRIFTED:
            fleet.drift(self.sim, run.guests, DRIFTED_GUESTS)
        if run.case == ONE_KEY:
            fleet.drift(self.sim, run.guests, run.guests)
        if run.case == FIRST_SLOWLY:
            self.sim.set(task_seconds=TASK_SECONDS)
        if run.case == PROTECTED:
            fleet.protect(self.sim, run.guests)
        if run.case == SLOW:
            self.sim.set(answer_seconds=ANSWER_SECONDS, workers=WORKERS)

    def _judge(self, run, figures):
        """Figures count only for a run that has done its work, and no other."""
        self.sim.set(answer_seconds=0, workers=0, task_seconds=0)
        self.sim.settle()
        self.sim.refresh_listing()
        faults = fleet.faults(self.sim, run.guests)
        if run.playbook in (*OURS, "tuned"):  # ordinary.yml writes on every run
            due = run.guests if run.case in (*FIRST_RUNS, ONE_KEY) else {DRIFTED: DRIFTED_GUESTS}.get(run.case, 0)
            if figures.changed != due or bool(figures.writes) != bool(due):
                faults.append(f"{figures.changed} hosts changed with {figures.writes} writes, and {due} had work")
            if figures.requests < run.guests:
                faults.append("it has not read every guest")
        if faults:
            sys.exit(f"{run.playbook}, {run.guests} guests, {run.case}: {'; '.join(faults[:5])}")
        self._converged = None if run.case in (*FIRST_RUNS, PROTECTED) else run.guests  # those leave other configs
