"""guest_cluster in the playbooks: objects come before the guests that name them, and go after the last has left."""

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_cluster
from tests.pvesim import Simulator
from tests.support.doctor import Advice
from tests.support.doors import Doors
from tests.support.fleet_objects import JOB, MEMBER, NEW, OBJECTS, PURGED, Site, existing, members, paths, with_options
from tests.support.ha import add_guest
from tests.support.modules import Modules
from tests.support.pveum import Account
from tests.support.role import play_role
from tests.support.saved_plans import prepare, take_turns
from tools.lab import add_templates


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


@pytest.mark.parametrize(
    ("declared", "summary"),
    [({"cluster": {"pools": {"shop": {}}}}, "1 created, 0 changed, 0 deleted."), (MEMBER, "not finished.")],
)
def test_a_failed_guest_leaves_only_those_objects_unfinished_that_wait_for_it(sim, site, declared, summary):
    hosts = existing(sim, 101)
    hosts["guest101"].update(declared, config={"cores": 3})
    sim.intercept("POST", "*/101/config", status=500, reason="out of order")
    assert list(site.apply(hosts, guest_plan_file=None)) == ["guest101"]
    assert site.summary.endswith(f"Cluster objects: {summary}")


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
