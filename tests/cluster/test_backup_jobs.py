"""Backup jobs as objects of the cluster."""

import pytest

from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

SHORTER = ["shorten the retention of the backup job nightly"]


def nightly(**settings):
    return {"backup_jobs": {"nightly": settings}}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_every_sort_of_value_is_set_and_unset(sim, run):
    sim.add_backup_job("nightly", 101)
    before = sim.backup_jobs()
    settings = {
        "comment": "Größe: 100%",
        "node": "pve2",
        "mode": "Stop",
        "compress": False,
        "enabled": False,
        "protected": True,
        "notes-template": "{{guestname}} on {{node}}",
        "exclude-path": ["/tmp/*", "/var/cache"],
        "fleecing": {"enabled": True, "storage": "local-lvm"},
        "performance": {"max-workers": 4},
        "prune_backups": "keep-last=3",
        "mailto": ["a@example.com", "b@example.com"],
        "bwlimit": 0,
    }
    converges(run, "cluster", **nightly(**settings))
    assert len(sim.backup_jobs()["nightly"]) == len(settings) + 3
    converges(run, "cluster", **nightly(**dict.fromkeys(settings, "absent")))
    assert sim.backup_jobs() == before


def test_an_edit_sends_only_what_differs_and_keeps_the_members(sim, run):
    sim.add_backup_job("nightly", 101, 102, schedule="mon..fri 02:30")
    result = converges(run, "cluster", **nightly(schedule="Mon,Tue,wed..friday 2:30", storage="local", mode="stop"))
    assert result["sent"] == [("nightly", {"mode": "stop"})]
    assert sim.backup_jobs()["nightly"]["vmid"] == "101,102"


def test_a_job_that_needs_members_is_pending_on_every_run(sim, run):
    for check in (True, False, False):
        result = run("cluster", check=check, **nightly(schedule="02:00"))
        assert result["pending"] == ["backup_jobs.nightly"]
        assert "guest_backup_jobs" in result["warnings"][0]
        assert not result["changed"]
    assert sim.writes == []


@pytest.mark.parametrize(
    ("found", "declared", "harms"),
    [
        ("keep-daily=7", {"prune-backups": {"keep-daily": 3}}, SHORTER),
        ("keep-daily=7", {"prune-backups": {"keep-daily": 14}}, []),
        ("keep-daily=7", {"prune-backups": {"keep-weekly": 4}}, []),
        ("keep-daily=7", {"prune-backups": "keep-weekly=4"}, SHORTER),
        ("keep-daily=7,keep-last=2", {"prune-backups": {"keep-last": "absent"}}, SHORTER),
        ("keep-daily=7", {"prune-backups": {"keep-all": True}}, []),
        ("keep-daily=7", {"prune-backups": {"keep-daily": 0}}, []),
        ("keep-daily=7", {"prune-backups": {"keep-daily": 3}, "remove": False}, []),
        ("keep-daily=7", {"prune-backups": "absent"}, []),
        ("keep-all=1", {"prune-backups": {"keep-yearly": 99}}, SHORTER),
        (None, {"prune-backups": {"keep-daily": 7}}, SHORTER),
    ],
)
def test_a_shorter_retention_is_harm(sim, run, found, declared, harms):
    sim.add_backup_job("nightly", all=1, **({"prune-backups": found} if found else {}))
    assert run("cluster", check=True, who="auditor", **nightly(**declared))["harms"] == harms
    assert converges(run, "cluster", **nightly(**declared))["harms"] == harms


@pytest.mark.parametrize(("of_storage", "harms"), [("keep-daily=3", SHORTER), ("keep-daily=9", [])])
def test_without_its_own_retention_a_job_has_that_of_its_storage(sim, run, of_storage, harms):
    sim.cluster.storages.by_name["local"].prune_backups = of_storage
    sim.add_backup_job("nightly", all=1, **{"prune-backups": "keep-daily=7"})
    assert converges(run, "cluster", **nightly(**{"prune-backups": "absent"}))["harms"] == harms


def test_a_mapping_patches_the_retention(sim, run):
    sim.add_backup_job("nightly", all=1, **{"prune-backups": "keep-daily=7"})
    result = converges(run, "cluster", **nightly(prune_backups={"keep_weekly": 4}))
    assert changes(result) == {"backup_jobs.nightly.prune-backups": ("keep-daily=7", "keep-daily=7,keep-weekly=4")}
    assert is_settled(run, "cluster", **nightly(prune_backups="keep-weekly=4,keep-last=0,keep-daily=7"))


@pytest.mark.parametrize(
    ("found", "declared", "dropped"),
    [
        ({"vmid": "101"}, {"all": True}, "vmid"),
        ({"all": 1, "exclude": "101"}, {"pool": "team"}, "exclude"),
        ({"pool": "team"}, {"all": True}, "pool"),
    ],
)
def test_the_diff_shows_the_selection_that_a_new_one_replaces(sim, run, found, declared, dropped):
    sim.add_backup_job("nightly", **found)
    result = converges(run, "cluster", **nightly(**declared))
    assert changes(result)[f"backup_jobs.nightly.{dropped}"] == (found[dropped], None)
    assert dropped not in sim.backup_jobs()["nightly"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"schedule": 150}, 'write "2:30"'),
        ({"schedule": "0 2 * * *"}, "not cron's five fields"),
        ({"schedule": "absent"}, "schedule: cannot be 'absent'"),
        ({"vmid": [101]}, "members stay with the guests"),
        ({"all": False}, "would cover no guest"),
        ({"all": True, "pool": "team"}, "Keep one."),
        ({"pool": "taem"}, "Did you mean team?"),
        ({"node": "pve9"}, "no node 'pve9'"),
        ({"storage": "missing"}, "the cluster has no storage missing"),
        ({"storage": "local-lvm"}, "does not hold the content backup"),
        ({"prune-backups": {"keep-dayly": 7}}, "Did you mean keep-daily?"),
        ({"prune-backups": {"keep-all": True, "keep-last": 1}}, "keep-all excludes every count"),
        ({"notes-template": "{{name}}"}, "no variable but"),
        ({"fleecing": True}, "needs a storage"),
        ({"notification-policy": "never"}, "ended with Proxmox VE 8"),
    ],
)
def test_a_mistake_is_refused_before_any_write(sim, run, declared, expected):
    sim.add_backup_job("nightly", all=1)
    assert expected in refusal(run, "cluster", **nightly(**declared))


