"""The options for a guest's state, its restarts, and what to wait for after a start."""

from __future__ import annotations

from dataclasses import dataclass

from ...._engine.options import FREE, NUMBER, OFF, ArgumentSpec, Options
from ...._model.errors import Refusal
from ...._model.values import excerpt, truth
from ...declaration import Declaration

STATES = ["present", "started", "stopped", "paused", "hibernated", "template", "absent"]
RESTART_OPTIONS: ArgumentSpec = {
    "restart": {"type": "str", "choices": ["never", "if_pending", "always"], "default": "never"},
    "shutdown_timeout": NUMBER,
}
STATE_OPTIONS: ArgumentSpec = {
    **RESTART_OPTIONS,
    "state": {"type": "str", "choices": STATES, "default": "present"},
    "force_stop": OFF,
    "purge": OFF,
    "wait_for_ip": {**FREE, "default": False},
    "wait_for_cloud_init": OFF,
}
_FAMILIES = {"ipv4": 4, "ipv6": 6}
_ANSIBLE_BOOLEANS = {"t": True, "1.0": True, "f": False, "0.0": False}  # spellings that only Ansible accepts


@dataclass(frozen=True)
class State:
    """The declared state of a guest, and how the run may get it there."""

    name: str = "present"
    may_restart: bool = False  # other work may restart the guest, as a container's migration does
    restart: str = "never"  # when to restart the guest apart from such work
    finishes_restart: bool = False  # the task is about power or placement, so it finishes an interrupted restart
    force_stop: bool = False
    purge: bool = False
    wait_for_ip: bool = False
    ip_version: int | None = None  # 4 or 6, if the address must be of that version
    wait_for_cloud_init: bool = False
    shutdown_timeout: int | None = None
    longest_wait: int = 1800


def read_state(declaration: Declaration, options: Options) -> State:
    """Parse the options about power. Raise Refusal for invalid input.

    For `state: template`, this also sets `declaration.allow_template`.
    """
    name, restart = options.get("state") or "present", options.get("restart") or "never"
    acts = "state" in options and not declaration.audit  # guest_placement has `restart` only as a permission
    waits, ip_version = _read_wait(options.get("wait_for_ip"))
    may_wait = acts and name in ("present", "started")
    state = State(
        name,
        may_restart=restart != "never",
        restart=restart if acts else "never",
        finishes_restart="restart" in options,
        force_stop=bool(options.get("force_stop")),
        purge=bool(options.get("purge")),
        wait_for_ip=may_wait and waits,
        ip_version=ip_version,
        wait_for_cloud_init=may_wait and bool(options.get("wait_for_cloud_init")),
        shutdown_timeout=options.get("shutdown_timeout"),
        longest_wait=options.get("wait_timeout") or State.longest_wait,
    )
    if state.shutdown_timeout is not None and state.shutdown_timeout < 1:
        raise Refusal(f"shutdown_timeout: {state.shutdown_timeout} is not a number of seconds of 1 or more.")
    declaration.allow_template |= name == "template"
    return state


def _read_wait(given: object) -> tuple[bool, int | None]:
    """Parse `wait_for_ip` into whether to wait, and the IP version that is required, if any."""
    word = str(False if given is None else given).strip().lower()
    waits = word in _FAMILIES or _ANSIBLE_BOOLEANS.get(word, truth(word))
    if waits is None:
        raise Refusal(f"wait_for_ip: {excerpt(given)} is not true, false, ipv4 or ipv6.")
    return waits, _FAMILIES.get(word)
