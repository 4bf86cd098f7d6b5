# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    module = "cluster"