def test_a_script_takes_root(sim, run):
    sim.add_backup_job("nightly", all=1)
    declared = {**nightly(script="/usr/local/bin/hook"), "pools": ["shop"]}
    assert "another login" in run("cluster", check=True, who="auditor", **declared)["warnings"][0]
    assert "only root@pam" in run.error("cluster", **declared)
    assert "shop" not in sim.pools()
    run("cluster", who="root", **declared)
    assert sim.backup_jobs()["nightly"]["script"] == "/usr/local/bin/hook"


def test_a_job_is_not_deleted_while_it_backs_up_a_listed_guest_even_an_unseen_one(sim, run):
    sim.add_backup_job("nightly", add_vm(sim), 555)
    sim.add_token("blind", {"/": ["Sys.Audit", "Sys.Modify"]})
    assert "used by the guest 101." in run.error("cluster", who="blind", backup_jobs={"nightly": "absent"})
    run("cluster", **nightly(enabled=False))
    converges(run, "cluster", backup_jobs={"nightly": "absent"})
    assert sim.backup_jobs() == {}


def test_a_disabled_job_keeps_its_members(sim, run):
    sim.add_backup_job("nightly", add_vm(sim), add_vm(sim, 102, "db"), enabled=0)
    assert "used by the guest 101" in refusal(run, "cluster", backup_jobs={"nightly": "absent"})


@pytest.mark.parametrize("job", ["absent", {"pool": "team"}, {"enabled": False}])
def test_the_guests_that_lose_their_only_job_are_named(sim, run, job):
    sim.add_backup_job("nightly", all=1)
    sim.add_backup_job("other", add_vm(sim))
    add_vm(sim, 102, "db")
    result = run("cluster", backup_jobs={"nightly": job})
    assert result["warnings"] == ["backup_jobs.nightly: after this change, no job backs up the guest 102."]


PRUNING = {"schedule": "02:00", "prune-backups": "keep-last=1"}
TAKES_OVER = ["shorten the retention of existing backups on local, by the backup job nightly"]


@pytest.mark.parametrize(
    ("declared", "other_job", "harms"),
    [
        ({"all": True}, None, TAKES_OVER),
        ({"pool": "team"}, None, TAKES_OVER),
        ({"pool": "other"}, None, []),
        ({"all": True, "enabled": False}, None, []),
        ({"all": True, "node": "pve2"}, None, []),
        ({"all": True, "remove": False}, None, []),
        ({"all": True, "prune-backups": "keep-all=1"}, None, []),
        ({"all": True}, "keep-last=1", []),
        ({"all": True}, "keep-last=9", TAKES_OVER),
    ],
)
def test_a_new_job_that_prunes_existing_backups_is_harm(sim, run, declared, other_job, harms):
    sim.add_backup(add_vm(sim, pool="team"))
    add_vm(sim, 102, "db", pool="other")
    if other_job:
        sim.add_backup_job("older", 101, **{"prune-backups": other_job})
    assert run("cluster", **nightly(**{**PRUNING, **declared}))["harms"] == harms


@pytest.mark.parametrize(
    ("found", "declared"),
    [
        ({"vmid": "102"}, {"all": True}),
        ({"all": 1, "storage": "shared"}, {"storage": "local"}),
        ({"all": 1, "enabled": 0}, {"enabled": True}),
        ({"all": 1, "node": "pve2"}, {"node": "absent"}),
    ],
)
def test_a_job_that_turns_to_other_guests_or_another_storage_prunes_their_backups(sim, run, found, declared):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", **found, **{"prune-backups": "keep-last=1"})
    assert run("cluster", **nightly(**declared))["harms"] == TAKES_OVER


@pytest.mark.parametrize("declared", [{"enabled": False}, {"enabled": True, "comment": "all"}, {"node": "pve1"}])
def test_a_job_that_reaches_no_further_guest_does_no_harm(sim, run, declared):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("nightly", all=1, **{"prune-backups": "keep-last=1"})
    assert run("cluster", **nightly(**declared))["harms"] == []


@pytest.mark.parametrize("elsewhere", [{"node": "pve2"}, {"dumpdir": "/srv/dumps"}])
def test_a_job_for_another_node_or_folder_has_not_pruned_a_guest_s_backups(sim, run, elsewhere):
    sim.add_backup(add_vm(sim))
    sim.add_backup_job("older", all=1, **elsewhere, **{"prune-backups": "keep-last=1"})
    assert run("cluster", **nightly(**PRUNING, all=True))["harms"] == TAKES_OVER


def test_a_login_that_cannot_list_backups_is_told_that_its_plan_may_lack_that_harm(sim, run):
    add_vm(sim)
    result = run("cluster", check=True, who="auditor", **nightly(**PRUNING, all=True))
    assert "cannot see whether the job would prune backups that are on local" in result["warnings"][0]
