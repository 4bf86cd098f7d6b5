# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  restore:
    description:
      - How the guest is made from a backup while it does not exist, as by M(steady.proxmox.guest_restore).
      - Excludes O(clone) and O(create).
    type: dict
    suboptions:
      backup:
        description: The volume id of the backup, or V(latest) for the newest sound one with the guest's vmid and name.
        type: str
        required: true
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
"""

    START_EMPTY = r"""
options:
  start_empty:
    description:
      - Whether a missing guest with a O(vmid) is cloned or created although backups of it exist. Otherwise that is
        refused, as the backups of an empty guest would push the good ones out.
      - Backups are looked for where the jobs write that cover the id, or that the guest declares. For a login that
        cannot see them, it is enough that a declared job lists the id.
      - It also accepts permissions or a pool that the id has already, and that a job prunes the backups of the id's
        former owner.
    type: bool
    default: false
    version_added: 2.0.0
"""
