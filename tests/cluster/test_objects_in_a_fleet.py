"""guest_cluster in the playbooks: objects come before the guests that name them, and go after the last has left."""

import json

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_cluster
from tests.pvesim import Simulator
from tests.support.doctor import Advice
from tests.support.doors import Doors
from tests.support.fleet_objects import APART, JOB, NEW, Site, paths
from tests.support.ha import QUICK, add_guest, places
from tests.support.modules import Modules
from tests.support.pveum import Account
from tests.support.role import play_role
from tests.support.saved_plans import prepare, take_turns
from tools.lab import add_templates

OBJECTS = {
    "pools": {"shop": {"comment": "The shop"}},
    "backup_jobs": {"nightly": JOB},
    "mappings": {"usb": {"key": {"map": [{"node": "pve1", "id": "1234:5678"}]}}},
}
MEMBER = {"pool": "shop", "backup_jobs": ["nightly"], "cluster": OBJECTS}
DB = {**NEW, "state": "started", "ha": {"rules": ["apart"]}, "cluster": APART}
PURGED = {"state": "absent", "purge": True}


@pytest.fixture
def site(sim, run, tmp_path):
    sim.set(**QUICK)
    add_templates(sim)
    return Site(run, tmp_path / "plan.json")


def members(sim, job="nightly"):
    return sorted(sim.guest(int(vmid)).name for vmid in sim.backup_jobs()[job]["vmid"].split(","))


def existing(sim, *vmids, **options):
    for vmid in vmids:
        add_guest(sim, vmid=vmid, **options)
    return {f"guest{vmid}": {"vmid": vmid} for vmid in vmids}


def with_options(hosts, **options):
    return {name: {**own, **options} for name, own in hosts.items()}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_an_empty_cluster_takes_one_run(sim, site):
    box = {"type": "ct", "clone": {"source": "debian-12-ct", "full": True}}
    web = {**NEW, "config": {"usb0": {"mapping": "key"}}, "state": "started"}
    site.converges({"web1": {**web, **MEMBER}, "web2": {**NEW, **MEMBER}, "box": {**box, **MEMBER}})

    assert "Cluster objects: 3 to create, 0 to change, 0 to delete." in site.plan_output
    assert "+backup_jobs.nightly.schedule: 02:00" in site.plan_output
    assert (
        site.applied
        == "Applied: 3 created, 0 changed, 0 destroyed, 0 failed. Cluster objects: 3 created, 0 changed, 0 deleted."
    )
    assert paths(site.writes)[:2] == ["POST /pools", "POST /cluster/mapping/usb"]
    assert members(sim) == ["box", "web1", "web2"]
    assert sim.backup_jobs()["nightly"]["schedule"] == "02:00"
    assert {guest.pool for guest in sim.guests().values() if not guest.is_template} == {"shop"}


def test_a_run_in_which_only_objects_change(sim, site):
    hosts = with_options(
        existing(sim, 101), cluster={"pools": {"shop": {}, "other": "absent", "team": {"comment": "x"}}}
    )
    site.converges(hosts)
    assert "0 to change, 0 to destroy, 1 as declared" in site.plan_output
    assert "Cluster objects: 1 to create, 1 to change, 1 to delete." in site.plan_output
    assert "the cluster's objects: delete the pool other" in site.plan_output
    assert sorted(sim.pools()) == ["shop", "team"]


def test_hosts_may_each_declare_some_objects(sim, site):
    hosts = existing(sim, 101, 102, 103)
    hosts["guest101"].update(cluster={"pools": {"shop": {}}}, backup_jobs=["nightly"])
    hosts["guest102"].update(cluster={"backup_jobs": {"nightly": JOB}, "pools": ["shop"]})
    hosts["guest103"].update(pool="shop")
    site.converges(hosts)
    assert members(sim) == ["guest101"]
    assert sim.guest(103).pool == "shop"


def test_two_hosts_that_declare_one_object_differently_are_refused(sim, site):
    hosts = existing(sim, 101, 102, 103, 104)
    hosts["guest101"].update(cluster={"pools": {"shop": {"comment": "a"}}})
    hosts["guest102"].update(cluster={"pools": {"shop": {"comment": "b"}}}, config={"cores": 3})
    hosts["guest103"].update(pool="shop")
    hosts["guest104"].update(config={"cores": 3})
    failed = site.apply(hosts, guest_plan_file=None)
    assert "pools.shop: the hosts guest101 and guest102 declare it differently" in failed["guest101"]
    assert failed["guest102"] == "guest102: not tried, as guest_cluster is refused. See guest101."
    assert failed["guest103"] == "guest103: not tried, as guest_cluster is refused. See guest101."
    assert {write.path for write in sim.writes} == {f"{sim.path(104)}/config"}


