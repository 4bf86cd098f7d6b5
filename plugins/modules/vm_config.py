#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_config
short_description: Change the settings of a VM
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Sends the named settings that differ, then reads the VM again and fails unless each is applied or pending.
  - It never restarts the VM. What a running VM cannot take is listed in RV(pending), and declaring the value in force
    takes a pending change back.
  - Disks are the job of M(steady.proxmox.vm_disks). The keys are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
seealso:
  - module: steady.proxmox.guest_state
  - module: steady.proxmox.ct_config
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Set boot order, size and VLAN, and keep the NIC's MAC address and bridge
  steady.proxmox.vm_config:
    name: web1
    config:
      boot: [scsi0]
      onboot: true
      cores: 4
      memory: 8G
      net0: {tag: 10}
      tags: [prod, web]

- name: Set up cloud-init
  steady.proxmox.vm_config:
    name: web1
    config:
      ciuser: ops
      ipconfig0: {ip: 192.0.2.20/24, gw: 192.0.2.1}
      nameserver: [192.0.2.53]

- name: Remove a NIC and a rate limit
  steady.proxmox.vm_config:
    vmid: 120
    config:
      net1: absent
      net0: {rate: absent}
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
  sample: [{key: net0.tag, before: "20", after: "10", effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_config")


if __name__ == "__main__":
    main()
