"""Keeps a fleet's plans in Ansible's temporary folder, which lasts as long as the run.

As a variable they would be copied for every host and every task.
"""

from __future__ import annotations

import hashlib
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants

_NOTHING_TO_DO = {"batches": [], "rolling": False, "tasks": []}


def store(results: Mapping[str, Any], batches: list[list[str]], rolling: bool, tasks: list[str]) -> str:
    """Returns the name to read a host's result by. `tasks` are those that some host needs, of from_fleet.yml."""
    name = f"steady-proxmox-fleet-{uuid.uuid4().hex}"
    Path(constants.DEFAULT_LOCAL_TMP, name).mkdir(mode=0o700)
    for host, result in results.items():
        store_result(name, host, result)
    _order_path().write_text(json.dumps({"batches": batches, "rolling": rolling, "tasks": tasks}))
    return name


def store_result(name: str, host: str, result: Mapping[str, Any]) -> None:
    _result_path(name, host).write_text(json.dumps(result))


def forget_order() -> None:
    _order_path().unlink(missing_ok=True)


def stored_order() -> dict[str, Any]:
    """That of the latest fleet. A play's `hosts` cannot see what a task has registered."""
    return json.loads(_order_path().read_text()) if _order_path().exists() else _NOTHING_TO_DO


def stored_result(name: str, host: str) -> dict[str, Any]:
    return dict(json.loads(_result_path(name, host).read_text()))


def place_of(variables: Mapping[str, Any]) -> tuple[str, str]:
    """The name and the host that a task's own result is kept under."""
    return str(variables["guest_fleet"]["plans"]), str(variables["inventory_hostname"])


def _order_path() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "steady-proxmox-order.json")


def _result_path(name: str, host: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, name, hashlib.sha256(host.encode()).hexdigest())
