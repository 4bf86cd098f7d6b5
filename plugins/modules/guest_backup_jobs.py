#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_backup_jobs
short_description: Put a VM or container into backup jobs, or take it out
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Adds a guest to backup jobs that the cluster has, or takes it out. A job's other members and settings stay.
  - In a job for all guests, this edits the exclusions. A job for a pool is only checked against the guest's pool.
  - A job's last member cannot leave it.
  - Reading the jobs takes C(Sys.Audit) on C(/). Changing one takes C(Sys.Modify) on C(/), and C(Datastore.Allocate) on
    the job's storage.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
options:
  jobs:
    description:
      - A mapping from a job's id, or its comment, to V(true) or V(absent). A list of jobs means V(true) for each.
      - A job that is not named is left alone. One that the cluster lacks is an error.
    type: raw
  skipped:
    description: The slots that a backup is meant to leave out, as a list. A whole declaration says that in its disks.
    type: raw
    version_added: 2.0.0
notes:
  - Joining is refused if the job would leave out a volume that is not in O(skipped), or if each named job is disabled
    or limited to another node. Host paths are never backed up.
  - A job with a C(dumpdir) takes C(root@pam) with its password.
  - Proxmox replaces a job's whole list with each write. So all tasks of one user on one machine take turns, also across
    playbook runs, by a lock file in E(TMPDIR). In its turn a task reads the job, writes it and reads it back. A moment
    later it looks once more, and writes again if the change was undone.
  - Another controller, another AWX job and the web interface do not take part in those turns. If one of them read the
    job before your write and saves it after your last look, your change is lost. Your write can likewise undo theirs,
    and so can a request that Proxmox carries out long after its reply was lost.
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: backup_jobs.nightly, before: null, after: "true", effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_backup_jobs")


if __name__ == "__main__":
    main()
