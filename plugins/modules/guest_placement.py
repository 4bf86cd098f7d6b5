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
  - A running VM is migrated live, including its local disks. A running container must be restarted to migrate, so it
    needs O(restart=if_pending).
  - The migration is refused if a host device, a local ISO image or a linked clone on local storage ties the guest to
    its node.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.restart
options:
  node:
    description:
      - The node that the guest must be on. Without it, the guest stays where it is.
      - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
    type: raw
  pool:
    description: The pool that the guest must be in. V(absent) removes the guest from its pool.
    type: str
notes:
  - B(Choosing a node.) A node's free memory is its total minus the memory configured for its guests, running or not. If
    more than that is in use, the memory in use is subtracted instead. Other new guests of the same run count too.
    Without C(Sys.Audit) on C(/nodes), all nodes are assumed to be the same size. Nodes that are offline or in HA
    maintenance are skipped.
  - The playbooks choose nodes in inventory order. In your own play, hosts choose in whatever order they run, so check
    mode and the real run may assign different nodes.
  - B(Changing storage during a migration.) Proxmox maps whole storages, so migrating a disk to a declared storage also
    moves the guest's other volumes from the old storage. The diff shows them. If the new node also has the old storage,
    those volumes stay on it, and the declared disks are moved afterwards.
  - Changing storage during a migration is refused under HA, and for a stopped guest whose disks would have to be
    converted.
  - B(What blocks a migration.) A snapshot on local storage blocks a migration, unless it is on ZFS, on btrfs or in a
    qcow2 file. A running VM can migrate with such a snapshot only if the disk is replicated to the target node. A
    running, replicated VM can migrate only to a node that has its replica.
  - A running VM cannot migrate with a mapped USB device, virtiofs, C(amd-sev), C(intel-tdx), or a PCI mapping that is
    not marked as capable of live migration.
  - B(Network connections.) From Proxmox VE 9, a live migration transfers the VM's connection tracking state, so its
    firewall does not drop open connections.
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
  sample: [{key: node, before: pve2, after: pve1, effect: now}]
pending:
  description:
    - The keys whose changes are waiting for a restart. Every run lists them until the guest restarts, but they do not
      count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_placement")


if __name__ == "__main__":
    main()
