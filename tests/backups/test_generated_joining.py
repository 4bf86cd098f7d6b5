"""Seeded mixes of jobs, pools and migrations: a plan shows the pruning that it brings about, and can be applied."""

import math
from random import Random

import pytest

from tests.support.fleet_objects import Site
from tests.support.guests import add_vm

DECLARABLE = [{"all": 1}, {"pool": "team"}, {"pool": "other"}]
SELECTIONS = [*DECLARABLE, {"vmid": "300"}, {"vmid": "101,300"}, {"all": 1, "exclude": "101"}]


def some_job(random, selections):
    node = random.choice([{}, {"node": "pve1"}, {"node": "pve2"}])
    retention = {"prune-backups": f"keep-last={random.choice([2, 5])}"}
    return {"schedule": "02:00", "storage": "pbs", **retention, **node, **random.choice(selections)}


def some_declaration(random, jobs):
    declared = {f"new{index}": some_job(random, DECLARABLE) for index in range(random.randint(0, 2))}
    declared |= {name: {"node": random.choice(["absent", "pve1", "pve2"])} for name in jobs if random.random() < 0.15}
    guest = {"vmid": 101, "cluster": {"backup_jobs": declared}}
    if random.random() < 0.1:
        return {**guest, "state": "absent"}
    # A job that is limited to a node, or covers a pool, may refuse a membership.
    joinable = [name for name, job in jobs.items() if {"pool", "node"}.isdisjoint(job) and name not in declared]
    changes = [
        {"node": "pve2", "migrate": True},
        {"pool": random.choice(["team", "other", "absent"])},
        {"backup_jobs": {name: random.choice([True, "absent"]) for name in joinable}},
    ]
    return guest | {key: value for change in changes if random.random() < 0.6 for key, value in change.items()}


def backups_kept(sim):
    """Return how many of the guest's backups its jobs keep."""
    guest = sim.guests().get(101)

    def covers(job):
        if "pool" in job:
            return guest.pool == job["pool"]
        return "101" in job["vmid"] if "vmid" in job else "101" not in job.get("exclude", "")

    jobs = [job for job in sim.backup_jobs().values() if guest and covers(job)]
    kept = (int(job["prune-backups"].split("=")[1]) for job in jobs if job.get("node", guest.node) == guest.node)
    return min(kept, default=math.inf)


@pytest.mark.parametrize("seed", range(100))
def test_a_plan_shows_a_shorter_retention_and_is_applied(sim, run, tmp_path, seed):
    random, site = Random(seed), Site(run, tmp_path / "plan.json")
    sim.add_backup_server()
    sim.add_backup(add_vm(sim, pool=random.choice([None, "team", "other"])), "pbs")
    jobs = {f"job{index}": some_job(random, SELECTIONS) for index in range(random.randint(0, 3))}
    for name, job in jobs.items():
        sim.add_backup_job(name, **job)
    hosts, kept = {"web": some_declaration(random, jobs)}, backups_kept(sim)

    site.plan(hosts, who="admin")
    is_shown = "shorten the retention" in site.output
    assert site.apply(hosts) == {}
    assert is_shown or backups_kept(sim) >= kept
