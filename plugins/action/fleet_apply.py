# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook apply: plans the whole inventory, and picks the hosts that the role is to run on."""

from __future__ import annotations

from ..plugin_utils.fleet_changing import ChangingAction


class ActionModule(ChangingAction):
    pass
