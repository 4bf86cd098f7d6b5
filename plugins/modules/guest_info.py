#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_info
short_description: Read one guest or many
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Returns VMs and containers in the form that the other modules take as C(config) and C(disks). Applying that
    changes nothing.
  - With O(vmid), O(name) or O(guest) it reads that guest, and otherwise all that the login can see and that match
    every filter.
  - Values that wait for a restart are returned as if in force. C(cipassword) and a container's C(env) are left out.
extends_documentation_fragment:
  - steady.proxmox.connection
options:
  vmid:
    description: The id of the one guest to read.
    type: int
  name:
    description: The name of the one guest to read. Two matches are an error.
    type: str
  guest:
    description: The C(guest) of an earlier task's result, passed whole, in place of O(vmid) and O(name).
    type: dict
  node:
    description: Only the guests on this node. For one guest, it only says where to look first.
    type: str
  type:
    description: Only VMs, or only containers.
    type: str
    choices: [vm, ct]
  pool:
    description: Only the guests in this pool.
    type: str
  tags:
    description: Only the guests that have all of these tags, in any case.
    type: list
    elements: str
attributes:
  diff_mode:
    description: Shows each value that changes, down to the sub-option.
    support: N/A
    details: It changes nothing.
notes:
  - The playbook C(export) writes these results as an inventory, in which C(guest_vmid) ties each host to its guest. Its
    files are marked C(format version 1), which later releases will keep reading.
  - There, guests that share a name, or whose name cannot be a host's, become C(NAME-VMID), and one without a name
    C(vm-VMID) or C(ct-VMID). Text that looks like Jinja is tagged C(!unsafe).
  - An export declares a guest's snapshots. When you delete one by hand, remove its line too, or the next run takes a
    new one of that name.
  - It leaves out C(vmgenid), the UUID in C(smbios1), unused volumes, the safeguard's snapshot and raw C(lxc.*) lines.
    With a warning, it leaves out a guest that cannot be read, a Kubernetes claim, and the size of a volume whose owner
    the login cannot tell.
  - Ansible masks any value that contains the login's secret, so that is left out too, with a warning. With the password
    C(proxmox), that is a storage C(proxmox-data), and the whole of a guest named C(proxmox-backup). A token avoids
    this. A value with eight asterisks in a row looks masked, and counts as such.
  - An export never deletes a file, and fails if no guest matches. Without C(guest_export_overwrite), a file with other
    content stops it before it writes anything. Where C(host_vars/NAME) is a folder, the guest goes into it as
    C(guest.yml). A file C(NAME), C(NAME.yaml) or C(NAME.json) stops it, as Ansible would read only one of the two.
seealso:
  - module: steady.proxmox.guest_plan
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Read one guest
  steady.proxmox.guest_info:
    name: web1
  register: web

- name: Show its system disk
  ansible.builtin.debug:
    var: web.guests[0].disks.scsi0

- name: Read the containers on a node that have a tag
  steady.proxmox.guest_info:
    type: ct
    node: pve1
    tags: [dns]
"""

RETURN = r"""
guests:
  description: The guests that match. It is empty when there is none.
  returned: success
  type: list
  elements: dict
  contains:
    vmid:
      description: The id.
      type: int
    name:
      description: The name or hostname, if it has one.
      type: str
    type:
      description: V(vm) or V(ct).
      type: str
    node:
      description: The node that it is on.
      type: str
    pool:
      description: Its pool, or null.
      type: str
    owner:
      description: The word of its owner, or null. That owner's tag is left out of its C(config).
      type: str
      version_added: 2.0.0
    state:
      description: V(started), V(stopped), V(paused), V(hibernated) or V(template).
      type: str
    power:
      description:
        - V(running), V(stopped), V(paused) or V(hibernated).
        - For a VM that QEMU has halted, V(io-error), V(internal-error) or V(guest-panicked). Its state is V(paused).
      type: str
    config:
      description: Its settings.
      type: dict
    extra_config:
      description: The settings whose key or value this collection does not know, as text.
      type: dict
    disks:
      description: Its disks by slot, without the unused ones.
      type: dict
    volumes:
      description: The id of each volume that it owns, by slot, with the unused ones.
      type: dict
    borrowed:
      description: The same for the volumes that it does not own. A Kubernetes claim is only here, not among the disks.
      returned: if it has any
      type: dict
      version_added: 1.0.0
    owner_unknown:
      description: The same for the volumes whose owner only a listing tells, which this login cannot see.
      returned: if it has any
      type: dict
      version_added: 1.0.0
    firewall:
      description: Its firewall, as M(steady.proxmox.guest_firewall) takes it.
      returned: if it has one, and the login may read it
      type: dict
      version_added: 1.0.0
    backup_jobs:
      description:
        - V(true) for each backup job that selects it, and V(absent) for each that excludes it.
        - Null if the login lacks C(Sys.Audit) on C(/).
      type: dict
      version_added: 1.0.0
    replication:
      description: The nodes that hold a copy of it, with their jobs' settings. Empty if it is not replicated.
      type: dict
      version_added: 1.0.0
    snapshots:
      description: Its snapshots by name, each with its C(description). That of the safeguard is left out.
      type: dict
      version_added: 1.0.0
    pending:
      description: The keys that wait for a restart.
      type: list
      elements: str
    lock:
      description: Proxmox's lock on it, if there is one.
      type: str
unreadable:
  description:
    - The guests that match but could not be read, such as those on an offline node.
    - Each has C(vmid), C(name), C(type), C(node) and C(reason).
  returned: success
  type: list
  elements: dict
guest:
  description: The guest, to pass whole as C(guest) to another module.
  returned: when one guest is asked for and found
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_info")


if __name__ == "__main__":
    main()
