"""The promises, for generated backup jobs, replication jobs and declarations of both."""

import json
import math

import yaml
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.support.guests import add_ct, add_vm
from tests.support.modules import Modules
from tests.support.outcomes import is_settled

JOBS, NODES = ("nightly", "weekly", "offsite"), ("pve1", "pve2", "pve3")
# Each value as it is sent, and another way to write it.
SPELLINGS = {
    "schedule": {"*/15": "0/15", "hourly": "*:00", "sat..sun 2:30": "Sunday, sat 02:30"},
    "rate": {10: "10.0", 1.5: "1.50"},
    "comment": {"off site: #1": " off site: #1 ", "{{ x }}": "{{ x }}"},
    "disable": {1: "yes", 0: False},
}
DEFAULTS = {"schedule": "*/15", "disable": 0}

ids = st.lists(st.sampled_from(["101", "300", "1010"]), min_size=1, max_size=4).map(",".join)
selections = st.one_of(
    *(ids.map(lambda text, key=key: {key: text}) for key in ("vmid", "vmid", "exclude")),
    st.sampled_from([{"all": 1}, {"pool": "team"}]),
)


def job_settings(*more):
    return st.fixed_dictionaries({}, optional={key: st.sampled_from([*each, *more]) for key, each in SPELLINGS.items()})


cases = st.fixed_dictionaries(
    {
        "release": st.sampled_from(["8.4", "9.2"]),
        "type": st.sampled_from(["vm", "ct"]),
        "start": st.sampled_from(["stopped", "running", "template", "to migrate"]),
        "pool": st.sampled_from(["team", "other"]),
        "jobs": st.fixed_dictionaries(dict.fromkeys(JOBS, selections)),
        "copies": st.dictionaries(st.sampled_from(NODES[1:]), job_settings()),
        "backup_jobs": st.dictionaries(st.sampled_from(JOBS), st.sampled_from([True, "absent"])),
        "replication": st.dictionaries(st.sampled_from(NODES), job_settings("absent") | st.just("absent")),
    }
)


def furnish(sim, case):
    sim.add_node("pve3")
    sim.add_storage("tank", "zfspool")
    add, root = (add_vm, {"scsi0": "tank:1"}) if case["type"] == "vm" else (add_ct, {"rootfs": "tank:1"})
    add(sim, 300, "other", **root)
    sim.add_replication(300, "pve2", rate=3)
    for name, selection in case["jobs"].items():
        sim.add_backup_job(name, comment=f"The {name} one", mode="stop", **selection)
    declaration = {key: case[key] for key in ("type", "pool", "backup_jobs", "replication")}
    if case["start"] == "template":
        add(sim, 9000, "tpl", template=True, **root)
        new = {"name": "web", "clone": {"source": "tpl", "full": True}, "start_empty": True}  # a job may list its id
        return {**declaration, "vmid": 101, **new}
    add(sim, 101, "web", running=case["start"] == "running", pool="other", **root)
    for node, stored in case["copies"].items():
        sim.add_replication(101, node, **stored)
    return {**declaration, "vmid": 101, **({"node": "pve2", "migrate": True} if case["start"] == "to migrate" else {})}


def respelled(declaration):
    def entry(patch):
        return patch != "absent" and ({key: SPELLINGS[key].get(each, each) for key, each in patch.items()} or "yes")

    jobs = {f"The {name} one": value is True for name, value in reversed(declaration["backup_jobs"].items())}
    nodes = {node: entry(patch) for node, patch in reversed(declaration["replication"].items())}
    return {**declaration, "backup_jobs": list(jobs) if all(jobs.values()) else json.dumps(jobs), "replication": nodes}


def covers(job, pool):
    if "pool" in job:
        return job["pool"] == pool
    return ("101" in job.get("vmid", job.get("exclude", "")).split(",")) == ("vmid" in job)


def without_the_guest(job):
    lists = {
        key: [each for each in job.get(key, "").split(",") if each not in ("101", "")] for key in ("vmid", "exclude")
    }
    return {**job, **lists}


def in_force(settings):
    return {**DEFAULTS, **{key: settings[key] for key in SPELLINGS if settings.get(key, "absent") != "absent"}}


def expected_copies(case, own):
    copies = {} if case["start"] == "template" else case["copies"]
    copies = {"pve1" if node == own else node: stored for node, stored in copies.items()}
    for node, patch in case["replication"].items():
        copies[node] = None if patch == "absent" else {**copies.get(node, {}), **patch}
    return {node: in_force(stored) for node, stored in copies.items() if stored is not None and node != own}


def must_be_refused(case):
    def is_impossible(job, wanted):
        is_last = set(job.get("vmid", "").split(",")) == {"101"}
        return covers(job, case["pool"]) != wanted if "pool" in job else is_last and not wanted

    undeclared = [job for name, job in case["jobs"].items() if name not in case["backup_jobs"]]
    if case["start"] == "template" and any("vmid" in job and is_impossible(job, False) for job in undeclared):
        return True
    return any(is_impossible(case["jobs"][name], value is True) for name, value in case["backup_jobs"].items())


def holds(sim, case):
    run, declaration = Modules(sim), furnish(sim, case)
    before = sim.backup_jobs()
    plan = run.attempt("guest", **declaration, check=True, who="auditor")
    assert run.attempt("guest", **respelled(declaration), check=True)["changed"] == plan["changed"]
    assert sim.writes == []
    real = run.attempt("guest", **declaration)
    assert (real.get("msg"), real.get("diff"), real["changed"]) == (plan.get("msg"), plan.get("diff"), bool(sim.writes))
    assert bool(real.get("failed")) == must_be_refused(case)
    if real.get("failed"):
        return False
    assert is_settled(run, "guest", **declaration)
    assert is_settled(run, "guest", **respelled(declaration))
    for name, job in sim.backup_jobs().items():
        wanted = case["backup_jobs"].get(name)
        if wanted is not None:
            assert covers(job, case["pool"]) == (wanted is True)
        elif case["start"] == "template":  # the places under its id were a former guest's
            assert "101" not in job.get("vmid", job.get("exclude", "")).split(",")
        else:
            assert job == before[name]
        assert without_the_guest(job) == without_the_guest(before[name])
    sim.run_replication()
    found = {node: in_force(job) for node, job in sim.replication(101).items()}
    assert found == expected_copies(case, sim.guest(101).node)
    assert {node: job["rate"] for node, job in sim.replication(300).items()} == {"pve2": 3}

    text = inventory_files(run("guest_info", vmid=101, who="auditor")["guests"])["host_vars/web.yml"]
    exported = {key.removeprefix("guest_"): value for key, value in yaml.safe_load(text.replace("!unsafe", "")).items()}
    assert set(exported.get("replication", ())) == ({sim.guest(101).node, *found} if found else set())
    covering = {name for name, job in sim.backup_jobs().items() if covers(job, case["pool"])}
    assert {name for name, value in exported.get("backup_jobs", {}).items() if value is True} == covering
    assert is_settled(run, "guest", **exported)
    return True


def test_every_promise_holds():
    applied = []

    @seed(1)
    @settings(SEEDED, max_examples=EXAMPLES // 5)
    @given(cases)
    def check(case):
        sim = Simulator(release=case["release"], task_seconds=0, replication_seconds=math.inf)
        try:
            applied.append(holds(sim, case))
        finally:
            sim.reset()

    check()
    assert sum(applied) > len(applied) / 2, "most declarations must be carried out, or little is proved"
