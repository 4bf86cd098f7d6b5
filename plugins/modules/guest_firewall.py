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
  - Changes a guest's firewall in a safe order. At every moment, each packet is handled as either the old or the new
    firewall would handle it. The firewall is enabled last.
  - An invalid rule, or a reference to a set, alias, macro or security group that does not exist, is refused before any
    write.
  - >-
    A firewall is also refused if it would have no effect because it is switched off for the guest, a NIC or the
    cluster. This module does not change NICs, so first set C(firewall: true) on the NIC with
    M(steady.proxmox.vm_config) or M(steady.proxmox.ct_config).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.firewall
notes:
  - B(Writing rules.) A policy is V(ACCEPT), V(DROP) or V(REJECT). A log level is V(nolog) or a syslog level such as
    V(info).
  - A rule's C(type) is V(in), V(out) or V(group). Its C(action) is one of the policies, or the name of a security
    group. C(source) and C(dest) take addresses, a range, an alias or C(+SET). Write a port range as C(8000-8100) or in
    quotes, because YAML reads C(20:21) as a number. An empty list of rules removes them all.
  - Names are not case-sensitive, except for the sets that SDN generates, such as C(+sdn/DMZ-all).
  - B(Temporary rules.) Proxmox changes one rule at a time. A new rule may first appear disabled at the top, and a rule
    that moves briefly appears twice. If a set or alias changes together with the rules that use it, temporary rules
    with its new addresses cover the transition. The next run removes anything that an interrupted run left.
  - Temporary rules are not used if C(rules) is not declared, or if they would need the addresses of one of the
    cluster's sets or aliases. In that case, all new entries are added to the sets before any is removed.
  - An C(ipfilter) set is changed in a separate step. A new one is filled under the name C(unfinished-NAME), and then
    renamed.
  - B(Privileges.) Reading needs C(VM.Audit), and writing needs C(VM.Config.Network). Unless O(allow_inactive_firewall)
    is set, writing also needs C(Sys.Audit) on C(/), to see whether the cluster's firewall is on.
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Allow only web traffic, and SSH from the administrators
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
  sample: [{key: firewall.policy_in, before: ACCEPT, after: DROP, effect: now}]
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
    run_module("guest_firewall")


if __name__ == "__main__":
    main()
