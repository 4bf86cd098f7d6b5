# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  firewall:
    description:
      - The guest's own firewall. What is not named is untouched, and V(absent) removes an option, a set or an alias.
      - Its options are C(enable), C(policy_in), C(policy_out), C(dhcp), C(ipfilter), C(macfilter), C(ndp), C(radv),
        C(log_level_in) and C(log_level_out).
      - C(rules) is the whole list, in order. A rule has C(type) and C(action), and may have C(macro), C(source),
        C(dest), C(proto), C(sport), C(dport), C(icmp-type), C(iface), C(log), C(comment) and C(enable), which is true
        by default.
      - C(ipsets) gives all entries of each named set. An entry is an address, a network, an alias, or a mapping of
        C(cidr), C(nomatch) and C(comment). A set with a comment of its own is a mapping of C(entries) and C(comment).
      - C(aliases) gives each named alias an address, a network, or a mapping of C(cidr) and C(comment).
    type: dict
  allow_inactive_firewall:
    description:
      - Accept a firewall that the guest's, a NIC's or the cluster's switch leaves without effect, as before a roll-out.
      - Without it, such a firewall is not written unless that switch is declared off, and C(drift) counts it.
    type: bool
    version_added: 2.0.0
"""
