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
  - Returns VMs and containers in the form that the other modules accept as C(config) and C(disks). Applying the result
    changes nothing.
  - With O(vmid), O(name) or O(guest), the module reads that one guest. Otherwise it reads every guest that the login
    can see and that matches all filters.
  - Pending values are returned as if they were already in effect. C(cipassword) and a container's C(env) are omitted.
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
    description: The C(guest) value from an earlier task's result, in place of O(vmid) and O(name).
    type: dict
  node:
    description: Only the guests on this node. When you read one guest, this is just the first place to look.
    type: str
  type:
    description: Only VMs, or only containers.
    type: str
    choices: [vm, ct]
  pool:
    description: Only the guests in this pool.
    type: str
  tags:
    description: Only the guests that have all of these tags. Case is ignored.
    type: list
    elements: str
attributes:
  diff_mode:
    description: Shows each value that changes, down to the sub-option.
    support: N/A
    details: It changes nothing.
notes:
  - B(Exported inventories.) The playbook C(export) writes these results as an inventory, in which C(guest_vmid) ties
    each host to its guest. The files are marked C(format version 1), and later releases will be able to read them.
  - If guests share a name, or a name is not a valid host name, the host is named C(NAME-VMID). A guest without a name
    becomes C(vm-VMID) or C(ct-VMID). Text that looks like Jinja is tagged C(!unsafe).
  - An export declares a guest's snapshots. If you delete a snapshot by hand, remove its line too, or the next run takes
    a new one with that name.
  - B(What an export omits.) An export omits C(vmgenid), the UUID in C(smbios1), unused volumes, the safeguard's
    snapshot and raw C(lxc.*) lines. With a warning, it also omits unreadable guests, Kubernetes claims, and the size of
    a volume whose owner the login cannot determine.
  - Ansible masks any value that contains the login's secret, so such values are omitted with a warning. With the
    password C(proxmox), that would affect a storage named C(proxmox-data), and all of a guest named C(proxmox-backup).
    Use a token to avoid this. A value with eight asterisks in a row is also treated as masked.
  - B(Existing files.) An export never deletes a file, and fails if no guest matches. Without C(guest_export_overwrite),
    it writes nothing if an existing file has different content.
  - If C(host_vars/NAME) is a directory, the guest is written to C(guest.yml) in it. An existing file C(NAME),
    C(NAME.yaml) or C(NAME.json) stops the export, because Ansible would read only one of the two files.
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
  description: The guests that match, which may be an empty list.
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
      description: The name of its owner, or null. The owner's tag is omitted from C(config).
      type: str
      version_added: 2.0.0
    state:
      description: V(started), V(stopped), V(paused), V(hibernated) or V(template).
      type: str
    power:
      description:
        - V(running), V(stopped), V(paused) or V(hibernated).
        - For a VM that QEMU has halted, V(io-error), V(internal-error) or V(guest-panicked). C(state) is then
          V(paused).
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
      description: The ids of the volumes that it owns, by slot, including unused ones.
      type: dict
    borrowed:
      description:
        - The ids of the volumes that it uses but does not own, by slot. A Kubernetes claim appears only here, not in
          C(disks).
      returned: if it has any
      type: dict
      version_added: 1.0.0
    owner_unknown:
      description: The ids of the volumes whose owner is unknown because the login cannot list their storage, by slot.
      returned: if it has any
      type: dict
      version_added: 1.0.0
    firewall:
      description: Its firewall, in the form that M(steady.proxmox.guest_firewall) accepts.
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
      description: The nodes that hold a replica, each with its job's settings. Empty if the guest is not replicated.
      type: dict
      version_added: 1.0.0
    snapshots:
      description: Its snapshots by name, each with its C(description). The safeguard's snapshot is omitted.
      type: dict
      version_added: 1.0.0
    pending:
      description: The keys whose changes are waiting for a restart.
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
  description: The guest. Pass this value unchanged as C(guest) to another module.
  returned: when one guest is asked for and found
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_info")


if __name__ == "__main__":
    main()
