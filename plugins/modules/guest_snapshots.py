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
  - Makes sure that the named snapshots exist or are gone, and leaves all others alone.
  - A snapshot that exists is never taken again. A guest with a disk that cannot have snapshots is refused.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.snapshots
notes:
  - A raw file, thick LVM, a LUN, a host disk and a bind mount cannot have snapshots.
  - In a whole declaration a snapshot is deleted last, unless it blocks other work of the run, such as destroying or
    moving a disk that it holds, a migration, or making a template. It also goes before a new replication job is made.
  - The C(safeguard) of M(steady.proxmox.guest) is deleted only once C(wait_for_ip) has its address. The playbook
    C(destroy) passes over one that the inventory sets. A new replication job is made only after that.
  - >-
    With C(safeguard: rollback), the guest also gets its former power back, and its description if the failed run
    changed it. The message lists what could not be put back. That is what no snapshot holds, such as the pool or the
    firewall, changes that were pending before, and new volumes, which stay as C(unusedN).
  - A running guest that the run had not yet changed is not rolled back, and neither is one whose only failure was to
    delete the snapshot. V(rollback) is refused for a guest that stays protected or has another guest's volume attached.
  - A run that finds a kept safeguard takes no other. As that one may be days old, a failure then keeps it and does not
    go back, also with V(rollback).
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: snapshots.golden, before: null, after: present, effect: now}]
pending:
  description: The keys that wait for a restart.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_snapshots")


if __name__ == "__main__":
    main()
