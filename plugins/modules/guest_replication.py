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
  - Gives a guest one replication job for each named node but the one that it is on. A job that a migration has turned
    around is therefore no change.
  - The guest's volumes must be on local ZFS storage that the other nodes have too, on shared storage, or have
    C(replicate=false).
  - The task does not wait for Proxmox's scheduler, which makes the first copy and destroys a removed one.
  - Writing takes C(VM.Replicate) on Proxmox VE 9, and C(Datastore.Allocate) on C(/storage) on 8.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  nodes:
    description:
      - The nodes that hold a copy, the guest's own included, as a list or as a mapping to their jobs' settings.
      - The settings are C(schedule), C(rate) in MB/s, C(comment) and C(disable). V(absent) returns one to its default.
      - V(absent) for a node destroys its copy, and for the whole option every copy. The guest's own volumes never go.
      - A node or setting that is not named is left alone.
    type: raw
notes:
  - A C(schedule) is C([weekdays] [[year-]month-day] [[hour:]minute]), in quotes, such as C(2:30),
    C(mon..fri 8..17:0/30) or C(hourly). By default it is C(*/15). A C(rate) is at least 1.
  - A node's settings are those of the job that copies to it, so give all nodes the same ones unless they are to change
    with the direction.
  - The task does wait if it adds a node whose former job is still being removed.
  - A new job is refused while its node has a former copy under the same name, as a purge leaves it. That may be the
    last copy of a guest, so it is never replaced.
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: replication.pve2, before: null, after: replica, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_replication")


if __name__ == "__main__":
    main()
