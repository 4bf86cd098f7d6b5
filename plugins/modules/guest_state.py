#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_state
short_description: Start, stop, restart or destroy a VM or container
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Brings a guest to a power state, makes it a template or destroys it, and waits until that has really happened,
    also under HA.
  - A guest that does not exist is an error, except with O(state=absent).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.restart
  - steady.proxmox.guest.state
  - steady.proxmox.final_backup
notes:
  - A guest that a run has left stopped in the middle of a restart is started, also with O(state=present). If the start
    of a restart fails, the settings that the task declares or has changed are put back, and the guest is started.
  - A start, a shutdown and a write to a stopped VM also apply older pending changes, which stand in the diff. If one
    would destroy a volume that the declaration does not name, that is an error. A shutdown or restart by this module on
    its own cannot name volumes, so there it only stands in the diff.
  - O(wait_for_cloud_init) reads C(/run/cloud-init/result.json) through the guest agent, for up to O(wait_timeout)
    seconds. The playbook C(drift) does not wait.
  - O(purge) removes a backup job with its last member, which the plan shows if the login may read the jobs. It removes
    replication jobs too, but their copies stay on the other nodes.
  - For a guest under HA, see M(steady.proxmox.guest_ha).
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Have a VM running with nothing pending, and get its address
  steady.proxmox.guest_state:
    name: web1
    state: started
    restart: if_pending
    wait_for_ip: true
  register: web

- name: Show the address
  ansible.builtin.debug:
    var: web.addresses

- name: Shut a container down, by force after a minute
  steady.proxmox.guest_state:
    name: dns1
    state: stopped
    shutdown_timeout: 60
    force_stop: true

- name: Destroy a guest with its volumes
  steady.proxmox.guest_state:
    vmid: 199
    name: scratch
    state: absent
"""

RETURN = r"""
guest:
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: power, before: stopped, after: running, effect: now}]
final_backup:
  description: The volume id of the backup that O(final_backup) has taken, or has found from an interrupted run.
  returned: when the guest has its final backup, even if the task then fails
  type: str
  sample: local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst
  version_added: 2.0.0
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
addresses:
  description: The guest's addresses. Those of its own NICs come first, and IPv4 before IPv6.
  returned: with O(wait_for_ip), when the guest exists
  type: list
  elements: str
  sample: [198.51.100.50]
cloud_init:
  description: V(done). A plan does not wait or fail, so it may also say V(error) or V(unknown).
  returned: with O(wait_for_cloud_init), when the guest exists
  type: str
  version_added: 1.0.0
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_state")


if __name__ == "__main__":
    main()
