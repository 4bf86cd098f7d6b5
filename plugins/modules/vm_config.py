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
  - Changes the declared settings that differ. It then reads the VM back, and fails unless each change is applied or
    pending.
  - The VM is never restarted. Changes that need a restart are listed in RV(pending). To cancel a pending change,
    declare the current value.
  - Use M(steady.proxmox.vm_disks) for disks. The keys are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.config
  - steady.proxmox.guest.cipassword
notes:
  - B(How values are compared.) A default value equals an unset key, and a short form equals its long form, so C(host)
    equals C(cputype=host). A boolean can be written as V(true), V(yes), V(on) or V(1), with or without quotes.
  - C(memory), C(balloon) and a container's C(swap) take MiB or a unit. All units are binary, so C(32G), C(32GB) and
    C(32 GiB) are the same.
  - The order of tags and SSH keys does not matter, and an empty list removes them. Tags are case-sensitive only if the
    datacenter's C(tag-style) says so. MAC addresses never are.
  - Legacy C(boot) letters such as C(cdn) equal the devices that they stand for. A stored order equals the same one
    without the devices that the VM lacks.
  - For Windows, Proxmox pins C(q35) to a version, which still equals C(q35).
  - >-
    C(cpu: kvm64) and C(vga: std) equal an unset key even where Proxmox has another default (without KVM, on ARM, or for
    Windows before Vista). A C(cpuunits) above 10000 equals 10000, and 0 equals 1.
  - >-
    B(Particular keys.) C(agent: true) keeps the agent's other sub-options. C(hotplug: []) disables hot-plugging, while
    V(absent) restores Proxmox's default. A new NIC is C(virtio) by default.
  - Write the values of C(smbios1) as plain text, and the module encodes them in Base64. If you declare C(base64)
    yourself, write them as Proxmox stores them.
  - >-
    B(Cloud-init.) A change to a cloud-init setting regenerates the drive immediately. On a running VM, the change
    counts as pending until the VM restarts, and a line in the VM's description records that. C(cipassword: absent) in
    O(config) removes the password.
  - If O(user_data) is cloud-config, its C(users) and C(ssh_authorized_keys) are added to those from the VM's settings.
    Its other keys override the settings. Scripts and cloud-init's other formats are converted to Unix line endings.
  - B(The seed disk.) The seed that holds O(user_data) is in a high slot such as C(scsi30), on the same storage as the
    system disk, and its serial starts with C(ud-). It is migrated, replicated and destroyed with the VM. The plan shows
    a new seed as C(user_data.instance). Its format is NoCloud, or a config drive for Windows and with
    C(citype=configdrive2).
  - If a snapshot includes an old seed, that seed stays as an unused disk until the first run after the snapshot is
    deleted. To remove a seed from a protected VM, the module lifts the protection, and the request that removes the
    seed sets it again.
  - B(Who can read user-data.) The seed is not encrypted. Root in the VM can read it. So can anyone who can read its
    storage, clones, replicas or backups, and any login that may clone, restore or attach them.
  - The uploaded file is deleted after the import or, if the run is interrupted, by the next run. Until then, root on
    the node can read it. So can a login that has C(Datastore.Audit) or C(Datastore.AllocateSpace) on that storage and
    can import the file into a VM.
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
  sample: [{key: net0.tag, before: "20", after: "10", effect: now}]
assigned_addresses:
  description: The addresses that were assigned from the ranges in O(config), in NIC order with IPv4 first.
  returned: with a range, when the guest exists
  version_added: 2.0.0
  type: list
  elements: str
  sample: [192.0.2.100]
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
    run_module("vm_config")


if __name__ == "__main__":
    main()
