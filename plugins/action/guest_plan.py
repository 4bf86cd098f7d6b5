# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from ansible.plugins.loader import filter_loader, test_loader
from jinja2 import Environment

from ..plugin_utils.module_action import ModuleAction

# Ansible imports this file before it forks a worker for each host. What the role's tasks need is loaded here once,
# or each worker would load it again, which takes longer than planning a guest.
Environment(trim_blocks=True).parse("")  # compiles the patterns of the lexer
filter_loader.get("default")
test_loader.get("defined")


class ActionModule(ModuleAction):
    module = "guest_plan"
