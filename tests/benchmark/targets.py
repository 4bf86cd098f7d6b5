"""The targets, in rows that can each be measured alone."""

from typing import NamedTuple

from tests.benchmark import firewall
from tests.benchmark.fleet import OWN_LISTS
from tests.benchmark.measure import FORKS, OURS, task_wait
from tests.benchmark.runs import (
    ANSWER_SECONDS,
    BY_NAME,
    CONVERGED,
    DRIFTED,
    FIRST,
    FIRST_SLOWLY,
    FIRST_WITH_DIFF,
    ONE_KEY,
    PROTECTED,
    SLOW,
    TASK_SECONDS,
    WORKERS,
    Run,
)

FEW, MANY, FLEET, HUGE = 20, 200, 1000, 10000
_LINEAR = 1.3


class Target(NamedTuple):
    measure: str
    bound: str
    measured: str
    met: bool


def at_most(measure, bound, value, unit=""):
    return Target(measure, f"at most {bound:g}{unit}", f"{value:.3g}{unit}", value <= bound)


def times_less(measure, bound, ours, theirs):
    ratio = theirs.cpu / ours.cpu
    return Target(measure, f"{bound:g} times less", f"{ratio:.3g} times less", ratio >= bound)


def linear(runs, playbook, few, many, case=CONVERGED):
    small, large = (runs(playbook, guests, case).cpu / guests for guests in (few, many))
    return at_most(f"`{playbook}`, {case}: CPU a guest, {many:,} against {few:,}", _LINEAR, large / small, " times")


def fleet(runs):
    for playbook in OURS:
        share = runs(playbook, FLEET).cpu / runs("debug", FLEET).cpu
        yield at_most(f"`{playbook}`, {FLEET:,} converged: CPU against *debug*", 0.5, share, " times")
    peak = max(runs(playbook, FLEET).megabytes for playbook in OURS)
    yield at_most("The most memory that one of those three takes", 300, peak, " MB")


def drifted(runs):
    share = runs("apply", FLEET, DRIFTED).cpu / runs("debug", FLEET).cpu
    yield at_most(f"`apply`, {FLEET:,} with {DRIFTED}: CPU against *debug*", 1, share, " times")


def latency(runs):
    slow = runs("plan", FLEET, SLOW)
    allowed = 2 * slow.requests * ANSWER_SECONDS / WORKERS + slow.cpu
    yield at_most(f"`plan`, {FLEET:,} with slow answers: wall time", round(allowed, 1), slow.wall, " s")


def huge(runs):
    for playbook in OURS:  # before the simulator has to change its size
        runs(playbook, FLEET)
    for playbook in OURS:
        yield linear(runs, playbook, FLEET, HUGE)


def converged(runs):
    ours = runs("apply", FEW)
    for other, factor in (("ordinary", 35), ("tuned", 3)):
        yield times_less(f"`apply`, {FEW} converged: CPU against *{other}*", factor, ours, runs(other, FEW))
    yield at_most("Requests for a converged guest", 2, ours.requests / FEW)
    yield at_most("Listings for converged guests with `vmid` and `node`", 0, ours.listings)


def protected(runs):
    reads = runs("apply", FEW, PROTECTED).reads
    own = sum(times for path, times in reads.items() if "/qemu/" in path and not path.endswith("/pending"))
    yield at_most(f"Reads for the {OWN_LISTS} lists that a converged guest names", OWN_LISTS, own / FEW)
    most = max(times for path, times in reads.items() if "/qemu/" not in path)
    yield at_most(f"Reads of any one cluster-wide list, for {FEW} such guests", 1, most)


def first(runs):
    ours, with_diff, tuned = runs.in_turns(
        Run(FEW, FIRST, "apply"), Run(FEW, FIRST_WITH_DIFF, "apply"), Run(FEW, FIRST, "tuned")
    )
    yield times_less(f"`apply`, first run of {FEW}: CPU against *tuned*", 12, ours, tuned)
    yield times_less("The same with `--diff`", 10, with_diff, tuned)
    yield at_most("Requests for a new guest", 17, max(ours.requests, with_diff.requests) / FEW)


def work(runs):
    created, changed, debug = runs.in_turns(
        Run(MANY, FIRST, "apply"), Run(MANY, ONE_KEY, "apply"), Run(MANY, CONVERGED, "debug")
    )
    yield at_most(f"`apply`, first run of {MANY}: CPU against *debug*", 3.5, created.cpu / debug.cpu, " times")
    yield at_most(f"`apply`, one key changed on {MANY}: CPU against *debug*", 2.5, changed.cpu / debug.cpu, " times")


def tasks(runs):
    slow = runs("apply", FEW, FIRST_SLOWLY)
    allowed = 1.2 * slow.tasks * TASK_SECONDS / FORKS + slow.cpu
    yield at_most(f"`apply`, first run of {FEW} with slow tasks: wall time", round(allowed, 1), slow.wall, " s")


def growth(runs):
    yield linear(runs, "apply", FEW, MANY, FIRST)


def names(runs):
    yield linear(runs, "apply", 50, 500, BY_NAME)


def rules(runs):
    for case in firewall.CASES:
        few, some = (firewall.plan_cpu(runs, case, count, times=3) for count in (10, 400))
        many, most = (firewall.plan_cpu(runs, case, count, times=1) for count in (1000, 5000))
        yield at_most(f"`plan`, {case}: CPU for 400 firewall rules against 10", 2, some / few, " times")
        yield at_most("The same: CPU a rule, 5,000 against 1,000", _LINEAR, most / 5 / many, " times")


def wait(runs):
    runs.reset()
    yield at_most("Wait on a task that ends at once", 0.2, task_wait(runs.sim), " s")


ROWS = {
    row.__name__: row
    for row in (fleet, drifted, latency, huge, converged, protected, first, work, tasks, growth, names, rules, wait)
}
