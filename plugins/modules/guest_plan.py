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
  - A plan cannot know privileges, locks, free space, or whether a running guest gives up a device.
  - Nor can it know what only the node sees, such as whether a host path or hook script exists, a bridge's MTU, or a
    template's linked clones.
  - Proxmox hides the hash of O(cipassword), a container's C(env) and a volume's real size from a read-only token. The
    first two then count as unchanged, with a warning, and the size in the guest's config is used.
    C(VM.Config.Cloudinit), C(VM.Config.Options) and C(VM.Config.Disk) show them, but also allow writing.
  - It does not know what an earlier task would make first, such as the template of a clone. The playbook C(plan) does.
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
assigned_addresses:
  description: The addresses that the guest has from the ranges in O(config), in the order of its NICs and IPv4 first.
  returned: with a range, when the guest exists
  version_added: 2.0.0
  type: list
  elements: str
  sample: [192.0.2.100]
cloud_init:
  description: V(done). A plan does not wait or fail, so it may also say V(error) or V(unknown).
  returned: with O(wait_for_cloud_init), when the guest exists
  type: str
  version_added: 1.0.0
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_plan")


if __name__ == "__main__":
    main()