def test_a_guest_whose_objects_have_failed_is_not_touched(sim, site):
    hosts = existing(sim, 101, 102)
    hosts["guest101"].update(MEMBER, config={"cores": 3})
    hosts["guest102"].update(config={"cores": 3})
    sim.intercept("POST", "/cluster/mapping/usb", status=500, reason="out of order")
    failed = site.apply(hosts, guest_plan_file=None)
    assert list(failed) == ["guest101"]
    assert "not tried, as the cluster's objects failed before it" in failed["guest101"]
    assert "out of order" in failed["guest101"]
    assert site.summary.endswith("Cluster objects: not finished.")
    assert [write for write in sim.writes if "/101" in write.path or write.params.get("vms")] == []
    assert f"POST {sim.path(102)}/config" in paths(sim.writes)


def test_what_only_root_may_set_is_refused_before_the_first_member_is_created(sim, site):
    hosts = {"web": {**NEW, **MEMBER, "cluster": {**OBJECTS, "backup_jobs": {"nightly": {**JOB, "script": "/hook"}}}}}
    assert "only root@pam" in site.apply(hosts, guest_plan_file=None)["web"]
    assert sim.writes == []


def test_a_new_job_that_would_prune_its_first_member_s_backups_is_data_loss(sim, site):
    jobs = {"backup_jobs": {"nightly": {**JOB, "prune-backups": {"keep-last": 1}}}}
    hosts = with_options(existing(sim, 101), backup_jobs=["nightly"], cluster=jobs)
    sim.add_backup(101)
    site.plan(hosts)  # with a token that cannot list backups
    assert "it would shorten the retention of existing backups on local" in site.refusal(hosts)
    assert site.apply(hosts, guest_plan_file=None) == {}
    assert "shorten the retention of existing backups on local" in site.output
    assert members(sim) == ["guest101"]


@pytest.mark.parametrize("job", [{"all": 1}, {"pool": "team"}, {"vmid": "101", "enabled": 0}])
def test_no_job_is_deleted_that_a_host_still_names(sim, site, job):
    hosts = existing(sim, 101, pool="team")
    sim.add_backup_job("nightly", **job)
    hosts = with_options(hosts, backup_jobs=["nightly"], cluster={"backup_jobs": {"nightly": "absent"}})
    assert "is still named by guest101" in site.apply(hosts, guest_plan_file=None)["guest101"]
    assert sim.writes == []


def test_a_job_turns_to_a_pool_only_together_with_its_members(sim, site):
    hosts = existing(sim, 101)
    sim.add_backup_job("nightly", 101)
    hosts = with_options(hosts, backup_jobs=["nightly"], cluster={"backup_jobs": {"nightly": {"pool": "other"}}})
    assert "would back up only the pool other" in site.apply(hosts, guest_plan_file=None)["guest101"]
    assert sim.writes == []
    site.converges(with_options(hosts, pool="other"))
    assert "no job backs up" not in site.plan_warnings
    assert sim.backup_jobs()["nightly"]["pool"] == "other"


def test_no_disabled_rule_is_deleted_that_a_host_still_names(sim, site):
    hosts = existing(sim, 101, ha=True)
    sim.add_ha_rule("left", 101, nodes="pve1", disable=1)
    hosts = with_options(hosts, ha={"rules": ["left"]}, cluster={"ha_rules": {"left": "absent"}})
    assert "is still named by guest101" in site.apply(hosts, guest_plan_file=None)["guest101"]
    assert sim.writes == []


def test_a_job_without_members_waits_for_one(sim, site):
    hosts = with_options(existing(sim, 101), cluster={"backup_jobs": {"nightly": JOB}})
    assert site.apply(hosts, guest_plan_file=None) == {}
    assert sim.writes == []
    assert "backup_jobs.nightly is pending" in site.fleet.warnings[0]


