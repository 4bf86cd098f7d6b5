"""The agent's commands beyond addresses."""

from __future__ import annotations

import pytest

from tests.pvesim import ApiError

from .support import make_vm


@pytest.fixture
def agent(sim):
    return f"{make_vm(sim, agent=1, start=1)}/agent"


def test_only_a_plain_command_hides_the_agent_s_error_in_a_200(sim, client, agent):
    sim.fail_agent(100, "forbidden", times=2)
    assert client.data("POST", f"{agent}/ping")["result"]["error"]["desc"] == "forbidden"
    assert client.outcome("GET", f"{agent}/file-read", file="/done") == "500 Agent error: forbidden"


def test_reading_a_file_takes_more_than_the_right_to_audit(sim, agent):
    sim.set_guest_file(100, "/done", "yes")
    assert sim.call("operator", "GET", f"{agent}/file-read", file="/done")["content"] == "yes"
    with pytest.raises(ApiError, match="FileRead"):
        sim.call("auditor", "GET", f"{agent}/file-read", file="/done")


def test_a_program_runs_until_it_has_an_exit_code(sim, client, agent):
    sim.set_guest_program(100, "cloud-init", None)
    pid = client.data("POST", f"{agent}/exec", command=["cloud-init", "status"])["pid"]
    assert client.data("GET", f"{agent}/exec-status", pid=pid) == {"exited": 0}
    sim.set_guest_program(100, "cloud-init", 2, "degraded")
    assert client.data("GET", f"{agent}/exec-status", pid=pid) == {"exited": 1, "exitcode": 2, "out-data": "degraded"}
