# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  restore:
    description:
      - How the guest is made from a backup while it does not exist, as by M(steady.proxmox.guest_restore).
      - With O(restore.backup), it excludes O(clone) and O(create).
      - Without, it only holds settings for the playbook C(restore).
    type: dict
    suboptions:
      backup:
        description: The volume id of the backup, or V(latest) for the newest sound one with the guest's vmid and name.
        type: str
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
      pool:
        description: The pool that the guest starts in, in place of O(pool).
        type: str
      vmid_range:
        description: In place of O(vmid_range).
        type: raw
  restore_before:
    description:
      - A date or a time, such as V(2026-01-31) or V(2026-01-31T14:30Z). V(latest) is then the newest backup before it.
      - A date means the start of that day. Without a zone, it is in that of the controller.
    type: str
    version_added: 2.0.0
"""

    START_EMPTY = r"""
options:
  start_empty:
    description:
      - Whether a missing guest is cloned or created although backups of it exist. Otherwise that is
        refused, as the backups of an empty guest would push the good ones out.
      - Without a O(vmid), they are those of a guest of its name that is gone.
      - Backups are looked for where the jobs write that cover the id, or that the guest declares. For a login that
        cannot see them, it is enough that a declared job lists the id.
      - It also accepts permissions or a pool that the id has already, and that a job prunes the backups of the id's
        former owner.
    type: bool
    default: false
    version_added: 2.0.0
"""
