#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest
short_description: Apply the whole declaration of a VM or container in one task
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Creates the guest if it does not exist, and applies everything that is declared, in the same order as the role.
  - The options are those of M(steady.proxmox.guest_plan), and check mode gives the same plan as that module.
  - The module plans again after each write. If someone edits the guest during the run, it stops before any harm that
    was not in its first plan. If you pass the C(guest) that M(steady.proxmox.guest_plan) returned, that plan is the
    limit instead.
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
  - B(Order of changes.) The module creates the guest, stops it and lifts its protection, as far as each is needed. It
    then changes the pool and node, disks, firewall, settings (C(boot) last), backup jobs, replication, power state, HA
    and snapshots. With O(state=absent), it only destroys the guest.
  - B(Finding the guest.) Names are not case-sensitive. When a guest is to be created or destroyed by name, a guest
    without a name matches only the name C(vm-VMID).
  - A guest that cannot be read is never assumed to be absent. An offline node therefore blocks changes to its own
    guests. It also blocks creating or destroying a guest by a name that could be on that node.
  - B(Concurrent changes.) If someone edits the guest during a run, the module makes any harmless extra changes, with a
    warning. Volumes are identified by name and size, so a volume that is recreated with the same name and size counts
    as the one in the plan.
  - If two runs create the same O(vmid), Proxmox lets only one succeed. Without a vmid, each run creates a guest. The
    run that then sees the other guest renames its own to C(duplicate-VMID), destroys it, and reports the change
    C(duplicate). It continues with the other guest, but does not harm that guest's volumes. A duplicate that someone
    has started or edited is never destroyed, and an interrupted run can leave its duplicate behind.
  - B(Choosing a vmid.) If another run takes the vmid that this run chose, it picks one of the lowest 64 free ids at
    random, so ids can have gaps. They stay within O(vmid_range), or else the datacenter's range. A login without
    C(Sys.Audit) cannot read the datacenter's range and uses only the id that Proxmox offers, which is slower when many
    runs compete.
  - >-
    B(Typos and YAML.) An unknown key is an error at every level, even if its value is blank. This catches typos such as
    C({cores:4}) and C({tags: web,prod}).
  - Where text is expected, a value that YAML has read as a boolean or a decimal, such as C(no) or C(1.10), is an error.
    A whole number causes a warning, because YAML reads C(012345) as 5349 and C(10:20) as 620. Put such text in quotes.
  - B(New VMs.) Unless you declare C(boot), a created VM boots from its first disk, then its CD-ROMs, then its first
    NIC. An imported disk is preferred to a blank one. Creating a Windows 11 VM without a TPM causes a warning.
  - B(More rules.) The notes of the other modules apply here too, such as those of M(steady.proxmox.vm_config),
    M(steady.proxmox.vm_disks) and M(steady.proxmox.guest_state).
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

- name: Create several web servers in a loop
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
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description:
    - The changes that were made. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if
      the change takes effect at the next restart.
  returned: success, and on a failure after a write
  type: list
  elements: dict
  sample: [{key: cores, before: null, after: "2", effect: now}]
final_backup:
  description: The volume id of the backup that O(final_backup) took, or reused from an interrupted run.
  returned: when the guest has its final backup, even if the task then fails
  type: str
  sample: local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst
  version_added: 2.0.0
pending:
  description: The keys whose changes are waiting for a restart.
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
    run_module("guest")


if __name__ == "__main__":
    main()
