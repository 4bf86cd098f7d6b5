"""guest_cluster in saved plans, and in the playbooks other than apply."""

import json

import pytest

from tests.support.fleet_objects import (
    MEMBER,
    NEW,
    OBJECTS,
    existing,
    members,
    paths,
    with_options,
)


class TestSavedPlans:
    @pytest.fixture
    def hosts(self, sim):
        return with_options(existing(sim, 101), cluster={"pools": {"shop": {"comment": "a"}}})

    def test_only_a_plan_with_work_on_objects_is_closed_to_older_releases(self, site, hosts):
        assert site.plan(hosts)["format"] == 2
        assert site.apply(hosts) == {}
        assert site.plan(hosts)["format"] == 1

    @pytest.mark.parametrize(
        ("now", "reason"),
        [
            ({"pools": {"shop": {"comment": "b"}}}, "pools.shop.comment"),
            ({"pools": {"shop": {"comment": "a"}, "team": "absent"}}, "it would delete the pool team"),
            ({"pools": {"shop": {}}}, "is no longer planned"),
            ({}, "no host declares them any more"),
        ],
    )
    def test_another_declaration_is_stale(self, site, hosts, now, reason):
        site.plan(hosts)
        assert reason in site.refusal(with_options(hosts, cluster=now))

    def test_a_plan_without_objects_approves_none(self, site, hosts):
        site.plan(with_options(hosts, cluster={}))
        assert "was not planned" in site.refusal(hosts)

    def test_a_change_after_the_approval_was_checked_stops_the_run(self, sim, site, hosts):
        hosts["guest101"]["cluster"]["pools"]["team"] = {"comment": "absent"}
        site.plan(hosts)
        failed = site.apply(hosts, meanwhile=lambda: sim.call("root", "PUT", "/pools", poolid="team", comment="theirs"))
        assert "since the plan was approved" in failed["guest101"]
        assert sim.pools()["team"] == "theirs"

    def test_damaged_objects_are_refused(self, site, hosts):
        saved = site.plan(hosts)
        site.file.write_text(json.dumps({**saved, "objects": [{"cluster": 1}]}))
        assert "is truncated, damaged or no saved plan" in site.refusal(hosts)

    def test_the_slices_of_a_job_each_keep_to_the_plan(self, sim, site):
        slices = [{name: {**own, **MEMBER}} for name, own in existing(sim, 101, 102).items()]
        artifacts = {}
        for job, hosts in enumerate(slices, 1):
            artifacts.update(site.artifacts(hosts, awx_job_id=job))
        assert [site.apply(hosts, **artifacts) for hosts in slices] == [{}, {}]
        assert members(sim) == ["guest101", "guest102"]


