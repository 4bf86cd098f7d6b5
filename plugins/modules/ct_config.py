#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ct_config
short_description: Change the settings of a container
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Changes the declared settings that differ. It then reads the container back, and fails unless each change is applied
    or pending.
  - The container is never restarted. Changes that need a restart are listed in RV(pending). To cancel a pending change,
    declare the current value.
  - Use M(steady.proxmox.ct_disks) for volumes. The keys are listed in C(docs/reference/ct-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.config
notes:
  - Values are compared as in M(steady.proxmox.vm_config). A new C(netN) is named C(ethN) by default.
  - In a container with a custom C(entrypoint), a new C(netN) is C(host-managed) by default.
  - If C(env) is a mapping, only the variables in it are changed, and V(absent) removes one. A list of C(NAME=value)
    replaces all variables.
seealso:
  - module: steady.proxmox.guest_state
  - module: steady.proxmox.vm_config
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Set size and address, and keep the NIC's MAC address and bridge
  steady.proxmox.ct_config:
    name: dns1
    config:
      onboot: true
      memory: 1G
      net0: {ip: 192.0.2.53/24, gw: 192.0.2.1}
      features: {nesting: true}

- name: Rename a container, which needs its id
  steady.proxmox.ct_config:
    vmid: 201
    config:
      hostname: resolver1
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
  sample: [{key: memory, before: "512", after: "1024", effect: now}]
assigned_addresses:
  description: The addresses that were assigned from the ranges in O(config), in NIC order with IPv4 first.
  returned: with a range, when the guest exists
  version_added: 2.0.0
  type: list
  elements: str
  sample: [192.0.2.100]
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
    run_module("ct_config")


if __name__ == "__main__":
    main()
