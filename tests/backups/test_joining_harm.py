"""A job prunes all of a member's backups on its storage, so joining one can be harm to data."""

from dataclasses import replace

import pytest

from tests.support.evacuation import evacuate
from tests.support.fleet_objects import JOB, NEW, Site, paths
from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import converges, is_settled
from tests.support.restores import lose
from tests.support.role import play_role
from tools.lab import add_templates

HARM = "shorten the retention of existing backups on local, by the backup job nightly"
KEEP_TWO = {"prune-backups": "keep-last=2"}
# The job's selection, and the declaration that makes the guest 101 its member.
WAYS = {
    "list": ({"vmid": "300"}, {"backup_jobs": ["nightly"]}),
    "all": ({"all": 1, "exclude": "101"}, {"backup_jobs": ["nightly"]}),
    "pool": ({"pool": "team"}, {"pool": "team"}),
}
JOINS = {"web": {"vmid": 101, "backup_jobs": ["nightly"]}}


@pytest.fixture
def site(run, tmp_path):
    return Site(run, tmp_path / "plan.json")


@pytest.fixture(params=WAYS)
def joins(request, sim):
    """Add the job, and return the options with which a guest joins it."""
    selection, options = WAYS[request.param]
    sim.add_backup_job("nightly", **selection, **KEEP_TWO)
    return options


def is_harm(site, hosts=JOINS):
    site.plan(hosts, who="admin", guest_plan_fail_on="data_loss")
    assert (HARM in site.output) == ("harm to data" in site.complaints.get("web", ""))
    return HARM in site.output


def listings(sim):
    return [path for path in paths(sim.requests) if path.endswith("/content")]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_plan_shows_it_and_a_saved_one_is_applied(sim, site, joins, kind, add):
    sim.add_backup(add(sim, 101, "web"))
    hosts = {"web": {"type": kind, "vmid": 101, **joins}}
    assert is_harm(site, hosts)
    assert site.apply(hosts) == {}
    assert not is_harm(site, hosts)
    assert "1 as declared" in site.output


def test_a_saved_plan_that_lacks_it_is_refused(sim, site, joins):
    hosts = {"web": {"vmid": add_vm(sim), **joins}}
    assert not is_harm(site, hosts)
    sim.add_backup(101)
    assert f"it would {HARM}, which was not planned" in site.refusal(hosts)


def test_a_login_that_cannot_list_backups_is_warned_and_its_plan_holds_if_there_are_none(sim, run, site, joins):
    (warning,) = run("guest", check=True, who="auditor", vmid=add_vm(sim), **joins)["warnings"]
    assert "cannot see whether the job would prune backups that are on local" in warning
    site.converges({"web": {"vmid": 101, **joins}})


@pytest.mark.parametrize(
    ("job", "of_storage", "expected"),
    [
        ({}, None, False),
        ({}, "keep-daily=3", True),
        ({"prune-backups": "keep-all=1"}, "keep-daily=3", False),
        ({**KEEP_TWO, "remove": 0}, None, False),
        ({**KEEP_TWO, "storage": "pbs"}, None, False),
    ],
)
def test_only_a_job_that_prunes_that_storage_does_it(sim, site, job, of_storage, expected):
    sim.add_backup(add_vm(sim))
    sim.add_backup_server()
    sim.cluster.storages.by_name["local"].prune_backups = of_storage or ""
    sim.add_backup_job("nightly", 300, **job)
    assert is_harm(site) == expected


def test_the_retention_of_the_node_counts_if_neither_job_nor_storage_has_one(sim, site):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", 300)
    sim.set(vzdump_conf=KEEP_TWO)
    assert is_harm(site)


@pytest.mark.parametrize("idle", [{"enabled": 0}, {"node": "pve2"}])
def test_a_job_that_does_not_run_for_the_guest_prunes_nothing(sim, site, idle):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", pool="team", **KEEP_TWO, **idle)
    assert not is_harm(site, {"web": {"vmid": 101, "pool": "team"}})