@pytest.mark.parametrize("leaving", [PURGED, {"backup_jobs": {"nightly": "absent"}, "pool": "absent"}])
@pytest.mark.parametrize("job", [JOB, "absent"], ids=["declared", "absent"])
def test_the_last_members_leave_in_one_run(sim, site, leaving, job):
    hosts = existing(sim, 101, 102)
    site.converges(with_options(hosts, **MEMBER))
    site.converges(
        with_options(hosts, **leaving, cluster={"pools": {"shop": "absent"}, "backup_jobs": {"nightly": job}})
    )
    assert "the cluster's objects: delete the backup job nightly" in site.plan_output
    assert site.applied.endswith("Cluster objects: 0 created, 0 changed, 2 deleted.")
    assert paths(site.writes)[-1] == "DELETE /pools"
    assert sim.backup_jobs() == {}


def test_a_job_that_could_not_come_back_does_not_go_with_its_last_member(sim, site):
    hosts = with_options(existing(sim, 101), **PURGED, cluster={"backup_jobs": ["nightly"]})
    sim.add_backup_job("nightly", 101)
    refusal = site.apply(hosts, guest_plan_file=None)["guest101"]
    assert "a new backup job needs schedule" in refusal
    assert "It goes with its last member in this run" in refusal
    assert sim.writes == []


def test_guests_move_from_one_job_to_a_new_one_and_are_never_without(sim, site):
    hosts = existing(sim, 101, 102)
    sim.add_backup_job("old", 101, 102)
    jobs = {"backup_jobs": {"old": "absent", "nightly": JOB}}
    site.converges(with_options(hosts, backup_jobs={"old": "absent", "nightly": True}, cluster=jobs))
    assert paths(site.writes) == [
        "POST /cluster/backup",
        "PUT /cluster/backup/old",
        "PUT /cluster/backup/nightly",
        "DELETE /cluster/backup/old",
    ]


def test_a_job_outlasts_the_replacement_of_its_only_member(sim, site):
    hosts = with_options(existing(sim, 101), **PURGED)
    sim.add_backup_job("nightly", 101, comment="by hand")
    hosts["web"] = {**NEW, "backup_jobs": ["nightly"], "cluster": {"backup_jobs": {"nightly": {}}}}
    site.converges(hosts)
    assert "delete the backup job" not in site.plan_output
    assert members(sim) == ["web"]
    assert sim.backup_jobs()["nightly"]["comment"] == "by hand"


def test_a_last_member_deletes_no_job_that_the_plan_has_kept(sim, site):
    hosts = with_options(existing(sim, 101), backup_jobs={"nightly": "absent"}, cluster={"backup_jobs": ["nightly"]})
    sim.add_backup_job("nightly", 101, 9000)
    failed = site.apply(
        hosts, guest_plan_file=None, meanwhile=lambda: sim.call("root", "PUT", "/cluster/backup/nightly", vmid="101")
    )
    assert "the job's last member" in failed["guest101"]
    assert sim.backup_jobs()["nightly"]["vmid"] == "101"


@pytest.mark.parametrize("stays", [{}, {"pool": "shop"}], ids=["is a member", "joins"])
def test_an_object_that_a_guest_will_use_is_not_deleted(sim, site, stays):
    hosts = existing(sim, 101, 102)
    sim.add_pool("shop")
    sim.call("root", "PUT", "/pools", poolid="shop", vms="101" if stays else "101,102")
    hosts["guest101"].update(PURGED, cluster={"pools": {"shop": "absent"}})
    hosts["guest102"].update(stays)
    assert "pools.shop: cannot be deleted while it is used by" in site.apply(hosts, guest_plan_file=None)["guest101"]
    assert sim.writes == []


def test_nothing_is_deleted_after_a_guest_has_failed(sim, site):
    hosts = with_options(existing(sim, 101), config={"cores": 3}, cluster={"pools": {"other": "absent"}})
    failed = site.apply(hosts, guest_plan_file=None, meanwhile=lambda: sim.lose(101))
    assert "No object is deleted, as guest101 failed" in failed["guest101"]
    assert "other" in sim.pools()


