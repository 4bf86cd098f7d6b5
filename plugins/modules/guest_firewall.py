#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guest_firewall
short_description: Set a VM's or container's firewall options, rules, IP sets and aliases
version_added: 1.0.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Between any two writes, each packet is treated as either the old or the new firewall treats it. The firewall is
    enabled last.
  - A bad rule, and a set, alias, macro or security group that does not exist, are refused before any write.
  - It warns if the guest's, a NIC's or the cluster's switch leaves the firewall without effect.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.firewall
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Let in only the web, and SSH from the administrators
  steady.proxmox.guest_firewall:
    name: web1
    firewall:
      enable: true
      policy_in: DROP
      ipsets:
        admins: [192.0.2.0/28]
      rules:
        - {type: in, action: ACCEPT, macro: SSH, source: +admins}
        - {type: in, action: ACCEPT, proto: tcp, dport: [80, 443]}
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
  sample: [{key: firewall.policy_in, before: ACCEPT, after: DROP, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("guest_firewall")


if __name__ == "__main__":
    main()
