#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_backup
short_description: Back up a VM or container now
version_added: 2.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Takes a backup, waits for it to finish, and checks that it is on the storage. Older backups are deleted only with
    O(prune).
  - The module is not idempotent. Every run takes another backup and reports a change.
options:
  storage:
    description: The storage for the backup.
    type: str
    required: true
  mode:
    description:
      - How to back up a running guest. V(snapshot) leaves it running, and V(suspend) pauses it. V(stop) restarts it,
        which applies its pending changes and is refused under HA.
      - Even with V(snapshot), Proxmox pauses a container briefly if its storage does not support snapshots.
    type: str
    choices: [snapshot, suspend, stop]
    default: snapshot
  notes:
    description: The backup's notes, on one line. The default is the guest's name.
    type: str
  protected:
    description: Whether the backup is protected against pruning and deletion.
    type: bool
    default: false
  prune:
    description:
      - Whether to prune the guest's older backups afterwards. The storage's retention settings apply, or else those in
        the node's C(vzdump.conf). Check mode shows them.
      - Without pruning, Proxmox refuses a backup that exceeds the retention limit, unless the backup is O(protected) or
        the login has C(Datastore.Allocate) on the storage.
    type: bool
    default: false
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
notes:
  - The login needs C(VM.Backup) on the guest and C(Datastore.AllocateSpace) on the storage.
  - A warning names the disks that the backup leaves out.
  - The backup may take up to O(wait_timeout) seconds, not counting the wait for other backups on the node.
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

- name: Show the volume id to give to guest_restore
  ansible.builtin.debug:
    var: saved.backup
"""

RETURN = r"""
backup:
  description: The new backup's volume id, which you can pass to M(steady.proxmox.guest_restore).
  returned: success, except in check mode
  type: str
  sample: local:backup/vzdump-qemu-120-2026_12_01-02_00_00.vma.zst
pruned:
  description: The volume ids of the backups that were pruned.
  returned: success, except in check mode
  type: list
  elements: str
guest:
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: db1, type: vm, node: pve1, handle: "..."}
changes:
  description:
    - The changes. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if the change
      takes effect at the next restart.
  returned: success
  type: list
  elements: dict
  sample: [{key: backup, before: null, after: back it up to local, effect: now}]
pending:
  description: The keys whose changes are waiting for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_backup")


if __name__ == "__main__":
    main()
