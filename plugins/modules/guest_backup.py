#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_backup
short_description: Back a VM or container up now
version_added: 2.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Takes a backup, waits for it, and finds it on the storage. It deletes no older backup unless O(prune) is set.
  - This is an action, so each run takes another backup and reports a change.
options:
  storage:
    description: The storage for the backup.
    type: str
    required: true
  mode:
    description:
      - How a running guest is backed up. V(snapshot) leaves it running, V(suspend) pauses it, and V(stop) restarts it,
        which applies its pending changes and is refused under HA.
      - Proxmox pauses a container for a moment even with V(snapshot), if its storage takes no snapshots.
    type: str
    choices: [snapshot, suspend, stop]
    default: snapshot
  notes:
    description: The backup's notes, on one line; by default the guest's name.
    type: str
  protected:
    description: Whether the backup is protected against pruning and deletion.
    type: bool
    default: false
  prune:
    description:
      - Whether the storage's retention, or else that of the node's C(vzdump.conf), then deletes older backups of the
        guest. Check mode shows that retention.
      - Without it, Proxmox refuses a backup beyond the retention, unless it is O(protected) or the login has
        C(Datastore.Allocate) on the storage.
    type: bool
    default: false
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
notes:
  - The login needs C(VM.Backup) on the guest and C(Datastore.AllocateSpace) on the storage.
  - A warning names the disks that the backup leaves out.
  - The backup may take O(wait_timeout) seconds, not counting its wait for the node's other backups.
seealso:
  - module: steady.proxmox.guest_restore
  - module: steady.proxmox.guest_backup_jobs
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Back the database up before its upgrade
  steady.proxmox.guest_backup:
    name: db1
    storage: pbs
    notes: db1 before PostgreSQL 17
    protected: true
  register: saved

- name: Show what guest_restore would take
  ansible.builtin.debug:
    var: saved.backup
"""

RETURN = r"""
backup:
  description: The new backup's volume id, as M(steady.proxmox.guest_restore) takes it.
  returned: success, except in check mode
  type: str
  sample: local:backup/vzdump-qemu-120-2026_12_01-02_00_00.vma.zst
pruned:
  description: The volume ids of the older backups that are gone.
  returned: success, except in check mode
  type: list
  elements: str
guest:
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: db1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: backup, before: null, after: back it up to local, effect: now}]
pending:
  description: The keys that wait for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_backup")


if __name__ == "__main__":
    main()
