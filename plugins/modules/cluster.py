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
  - Each option maps an object's name to its settings, or to V(absent). The settings have Proxmox's own names, and are a
    patch, in which V(absent) unsets a key. An object or a key that is not named is left alone.
  - Members are declared by the guests. An object is not deleted while something uses it, nor if the login cannot see
    whether something does.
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
      - Pools, each with a C(comment). A nested one is named C(parent/child).
      - Takes C(Pool.Audit) and C(Pool.Allocate) on C(/pool/NAME). Deleting also takes C(Sys.Audit) on C(/).
    type: raw
  firewall:
    description:
      - The cluster's firewall. Its options are C(enable), C(policy_in), C(policy_out), C(policy_forward), C(ebtables)
        and C(log_ratelimit).
      - C(rules), C(ipsets) and C(aliases) are written as for M(steady.proxmox.guest_firewall), and a rule's C(type) may
        also be V(forward). C(groups) maps a security group's name to its C(rules) and C(comment).
      - Switching it on or off is listed in RV(harms). A change that could lock this controller out of the API is
        refused. Behind NAT or a proxy, C(controller_address) names the address or addresses that the nodes see.
      - Takes C(Sys.Audit) and C(Sys.Modify) on C(/), and C(Sys.Audit) on C(/nodes). Deleting also takes C(VM.Audit) on
        C(/vms).
    type: raw
  backup_jobs:
    description:
      - Backup jobs by id, with C(schedule), C(storage), C(prune-backups), C(enabled), C(mode) and the other options of
        Proxmox. Two schedules are the same if they name the same moments.
      - A job covers a C(pool), or C(all) guests, or else the guests that name it. A new job of the last sort is listed
        in RV(pending), as only the playbook C(apply) can create it, with its first member.
      - A shorter retention is listed in RV(harms), since the job's next run deletes backups. So is a job that
        starts to prune backups that exist already.
      - Takes C(Sys.Audit) and C(Sys.Modify) on C(/), and C(Datastore.Allocate) on the job's storage.
    type: raw
  ha_rules:
    description:
      - HA rules, with C(type), C(affinity), C(nodes), C(strict), C(disable) and C(comment). A new one is listed in
        RV(pending), as only the playbook C(apply) can create it, with its first member.
      - On Proxmox VE 8 these are groups, with C(nodes), C(strict) or C(restricted), C(nofailback) and C(comment). A
        group is created at once.
      - The migrations that an edit makes HA start are listed in RV(harms).
      - Takes C(Sys.Audit) and C(Sys.Console) on C(/).
    type: raw
  mappings:
    description:
      - Resource mappings under C(pci), C(usb) and C(dir), each with a C(description) and a C(map). That is a list of
        entries with C(node), C(path) and, for a device, C(id). It is replaced as a whole.
      - A PCI mapping also takes C(mdev) and C(live-migration-capable), and its entries C(subsystem-id) and
        C(iommugroup).
      - Takes C(Mapping.Modify) on C(/mapping/KIND). Deleting also takes C(VM.Audit) on C(/vms).
    type: raw
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Have a pool, and back it up every night
  steady.proxmox.cluster:
    pools:
      shop: {comment: The web shop}
    backup_jobs:
      shop: {pool: shop, schedule: "02:00", storage: local, prune-backups: {keep-daily: 7}}
      old: absent

- name: Have a security group for web servers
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
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now).
  returned: success
  type: list
  elements: dict
  sample: [{key: pools.shop, before: null, after: present, effect: now}]
harms:
  description: The harm that was done, or in check mode would be done.
  returned: success
  type: list
  elements: str
  sample: [delete the backup job old]
pending:
  description: The jobs and rules that wait for members. They are listed on every run until then, with a warning.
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
