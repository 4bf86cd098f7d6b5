"""A login that cannot note that guest_post_tasks are due is refused before any guest is drained."""

import pytest

from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm
from tests.support.logins import login
from tests.support.saved_plans import prepare

CHECKED = {"guest_post_tasks": ["check.yml"]}
LIMITED = ["VM.Audit", "VM.Config.CPU", "VM.Migrate", "Datastore.Audit"]
HOSTS = {"web": {"vmid": 101, "config": {"cores": 2}}, "box": {"vmid": 201, "type": "ct", "config": {"cores": 2}}}


@pytest.fixture(autouse=True)
def guests(sim):
    add_vm(sim)
    add_ct(sim)
    sim.add_token("limited", {"/": LIMITED})


@pytest.mark.parametrize(
    ("playbook", "check"), [("plan", True), ("apply", True), ("apply", False), ("evacuate", False)]
)
def test_it_is_refused_in_the_plan(run, playbook, check):
    node = {"guest_from": "pve1"} if playbook == "evacuate" else {}
    assert prepare(playbook, run, HOSTS, "limited", check, node).run.complaints == {}
    refused = prepare(playbook, run, HOSTS, "limited", check, {**CHECKED, **node}).run
    assert "Grant it VM.Config.Options on /vms/101" in refused.complaints["web"]
    assert "Grant it VM.Config.Options on /vms/201" in refused.complaints["box"]
    assert refused.batches == []


def test_a_read_only_login_may_plan_but_drains_nothing(run):
    assert prepare("plan", run, HOSTS, "auditor", True, CHECKED).run.complaints == {}
    assert prepare("apply", run, HOSTS, "auditor", False, CHECKED).run.batches == []


def test_a_guest_without_work_needs_no_privilege(run):
    assert prepare("apply", run, {"web": {"vmid": 101}}, "limited", False, CHECKED).run.complaints == {}


def test_a_new_guest_has_the_privileges_of_its_pool(run, sim):
    add_vm(sim, 9000, "tpl", template=True)
    sim.add_token("pooled", {"/": ["PVEAuditor", "VM.Clone", "VM.Migrate"], "/pool/team": ["PVEVMAdmin", "Pool.Audit"]})

    def complaints(**pool):
        hosts = {"new": {"name": "new", "clone": {"source": "tpl", **pool}}}
        return prepare("apply", run, hosts, "pooled", False, CHECKED).run.complaints

    assert complaints(pool="team") == {}
    assert "Grant it VM.Config.Options on /vms." in complaints()["new"]


def test_the_doctor_names_the_privilege(run):
    token = login("limited")
    connection = {"api_token_id": token["PROXMOX_TOKEN_ID"], "api_token_secret": token["PROXMOX_TOKEN_SECRET"]}
    assert "for guest_post_tasks of web" in Advice(run, {"web": {}}, CHECKED, **connection).text
