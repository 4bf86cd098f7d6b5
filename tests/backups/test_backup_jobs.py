"""Joining and leaving backup jobs, and what a destroy does to them."""

from contextlib import closing

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.module_utils._api.waiting import Waiter
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.backup.jobs import uncovered
from ansible_collections.steady.proxmox.plugins.module_utils._guest.cluster import Cluster
from tests.support.guests import add_ct, add_vm
from tests.support.logins import login
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

MODULE = "guest_backup_jobs"


@pytest.fixture(autouse=True)
def web(sim):
    add_vm(sim)


def test_it_joins_before_it_leaves_and_sends_only_the_list(sim, run):
    sim.add_backup_job("nightly", 300, 200, 300, mode="stop", **{"prune-backups": "keep-last=3"})
    sim.add_backup_job("daily", 101, 200, 101)
    before = sim.backup_jobs()
    result = converges(run, MODULE, vmid=101, jobs={"daily": "absent", "nightly": True})
    assert result["sent"] == [("nightly", {"vmid": "300,200,300,101"}), ("daily", {"vmid": "200"})]
    assert changes(result) == {"backup_jobs.daily": ("true", None), "backup_jobs.nightly": (None, "true")}
    assert sim.backup_jobs()["nightly"] == {**before["nightly"], "vmid": "300,200,300,101"}


def test_a_job_for_all_guests_stays_one(sim, run):
    sim.add_backup_job("rest", all=1)
    assert is_settled(run, MODULE, vmid=101, jobs=["rest"])
    assert converges(run, MODULE, vmid=101, jobs={"rest": False})["sent"] == [("rest", {"exclude": "101"})]
    assert converges(run, MODULE, vmid=101, jobs=["rest"])["sent"] == [("rest", {"delete": "exclude"})]
    assert sim.backup_jobs()["rest"]["all"]


def test_a_job_for_a_pool_follows_the_declared_pool_and_is_never_written(sim, run):
    sim.add_backup_job("teams", pool="team")
    assert "Declare pool: team" in refusal(run, MODULE, vmid=101, jobs=["teams"])
    assert [path for path, _ in converges(run, "guest", vmid=101, pool="team", backup_jobs=["teams"])["sent"]] == [
        "pools"
    ]
    assert "can exclude no guest" in refusal(run, MODULE, vmid=101, jobs={"teams": "absent"})
    converges(run, "guest", vmid=101, pool="absent", backup_jobs={"teams": "absent"})
    assert (sim.backup_jobs()["teams"]["pool"], bool(sim.guest(101).pool)) == ("team", False)


@pytest.mark.parametrize(
    ("jobs", "says"),
    [
        ({"own": "absent"}, "own: the guest is the job's last member"),
        (["nigthly"], "The cluster's jobs: nightly (Twin), own (Twin). Did you mean nightly?"),
        ({"weekly": "absent"}, "there is no backup job 'weekly'"),
        (["Twin"], "is the comment of the jobs nightly, own"),
        ({"nightly": {"schedule": "daily"}}, "nightly: {'schedule': 'daily'} is neither true nor absent"),
        ({"nightly:true": None}, "nightly: true"),
        ([{"nightly": True}], "neither a list of names nor a mapping"),
        (True, "neither a list of names nor a mapping"),
    ],
)
def test_refusals_come_before_any_write(sim, run, jobs, says):
    sim.add_backup_job("own", 101, comment="Twin")
    sim.add_backup_job("nightly", 300, comment="Twin")
    assert says in refusal(run, "guest", vmid=101, config={"cores": 2}, backup_jobs=jobs)


def test_a_job_cannot_be_joined_by_id_and_left_by_comment(sim, run):
    sim.add_backup_job("nightly", 300, comment="Night")
    assert "both true and absent" in refusal(run, MODULE, vmid=101, jobs={"nightly": True, "Night": "absent"})


@pytest.mark.parametrize(("settings", "says"), [({"enabled": 0}, "is disabled"), ({"node": "pve2"}, "only on pve2")])
def test_a_job_without_effect_is_warned_of(sim, run, settings, says):
    sim.add_backup_job("nightly", 101, **settings)
    (warning,) = run(MODULE, vmid=101, jobs=["nightly"])["warnings"]
    assert says in warning


