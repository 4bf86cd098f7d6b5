#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_restore
short_description: Make a missing VM or container from a backup
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Restores a guest that does not exist. One that exists is never overwritten, and is no change.
  - The plan names each disk that the backup lacks, since that comes back empty or not at all.
  - Proxmox shows a backup only to a login with C(VM.Backup) on its guest and C(Datastore.AllocateSpace) on its storage.
    For any other, check mode says what it cannot know, and a real run is refused.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
options:
  type:
    description: Whether the guest is a VM or a container.
    type: str
    choices: [vm, ct]
    default: vm
  backup:
    description: The volume id of the backup, or V(latest) for the newest sound one with the guest's vmid and name.
    type: str
    required: true
  backup_storage:
    description:
      - The one storage on which V(latest) is looked for. By default, all that hold backups.
      - Each namespace of a Proxmox Backup Server is a storage of its own.
    type: str
    version_added: 2.0.0
  concurrency:
    description:
      - How many restores may read or write one storage at a time, among all runs of this user on the controller.
      - By default 2. The others wait, however long it takes.
    type: int
    version_added: 2.0.0
  restore_before:
    description:
      - A date or a time, such as V(2026-01-31) or V(2026-01-31T14:30Z). V(latest) is then the newest backup before it.
      - A date means the start of that day. Without a zone, it is in that of the controller.
    type: str
    version_added: 2.0.0
  storage:
    description:
      - The storage for all its volumes.
      - By default a VM's disks go where they were, and a container's volumes where its root volume was.
    type: str
  unique:
    description:
      - Whether it gets new MAC addresses, and a VM a new SMBIOS UUID.
      - By default it does if the guest that was backed up still exists.
      - A restore is refused if another guest on that bridge and VLAN has its MAC address or its static address.
    type: bool
  node:
    description:
      - The node for the guest. By default, one that can read the backup.
      - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
    type: raw
notes:
  - V(latest) passes over a backup that is unfinished or has failed its verification, and those of other guests that had
    the id. It is refused while a storage that may hold a newer backup cannot be read. Name the volume to take another.
  - The guest's firewall comes back with it, and its pool does not. No login can read a backup's firewall beforehand, so
    a declared one is planned as if there were none.
  - >-
    A VM's disk with C(backup: false) does not come back. A container's mount point without C(backup: true) comes back
    empty.
  - After a time-out, the next run waits for the same restore. One that fails leaves an empty VM behind, which the next
    run names and does not touch. Destroy it, and run again. The playbook C(restore) replaces it.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Bring a lost VM back from its newest backup
  steady.proxmox.guest_restore:
    vmid: 130
    name: db1
    backup: latest
    storage: shared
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
  sample: [{key: storage, before: null, after: shared, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_restore")


if __name__ == "__main__":
    main()
