#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_rollback
short_description: Roll a VM or container back to a snapshot
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Restores the guest's settings and disk contents from a snapshot. Data written since the snapshot is lost, and so are
    pending changes. Volumes attached since then become unused.
  - The module is not idempotent, and always reports a change. The diff shows the settings and disks that are restored,
    but not a change of C(cipassword).
  - The guest is left stopped, unless the snapshot includes a VM's memory. A protected guest is refused.
  - The description, the pool, the firewall, HA and backup jobs stay as they are.
options:
  snapshot:
    description: The name of the snapshot.
    type: str
    required: true
  overwrite:
    description:
      - Other guests' volumes that the rollback may overwrite. If the snapshot includes such a volume and it is not
        listed here, the rollback is refused.
    type: list
    elements: str
    version_added: 2.0.0
  force_stop:
    description: Whether to power off a running guest. Otherwise a running guest is refused.
    type: bool
    default: false
  shutdown_timeout:
    description: The time that the guest has to shut down through HA, in seconds. The default is 180.
    type: int
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
notes:
  - The guest's name and C(protection) are rolled back with the other settings, and C(vmgenid) gets a new value. The
    diff shows a container's C(env) only if the login may read it.
  - ZFS and volume chains can roll back only to the newest snapshot, so delete any later ones first.
  - The login needs C(VM.Snapshot) or C(VM.Snapshot.Rollback).
  - For a running guest under HA, the task suspends HA during the rollback. See M(steady.proxmox.guest_ha). If the login
    may not do that, the task first shuts the guest down through HA, which needs C(VM.PowerMgmt).
seealso:
  - module: steady.proxmox.guest_snapshots
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Undo the upgrade
  steady.proxmox.guest_rollback:
    name: web1
    snapshot: before-13
    force_stop: true
  register: back

- name: Start the VM again
  steady.proxmox.guest_state:
    guest: "{{ back.guest }}"
    state: started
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
  sample: [{key: memory, before: "4096", after: "2048", effect: now}]
pending:
  description: The keys whose changes are waiting for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_rollback")


if __name__ == "__main__":
    main()
