#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_replication
short_description: Keep copies of a VM or container on other nodes
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Creates a replication job for each declared node other than the one that the guest is on. When a migration reverses
    a job's direction, the guest still matches its declaration.
  - Each volume must be on local ZFS storage that the other nodes also have, be on shared storage, or have
    C(replicate=false).
  - The task does not wait for Proxmox's scheduler, which creates the first replica and destroys removed ones.
  - Changes need C(VM.Replicate) on Proxmox VE 9, or C(Datastore.Allocate) on C(/storage) on Proxmox VE 8.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  nodes:
    description:
      - The nodes that hold a copy of the guest, including the one that it is on. Write a list, or a mapping from each
        node to its job's settings.
      - The settings are C(schedule), C(rate) in MB/s, C(comment) and C(disable). V(absent) resets a setting to its
        default.
      - V(absent) for a node destroys the replica there. V(absent) for the whole option destroys every replica. The
        guest's own volumes are never destroyed.
      - Nodes and settings that you do not name are left alone.
    type: raw
notes:
  - B(Schedules and settings.) Write a C(schedule) in quotes, in the form
    C([weekdays] [[year-]month-day] [[hour:]minute]). Examples are C(2:30), C(mon..fri 8..17:0/30) and C(hourly). The
    default is C(*/15). C(rate) must be at least 1.
  - A node's settings apply to the job that replicates to that node. Give all nodes the same settings, unless you want
    them to depend on the direction.
  - B(Adding a node again.) If the node's previous job is still being removed, the task waits for that.
  - A new job is refused if its node still has an old replica with the same name, such as one left by a purge. That
    replica may be the last copy of a guest, so it is never overwritten.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Keep a VM on two nodes, whichever it runs on
  steady.proxmox.guest_replication:
    name: db1
    nodes:
      pve1: {schedule: "*/5"}
      pve2: {schedule: "*/5"}

- name: Destroy a container's copy on one node
  steady.proxmox.guest_replication:
    name: dns1
    nodes:
      pve2: absent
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
  sample: [{key: replication.pve2, before: null, after: replica, effect: now}]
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
    run_module("guest_replication")


if __name__ == "__main__":
    main()
