#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_snapshots
short_description: Take, describe and delete the snapshots of a VM or container
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Takes or deletes the declared snapshots, and leaves all others alone.
  - An existing snapshot is never retaken. A guest is refused if one of its disks does not support snapshots.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.snapshots
notes:
  - Raw files, thick LVM, LUNs, host disks and bind mounts do not support snapshots.
  - The role and M(steady.proxmox.guest) delete a snapshot last, unless it blocks another change. Examples are
    destroying or moving one of its disks, migrating, and converting to a template. It is also deleted before a
    replication job is created.
  - B(The safeguard.) With C(wait_for_ip), the C(safeguard) snapshot of M(steady.proxmox.guest) is deleted only after
    the guest has reported its address. A new replication job is created after that. The playbook C(destroy) ignores a
    safeguard that is set in the inventory.
  - >-
    B(Rolling back after a failure.) C(safeguard: rollback) also restores the guest's power state, and its description
    if the failed run changed that. The error lists what could not be restored. This includes anything that snapshots do
    not cover (such as the pool or the firewall), changes that were already pending, and new volumes, which stay as
    C(unusedN).
  - A running guest is not rolled back if the run had not changed it yet. Nor is a guest rolled back if only the
    deletion of the snapshot failed. V(rollback) is refused for a guest that stays protected, or that has another
    guest's volume attached.
  - If a run finds the safeguard snapshot of an earlier run, it does not take another. That snapshot may be days old, so
    after a failure the run keeps it but does not roll back, even with V(rollback).
seealso:
  - module: steady.proxmox.guest_rollback
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Keep a snapshot from before the upgrade, and drop an old one
  steady.proxmox.guest_snapshots:
    name: web1
    snapshots:
      before-13: {description: Before the upgrade to Debian 13}
      before-12: absent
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
  sample: [{key: snapshots.golden, before: null, after: present, effect: now}]
pending:
  description: The keys whose changes are waiting for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_snapshots")


if __name__ == "__main__":
    main()
