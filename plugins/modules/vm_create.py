#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_create
short_description: Create an empty VM, unless it exists
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Creates a VM without disks, NICs or a boot order. An existing VM is left alone.
  - To add those, pass RV(guest) to M(steady.proxmox.vm_disks) and M(steady.proxmox.vm_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
  - steady.proxmox.restore.start_empty
  - steady.proxmox.guest.create
seealso:
  - module: steady.proxmox.vm_clone
  - module: steady.proxmox.ct_create
"""

EXAMPLES = r"""
# A cloud image becomes a template. The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Create the VM
  steady.proxmox.vm_create:
    name: cloud-base
    vmid: 9001
    node: pve1
  register: step

- name: Import the image, and add a cloud-init drive
  steady.proxmox.vm_disks:
    guest: "{{ step.guest }}"
    disks:
      scsi0: {import_from: "local:import/cloud.qcow2", storage: local-lvm, size: 8G}
      cloudinit: {storage: local-lvm}
  register: step

- name: Give it a NIC and a boot order
  steady.proxmox.vm_config:
    guest: "{{ step.guest }}"
    config:
      scsihw: virtio-scsi-single
      net0: {bridge: vmbr0}
      boot: [scsi0]
  register: step

- name: Convert it to a template
  steady.proxmox.guest_state:
    guest: "{{ step.guest }}"
    state: template
"""

RETURN = r"""
guest:
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description:
    - The changes. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if the change
      takes effect at the next restart.
  returned: success
  type: list
  elements: dict
  sample: [{key: guest, before: null, after: new VM, effect: now}]
pending:
  description:
    - The keys whose changes are waiting for a restart. Every run lists them until the guest restarts, but they do not
      count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_create")


if __name__ == "__main__":
    main()
