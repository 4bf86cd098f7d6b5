#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_state
short_description: Start, stop, restart or destroy a VM or container
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Changes a guest's power state, converts it to a template or destroys it. The task waits until the change is
    complete, even under HA.
  - A guest that does not exist is an error, except with O(state=absent).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.restart
  - steady.proxmox.guest.state
  - steady.proxmox.final_backup
notes:
  - B(Interrupted and failed restarts.) If an interrupted restart left the guest stopped, the next run starts it, even
    with O(state=present). If the guest does not start again during a restart, the task reverts the settings that it
    declares or has changed, and then starts the guest.
  - B(Pending changes.) Starting, shutting down, or changing a stopped VM also applies changes that were already
    pending, and the diff shows them. It is an error if one of them would destroy a volume that the declaration does not
    name. This module has no way to name volumes, so when it shuts down or restarts a guest on its own, it only shows
    such a change in the diff.
  - B(Waiting for cloud-init.) O(wait_for_cloud_init) reads C(/run/cloud-init/result.json) through the guest agent, for
    up to O(wait_timeout) seconds. The playbook C(drift) does not wait.
  - B(Purging.) O(purge) deletes a backup job if the guest was its last member. The plan shows this if the login may
    read the jobs. Replication jobs are deleted too, but their replicas stay on the other nodes.
  - B(High availability.) For a guest under HA, see M(steady.proxmox.guest_ha).
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Start a VM, restart it if changes are pending, and get its address
  steady.proxmox.guest_state:
    name: web1
    state: started
    restart: if_pending
    wait_for_ip: true
  register: web

- name: Show the address
  ansible.builtin.debug:
    var: web.addresses

- name: Shut a container down, by force after a minute
  steady.proxmox.guest_state:
    name: dns1
    state: stopped
    shutdown_timeout: 60
    force_stop: true

- name: Destroy a guest with its volumes
  steady.proxmox.guest_state:
    vmid: 199
    name: scratch
    state: absent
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
  sample: [{key: power, before: stopped, after: running, effect: now}]
final_backup:
  description: The volume id of the backup that O(final_backup) took, or reused from an interrupted run.
  returned: when the guest has its final backup, even if the task then fails
  type: str
  sample: local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst
  version_added: 2.0.0
pending:
  description:
    - The keys whose changes are waiting for a restart. Every run lists them until the guest restarts, but they do not
      count as changed.
  returned: success
  type: list
  elements: str
addresses:
  description: The guest's IP addresses. Addresses on its Proxmox NICs come first, and IPv4 comes before IPv6.
  returned: with O(wait_for_ip), when the guest exists
  type: list
  elements: str
  sample: [198.51.100.50]
cloud_init:
  description:
    - The status of cloud-init, which is V(done). A plan neither waits nor fails, so it can also be V(error) or
      V(unknown).
  returned: with O(wait_for_cloud_init), when the guest exists
  type: str
  version_added: 1.0.0
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_state")


if __name__ == "__main__":
    main()