def test_a_job_with_a_dumpdir_needs_root(sim, run):
    sim.add_backup_job("old", 300, dumpdir="/srv/dump")
    assert "only root@pam" in run.error("guest", vmid=101, config={"cores": 2}, backup_jobs=["old"])
    assert sim.writes == []
    converges(run, MODULE, vmid=101, jobs=["old"], who="root")


def test_a_new_guest_without_an_id_has_a_true_plan(sim, run):
    add_ct(sim, 9000, "tpl", template=True)
    sim.add_backup_job("nightly", 9000)
    sim.add_backup_job("rest", all=1)
    jobs = {"nightly": True, "rest": "absent"}
    result = converges(run, "guest", type="ct", name="new", clone={"source": "tpl"}, backup_jobs=jobs)
    assert {"backup_jobs.nightly", "backup_jobs.rest"} <= set(changes(result))
    assert (sim.backup_jobs()["nightly"]["vmid"], sim.backup_jobs()["rest"]["exclude"]) == ("9000,100", "100")


@pytest.mark.parametrize(("given", "reads"), [(["nightly"], 1), ([], 0), ({"nightly": ""}, 0), (None, 0)])
def test_a_converged_guest_costs_one_read_and_only_if_it_is_declared(sim, run, given, reads):
    sim.add_backup_job("nightly", 101)
    assert is_settled(run, "guest", vmid=101, node="pve1", backup_jobs=given)
    assert [request.path for request in sim.requests[1:]] == ["/cluster/backup"] * reads


def test_a_purge_shows_what_it_does_to_each_job(sim, run):
    sim.add_backup_job("own", 101)
    sim.add_backup_job("nightly", 101, 300)
    sim.add_backup_job("rest", exclude=101)
    result = converges(run, "guest_state", vmid=101, state="absent", purge=True)
    assert {key: after for key, (_, after) in changes(result).items() if key.startswith("backup_jobs")} == {
        "backup_jobs.nightly": None,
        "backup_jobs.own": "(destroyed)",
        "backup_jobs.rest": None,
    }
    assert ("deletes that job" in result["warnings"][0], set(sim.backup_jobs())) == (True, {"nightly", "rest"})


def test_a_destroy_without_purge_says_that_the_id_stays_if_it_can_see_that(sim, run):
    sim.add_backup_job("nightly", 101)
    gone = {"vmid": 101, "state": "absent"}
    assert "stays in the backup job nightly" in run("guest_state", **gone, check=True, who="auditor")["warnings"][0]
    assert "warnings" not in run("guest_state", **gone, who="operator")
    assert (list(sim.guests()), sim.backup_jobs()["nightly"]["vmid"]) == ([], "101")


def test_a_login_that_cannot_read_jobs_is_told_so_and_still_gets_the_rest(sim, run):
    sim.add_backup_job("nightly", 101)
    assert "Grant Sys.Audit on /" in run.error(MODULE, vmid=101, jobs=["nightly"], who="operator")
    described = [run("guest_info", who=who)["guests"][0]["backup_jobs"] for who in ("operator", "auditor")]
    assert described == [None, {"nightly": True}]


def test_uncovered_guests_are_those_that_no_job_really_backs_up(sim):
    def ask(who):
        with closing(Client(read_connection({}, login(who)), Waiter(5, "", print), sim.adapter())) as client:
            return uncovered(Cluster(client, None))

    for vmid, more in {102: {}, 103: {"pool": "team"}, 104: {}, 105: {"node": "pve2"}, 106: {"node": "pve2"}}.items():
        add_vm(sim, vmid, f"vm{vmid}", **more)
    sim.add_backup_job("nightly", 101)
    sim.add_backup_job("idle", 102, enabled=0)
    sim.add_backup_job("teams", pool="team")
    sim.add_backup_job("second", exclude=106, node="pve2")
    sim.add_token("poolless", {"/": ["Sys.Audit", "VM.Audit"]})
    assert [ask(who) for who in ("auditor", "operator", "poolless")] == [[102, 104, 106], None, None]
