# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook drift: picks one host for each cluster, to list its guests."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.drift_hosts import one_host_a_cluster


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        return {
            "changed": False,
            "hosts": one_host_a_cluster(variables["ansible_play_hosts_all"], variables["hostvars"]),
        }