def test_the_node_counts_to_which_the_guest_migrates(sim, site):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", pool="team", **KEEP_TWO)
    assert not is_harm(site, {"web": {"vmid": 101, "pool": "team", "node": "pve2", "migrate": True}})


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"vmid": "101", **KEEP_TWO}, False),
        ({"pool": "team", "prune-backups": "keep-last=1"}, False),
        ({"vmid": "101", "prune-backups": "keep-last=9"}, True),
        ({"vmid": "101", "enabled": 0, **KEEP_TWO}, True),
        ({"vmid": "300", **KEEP_TWO}, True),
    ],
)
def test_backups_that_another_job_prunes_as_far_lose_nothing(sim, site, other, expected):
    sim.add_backup(add_vm(sim, pool="team"))
    sim.add_backup_job("older", **other)
    sim.add_backup_job("nightly", 300, **KEEP_TWO)
    assert is_harm(site) == expected


def test_protected_and_renamed_backups_and_those_of_other_guests_are_safe(sim, site):
    protected = sim.add_backup(add_vm(sim), protected=True)
    sim.add_backup(add_vm(sim, 102, "db"))
    renamed = sim.cluster.storages.put("pve1", "local:backup/vzdump-qemu-101-before-upgrade.vma.zst", 1024)
    renamed.archive = replace(sim.cluster.storages.volume("pve1", protected).archive, protected=False)
    sim.add_backup_job("nightly", 300, **KEEP_TWO)
    assert renamed.volid in sim.backups(101)
    assert not is_harm(site)


def test_backups_on_a_backup_server_count(sim, site):
    sim.add_backup_server()
    sim.add_backup(add_vm(sim), "pbs")
    sim.add_backup_job("nightly", 300, storage="pbs", **KEEP_TWO)
    site.plan(JOINS, who="admin")
    assert HARM.replace("local", "pbs") in site.output


def test_a_safeguard_allows_it_and_a_member_costs_no_listing(sim, run, joins):
    sim.add_backup(add_vm(sim))
    converges(run, "guest", checker="admin", vmid=101, safeguard=True, **joins)
    assert is_settled(run, "guest", vmid=101, **joins)
    assert listings(sim) == []


def test_a_new_guest_costs_no_listing_of_its_own(sim, run, joins):
    add_templates(sim)
    run("guest", name="web", **NEW, **joins)
    assert [each.path for each in sim.requests if each.path.endswith("/content") and "vmid" in each.params] == []


def test_a_login_that_sees_no_job_changes_the_pool_without_asking_for_them(sim, run):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", pool="team", **KEEP_TWO)
    sim.add_token("mover", {"/vms": ["VM.Audit", "VM.Allocate"], "/pool": ["Pool.Audit", "Pool.Allocate"]})
    sim.clear_requests()
    result = run("guest_placement", who="mover", vmid=101, pool="team")
    assert sim.guest(101).pool == "team"
    assert not result.get("warnings")
    assert "GET /cluster/backup" not in paths(sim.requests)


def test_the_role_s_tasks_may_do_what_its_plan_has_shown(sim, run, joins):
    sim.add_backup(add_vm(sim))
    result, _ = play_role(run, {"vmid": 101, **joins})
    assert not result.get("failed"), result
    assert is_settled(run, "guest", vmid=101, **joins)


def test_an_approved_creation_that_was_interrupted_is_finished(sim, site):
    add_templates(sim)
    sim.add_backup_job("nightly", 300, **KEEP_TWO)
    hosts = {"web": {**JOINS["web"], **NEW}}
    site.plan(hosts)
    sim.intercept("PUT", "/cluster/backup/nightly", status=403, body='{"data": null}')
    assert "could not add it to the backup job" in site.apply(hosts)["web"]
    sim.add_backup(101)
    assert site.apply(hosts) == {}
    assert sim.backup_jobs()["nightly"]["vmid"] == "300,101"


