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
  - So is a firewall that the guest's, a NIC's or the cluster's switch would leave without effect. This module changes
    no NIC. Turn a NIC's switch on first, with M(steady.proxmox.vm_config) or M(steady.proxmox.ct_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.firewall
notes:
  - A policy is V(ACCEPT), V(DROP) or V(REJECT), and a log level V(nolog) or a syslog level such as V(info).
  - A rule's C(type) is V(in), V(out) or V(group), and its C(action) a verdict or the name of one of the cluster's
    security groups. C(source) and C(dest) take addresses, a range, an alias, or C(+SET). Write a range of ports as
    C(8000-8100), or in quotes, because YAML reads C(20:21) as a number. An empty list removes every rule.
  - The case of a name does not count, except in the sets that SDN generates, such as C(+sdn/DMZ-all).
  - Proxmox changes one rule at a time. A new rule may first appear disabled at the top, and one that moves is there
    twice for a moment. If a set or alias changes together with the rules that use it, rules with its new addresses
    stand in meanwhile. The next run removes whatever a cut one left.
  - There are no stand-ins if C(rules) is not declared, or where they would need the addresses of one of the cluster's
    sets or aliases. Sets then gain all their new entries before they lose any.
  - An C(ipfilter) set changes in a step of its own. A new one is filled under the name C(unfinished-NAME), and then
    renamed.
  - Reading takes C(VM.Audit), and writing C(VM.Config.Network). Writing also takes C(Sys.Audit) on C(/), to see the
    cluster's switch, unless O(allow_inactive_firewall) is set.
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
