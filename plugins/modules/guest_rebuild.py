#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_rebuild
short_description: Give a VM or container new system disks, and keep its data
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Compares the guest's build label with O(build), and can replace its system disks with new ones from its source. The
    guest itself is never destroyed, so it keeps its id, MAC addresses, settings, firewall, HA, jobs and other volumes.
  - If the guest does not exist, it is created from that source and labelled with O(build).
options:
  type:
    description: Whether the guest is a VM or a container.
    type: str
    choices: [vm, ct]
    default: vm
  disks:
    description:
      - The guest's volumes. They are written and applied as in M(steady.proxmox.vm_disks) and
        M(steady.proxmox.ct_disks).
      - The new system disks take their C(size), C(storage) and C(import_from) from here.
    type: raw
  vmid_range:
    description:
      - The range from which a new guest, or a rebuild's temporary guest, gets a free id. Write V(200-299), or a list of
        the first and last id.
    type: raw
  force_stop:
    description: Whether to power off a guest that does not shut down in time. Otherwise the task fails.
    type: bool
    default: false
  shutdown_timeout:
    description: The time that the guest has to shut down, in seconds. The default is 180.
    type: int
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.origin
  - steady.proxmox.restore.start_empty
  - steady.proxmox.rebuild
  - steady.proxmox.final_backup
seealso:
  - module: steady.proxmox.guest
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Rebuild a VM from this month's template
  steady.proxmox.guest_rebuild:
    name: web1
    clone: {source: debian-12}
    build: "2026-12"
    rebuild: if_outdated

- name: Give a container a new root volume, and destroy the old one
  steady.proxmox.guest_rebuild:
    type: ct
    name: dns1
    create: {ostemplate: "local:vztmpl/debian-12.tar.gz"}
    build: "2026-12"
    rebuild: if_outdated
    rebuild_discard: true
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
  sample: [{key: build, before: 2026-11, after: 2026-12, effect: now}]
final_backup:
  description: The volume id of the backup that O(final_backup) took, or reused from an interrupted run.
  returned: when the guest has its final backup, even if the task then fails
  type: str
  sample: local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst
  version_added: 2.0.0
pending:
  description: The keys whose changes are waiting for a restart, and C(build) if the guest is still outdated.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_rebuild")


if __name__ == "__main__":
    main()