MOVES = {"vmid": 101, "node": "pve2", "migrate": True}
OF_PVE2 = {"node": "pve2", "storage": "pbs", **KEEP_TWO}
ON_SERVER = HARM.replace("local", "pbs")


def add_backed_up_vm(sim, **config):
    sim.add_backup_server()
    sim.add_backup(add_vm(sim, **config), "pbs")


@pytest.mark.parametrize(
    ("selection", "pool", "joining"),
    [
        ({"all": 1}, None, {}),
        ({"vmid": "101"}, None, {}),
        ({"pool": "team"}, "team", {}),
        ({"pool": "team"}, None, {"pool": "team"}),
        ({"vmid": "300"}, None, {"backup_jobs": ["nightly"]}),
    ],
)
def test_a_migration_to_the_node_of_a_job_shows_it_and_its_saved_plan_is_applied(sim, site, selection, pool, joining):
    add_backed_up_vm(sim, pool=pool)
    sim.add_backup_job("nightly", **selection, **OF_PVE2)
    hosts = {"web": {**MOVES, **joining}}
    site.plan(hosts, who="admin")
    assert ON_SERVER in site.output
    assert site.apply(hosts) == {}
    assert sim.guest(101).node == "pve2"


def test_an_evacuation_to_the_node_of_a_job_shows_it(sim, run):
    add_backed_up_vm(sim)
    sim.add_backup_job("nightly", all=1, **OF_PVE2)
    done = evacuate(run, {"web": {"node": "pve1", "migrate": True}})
    assert ON_SERVER in done.plan
    assert sim.guest(101).node == "pve2"


@pytest.mark.parametrize(
    "jobs",
    [
        [{"all": 1, "node": None}],
        [{"all": 1, "exclude": "101"}],
        [{"pool": "team"}],
        [{"all": 1}, {"all": 1, "node": "pve1"}],
    ],
)
def test_a_migration_that_brings_no_shorter_retention_shows_none_and_lists_no_backup(sim, site, jobs):
    add_backed_up_vm(sim)
    for index, job in enumerate(jobs):
        sim.add_backup_job(f"job{index}", **{key: value for key, value in {**OF_PVE2, **job}.items() if value})
    site.plan({"web": MOVES}, who="admin")
    assert "retention" not in site.output
    assert listings(sim) == []


@pytest.mark.parametrize(
    ("found", "declared", "options"),
    [
        ({"pool": "team"}, {"every": {**JOB, "all": True, "storage": "pbs", **KEEP_TWO}}, {"pool": "team"}),
        ({"all": 1, "node": "pve2"}, {"nightly": {"node": "absent"}}, MOVES),
    ],
)
def test_a_guest_s_change_and_a_job_s_do_not_excuse_each_other(sim, site, found, declared, options):
    add_backed_up_vm(sim)
    sim.add_backup_job("nightly", **found, storage="pbs", **KEEP_TWO)
    hosts = {"web": {"vmid": 101, **options, "cluster": {"backup_jobs": declared}}}
    site.plan(hosts, who="admin")
    assert "shorten the retention of existing backups on pbs" in site.output
    assert site.apply(hosts) == {}


def test_a_job_that_the_guest_only_passes_on_its_way_excuses_nothing(sim, site):
    add_backed_up_vm(sim)
    for node in ("pve1", "pve2"):
        sim.add_backup_job(f"of-{node}", **{**OF_PVE2, "pool": "team", "node": node})
    hosts = {"web": {**MOVES, "pool": "team"}}
    site.plan(hosts, who="admin")
    assert ON_SERVER.replace("nightly", "of-pve2") in site.output
    assert site.apply(hosts) == {}
    assert (sim.guest(101).node, sim.guest(101).pool) == ("pve2", "team")


