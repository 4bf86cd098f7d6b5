#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ct_disks
short_description: Add, grow, move and remove the volumes of a container
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Changes C(rootfs) and the declared mount points of a container, and then reads the container back to verify them.
  - A volume is destroyed only if you declare it absent, or after it has been copied by a move. A new mount point needs
    C(mp), its path inside the container.
  - The options of each slot are listed in C(docs/reference/ct-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.disks
notes:
  - The notes of M(steady.proxmox.vm_disks) on sizes, ownership and destroying volumes apply here too.
  - >-
    B(Sizes.) C(size: 0) needs ZFS or a directory storage. A size limit cannot be added to or removed from an existing
    volume.
  - Proxmox does not verify the size of C(rootfs) in the config, so the module checks the real volume even if that size
    matches. If the container is already in its declared power state, it checks only if the container is running and its
    file system is a tenth smaller than declared.
  - B(Moving and destroying volumes.) A container must be stopped to move or destroy a volume, or to change its slot.
    The volumes of a protected container cannot be changed.
  - >-
    Destroying a volume takes two requests. Between them, the description has the line
    C([steady.proxmox: destroying ...]), so that the next run can finish after an interruption. This needs
    C(VM.Config.Options).
seealso:
  - module: steady.proxmox.ct_config
  - module: steady.proxmox.vm_disks
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Grow the root volume, and add a mount point
  steady.proxmox.ct_disks:
    name: dns1
    disks:
      rootfs: {size: 10G}
      mp0: {size: 20G, storage: local-lvm, mp: /srv/zones, backup: true}

- name: Detach every other volume
  steady.proxmox.ct_disks:
    name: dns1
    disks:
      mp0: {mp: /srv/zones}
    exclusive: true
"""

RETURN = r"""
guest:
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 201, name: dns1, type: ct, node: pve1, handle: "..."}
changes:
  description:
    - The changes. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if the change
      takes effect at the next restart.
  returned: success
  type: list
  elements: dict
  sample: [{key: rootfs.size, before: 4G, after: 10G, effect: now}]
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
    run_module("ct_disks")


if __name__ == "__main__":
    main()
