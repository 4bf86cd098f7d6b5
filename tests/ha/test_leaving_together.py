"""Several hosts that leave one HA rule or backup job in one run."""

import pytest

from tests.support.ha import QUICK, add_guest
from tests.support.saved_plans import Playbooks

OUT_OF_RULE, OUT_OF_JOB = {"ha": {"rules": {"ours": "absent"}}}, {"backup_jobs": {"ours": "absent"}}
PURGED = {"state": "absent", "purge": True}


@pytest.fixture
def playbooks(sim, run, tmp_path):
    sim.set(**QUICK)
    for vmid in (101, 102, 103):
        add_guest(sim, vmid=vmid, ha=True, running=False)
    sim.add_backup_job("ours", 101, 102, 103)
    return Playbooks(run, tmp_path / "plan.json")


def hosts_of(*declarations):
    return {f"guest{vmid}": {"vmid": vmid, **each} for vmid, each in enumerate(declarations, 101)}


@pytest.mark.parametrize(
    ("rule", "declared", "count"),
    [
        ({"nodes": "pve1"}, OUT_OF_RULE, 3),
        ({"affinity": "positive"}, OUT_OF_RULE, 2),
        ({"nodes": "pve1"}, OUT_OF_JOB, 3),
    ],
)
def test_too_many_are_refused_in_the_plan_and_one_fewer_may_go(sim, playbooks, rule, declared, count):
    sim.add_ha_rule("ours", 101, 102, 103, **rule)
    hosts = hosts_of(*[declared] * count)
    playbooks.plan(hosts)
    assert f"{count} refused" in playbooks.output
    assert ["all leave" in reason for reason in playbooks.complaints.values()] == [True] * count
    assert (list(playbooks.apply(hosts, guest_plan_file=None)), sim.writes) == (list(hosts), [])

    assert playbooks.apply(hosts_of(*[declared] * (count - 1)), guest_plan_file=None) == {}
    members = sim.ha_rules()["ours"]["resources"] if declared is OUT_OF_RULE else sim.backup_jobs()["ours"]["vmid"]
    assert len(members.split(",")) == 4 - count


def test_a_job_goes_with_its_purged_members_only_if_the_plan_says_so(sim, playbooks):
    failed = playbooks.apply(hosts_of(PURGED, PURGED, OUT_OF_JOB), guest_plan_file=None)
    assert (list(failed), sim.backup_jobs()["ours"]["vmid"]) == (["guest103"], "103")
    assert not playbooks.fleet.warnings

    add_guest(sim, vmid=102, running=False)
    sim.call("root", "PUT", "/cluster/backup/ours", vmid="102,103")
    hosts = hosts_of(PURGED, PURGED, PURGED)
    playbooks.plan(hosts)
    assert "+backup_jobs.ours: (destroyed)" in playbooks.output
    assert (playbooks.apply(hosts), sim.backup_jobs()) == ({}, {})
