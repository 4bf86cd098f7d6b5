#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_clone
short_description: Clone a VM from a template, unless it exists
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Clones a template, another VM or a snapshot, unless the VM already exists. The clone is not started.
  - An existing VM is left alone, whatever it was cloned from. If an interrupted run left a clone on the wrong node, the
    module finishes moving it.
  - To configure the clone, pass RV(guest) to M(steady.proxmox.vm_disks) and M(steady.proxmox.vm_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
  - steady.proxmox.restore.start_empty
  - steady.proxmox.guest.clone
options:
  format:
    description: The image format of a full clone's disks. It applies only to file-based storages.
    type: str
    choices: [raw, qcow2, vmdk]
  keep_seed:
    description:
      - Whether to allow cloning a source that has a seed disk with custom user-data. The seed holds the source's name
        and addresses, and the clone would boot with them.
      - Set this only if a later task replaces or removes the clone's O(steady.proxmox.vm_config#module:user_data)
        before its first start.
    type: bool
    default: false
    version_added: 2.0.0
notes:
  - Cloning from local storage to another node temporarily needs space on both nodes.
  - The migration to that node cannot convert disks. It can move ZFS volumes only to ZFS, and qcow2 disks only to a
    storage that supports qcow2. In other cases, the clone is migrated to the source's storage on the new node and then
    moved. If the new node lacks that storage, the task is refused before anything is cloned.
seealso:
  - module: steady.proxmox.vm_create
  - module: steady.proxmox.ct_clone
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Create a linked clone with the next free id
  steady.proxmox.vm_clone:
    source: debian-12
    name: test1

- name: Create a full clone on another node
  steady.proxmox.vm_clone:
    source: debian-12
    name: db1
    vmid_range: 300-399
    node: pve2
    full: true
    storage: shared
    format: qcow2
    pool: team
  register: step

- name: Configure it, which also works in check mode before it exists
  steady.proxmox.vm_config:
    guest: "{{ step.guest }}"
    config:
      onboot: true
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
  sample: [{key: node, before: null, after: pve1, effect: now}]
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
    run_module("vm_clone")


if __name__ == "__main__":
    main()
