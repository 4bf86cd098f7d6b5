#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ct_clone
short_description: Clone a container from a template, unless it exists
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Clones a template, a stopped container or a snapshot, unless the container already exists. The clone is not started.
  - An existing container is left alone, whatever it was cloned from. If an interrupted run left a clone on the wrong
    node, the module finishes moving it.
  - To configure the clone, pass RV(guest) to M(steady.proxmox.ct_disks) and M(steady.proxmox.ct_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
  - steady.proxmox.restore.start_empty
  - steady.proxmox.guest.clone
notes:
  - For a clone to another node, see the notes of M(steady.proxmox.vm_clone).
seealso:
  - module: steady.proxmox.ct_create
  - module: steady.proxmox.vm_clone
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Create a full clone
  steady.proxmox.ct_clone:
    source: debian-12-ct
    name: dns2
    vmid: 202
    full: true
    storage: local-lvm
  register: step

- name: Start it
  steady.proxmox.guest_state:
    guest: "{{ step.guest }}"
    state: started
"""

RETURN = r"""
guest:
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 201, name: dns1, type: ct, node: pve1, handle: "..."}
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
    run_module("ct_clone")


if __name__ == "__main__":
    main()
