#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_backup_jobs
short_description: Add a VM or container to backup jobs, or remove it
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Adds a guest to existing backup jobs, or removes it from them. A job's other members and settings are left alone.
  - For a job that covers all guests, the module edits the exclusion list. For a job that covers a pool, it only checks
    the guest's pool.
  - A job's last member cannot be removed.
  - Reading the jobs needs C(Sys.Audit) on C(/). Changing one needs C(Sys.Modify) on C(/), and C(Datastore.Allocate) on
    the job's storage.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  jobs:
    description:
      - A mapping from a job's id, or its comment, to V(true) or V(absent). A list of jobs means V(true) for each.
      - Jobs that you do not name are left alone. Naming a job that does not exist is an error.
    type: raw
  skipped:
    description:
      - >-
        The slots that you intend backups to omit, as a list. With the role or M(steady.proxmox.guest), declare
        C(backup: false) on those disks instead.
    type: raw
    version_added: 2.0.0
notes:
  - Joining is refused if the job would omit a volume that is not in O(skipped), or if all of the named jobs are
    disabled or limited to another node. Host paths are never backed up.
  - A job prunes all of a member's unprotected backups on its storage. The playbook C(plan) lists that as harm to data.
  - Only C(root@pam) with a password can change a job that has a C(dumpdir).
  - B(Concurrent edits.) Every write replaces a job's whole member list. All tasks by one user on one machine therefore
    take turns, even across playbook runs, using a lock file in E(TMPDIR). A task reads the job, writes it and reads it
    back. It checks again a moment later, and repeats the write if its change was undone.
  - Other controllers, other AWX jobs and the web interface do not use that lock. If one of them reads the job before
    your write and saves it after your last check, your change is lost. Your write can undo their change in the same
    way, as can a request that Proxmox carries out long after its reply was lost.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Back a VM up every night, and no longer every week
  steady.proxmox.guest_backup_jobs:
    name: web1
    jobs:
      nightly: true
      weekly: absent

- name: Join a job that is known by its comment
  steady.proxmox.guest_backup_jobs:
    name: dns1
    jobs: [Off-site copy]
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
  sample: [{key: backup_jobs.nightly, before: null, after: "true", effect: now}]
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
    run_module("guest_backup_jobs")


if __name__ == "__main__":
    main()
