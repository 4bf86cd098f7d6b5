# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  firewall:
    description:
      - The guest's firewall. Anything that you do not name is left alone. V(absent) removes an option, an IP set or an
        alias.
      - The options are C(enable), C(policy_in), C(policy_out), C(dhcp), C(ipfilter), C(macfilter), C(ndp), C(radv),
        C(log_level_in) and C(log_level_out).
      - C(rules) is the whole list, in order. A rule has C(type) and C(action), and may have C(macro), C(source),
        C(dest), C(proto), C(sport), C(dport), C(icmp-type), C(iface), C(log), C(comment) and C(enable), which is true
        by default.
      - C(ipsets) maps a set's name to all of its entries. An entry is an address, a network, an alias, or a mapping
        with C(cidr), C(nomatch) and C(comment). To give the set itself a comment, write it as a mapping with C(entries)
        and C(comment).
      - C(aliases) maps an alias's name to an address, a network, or a mapping with C(cidr) and C(comment).
    type: dict
  allow_inactive_firewall:
    description:
      - Whether to accept a firewall that has no effect because it is switched off for the guest, a NIC or the cluster.
        Use this to prepare rules before you enable them.
      - By default, such a firewall is refused and C(drift) reports it, unless you declare the switch as off.
    type: bool
    version_added: 2.0.0
"""
