"""The guest agent (API2/Qemu/Agent.pm; QemuServer/Agent.pm)."""

from __future__ import annotations

import time
from typing import Any

from ..call import Call
from ..errors import ApiError
from ..faults import strike
from ..guest import Guest
from ..router import VM, Guard, route
from ..schema.fields import TEXT, Field, integer, needed


def may_ask(privilege: str) -> Guard:
    names = dict.fromkeys((f"VM.GuestAgent.{privilege}", "VM.GuestAgent.Unrestricted"))
    return lambda call: call.require(
        f"/vms/{call.where['vmid']}", *(names if call.cluster.major >= 9 else ["VM.Monitor"])
    )


def has_booted(call: Call, guest: Guest) -> bool:
    return time.monotonic() - guest.started_at >= call.cluster.switches.agent_seconds


def own_error(call: Call) -> str | None:
    """Raises if the agent is out of reach (assert_agent_available), and returns what it refuses with."""
    guest = call.guest()
    if "agent" not in guest.config.values:  # not if it is merely off
        raise ApiError("No QEMU guest agent configured")
    if not guest.running:
        raise ApiError(f"VM {guest.vmid} is not running")
    has_channel = guest.parse("agent", guest.config.values["agent"]).get("enabled") == "1"
    if not has_channel or guest.qmpstatus != "running" or not has_booted(call, guest):
        call.cluster.scheduler.dawdle(3 * call.cluster.switches.time_scale)
        raise ApiError("QEMU guest agent is not running")
    return None if call.cluster.scheduler.job.direct else strike(call.cluster.agent_faults, str(guest.vmid))


def plain_answer(error: str | None, result: Any) -> dict[str, Any]:
    """A plain command passes the agent's error on inside a 200 (register_command)."""
    return {"result": {"error": {"class": "GenericError", "desc": error}} if error else result}


def _willing_guest(call: Call) -> Guest:
    """The other commands turn it into a 500 (check_agent_error)."""
    if error := own_error(call):
        raise ApiError(f"Agent error: {error}")
    return call.guest()


@route("POST", f"{VM}/agent/ping", guard=may_ask("Audit"))
def ping(call: Call) -> Any:
    return plain_answer(own_error(call), {})


@route("GET", f"{VM}/agent/file-read", {"file": needed(TEXT)}, may_ask("FileRead"))
def file_read(call: Call) -> Any:
    if (content := _willing_guest(call).files.get(call.params["file"])) is None:
        raise ApiError(
            f"Agent error: failed to open file '{call.params['file']}' (mode: 'r'): No such file or directory"
        )
    return {"content": content, "bytes-read": len(content.encode())}


@route("POST", f"{VM}/agent/exec", {"command": Field(is_list=True, required=True)}, may_ask("Unrestricted"))
def execute(call: Call) -> Any:
    guest, program = _willing_guest(call), call.params["command"].partition(",")[0]
    if program not in guest.programs:
        raise ApiError(f"Agent error: Failed to execute child process '{program}' (No such file or directory)")
    guest.executed.append(program)
    return {"pid": len(guest.executed)}


@route("GET", f"{VM}/agent/exec-status", {"pid": needed(integer())}, may_ask("Unrestricted"))
def exec_status(call: Call) -> Any:
    guest, pid = _willing_guest(call), int(call.params["pid"])
    if not 0 < pid <= len(guest.executed):
        raise ApiError(f"Agent error: PID {pid} does not exist")
    exitcode, output = guest.programs[guest.executed[pid - 1]]
    if exitcode is None:
        return {"exited": 0}
    return {"exited": 1, "exitcode": exitcode, **({"out-data": output} if output else {})}