class TestOtherPlaybooks:
    def test_destroy_creates_and_changes_no_object(self, sim, site):
        hosts = with_options(existing(sim, 101), cluster={"pools": {"shop": {}, "team": {"comment": "x"}}})
        assert site.apply(hosts, playbook="destroy", guest_plan_file=None) == {}
        assert paths(sim.writes) == ["POST /nodes/pve1/qemu/101/status/shutdown", "DELETE /nodes/pve1/qemu/101"]

    def test_destroy_deletes_an_absent_object_after_its_last_guest(self, sim, site):
        hosts = with_options(existing(sim, 101, 102), cluster={"pools": {"team": "absent"}})
        sim.call("root", "PUT", "/pools", poolid="team", vms="101,102")
        assert site.apply({"guest101": hosts["guest101"]}, playbook="destroy", guest_plan_file=None) == {}
        assert "No object of the cluster is deleted" in site.fleet.warnings[0]
        assert site.apply({"guest102": hosts["guest102"]}, playbook="destroy", guest_plan_file=None) == {}
        assert "team" not in sim.pools()

    def test_restore_creates_the_objects_first_and_deletes_none(self, sim, site):
        hosts = existing(sim, 101)
        sim.add_backup(101)
        sim.lose(101)
        objects = {**OBJECTS, "pools": {"shop": {}, "team": "absent"}}
        hosts = with_options(hosts, **{**MEMBER, "cluster": objects})
        assert site.apply(hosts, playbook="restore", guest_plan_file=None) == {}
        assert paths(sim.writes)[0] == "POST /pools"
        assert sim.guest(101).pool == "shop"
        assert members(sim) == ["guest101"]
        assert "team" in sim.pools()

    def test_pruned_guests_count_as_having_left(self, sim, site):
        owned = {**NEW, **MEMBER, "owner": "shop", "purge": True}
        site.converges({"web1": owned, "spare": {**NEW, "owner": "shop"}})
        for hosts in ({"web2": owned}, {}):
            objects = OBJECTS if hosts else {"pools": {"shop": "absent"}, "backup_jobs": {"nightly": "absent"}}
            hosts["spare"] = {"owner": "shop", "purge": True, "cluster": objects}
            site.plan(hosts, guest_prune=True)
            assert ("delete the backup job" in site.output) == ("web2" not in hosts)
            assert site.apply(hosts, guest_plan_file=site.file, guest_prune=True) == {}
        assert sim.backup_jobs() == {}
        assert "shop" not in sim.pools()

    def test_evacuate_leaves_objects_alone(self, sim, site):
        hosts = with_options(existing(sim, 101), cluster={"pools": {"shop": {}}})
        assert site.apply(hosts, playbook="evacuate", guest_from="pve1") == {}
        assert sim.guest(101).node == "pve2"
        assert [each for each in sim.requests if each.path == "/pools"] == []

    def test_drift_reports_the_objects(self, sim, site, tmp_path):
        hosts = with_options(existing(sim, 101), **MEMBER)
        files = {f"guest_drift_{kind}": str(tmp_path / kind) for kind in ("html", "markdown", "metrics")}
        report = site.drift(hosts, **files)
        assert report["guests"]["guest101"]["status"] == "drifted"
        assert {"key": "backup_jobs.nightly", "declared": "present", "found": None} in report["objects"][
            "the cluster's objects"
        ]["differences"]
        assert "pools.shop.comment" in (tmp_path / "html").read_text()
        assert "pools.shop.comment" in (tmp_path / "markdown").read_text()
        assert "steady_proxmox_drift_clusters 1\n" in (tmp_path / "metrics").read_text()

        site.converges(hosts)
        assert site.drift(hosts)["objects"] == {"the cluster's objects": {"status": "in_sync"}}
        assert site.complaints == {}

        sim.call("root", "PUT", "/cluster/backup/nightly", schedule="03:00")
        site.drift(hosts)
        assert "the cluster's objects: backup_jobs.nightly.schedule: declared 02:00, found 03:00" in site.output
        assert site.complaints == {"guest101": "guest_cluster: not as declared; see the summary."}

    @pytest.mark.parametrize(
        ("objects", "gates"),
        [
            ({"pools": {"shop": {}}}, ["changes"]),
            ({"pools": {"team": "absent"}}, ["changes", "harm"]),
            ({"backup_jobs": {"nightly": {"prune-backups": {"keep-last": 1}}}}, ["changes", "harm", "data_loss"]),
        ],
    )
    def test_the_reports_and_the_gate_have_the_objects(self, sim, site, tmp_path, objects, gates):
        hosts = with_options(existing(sim, 101), cluster=objects)
        sim.add_backup_job("nightly", 101)
        files = {f"guest_plan_{kind}": str(tmp_path / kind) for kind in ("html", "markdown")}
        shut = []
        for gate in ("changes", "harm", "data_loss"):
            site.plan(hosts, guest_plan_fail_on=gate, **files)
            shut += [gate] if site.complaints else []
        assert shut == gates
        (kind,) = objects
        assert f"{kind}.{next(iter(objects[kind]))}" in (tmp_path / "html").read_text()
        assert f"{kind}.{next(iter(objects[kind]))}" in (tmp_path / "markdown").read_text()
