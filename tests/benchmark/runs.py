"""The runs that the targets compare. Each is made once, when a target first asks for it."""

import sys
from typing import NamedTuple

from tests.benchmark import baselines, fleet
from tests.benchmark.measure import OURS, play

BASELINES = ("ordinary", "tuned")
DRIFTED_GUESTS, ANSWER_SECONDS, WORKERS = 10, 0.01, 3
CONVERGED, BY_NAME, FIRST = "converged", "converged, by name", "first run"
DRIFTED, SLOW = f"{DRIFTED_GUESTS} drifted", "converged, slow answers"
PROTECTED = "converged, with firewall, HA, jobs and snapshots"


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
            figures = self.figures[run] = play(self.sim, playbook, self._inventory(run))
            print(
                f"{playbook}, {guests} guests, {case}: {figures.cpu:.1f} s CPU, {figures.wall:.0f} s", file=sys.stderr
            )
            self._judge(run, figures)
        return self.figures[run]

    def in_turns(self, ours, theirs, guests, case, times=3):
        """The pair with the middle ratio. The machine's speed drifts, and a short run feels that most."""
        keys, pairs = [Run(guests, case, playbook) for playbook in (ours, theirs)], []
        for _ in range(times):
            for key in keys:
                self.figures.pop(key, None)
            pairs.append((self(ours, guests, case), self(theirs, guests, case)))
        middle = sorted(pairs, key=lambda pair: pair[1].cpu / pair[0].cpu)[times // 2]
        self.figures.update(zip(keys, middle))
        return middle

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
        if run.case == FIRST or self._converged != run.guests:
            self.reset()
            fleet.add_template(self.sim)
            fleet.add_converged(self.sim, 0 if run.case == FIRST else run.guests)
        if run.case == DRIFTED:
            fleet.drift(self.sim, run.guests, DRIFTED_GUESTS)
        if run.case == PROTECTED:
            fleet.protect(self.sim, run.guests)
        if run.case == SLOW:
            self.sim.set(answer_seconds=ANSWER_SECONDS, workers=WORKERS)

    def _judge(self, run, figures):
        """Figures count only for a run that has done its work, and no other."""
        self.sim.set(answer_seconds=0, workers=0)
        self.sim.settle()
        self.sim.refresh_listing()
        faults = fleet.faults(self.sim, run.guests)
        if run.playbook in (*OURS, "tuned"):  # ordinary.yml writes on every run
            due = {FIRST: run.guests, DRIFTED: DRIFTED_GUESTS}.get(run.case, 0)
            if figures.changed != due or bool(figures.writes) != bool(due):
                faults.append(f"{figures.changed} hosts changed with {figures.writes} writes, and {due} had work")
            if figures.requests < run.guests:
                faults.append("it has not read every guest")
        if faults:
            sys.exit(f"{run.playbook}, {run.guests} guests, {run.case}: {'; '.join(faults[:5])}")
        self._converged = None if run.case in (FIRST, PROTECTED) else run.guests  # those leave other configs
