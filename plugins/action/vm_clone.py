# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from .in_controller import InController


class ActionModule(InController):
    module = "vm_clone"
