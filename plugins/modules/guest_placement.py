#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_placement
short_description: Move a VM or container to a pool or node
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Puts a guest in a pool, and migrates it to a node.
  - A running VM migrates live, with its local disks. A running container has to be restarted for it, so it needs
    O(restart=if_pending).
  - A guest that is tied to its node, by a host device, a local ISO image or a linked clone on local storage, is
    refused.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.restart
options:
  node:
    description:
      - The node that the guest must be on. Without it, the guest stays where it is.
      - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
    type: raw
  pool:
    description: The pool that the guest must be in. V(absent) takes it out of its pool.
    type: str
notes:
  - A node's free memory is its memory less what its guests are configured with, running or not, or less what is in use
    if that is more. The run's other new guests count too. Without C(Sys.Audit) on C(/nodes), all nodes count as equally
    large. Nodes that are offline or in HA maintenance are passed over.
  - The playbooks choose nodes in the order of the inventory. In a play of your own the hosts choose as they come, so a
    check run may pair hosts and nodes otherwise than the real run.
  - A migration to a declared storage maps whole storages, so the guest's other volumes on the old one come along, and
    the diff shows them. If the new node has the old storage too, they stay on it, and the named ones are moved
    afterwards. HA takes no storage map, and a stopped guest's disks are not converted, so both are refused.
  - A snapshot on local storage blocks a migration, unless it is on ZFS, btrfs or in a qcow2 file. A running VM takes
    one along only on a disk that is replicated to that very node, and a running replicated VM goes to no other node.
  - From release 9, a live migration takes the state of the VM's connections along, so that its firewall keeps them.
  - A running VM does not migrate with mapped USB, virtiofs, C(amd-sev) or C(intel-tdx), or a PCI mapping that is not
    marked as capable.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Put a VM in a pool, and migrate it
  steady.proxmox.guest_placement:
    name: web1
    pool: team
    node: pve2

- name: Migrate a container, even if it is running
  steady.proxmox.guest_placement:
    name: dns1
    node: pve2
    restart: if_pending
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
  sample: [{key: node, before: pve2, after: pve1, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_placement")


if __name__ == "__main__":
    main()
