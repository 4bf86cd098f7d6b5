"""Writes to the cluster's objects, against interruptions, lost replies and other writers."""

from dataclasses import replace

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.declaration import read_objects
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.run import ClusterRun, plan_objects
from ansible_collections.steady.proxmox.plugins.module_utils._engine.comparing import ReviewedPlan
from ansible_collections.steady.proxmox.plugins.module_utils._model.approval import Approval
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Failure
from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.objects import GPU, objects_of, on_cluster

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
DECLARED = {
    "pools": {"shop": {}, "shop/web": {"comment": "Web"}, "team": {"comment": "Ours"}, "other": "absent"},
    "backup_jobs": {
        "shop": {"schedule": "02:00", "pool": "shop"},
        "weekly": {"prune-backups": {"keep-last": 2}},
        "old": "absent",
    },
    "ha_rules": {"left": {"nodes": "pve1,pve2"}},
    "mappings": {"pci": {"gpu": {"map": [GPU]}}, "usb": {"key": {"description": "Key"}}, "dir": {"share": "absent"}},
}


def begin(sim):
    sim.reset()
    sim.add_backup_job("weekly", all=1)
    sim.add_backup_job("old", pool="other")
    sim.add_mapping("usb", "key")
    sim.add_mapping("dir", "share")
    sim.set_ha(add_vm(sim), "stopped")
    if sim.cluster.major >= 9:
        sim.add_ha_rule("left", 101, nodes="pve1")
    sim.clear_requests()


@both_releases
@pytest.mark.parametrize("drop", ["before", "after"])
def test_one_more_run_finishes_a_run_that_was_interrupted_at_any_write(sim, run, clock, drop):
    begin(sim)
    run("cluster", **DECLARED)
    expected, places = objects_of(sim), [nth for nth, each in enumerate(sim.requests, 1) if each.is_write]
    assert len(places) == 11
    for nth in places:
        begin(sim)
        sim.interrupt(nth, drop)
        with clock.hurried():
            result = run.attempt("cluster", **DECLARED, wait_timeout=1)
        assert "perhaps done" in result["msg"]
        assert result["changed"]
        sim.heal()
        run("cluster", **DECLARED)
        assert objects_of(sim) == expected


@both_releases
@pytest.mark.parametrize("drop", ["before", "after"])
def test_a_run_that_loses_any_one_reply_reports_just_what_an_undisturbed_one_does(sim, run, drop):
    begin(sim)
    undisturbed = run("cluster", **DECLARED)
    expected = objects_of(sim)
    for nth in range(1, len(sim.writes) + 1):
        begin(sim)
        sim.intercept(where=lambda request: request.is_write, nth=nth, drop=drop)
        assert run("cluster", **DECLARED) == undisturbed
        assert objects_of(sim) == expected


def test_an_object_that_someone_creates_at_the_same_moment_is_taken_over(sim, run):
    sim.intercept("POST", "/pools", before=lambda _: sim.add_pool("shop", "Theirs"))
    result = run("cluster", pools={"shop": {"comment": "Ours"}})
    assert changes(result) == {"pools.shop.comment": ("Theirs", "Ours")}


def test_an_object_that_someone_deletes_at_the_same_moment_is_no_change(sim, run):
    sim.intercept("DELETE", "/pools", before=lambda _: sim.call("root", "DELETE", "/pools", poolid="other"))
    assert not run("cluster", pools={"other": "absent"})["changed"]


def test_a_stale_digest_keeps_the_other_writers_edit(sim, run):
    sim.add_mapping("dir", "share")
    theirs = ["node=pve2,path=/srv/other"]
    sim.intercept("PUT", before=lambda _: sim.call("root", "PUT", "/cluster/mapping/dir/share", map=theirs))
    run("cluster", mappings={"dir": {"share": {"description": "Ours"}}})
    assert sim.mappings("dir")["share"] == {"map": theirs, "description": "Ours"}


def test_an_object_that_gains_a_user_during_the_run_is_not_deleted(sim, run):
    sim.add_backup_job("old", 555)
    sim.intercept("POST", "/pools", before=lambda _: add_vm(sim, 555))
    message = run.error("cluster", pools=["shop"], backup_jobs={"old": "absent"})
    assert "used by the guest 555" in message
    assert "Already done: create the pool shop." in message
    assert "old" in sim.backup_jobs()


def test_harm_that_appears_during_the_run_stops_it(sim, run):
    sim.intercept("POST", "/pools", before=lambda _: sim.add_backup_job("old", all=1))
    sim.add_backup_job("nightly", all=1)
    message = run.error("cluster", pools=["shop"], backup_jobs={"nightly": {"mode": "stop"}, "old": "absent"})
    assert "would now delete the backup job old, which the plan did not show" in message
    assert "old" in sim.backup_jobs()


def test_a_write_without_effect_fails(sim, run):
    sim.intercept("PUT", "/pools", status=200, body='{"data": null}')
    assert "pools.team.comment is unset, wanted Ours" in run.error("cluster", pools={"team": {"comment": "Ours"}})


def test_a_run_stops_at_work_that_its_approved_plan_lacks(sim):
    declared = read_objects({"pools": {"shop": {}, "team": {"comment": "absent"}}})
    saved = on_cluster(sim, lambda cluster: ReviewedPlan.of(plan_objects(cluster, declared))).as_data()
    sim.call("root", "PUT", "/pools", poolid="team", comment="Theirs")
    approved = ClusterRun(declared, reviewed=replace(ReviewedPlan.from_data(saved), approval=Approval("plan")))

    def apply(cluster):
        with pytest.raises(Failure, match=r"would now also change pools\.team\.comment"):
            approved.apply(cluster)

    on_cluster(sim, apply)
    assert sim.pools()["team"] == "Theirs"
