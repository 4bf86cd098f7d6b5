"""A server error in reading a list stops the run. It does not pass for a list that the login may not see."""

import pytest

from tests.support.ha import QUICK, add_guest

PURGED = {"vmid": 101, "state": "absent", "purge": True}


@pytest.fixture(autouse=True)
def member(sim):
    sim.set(**QUICK)
    add_guest(sim, vmid=101, ha=True, running=False)
    sim.add_backup_job("nightly", 101)
    sim.add_ha_rule("left", 101, nodes="pve1")


@pytest.mark.parametrize("path", ["/cluster/backup", "/cluster/ha/resources", "/cluster/ha/rules"])
def test_a_purge_does_not_go_ahead_without_knowing_what_it_deletes(sim, run, path):
    sim.intercept("GET", path, status=500, reason="ipcc_send_rec[1] failed", times=None)
    assert "ipcc_send_rec[1] failed" in run.error("guest", **PURGED)
    assert sim.writes == []


def test_a_forbidden_list_is_done_without(sim, run):
    sim.intercept("GET", "/cluster/backup", status=403, reason="Permission check failed", times=None)
    run("guest", **PURGED)
    assert 101 not in sim.guests()


def test_no_object_is_created_while_its_list_fails(sim, run):
    sim.intercept("GET", "/pools", status=500, reason="the reason")
    assert "the reason" in run.error("cluster", pools=["shop"])
    assert sim.writes == []
