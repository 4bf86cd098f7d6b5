# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook drift: picks one host for each cluster, to list its guests."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.drift_hosts import one_host_a_cluster


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        hosts = one_host_a_cluster(task_vars["ansible_play_hosts_all"], task_vars["hostvars"])
        return {**super().run(tmp, task_vars), "changed": False, "hosts": hosts}
