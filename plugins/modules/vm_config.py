#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_config
short_description: Change the settings of a VM
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Sends the named settings that differ, then reads the VM again and fails unless each is applied or pending.
  - It never restarts the VM. What a running VM cannot take is listed in RV(pending), and declaring the value in force
    takes a pending change back.
  - Disks are the job of M(steady.proxmox.vm_disks). The keys are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
notes:
  - A default equals absence, and a short form equals its long one, as C(host) does C(cputype=host). Booleans may be
    V(true), V(yes), V(on) or V(1), quoted or not.
  - C(memory), C(balloon) and a container's C(swap) take MiB or a unit. All units are binary, so C(32G), C(32GB) and
    C(32 GiB) are the same.
  - Tags and SSH keys are sets, and an empty list removes them. Tags have a case only if the datacenter's C(tag-style)
    says so. A MAC never has one.
  - C(boot) letters such as C(cdn) equal the devices that they stand for. For Windows, Proxmox pins C(q35) to a version,
    which still equals C(q35).
  - >-
    C(cpu: kvm64) and C(vga: std) equal absence also where Proxmox would choose otherwise, which is without KVM, on ARM,
    or for Windows before Vista. C(cpuunits) above 10000 equals 10000, and 0 equals 1.
  - >-
    C(agent: true) leaves the agent's other sub-options. C(hotplug: []) hot-plugs nothing, while V(absent) brings back
    Proxmox's default. A new NIC is C(virtio) unless it says otherwise.
  - The texts of C(smbios1) are plain, and are stored in base64 for you. A declaration that gives C(base64) itself has
    them as they are stored.
  - >-
    A cloud-init edit rebuilds the drive at once. On a running VM it is pending until that has restarted,
    which a line in its description records. C(cipassword: absent) in O(config) removes the password.
  - In cloud-config as O(user_data), C(users) and C(ssh_authorized_keys) are added to those of the VM's settings, and
    any other key wins over them. Scripts and cloud-init's other formats get Unix line ends.
  - The seed of O(user_data) takes a high slot such as C(scsi30), on the system disk's storage, and has a serial that
    starts with C(ud-). It migrates, replicates and is destroyed with the VM. The plan shows a new one as
    C(user_data.instance). It is a NoCloud seed, or a config drive for Windows and with C(citype=configdrive2).
  - A former seed that a snapshot holds stays as an unused disk, and the first run without that snapshot destroys it.
    To remove one from a protected VM, the protection is lifted for one request, which sets it again.
  - The seed is not encrypted. Root in the VM can read it, as can whoever reads its storage, clones, replicas or
    backups, and any login that may clone, restore or attach those. The upload is deleted after the import, or by the
    run after an interrupted one. Until then root on the node can read it, and so can a login with C(Datastore.Audit) or
    C(Datastore.AllocateSpace) on that storage that can import it into a VM.
seealso:
  - module: steady.proxmox.guest_state
  - module: steady.proxmox.ct_config
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Set boot order, size and VLAN, and keep the NIC's MAC address and bridge
  steady.proxmox.vm_config:
    name: web1
    config:
      boot: [scsi0]
      onboot: true
      cores: 4
      memory: 8G
      net0: {tag: 10}
      tags: [prod, web]

- name: Set up cloud-init
  steady.proxmox.vm_config:
    name: web1
    config:
      ciuser: ops
      ipconfig0: {ip: 192.0.2.20/24, gw: 192.0.2.1}
      nameserver: [192.0.2.53]

- name: Remove a NIC and a rate limit
  steady.proxmox.vm_config:
    vmid: 120
    config:
      net1: absent
      net0: {rate: absent}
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
  sample: [{key: net0.tag, before: "20", after: "10", effect: now}]
assigned_addresses:
  description: The addresses that the guest has from the ranges in O(config), in the order of its NICs and IPv4 first.
  returned: with a range, when the guest exists
  version_added: 2.0.0
  type: list
  elements: str
  sample: [192.0.2.100]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_config")


if __name__ == "__main__":
    main()
