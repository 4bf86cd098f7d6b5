#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_disks
short_description: Add, grow, move and remove the disks of a VM
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Brings the named slots of a VM to their declared state, then reads the VM again to verify that.
  - A volume is destroyed only when its entry says so, or as the source of a finished move. A slot that holds one kind
    (disk, CD-ROM, cloud-init drive, host device) is never overwritten by another.
  - The options of each slot are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.disks
seealso:
  - module: steady.proxmox.vm_config
  - module: steady.proxmox.ct_disks
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Grow the system disk, add a data disk, and make sure of a cloud-init drive
  steady.proxmox.vm_disks:
    name: web1
    disks:
      scsi0: {size: 32G, discard: true}
      scsi1: {size: 100G, storage: local-lvm, backup: false}
      cloudinit: {}

- name: Move the data disk, and insert an ISO image
  steady.proxmox.vm_disks:
    name: web1
    disks:
      - {slot: scsi1, storage: shared, format: qcow2}
      - {slot: sata0, iso: "local:iso/install.iso"}

- name: Detach one disk and destroy another
  steady.proxmox.vm_disks:
    name: web1
    disks:
      scsi2: {state: detached}
      scsi3: {state: absent}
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
  sample: [{key: scsi0.size, before: 8G, after: 32G, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_disks")


if __name__ == "__main__":
    main()
