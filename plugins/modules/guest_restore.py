#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_restore
short_description: Restore a missing VM or container from a backup
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Restores a guest that does not exist. An existing guest is never overwritten, and the task then reports no change.
  - The plan names each disk that is not in the backup, because such a disk is restored empty or not at all.
  - Proxmox shows a backup only to a login that has C(VM.Backup) on its guest and C(Datastore.AllocateSpace) on its
    storage. With any other login, check mode reports what it could not check, and a real run is refused.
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
    description: The backup's volume id, or V(latest) for the newest usable backup with the guest's vmid and name.
    type: str
    required: true
  backup_storage:
    description:
      - The storage to search for V(latest). By default, every storage that holds backups is searched.
      - Each namespace of a Proxmox Backup Server is a separate storage.
    type: str
    version_added: 2.0.0
  concurrency:
    description:
      - The number of restores that may use one storage at a time, across all runs by this user on the controller.
      - The default is 2. Further restores wait without a time limit.
    type: int
    version_added: 2.0.0
  restore_before:
    description:
      - A date or time, such as V(2026-01-31) or V(2026-01-31T14:30Z). V(latest) then means the newest backup before it.
      - A date means the start of that day. The default time zone is the controller's.
    type: str
    version_added: 2.0.0
  storage:
    description:
      - The storage for all of the restored guest's volumes.
      - By default, a VM's disks return to their original storages, and a container's volumes go to the original storage
        of its root volume.
    type: str
  unique:
    description:
      - Whether the restored guest gets new MAC addresses and, if it is a VM, a new SMBIOS UUID.
      - By default, it gets new ones if the original guest still exists.
      - A restore is refused if another guest on the same bridge and VLAN has the same MAC address or static IP address.
    type: bool
  node:
    description:
      - The node for the restored guest. The default is a node that can read the backup.
      - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
    type: raw
notes:
  - B(Choosing the backup.) V(latest) skips backups that are unfinished, that failed verification, or that belong to
    another guest that once had the vmid. It is refused if a storage that may hold a newer backup cannot be read. To use
    a specific backup, give its volume id.
  - B(What is restored.) The guest's firewall is restored, but its pool membership is not. The firewall in a backup
    cannot be read in advance, so the plan compares a declared firewall with an empty one.
  - >-
    A VM's disk with C(backup: false) is not restored. A container's mount point without C(backup: true) is restored
    empty.
  - B(Timeouts and failures.) After a timeout, the next run waits for the same restore. A failed restore leaves an empty
    VM, which the next run reports but does not touch. Destroy that VM and run again, or run the playbook C(restore),
    which replaces it.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Restore a lost VM from its newest backup
  steady.proxmox.guest_restore:
    vmid: 130
    name: db1
    backup: latest
    storage: shared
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
  sample: [{key: storage, before: null, after: shared, effect: now}]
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
    run_module("guest_restore")


if __name__ == "__main__":
    main()
