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
  - Brings C(rootfs) and the named mount points of a container to their declared state, then reads the container again
    to verify that.
  - A volume is destroyed only when its entry says so, or as the source of a finished move. A new mount point needs
    C(mp), its path inside the container.
  - The options of each slot are listed in C(docs/reference/ct-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.disks
notes:
  - Sizes, owners and freeing are as for M(steady.proxmox.vm_disks).
  - >-
    C(size: 0) needs ZFS or a directory. A volume neither gains nor loses its limit later.
  - Proxmox stores the size of C(rootfs) without checking it, so it is compared with the volume even when it matches. In
    a container that is in its declared power state, that happens only if it runs and its file system is a tenth
    smaller.
  - A running container must be stopped to move or destroy a volume, or to change its slot. A protected one takes no
    change to a volume.
  - >-
    Destroying a volume takes two requests. Between them the description has a line C([steady.proxmox: destroying ...]),
    so that a later run can finish an interrupted one. This needs C(VM.Config.Options).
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
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 201, name: dns1, type: ct, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: rootfs.size, before: 4G, after: 10G, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("ct_disks")


if __name__ == "__main__":
    main()
