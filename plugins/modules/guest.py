#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest
short_description: Bring a VM or container to its whole declaration, in one task
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Makes the guest if it is missing, and applies all that is declared, in the same order as the role.
  - It takes the options of M(steady.proxmox.guest_plan), and its check mode gives that module's plan.
  - It plans again after each write. If someone edits the guest meanwhile, it stops before any harm that its first plan
    did not hold. With the C(guest) of M(steady.proxmox.guest_plan)'s result, it is held to that plan instead.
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
  - Work is done in this order. Make the guest, stop it, lift the protection, pool and node, disks, firewall, settings
    with C(boot) last, backup jobs, replication, power, HA, snapshots. O(state=absent) runs alone.
  - Names match in any case. A guest without a name is never taken for one that is to be made or destroyed under a name,
    except for the name C(vm-VMID).
  - A guest that cannot be read is unknown, never absent. So an offline node blocks work on its own guests, and making
    or destroying a guest by a name that may be on it.
  - If someone edits the guest during a run, harmless extra work is done, with a warning. A volume is known by its name
    and size, so one that is made anew with both the same counts as the one that the plan showed.
  - Of two runs that make one guest with a O(vmid), Proxmox lets one win. By name alone each makes a guest, and the one
    that then sees the other's renames its own to C(duplicate-VMID), removes it, and lists the change C(duplicate). It
    goes on with the other guest, but does no harm to that one's volumes. A guest that someone has started or edited
    meanwhile is never removed, and a run that is cut at that point can leave its own behind.
  - Without a O(vmid), a run that loses an id to another picks one of the lowest 64 free ones at random, so ids can have
    gaps. They stay in O(vmid_range), or else in the datacenter's range. A login without C(Sys.Audit) cannot read that
    one, so it takes only the id that Proxmox offers, which is slower when many runs race.
  - >-
    An unknown key is an error at every level, even with a blank value. That catches slips such as C({cores:4}) and
    C({tags: web,prod}).
  - Text that YAML has made a boolean or a fraction, such as C(no) or C(1.10), is an error. A whole number in place of
    text gets a warning, since YAML reads C(012345) as 5349 and C(10:20) as 620. Put such text in quotes.
  - Unless C(boot) is declared, a created VM boots from its first disk, an imported one before a blank one, then its
    CD-ROMs and its first NIC. A created Windows 11 without a TPM gets a warning.
  - The rules for each part are in the notes of its own module, such as M(steady.proxmox.vm_config),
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

- name: Keep a list of web servers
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change that was made, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success, and on a failure after a write
  type: list
  elements: dict
  sample: [{key: cores, before: null, after: "2", effect: now}]
final_backup:
  description: The volume id of the backup that O(final_backup) has taken, or has found from an interrupted run.
  returned: when the guest has its final backup, even if the task then fails
  type: str
  sample: local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst
  version_added: 2.0.0
pending:
  description: The keys that wait for a restart.
  returned: success
  type: list
  elements: str
work:
  description:
    - For each stage, in the order in which the role runs them, whether the plan had work for it.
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
    run_module("guest")


if __name__ == "__main__":
    main()
