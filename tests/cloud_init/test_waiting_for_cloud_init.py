"""wait_for_cloud_init."""

import json

import pytest

from tests.docs.pages import declared
from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import refusal
from tools.lab import add_templates

RESULT = "/run/cloud-init/result.json"
WAITING = {"name": "web", "state": "started", "wait_for_cloud_init": True}
ERROR = "('scripts-user', RuntimeError('Runparts: 1 failures (runcmd) in 1 attempted commands'))"


def finish(sim, vmid, *errors):
    sim.set_guest_file(vmid, RESULT, json.dumps({"v1": {"datasource": "DataSourceNoCloud", "errors": errors}}))


def reads(sim):
    return [each for each in sim.requests if each.path.endswith("/agent/file-read")]


def test_the_example_waits_until_cloud_init_has_finished(run, sim):
    add_templates(sim)
    options = declared("docs/create/cloud-init.md", "guest_wait_for_cloud_init")
    assert run("guest", name="web", check=True, who="auditor", **options)["cloud_init"] == "unknown"
    sim.intercept("GET", "*/agent/file-read", nth=3, before=lambda _: finish(sim, 100))
    assert run("guest", name="web", **options)["cloud_init"] == "done"
    assert len(reads(sim)) == 3
    assert not run("guest", name="web", **options)["changed"]


def test_it_fails_with_cloud_inits_error_on_every_run(run, sim):
    add_vm(sim, agent=1)
    finish(sim, 101, ERROR)
    first, second = run.attempt("guest_state", **WAITING), run.attempt("guest_state", **WAITING)
    assert (first["changed"], second["changed"]) == (True, False)
    assert ERROR in first["msg"]
    assert ERROR in second["msg"]
    assert run("guest_state", check=True, **WAITING)["cloud_init"] == "error"


@pytest.mark.parametrize("content", [None, "", "[]"])
def test_no_result_is_not_success(run, sim, content):
    add_vm(sim, agent=1, running=True)
    if content is not None:
        sim.set_guest_file(101, RESULT, content)
    assert "has not been seen to finish in 1 s" in run.error("guest_state", wait_timeout=1, **WAITING)


def test_what_cannot_succeed_is_not_waited_for(run, sim):
    add_vm(sim, agent=1, running=True)
    sim.add_token("narrow", {"/": ["VM.Audit"]})
    assert "VM.GuestAgent.FileRead" in run.error("guest_state", who="narrow", **WAITING)
    sim.fail_agent(101, "Command guest-file-open has been disabled")
    assert "Allow guest-file-open" in run.error("guest_state", **WAITING)
    assert len(reads(sim)) == 2


def test_refusals(run, sim):
    add_vm(sim)
    add_ct(sim)
    assert "Set agent: true" in refusal(run, "guest_state", **WAITING)
    assert "Set state: started" in refusal(run, "guest_state", **{**WAITING, "state": "present"})
    assert "a container has no cloud-init" in refusal(run, "guest_state", **{**WAITING, "name": "box"})


def test_a_rolling_run_does_not_pass_a_guest_whose_cloud_init_has_failed(ansible, server):
    add_vm(server, 101, "one", agent=1, running=True)
    add_vm(server, 102, "two", agent=1, running=True)
    finish(server, 101, ERROR)
    finish(server, 102)
    waits = {"guest_wait_for_cloud_init": True}
    hosts = {"one": waits, "two": {**waits, "guest_config": {"onboot": True}}}
    done = ansible.apply(hosts, args=["-e", "guest_serial=1"], ok=False)
    assert "Runparts: 1 failures" in done.errors["one"]
    assert server.writes == []
