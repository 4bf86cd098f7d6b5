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
  - Compares a guest with its declaration, and reports everything that the other modules would change. It never writes,
    even outside check mode.
  - The module reports C(changed) if there is work to do, and fails on every error that can be detected in advance. The
    role C(steady.proxmox.guest) runs it first.
  - If a change needs C(root@pam) and the login is another user, the module fails. In check mode it only warns.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
  - steady.proxmox.guest.disks
  - steady.proxmox.guest.restart
  - steady.proxmox.guest.state
  - steady.proxmox.final_backup
  - steady.proxmox.guest.whole
  - steady.proxmox.guest.origin
  - steady.proxmox.restore.start_empty
  - steady.proxmox.firewall
  - steady.proxmox.owner
  - steady.proxmox.rebuild
  - steady.proxmox.restore
  - steady.proxmox.snapshots
  - steady.proxmox.snapshots.safeguard
notes:
  - B(What a plan cannot know.) A plan does not check privileges, locks or free space, and cannot tell whether a running
    guest will release a device.
  - It cannot see what only the node knows, such as whether a host path or hook script exists, a bridge's MTU, or a
    template's linked clones.
  - This module also does not know what an earlier task would create, such as a clone's template. The playbook C(plan)
    does.
  - B(Planning with a read-only token.) Proxmox hides the hash of O(cipassword), a container's C(env) and a volume's
    real size from a read-only token. The first two then count as unchanged, with a warning, and the size is taken from
    the guest's config. C(VM.Config.Cloudinit), C(VM.Config.Options) and C(VM.Config.Disk) reveal these values, but also
    allow writing.
seealso:
  - module: steady.proxmox.guest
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
  sample: [{key: cores, before: null, after: "2", effect: now}]
pending:
  description: The keys whose changes would be waiting for a restart after the plan is applied.
  returned: success
  type: list
  elements: str
work:
  description:
    - Whether the plan has changes for each stage, in the order in which the role runs the stages.
    - Any other key is internal to the role.
  returned: success
  type: dict
  sample: {make: true, stop: false, unprotect: false, placement: false, disks: true, config: true, state: true}
missing:
  description: True if the task failed because the guest does not exist, for example without O(clone) or O(create).
  returned: on that failure
  type: bool
addresses:
  description: The guest's IP addresses. Addresses on its Proxmox NICs come first, and IPv4 comes before IPv6.
  returned: with O(wait_for_ip), when the guest exists
  type: list
  elements: str
  sample: [198.51.100.50]
assigned_addresses:
  description: The addresses that were assigned from the ranges in O(config), in NIC order with IPv4 first.
  returned: with a range, when the guest exists
  version_added: 2.0.0
  type: list
  elements: str
  sample: [192.0.2.100]
cloud_init:
  description:
    - The status of cloud-init, which is V(done). A plan neither waits nor fails, so it can also be V(error) or
      V(unknown).
  returned: with O(wait_for_cloud_init), when the guest exists
  type: str
  version_added: 1.0.0
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_plan")


if __name__ == "__main__":
    main()
