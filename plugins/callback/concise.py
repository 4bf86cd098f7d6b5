# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: concise
type: stdout
short_description: Ansible's usual output, without the lines that tell nothing about a guest
version_added: 1.0.0
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Leaves out skipped tasks, plays without hosts, and tasks that only include a file or keep a variable.
  - Without C(-v), a task of this collection, or of C(fail), fails with its message alone.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
requirements:
  - Set C(stdout_callback = steady.proxmox.concise) under C([defaults]) in C(ansible.cfg).
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback.default import CallbackModule as Default
from ansible.utils.display import Display

from ..plugin_utils.ansible_internals import unpack_result

_HIDDEN_ACTIONS = {
    f"{prefix}{name}"
    for prefix in ("", "ansible.builtin.")
    for name in ("include_role", "include_tasks", "include_vars", "set_fact", "meta")
} | {"steady.proxmox.role_guard", "steady.proxmox.fleet_report", "steady.proxmox.fleet_survey"}
_MESSAGE_ONLY_ACTIONS = ("steady.proxmox.", "ansible.builtin.fail")


class CallbackModule(Default):
    """Ansible's default output, without skipped tasks, empty plays and the collection's internal tasks."""

    CALLBACK_NAME = "steady.proxmox.concise"

    def __init__(self) -> None:
        super().__init__()
        self.waiting_play: Any = None  # Ansible reports that a play has no hosts only after its start

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.waiting_play = play

    def announce_play(self) -> None:
        """Print the banner of the current play, unless it has been printed."""
        if self.waiting_play:
            super().v2_playbook_on_play_start(self.waiting_play)
            self.waiting_play = None

    def v2_playbook_on_no_hosts_matched(self) -> None:
        """Print nothing. Ansible has already warned about a misspelled pattern."""

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if task.action not in _HIDDEN_ACTIONS:
            self.announce_play()
        # With skipped hosts hidden, the banner waits for the task's first result.
        self.set_option("display_skipped_hosts", not task.when and task.action not in _HIDDEN_ACTIONS)
        super().v2_playbook_on_task_start(task, is_conditional)
        self.set_option("display_skipped_hosts", False)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        """Print nothing for an included file."""

    def v2_runner_on_ok(self, result: Any) -> None:
        _, task, values = unpack_result(result)
        if task.action not in _HIDDEN_ACTIONS or values.get("changed") or values.get("warnings"):
            self.announce_play()
            super().v2_runner_on_ok(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        host, task, values = unpack_result(result)
        self.announce_play()
        if Display().verbosity or "msg" not in values or not task.action.startswith(_MESSAGE_ONLY_ACTIONS):
            super().v2_runner_on_failed(result, ignore_errors)
            return
        self._handle_warnings(values)
        Display().display(f"failed: [{host.name}] {values['msg']}", color=constants.COLOR_ERROR)
        if ignore_errors:
            Display().display("...ignoring", color=constants.COLOR_SKIP)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        host, task, values = unpack_result(result)
        self.announce_play()
        if Display().verbosity or not task.action.startswith("steady.proxmox."):
            super().v2_runner_on_unreachable(result)
        else:
            Display().display(f"unreachable: [{host.name}] {values.get('msg')}", color=constants.COLOR_UNREACHABLE)
