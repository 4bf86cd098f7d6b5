#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_rollback
short_description: Take a VM or container back to a snapshot
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Gives the guest the settings and the disks' contents of a snapshot. What was written since is lost, and so are
    pending changes. Volumes that were attached since become unused.
  - This is an action, so it is always changed. The diff shows the settings and disks that return, but cannot tell
    one C(cipassword) from another.
  - The guest is left stopped, unless the snapshot has a VM's memory. A protected guest is refused.
  - The description, the pool, the firewall, HA and backup jobs stay as they are.
options:
  snapshot:
    description: The name of the snapshot.
    type: str
    required: true
  overwrite:
    description:
      - Volumes of other guests that the snapshot holds, and that may go back with it. Without them it is refused.
    type: list
    elements: str
    version_added: 2.0.0
  force_stop:
    description: Whether a running guest is powered off. Otherwise it is refused.
    type: bool
    default: false
  shutdown_timeout:
    description: Seconds that a guest gets if it is shut down through HA; by default 180.
    type: int
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
notes:
  - The name and C(protection) return with the other settings, and C(vmgenid) is new. The diff shows a container's
    C(env) only to a login that may read it.
  - ZFS and volume chains go back only to the newest snapshot, so delete the later ones first.
  - The login needs C(VM.Snapshot) or C(VM.Snapshot.Rollback).
  - For a running guest under HA, the task suspends HA meanwhile; see M(steady.proxmox.guest_ha). A login that may not
    do so shuts the guest down through HA first, which needs C(VM.PowerMgmt).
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: memory, before: "4096", after: "2048", effect: now}]
pending:
  description: The keys that wait for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_rollback")


if __name__ == "__main__":
    main()
