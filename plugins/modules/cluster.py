#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster
short_description: Manage the cluster's objects that guests depend on
version_added: 2.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Manages pools, the cluster's firewall, backup jobs, HA rules and resource mappings.
  - Each option maps an object's name to its settings, or to V(absent) to delete it. Settings use Proxmox's own keys,
    and V(absent) unsets a key. Objects and keys that you do not name are left alone.
  - Membership is declared on each guest, not here. An object is not deleted while it is in use, or if the login cannot
    see whether it is.
  - The playbooks take the same keys in C(guest_cluster), and plan them together with the guests.
extends_documentation_fragment:
  - steady.proxmox.connection
attributes:
  diff_mode:
    description: Shows each object and each setting that changes.
    support: full
options:
  pools:
    description:
      - The pools, each with a C(comment). Name a nested pool C(parent/child).
      - Needs C(Pool.Audit) and C(Pool.Allocate) on C(/pool/NAME). Deleting also needs C(Sys.Audit) on C(/).
    type: raw
  firewall:
    description:
      - The cluster's firewall. Its options are C(enable), C(policy_in), C(policy_out), C(policy_forward), C(ebtables)
        and C(log_ratelimit).
      - C(rules), C(ipsets) and C(aliases) are written as for M(steady.proxmox.guest_firewall), and a rule's C(type) may
        also be V(forward). C(groups) maps a security group's name to its C(rules) and C(comment).
      - Enabling or disabling the firewall is listed in RV(harms). A change that could lock the controller out of the
        API is refused. If the controller is behind NAT or a proxy, set C(controller_address) to the address or
        addresses that the nodes see.
      - A change is also refused if it would block API or Corosync traffic from the other nodes to a node with guests.
      - Needs C(Sys.Audit) and C(Sys.Modify) on C(/), and C(Sys.Audit) on C(/nodes). Deleting also needs C(VM.Audit) on
        C(/vms).
    type: raw
  backup_jobs:
    description:
      - The backup jobs, by id. Each takes C(schedule), C(storage), C(prune-backups), C(enabled), C(mode) and Proxmox's
        other job options. Two schedules are equal if they run at the same times.
      - A job covers a C(pool), C(all) guests, or else the guests that declare it. Proxmox cannot create a job without
        members, so this module only lists a new job of the last kind in RV(pending). The playbook C(apply) creates it
        together with its first member.
      - A shorter retention is listed in RV(harms), because the job's next run deletes backups. So is any change that
        makes a job start pruning existing backups.
      - Needs C(Sys.Audit) and C(Sys.Modify) on C(/), and C(Datastore.Allocate) on the job's storage.
    type: raw
  ha_rules:
    description:
      - The HA rules, by name. Each takes C(type), C(affinity), C(nodes), C(strict), C(disable) and C(comment). This
        module only lists a new rule in RV(pending). The playbook C(apply) creates it together with its first member.
      - On Proxmox VE 8, these are HA groups, which take C(nodes), C(strict) or C(restricted), C(nofailback) and
        C(comment). A group is created immediately.
      - If a change causes HA to migrate guests, those migrations are listed in RV(harms).
      - Needs C(Sys.Audit) and C(Sys.Console) on C(/).
    type: raw
  mappings:
    description:
      - The resource mappings, under the keys C(pci), C(usb) and C(dir). Each has a C(description) and a C(map), which
        is a list of entries with C(node), C(path) and, for a device, C(id). The list is replaced as a whole.
      - A PCI mapping also takes C(mdev) and C(live-migration-capable), and its entries C(subsystem-id) and
        C(iommugroup).
      - Needs C(Mapping.Modify) on C(/mapping/KIND). Deleting also needs C(VM.Audit) on C(/vms).
    type: raw
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Create a pool, and back it up every night
  steady.proxmox.cluster:
    pools:
      shop: {comment: The web shop}
    backup_jobs:
      shop: {pool: shop, schedule: "02:00", storage: local, prune-backups: {keep-daily: 7}}
      old: absent

- name: Create a security group for web servers
  steady.proxmox.cluster:
    firewall:
      ipsets:
        admins: [192.0.2.0/28]
      groups:
        web:
          - {type: in, action: ACCEPT, macro: HTTPS}
          - {type: in, action: ACCEPT, macro: SSH, source: +admins}

- name: Offer a graphics card to VMs
  steady.proxmox.cluster:
    mappings:
      pci:
        gpu:
          map: [{node: pve1, path: "0000:01:00.0", id: "10de:2236"}]
"""

RETURN = r"""
changes:
  description: The changes. Each has C(key), C(before), C(after) and C(effect), which is always V(now).
  returned: success
  type: list
  elements: dict
  sample: [{key: pools.shop, before: null, after: present, effect: now}]
harms:
  description: The harmful changes that were made, or in check mode would be made.
  returned: success
  type: list
  elements: str
  sample: [delete the backup job old]
pending:
  description: The jobs and rules that have no effect until more guests join them. Every run lists them, with a warning.
  returned: success
  type: list
  elements: str
  sample: [backup_jobs.nightly]
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("cluster")


if __name__ == "__main__":
    main()
