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
  - Makes sure that a VM exists, by cloning a template, another VM or a snapshot. The clone is not started.
  - A VM that exists is left as it is, whatever it was made from. Only a clone that an interrupted run left on the way
    to its node is finished.
  - It takes no settings. Pass RV(guest) on to M(steady.proxmox.vm_disks) and M(steady.proxmox.vm_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
  - steady.proxmox.restore.start_empty
  - steady.proxmox.guest.clone
options:
  format:
    description: The image format of a full clone's disks, on a storage that holds files.
    type: str
    choices: [raw, qcow2, vmdk]
  keep_seed:
    description:
      - Whether a source that has a seed of custom user-data may be cloned. The seed holds that VM's name and addresses,
        and the clone would boot with them.
      - Set it only if a later task gives the clone its own O(steady.proxmox.vm_config#module:user_data), or V(absent),
        before its first start.
    type: bool
    default: false
    version_added: 2.0.0
notes:
  - A clone from local storage to another node needs room on both nodes for a while.
  - Its migration cannot convert. It goes from ZFS only to ZFS, and a qcow2 disk only to a storage that holds qcow2.
    Otherwise the clone goes to the source's storage on the new node and is moved from there. If the new node lacks that
    storage too, the task is refused before the clone.
seealso:
  - module: steady.proxmox.vm_create
  - module: steady.proxmox.ct_clone
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Make a linked clone with the next free id
  steady.proxmox.vm_clone:
    source: debian-12
    name: test1

- name: Make a full clone on another node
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: node, before: null, after: pve1, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_clone")


if __name__ == "__main__":
    main()