class TestHaRules:
    def test_new_guests_choose_nodes_that_suit_their_new_rule(self, sim, site):
        site.converges({name: {**DB, "node": ["pve1", "pve2"], "config": {"memory": 16}} for name in ("db1", "db2")})
        assert "migrate" not in site.plan_output
        assert sorted(node for node, _ in places(sim).values()) == ["pve1", "pve2"]
        assert sim.ha_rules()["apart"] == {
            "type": "resource-affinity",
            "affinity": "negative",
            "resources": "vm:100,vm:101",
        }

    @pytest.mark.parametrize("count", [2, 3])
    def test_new_guests_on_one_node_are_parted_as_the_plan_shows(self, sim, site, count):
        sim.add_node("pve3")
        site.converges({f"db{number}": DB for number in range(count)})
        assert site.batches == [[f"db{number}"] for number in range(count)]
        assert len({node for node, _ in places(sim).values()}) == count

    def test_the_plan_shows_the_migration_of_guests_that_exist(self, sim, site):
        site.converges(with_options(existing(sim, 101, 102), ha={"rules": ["apart"]}, cluster=APART))
        assert "guest102: migrate the partner vm:101 to pve2" in site.plan_output
        assert sorted(node for node, _ in places(sim).values()) == ["pve1", "pve2"]

    def test_more_guests_than_nodes_are_refused_in_the_plan(self, site):
        site.plan({f"db{number}": DB for number in range(3)})
        assert "would keep 3 guests apart on 2 nodes" in site.complaints["db2"]

    def test_members_may_come_in_runs_of_their_own(self, sim, site):
        site.converges({"db1": DB})
        assert "only db1 joins it, so it is disabled until a second guest does" in site.plan_warnings
        assert sim.ha_rules()["apart"]["disable"]
        site.converges({"db2": {**DB, "node": "pve2"}})
        assert "disable" not in sim.ha_rules()["apart"]

    def test_a_rule_that_is_declared_disabled_stays_so(self, sim, site):
        rules = {"ha_rules": {"apart": {"affinity": "negative", "disable": True}}}
        site.converges({name: {**DB, "cluster": rules} for name in ("db1", "db2")})
        assert sim.ha_rules()["apart"]["disable"]
        assert "migrate" not in site.plan_output

    @pytest.mark.parametrize("sim", ["9.0", "9.2"], indirect=True)
    @pytest.mark.parametrize("leaving", [PURGED, {"ha": {"rules": {"apart": "absent"}}}, {"ha": "absent"}])
    @pytest.mark.parametrize("rules", [APART, {"ha_rules": {"apart": "absent"}}], ids=["declared", "absent"])
    def test_a_rule_goes_with_its_members(self, sim, site, leaving, rules):
        hosts = existing(sim, 101, 102, ha=True, running=False)
        sim.add_ha_rule("apart", 101, 102, affinity="negative")
        site.converges(with_options(hosts, **leaving, cluster=rules))
        assert "the cluster's objects: delete the HA rule apart" in site.plan_output
        assert "ha_rules.apart is deleted" in site.plan_warnings
        assert sim.ha_rules() == {}

    def test_a_rule_that_is_declared_absent_is_not_said_to_keep_one_member(self, sim, site):
        hosts = existing(sim, 101, 102, ha=True, running=False)
        sim.add_ha_rule("apart", 101, 102, affinity="negative")
        hosts = with_options(hosts, **PURGED, cluster={"ha_rules": {"apart": "absent"}})
        assert site.apply(hosts, guest_plan_file=None) == {}
        assert "one member" not in str(site.results)

    @pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
    def test_a_rule_for_nodes_comes_and_goes(self, sim, site):
        is_group = sim.release.startswith("8")
        joins, leaves = (
            ({"group": "east"}, {"group": "absent"})
            if is_group
            else ({"rules": ["east"]}, {"rules": {"east": "absent"}})
        )
        hosts = existing(sim, 101, 102)
        site.converges(with_options(hosts, ha=joins, cluster={"ha_rules": {"east": {"nodes": ["pve2"]}}}))
        assert "guest101: migrate the guest to pve2" in site.plan_output
        assert places(sim) == {101: ("pve2", True), 102: ("pve2", True)}
        site.converges(with_options(hosts, ha=leaves, cluster={"ha_rules": {"east": "absent"}}))
        assert {**sim.ha_rules(), **sim.ha_groups()} == {}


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


class TestFirewall:
    RULES = (
        {"type": "group", "action": "web"},
        {"type": "in", "action": "ACCEPT", "source": "+admins"},
        {"type": "in", "action": "ACCEPT", "source": "Monitor"},
    )

    @pytest.mark.parametrize("vmid", [None, 120])
    def test_a_new_guest_names_what_does_not_exist_yet(self, sim, site, vmid):
        firewall = {
            "enable": True,
            "ipsets": {"management": ["127.0.0.1"], "admins": ["192.0.2.0/28"]},
            "aliases": {"Monitor": "192.0.2.9"},
            "groups": {"web": {"rules": [{"type": "in", "action": "ACCEPT", "macro": "HTTPS"}]}},
        }
        web = {**NEW, "vmid": vmid, "firewall": {"enable": True, "rules": list(self.RULES)}}
        site.converges({"web": {**web, "cluster": {"firewall": firewall}}})
        assert "the cluster's objects: switch the firewall on" in site.plan_output
        assert len(sim.firewall(vmid or 100)["rules"]) == 3

        gone = {"ipsets": {"admins": "absent"}, "aliases": {"Monitor": "absent"}, "groups": {"web": "absent"}}
        assert "still used" in site.apply({"web": {**web, "cluster": {"firewall": gone}}}, guest_plan_file=None)["web"]
        site.converges({"web": {"firewall": {"rules": []}, "cluster": {"firewall": gone}}})
        assert site.applied.endswith("0 created, 0 changed, 3 deleted.")
        assert sim.security_groups() == {}


