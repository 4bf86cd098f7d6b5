#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_ha
short_description: Put a VM or container under high availability
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Makes a guest an HA resource, gives it the nodes that it prefers, and joins it to the cluster's HA rules.
  - Joining and leaving start and stop nothing. The resource's state follows the guest's power.
  - A migration that HA would carry out because of the task, of this guest or of a partner, is in the diff and is
    waited for.
  - The login needs C(Sys.Audit) on C(/), and C(Sys.Console) there to change anything.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  ha:
    description:
      - V(true), V(absent), or a mapping of the keys below. It is a patch, in which V(absent) removes a key.
      - C(max_restart), C(max_relocate) and C(comment), which takes only Latin-1, are the resource's options. So are
        C(failback) on Proxmox VE 9, C(auto-rebalance) from 9.2, and C(group), which names an existing group, on 8.
      - C(nodes) are those that the guest prefers, kept in a rule of its own on 9 and in a group of its own on 8. A
        list is the whole set. A mapping gives priorities, of which the highest wins, and leaves other nodes alone.
      - With C(strict), the guest runs on no other node. On 8, C(failback) is a setting of that group.
      - C(rules), on 9, maps existing rules to V(true) or V(absent). A list means that all are V(true).
    type: raw
  restart:
    description: Unless it is V(never), a running container may be restarted because HA takes it to another node.
    type: str
    choices: [never, if_pending, always]
    default: never
notes:
  - A resource that is C(ignored) is managed again, and one that is C(disabled) stays so until the guest is started. One
    in C(error) is refused, with the command that clears it, but can still leave HA.
  - The guest's own rule or group is named like C(steady-vm-130), and goes when the guest leaves HA or is destroyed. A
    guest that leaves HA also leaves its shared rules, and a rule goes with its last member, which the plan shows.
  - A guest can be in one rule for nodes, and its own C(nodes) count as that one. One that is kept together with others,
    or apart from them, cannot have nodes of several priorities. No more guests can be kept apart than they have nodes.
  - Where HA has a choice of the node, or of the guest that it moves, the diff says C(perhaps). A partner that is a
    running container is restarted for its move, whatever O(restart) says.
  - Each attached disk must be on every node that HA would choose first after a failure, by shared storage or by
    replication. Otherwise a task that writes HA, or that adds such a disk, is refused, and C(drift) counts the guest.
  - On 9.0, a rule that a leaving guest reduces to one member is disabled, as Proxmox takes it in no other form.
  - The following holds for any guest under HA, whether O(ha) is declared or not.
  - A login without C(Sys.Audit) sees neither the rules nor the datacenter's balancing. Its plan for a migration warns
    of failback, and does not show a move that follows a start.
  - For a restart, a shutdown without C(force_stop), any shutdown of a container, and a start under the safeguard's
    rollback, the run sets the resource to C(ignored) and back. A line in the description marks that, so that the next
    run finishes an interrupted one. It needs C(Sys.Audit) and C(Sys.Console) on C(/), and C(VM.Config.Options).
  - A login without those can stop a VM only with C(force_stop). A container that does not shut down then runs on, and
    HA puts it into C(error).
  - While HA is disarmed in the mode C(freeze), starting, stopping and migrating are refused. In the mode C(ignore) they
    bypass HA, and the resource's state follows the power.
  - A migration is refused if failback would undo it, if a guest that it is kept apart from is on that node, or if its
    volumes are to change storage on the way. Hibernating is refused, unless the run takes the guest out of HA.
    Destroying needs C(purge), also for an C(ignored) resource.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Have HA keep a VM running, on pve1 whenever that is up
  steady.proxmox.guest_ha:
    name: db1
    ha:
      max_restart: 2
      nodes: {pve1: 2, pve2: 1}

- name: Take a container out of HA
  steady.proxmox.guest_ha:
    name: dns1
    ha: absent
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
  sample: [{key: ha.nodes, before: pve1, after: "pve1:2,pve2:1", effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_ha")


if __name__ == "__main__":
    main()