@pytest.mark.parametrize("is_new", [False, True])
def test_a_job_that_the_run_creates_on_the_old_node_excuses_nothing(sim, site, is_new):
    add_backed_up_vm(sim)
    jobs = {"early": {**JOB, **OF_PVE2, "all": True, "node": "pve1"}}
    if is_new:
        jobs["nightly"] = {**JOB, **OF_PVE2, "all": True}
    else:
        sim.add_backup_job("nightly", all=1, **OF_PVE2)
    hosts = {"web": {**MOVES, "cluster": {"backup_jobs": jobs}}}
    site.plan(hosts, who="admin")
    assert ON_SERVER in site.output
    assert site.apply(hosts) == {}
    assert sim.guest(101).node == "pve2"


@pytest.mark.parametrize(
    ("selection", "leaving"),
    [
        ({"all": True, "node": "pve1"}, MOVES),
        ({"pool": "team"}, {"pool": "absent"}),
        ({"all": True}, {"state": "absent"}),
    ],
)
def test_a_new_job_shows_it_for_a_guest_that_leaves_in_the_same_run(sim, site, selection, leaving):
    add_backed_up_vm(sim, pool="team")
    job = {**JOB, "storage": "pbs", **KEEP_TWO, **selection}
    hosts = {"web": {"vmid": 101, **leaving, "cluster": {"backup_jobs": {"nightly": job}}}}
    site.plan(hosts, who="admin")
    assert ON_SERVER in site.output
    assert site.apply(hosts) == {}
    assert "nightly" in sim.backup_jobs()


def test_a_run_is_not_stopped_by_a_step_that_is_without_a_job(sim, site):
    """The run plans again after leaving the pool, and then knows nothing of that pool's job."""
    sim.call("root", "POST", "/pools", poolid="former")
    add_backed_up_vm(sim, pool="former")
    sim.add_backup_job("former", pool="former", storage="pbs", **KEEP_TWO)
    sim.add_backup_job("nightly", pool="team", **OF_PVE2)
    hosts = {"web": {**MOVES, "pool": "team"}}
    site.plan(hosts, who="admin")
    assert ON_SERVER in site.output
    assert site.apply(hosts) == {}
    assert (sim.guest(101).node, sim.guest(101).pool) == ("pve2", "team")


RESTORED = {"vmid": 101, "restore": {"backup": "latest"}}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(("kind", "planner"), [("vm", "admin"), ("ct", "admin"), ("vm", "auditor")])
def test_a_restored_guest_that_joins_a_job_shows_it_and_its_saved_plan_is_applied(sim, site, kind, planner):
    lose(sim, type=kind, storage="local")
    sim.add_backup_job("nightly", 300, **KEEP_TWO)
    hosts = {"web": {**RESTORED, "type": kind, "backup_jobs": ["nightly"]}}
    site.plan(hosts, who=planner)
    assert HARM in site.output
    assert site.apply(hosts) == {}
    assert sim.backup_jobs()["nightly"]["vmid"] == "300,101"


@pytest.mark.parametrize("selection", [{"vmid": "101"}, {"all": 1}, {"pool": "team"}])
def test_a_restored_guest_that_returns_to_its_job_shows_none(sim, site, selection):
    lose(sim, storage="local", pool="team")
    sim.add_backup_job("nightly", **selection, **KEEP_TWO)
    assert not is_harm(site, {"web": {**RESTORED, "pool": "team", "backup_jobs": ["nightly"]}})


@pytest.mark.parametrize("selection", [{"all": 1}, {"pool": "team"}])
@pytest.mark.parametrize(("vmid", "expected"), [(102, True), (103, False)])
def test_a_restore_under_another_vmid_shows_it_for_that_id_s_backups(sim, site, selection, vmid, expected):
    backup = lose(sim, storage="local")
    lose(sim, 102, "db", storage="local")
    sim.add_backup_job("nightly", **selection, **KEEP_TWO)
    assert is_harm(site, {"web": {"vmid": vmid, "restore": {"backup": backup, "pool": "team"}}}) == expected
