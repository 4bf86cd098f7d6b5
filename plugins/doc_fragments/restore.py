# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  restore:
    description:
      - How to restore the guest if it does not exist. See M(steady.proxmox.guest_restore).
      - With O(restore.backup), this is mutually exclusive with O(clone) and O(create).
      - Without O(restore.backup), it only holds settings for the playbook C(restore).
    type: dict
    suboptions:
      backup:
        description: The backup's volume id, or V(latest) for the newest usable backup with the guest's vmid and name.
        type: str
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
      storage:
        description:
          - The storage for all of the restored guest's volumes.
          - By default, a VM's disks return to their original storages, and a container's volumes go to the original
            storage of its root volume.
        type: str
      unique:
        description:
          - Whether the restored guest gets new MAC addresses and, if it is a VM, a new SMBIOS UUID.
          - By default, it gets new ones if the original guest still exists.
          - A restore is refused if another guest on the same bridge and VLAN has the same MAC address or static IP
            address.
        type: bool
      node:
        description:
          - The node for the restored guest. The default is a node that can read the backup.
          - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
        type: raw
      pool:
        description: The pool to restore the guest into. It overrides O(pool) for that step.
        type: str
      vmid_range:
        description: The range of ids for the new guest. It overrides O(vmid_range).
        type: raw
  restore_before:
    description:
      - A date or time, such as V(2026-01-31) or V(2026-01-31T14:30Z). V(latest) then means the newest backup before it.
      - A date means the start of that day. The default time zone is the controller's.
    type: str
    version_added: 2.0.0
"""

    START_EMPTY = r"""
options:
  start_empty:
    description:
      - Whether to clone or create a missing guest even though backups of it exist. By default this is refused, because
        backups of the new, empty guest would cause the good ones to be pruned.
      - Without O(vmid), the backups that count are those of a guest with the same name that no longer exists.
      - The search covers the storages of the backup jobs that include the vmid, and of those that the guest declares.
        If the login cannot see backups, the guest is refused if a declared job already lists its vmid.
      - This option also accepts a vmid that already has permissions or a pool, or whose former guest's backups a job
        would prune.
    type: bool
    default: false
    version_added: 2.0.0
"""
