#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest
short_description: Bring a VM or container to its whole declaration, in one task
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Makes the guest if it is missing, and applies all that is declared, in the same order as the role.
  - It takes the options of M(steady.proxmox.guest_plan), and its check mode gives that module's plan.
  - It plans again after each write. If someone edits the guest meanwhile, it stops before any harm that its first plan
    did not hold. With the C(guest) of M(steady.proxmox.guest_plan)'s result, it is held to that plan instead.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
  - steady.proxmox.guest.disks
  - steady.proxmox.guest.restart
  - steady.proxmox.guest.state
  - steady.proxmox.guest.whole
  - steady.proxmox.firewall
  - steady.proxmox.restore
  - steady.proxmox.snapshots
  - steady.proxmox.snapshots.safeguard
seealso:
  - module: steady.proxmox.guest_plan
  - module: steady.proxmox.guest_info
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Clone, size and start a VM
  steady.proxmox.guest:
    name: files1
    clone: {source: debian-12, full: true}
    disks:
      scsi1: {size: 500G, storage: local-lvm}
    config:
      boot: [scsi0]
      onboot: true
    state: started

- name: Keep a list of web servers
  steady.proxmox.guest:
    name: "{{ item.name }}"
    vmid: "{{ item.vmid }}"
    clone: {source: debian-12}
    config:
      cores: "{{ item.cores | default(2) }}"
      ipconfig0: {ip: "{{ item.ip }}", gw: 192.0.2.1}
    state: started
  loop:
    - {name: web1, vmid: 121, ip: 192.0.2.21/24}
    - {name: web2, vmid: 122, ip: 192.0.2.22/24, cores: 4}
  loop_control:
    label: "{{ item.name }}"
"""

RETURN = r"""
guest:
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change that was made, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success, and on a failure after a write
  type: list
  elements: dict
  sample: [{key: cores, before: null, after: "2", effect: now}]
pending:
  description: The keys that wait for a restart.
  returned: success
  type: list
  elements: str
work:
  description:
    - For each stage, in the order in which the role runs them, whether the plan had work for it.
    - Any other key is private to the role.
  returned: success
  type: dict
  sample: {make: true, stop: false, unprotect: false, placement: false, disks: true, config: true, state: true}
missing:
  description: Set when the task fails for a guest that does not exist, as without O(clone) or O(create).
  returned: on that failure
  type: bool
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
    run_module("guest")


if __name__ == "__main__":
    main()