class TestClusters:
    def test_each_cluster_has_its_own_objects(self, sim):
        other = Simulator(task_seconds=0)
        doors = Doors(sim, other)
        doors.clear_requests, doors.writes = sim.clear_requests, []
        hosts = {}
        for name, cluster, address in zip(("near", "far"), (sim, other), doors.addresses):
            add_guest(cluster)
            hosts[name] = {"vmid": 101, "api_host": address, "cluster": {"pools": {"shop": {"comment": name}}}}
        prepared = prepare("apply", Modules(doors), hosts, "admin", False, {})
        take_turns(prepared, Modules(doors), "admin")
        assert "the cluster's objects at 127.0.0.1:2:\n+pools.shop: present" in prepared.output
        assert sim.pools()["shop"] == "near"
        assert other.pools()["shop"] == "far"
        other.reset()

    def test_two_addresses_of_one_cluster_share_them(self, sim, site):
        hosts = existing(sim, 101, 102)
        for own, node in zip(hosts.values(), ("pve1", "pve2")):
            own.update(api_host=f"{node}.test", cluster={"pools": {"shop": {"comment": node}}})
        assert "declare it differently" in site.apply(hosts, guest_plan_file=None)["guest101"]
        assert sim.writes == []


def test_the_doctor_names_the_privileges_for_the_objects(sim, run):
    add_templates(sim)
    account = Account(sim)
    hosts = {"web": {**NEW, **MEMBER}}
    advice = Advice(run, hosts, **account.options)
    assert ("Mapping.Modify", "/mapping/usb") in advice.lacks
    account.run(advice.commands)
    account.run(Advice(run, hosts, **account.options).commands)  # it sees the template only now
    assert Advice(run, hosts, **account.options).problems == []
    site = Site(run, None)
    assert site.apply(with_options(hosts, api_host="pve1", **account.options), who=None, guest_plan_file=None) == {}
    assert members(sim) == ["web"]


def test_the_role_refuses_a_guest_until_its_objects_are_as_declared(sim, run, site):
    hosts = with_options(existing(sim, 101), **MEMBER)
    refusal = play_role(run, hosts["guest101"])[0]["msg"]
    assert refusal.startswith("guest_cluster: the cluster differs in pools.shop, ")
    assert "Run the playbook steady.proxmox.apply first." in refusal
    assert sim.writes == []

    site.converges(hosts)
    result, _ = play_role(run, {**hosts["guest101"], "config": {"onboot": True}})
    assert not result["failed"]
    assert sim.config(101)["onboot"] == 1


def test_labelled_variables_merge_and_append():
    variables = {
        "guest_cluster": {"pools": {"old": "absent"}, "firewall": {"groups": {"web": {"rules+": [2]}}}},
        "guest_cluster__20": '{"pools": {"shop": {"comment": "b"}}}',
        "guest_cluster__10": {"pools": {"shop": {"comment": "a"}, "old": {}}, "firewall": {"groups": {"web": [1]}}},
    }
    assert read_cluster(variables, lambda values, _: values) == {
        "pools": {"shop": {"comment": "b"}, "old": "absent"},
        "firewall": {"groups": {"web": {"rules": [1, 2]}}},
    }


@pytest.mark.parametrize(
    ("declared", "reason"),
    [({"pool": {"shop": {}}}, "Did you mean pools?"), ({"backup_jobs": {"nightly": {"vmid": 101}}}, "members stay")],
)
def test_a_mistake_names_its_host(sim, site, declared, reason):
    failed = site.apply(with_options(existing(sim, 101), cluster=declared), guest_plan_file=None)
    assert failed["guest101"].startswith("guest_cluster of guest101: ")
    assert reason in failed["guest101"]
