"""Plans of one guest with a long list of firewall rules."""

import sys

from tests.benchmark import fleet
from tests.benchmark.measure import play

NEW, CHANGED, CONVERGED = CASES = ("a new guest", "a changed list", "a converged list")


def rules(numbers):
    """Neighbours contradict each other, so that their order matters."""
    return [{"type": "in", "action": ("ACCEPT", "DROP")[n % 2], "proto": "tcp", "dport": 1000 + n} for n in numbers]


def plan_cpu(runs, case, count, times):
    """Return the middle CPU time. The changed list gains rules, loses some, and has the others in reverse."""
    sim, inventory = runs.sim, fleet.inventory(1)
    inventory["proxmox_guests"]["vars"]["guest_firewall"] = {"enable": True, "rules": rules(range(count))}
    runs.reset()
    sim.set_firewall(None, enable=1)
    fleet.add_template(sim)
    if case != NEW:
        fleet.add_converged(sim, 1)
        found = range(count) if case == CONVERGED else range(count // 2, count * 3 // 2)[::-1]
        sim.set_firewall(fleet.hosts(1)["vm000"]["vmid"], enable=1, rules=rules(found))
    figures = sorted(play(sim, "plan", inventory) for _ in range(times))[times // 2]
    print(f"plan, {count} firewall rules, {case}: {figures.cpu:.1f} s CPU", file=sys.stderr)
    if figures.writes or bool(figures.changed) != (case != CONVERGED):
        sys.exit(f"plan, {count} firewall rules, {case}: {figures.changed} hosts changed with {figures.writes} writes")
    return figures.cpu
