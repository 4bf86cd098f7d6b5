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
  - Adds a guest to HA, sets its preferred nodes, and adds it to existing HA rules.
  - Adding or removing a guest does not start or stop it. The HA resource's state follows the guest's power state.
  - If the change causes HA to migrate this guest or one that shares a rule with it, the diff shows the migration and
    the task waits for it.
  - The login needs C(Sys.Audit) on C(/), and C(Sys.Console) there to change anything.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  ha:
    description:
      - V(true) adds the guest to HA, V(absent) removes it, and a mapping adds it with settings. Keys that you
        do not name are left alone, and V(absent) removes a key.
      - The resource's options are C(max_restart), C(max_relocate) and C(comment) (Latin-1 only). Proxmox VE 9 also has
        C(failback), and from 9.2 C(auto-rebalance). On Proxmox VE 8, C(group) names an existing HA group.
      - C(nodes) are the guest's preferred nodes. They are stored in a rule for this guest alone, or on Proxmox VE 8 in
        a group. A list replaces all nodes. A mapping sets priorities, where the highest wins, and leaves other nodes
        alone.
      - With C(strict), the guest runs only on those nodes. On Proxmox VE 8, C(failback) is a setting of the guest's
        group.
      - C(rules), on Proxmox VE 9, maps existing rules to V(true) to join or V(absent) to leave. A list means V(true)
        for each.
    type: raw
  restart:
    description:
      - Any value other than V(never) allows a running container to be restarted when HA moves it to another node.
    type: str
    choices: [never, if_pending, always]
    default: never
notes:
  - B(Resource states.) An C(ignored) resource becomes managed again. A C(disabled) one stays disabled until the guest
    is started. One in the C(error) state can only be removed from HA. Other changes to it are refused, and the message
    gives the command that clears the error.
  - B(Rules and groups.) The guest's own rule or group has a name like C(steady-vm-130). It is deleted when the guest
    leaves HA or is destroyed. A guest that leaves HA also leaves its shared rules. A rule is deleted with its last
    member, and the plan shows that.
  - A guest can be in only one node affinity rule, and its own C(nodes) count as one. A guest that a rule keeps together
    with or apart from others cannot have nodes with different priorities. A rule cannot keep more guests apart than
    they have nodes.
  - On Proxmox VE 9.0, a rule that is left with one member is disabled, because Proxmox does not accept it otherwise.
  - B(Migrations caused by HA.) If HA can choose the node, or which guest to move, the diff says C(perhaps). If a
    running container that shares a rule with the guest has to move, it is restarted regardless of O(restart).
  - B(Disks.) Every attached disk must be available, through shared storage or replication, on each node that HA would
    choose first after a failure. Otherwise a task that changes HA or adds such a disk is refused, and C(drift) reports
    the guest.
  - B(Starting and stopping a guest under HA.) This applies to every guest under HA, whether or not O(ha) is declared.
  - >-
    A run temporarily sets the resource to C(ignored) for a restart, a shutdown without C(force_stop), any shutdown of a
    container, and a start with C(safeguard: rollback). It records that in the guest's description, so that the next run
    can finish after an interruption. This needs C(Sys.Audit) and C(Sys.Console) on C(/), and C(VM.Config.Options).
  - Without those privileges, a VM can be stopped only with C(force_stop). A container that does not shut down keeps
    running, and HA puts it into the C(error) state.
  - While HA is disarmed in the mode C(freeze), starting, stopping and migrating are refused. In the mode C(ignore),
    they bypass HA, and the resource's state follows the power state.
  - B(Migrating, hibernating and destroying a guest under HA.) A migration is refused if failback would undo it, if the
    target node has a guest that this one must be kept apart from, or if volumes would have to change storage.
  - A login without C(Sys.Audit) cannot see the rules or the datacenter's balancing settings. Its plan for a migration
    warns about failback, and it does not show a move that HA makes after a start.
  - Hibernating is refused unless the same run removes the guest from HA. Destroying needs C(purge), even for an
    C(ignored) resource.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Keep a VM running, on pve1 whenever that node is up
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
  sample: [{key: ha.nodes, before: pve1, after: "pve1:2,pve2:1", effect: now}]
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
    run_module("guest_ha")


if __name__ == "__main__":
    main()
