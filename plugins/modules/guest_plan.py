#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_plan
short_description: Plan a guest's whole declaration, without changing anything
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Compares a guest with its declaration, and reports what the other modules would change, as one plan. It never
    writes, in check mode or out of it.
  - It reports C(changed) when there is work to do, and fails on every error that can be known beforehand. The role
    C(steady.proxmox.guest) starts with it.
  - A change that only C(root@pam) may make is an error for another login, and in check mode a warning.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
  - steady.proxmox.guest.disks
  - steady.proxmox.guest.restart
  - steady.proxmox.guest.state
options:
  type:
    description: Whether the guest is a VM or a container.
    type: str
    choices: [vm, ct]
    default: vm
  node:
    description: The node for a new guest, and where to look first. An existing guest moves only with O(migrate).
    type: str
  migrate:
    description: Whether a guest that is not on O(node) is migrated there.
    type: bool
    default: false
  pool:
    description: The pool that the guest must be in. V(absent) takes it out of its pool.
    type: str
  vmid_range:
    description: The ids that a new guest without O(vmid) takes a free one from, as V(200-299) or a list of the two.
    type: raw
  clone:
    description:
      - How the guest is cloned while it does not exist, as by M(steady.proxmox.vm_clone) or M(steady.proxmox.ct_clone).
      - Excludes O(create).
    type: dict
    suboptions:
      source:
        description: The name or id of the template or guest to clone.
        type: str
        required: true
      full:
        description: Whether the volumes are copied. By default a template gets a linked clone where possible.
        type: bool
      storage:
        description: The storage for a full clone's volumes.
        type: str
      format:
        description: The image format of a fully cloned VM's disks.
        type: str
        choices: [raw, qcow2, vmdk]
      snapshot:
        description: The snapshot of the source to clone.
        type: str
      node:
        description: The node for the clone, in place of O(node).
        type: str
      pool:
        description: The pool that the clone starts in, in place of O(pool).
        type: str
      vmid_range:
        description: In place of O(vmid_range).
        type: raw
  create:
    description:
      - How the guest is created while it does not exist, as by M(steady.proxmox.vm_create) or
        M(steady.proxmox.ct_create).
      - A VM takes only C(node), C(pool) and C(vmid_range), so an empty mapping will do. Excludes O(clone).
    type: dict
    suboptions:
      ostemplate:
        description: A container's OS template, such as V(local:vztmpl/debian-12.tar.zst).
        type: str
      url:
        description: Where Proxmox downloads the OS template from if the storage lacks it.
        type: str
      checksum:
        description: The checksum of that download, as C(sha256:HEX).
        type: str
      storage:
        description: The storage for a container's root volume.
        type: str
      size:
        description: The size of that volume; by default 4G.
        type: str
      unprivileged:
        description: Whether the container is unprivileged, which it is by default.
        type: bool
      password:
        description: The password of the container's root.
        type: str
      ssh_public_keys:
        description: Public keys for the container's root, as text or a list.
        type: raw
      node:
        description: The node for the new guest, in place of O(node).
        type: str
      pool:
        description: The pool that the new guest starts in, in place of O(pool).
        type: str
      vmid_range:
        description: In place of O(vmid_range).
        type: raw
seealso:
  - module: steady.proxmox.guest_info
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Plan a VM that does not exist yet
  steady.proxmox.guest_plan:
    name: files1
    clone: {source: debian-12, full: true}
    disks:
      scsi1: {size: 500G, storage: local-lvm}
    config:
      cores: 2
    state: started
  register: plan

- name: Show what would change
  ansible.builtin.debug:
    msg: "{{ plan.changes | map(attribute='key') | list }}"

- name: Fail if a container has drifted
  steady.proxmox.guest_plan:
    type: ct
    name: dns1
    config:
      net0: {bridge: vmbr0}
  register: audit
  failed_when: audit is changed or audit is failed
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
  sample: [{key: cores, before: null, after: "2", effect: now}]
pending:
  description: The keys that would wait for a restart once the plan is carried out.
  returned: success
  type: list
  elements: str
work:
  description:
    - For each stage, in the order in which the role runs them, whether it has work.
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
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_plan")


if __name__ == "__main__":
    main()
