"""Controls that set up and read firewalls. A `vmid` of None means the cluster's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from .controls import Controls
from .firewall import Firewall


class FirewallControls(Controls):
    def _add_rules(self, path: str, rules: Sequence[Mapping[str, Any]]) -> None:
        for rule in reversed(rules):
            self.call("root", "POST", path, **{"enable": 1, **rule})

    def set_firewall(
        self,
        vmid: int | None,
        *,
        rules: Sequence[Mapping[str, Any]] = (),
        aliases: Mapping[str, str] | None = None,
        ipsets: Mapping[str, Iterable[str]] | None = None,
        **options: Any,
    ) -> None:
        """Adds to what is there. The rules go on top, in order, and are enabled unless they say otherwise."""
        path = "/cluster/firewall" if vmid is None else f"{self.path(vmid)}/firewall"
        for name, cidr in (aliases or {}).items():
            self.call("root", "POST", f"{path}/aliases", name=name, cidr=cidr)
        for name, members in (ipsets or {}).items():
            self.call("root", "POST", f"{path}/ipset", name=name)
            for cidr in members:
                self.call("root", "POST", f"{path}/ipset/{name.lower()}", cidr=cidr)
        self._add_rules(f"{path}/rules", rules)
        self.call("root", "PUT", f"{path}/options", **options)

    def set_node_firewall(self, node: str, *, rules: Sequence[Mapping[str, Any]] = (), **options: Any) -> None:
        """Add rules and options to a node's own firewall, as `set_firewall` does."""
        self._add_rules(f"/nodes/{node}/firewall/rules", rules)
        self.call("root", "PUT", f"/nodes/{node}/firewall/options", **options)

    def set_node_address(self, node: str, cidr: str) -> None:
        """Give a node another address on vmbr0, and so another local network."""
        self.cluster.nodes[node].cidr = cidr

    def security_groups(self) -> dict[str, list[dict[str, Any]]]:
        with self._monitor:
            return deepcopy(self.cluster.firewall.groups)

    def add_security_group(self, name: str, *rules: Mapping[str, Any]) -> None:
        self.call("root", "POST", "/cluster/firewall/groups", group=name)
        self._add_rules(f"/cluster/firewall/groups/{name.lower()}", rules)

    def add_sdn_sets(self, vnet: str, zone: str = "lan") -> None:
        """Add the IP sets that SDN generates for a vnet with a subnet. Their names keep the case of its id."""
        with self._monitor:
            for kind in ("all", "gateway", "no-gateway", "dhcp"):
                self.cluster.firewall.sdn_sets[f"{vnet}-{kind}"] = f"/sdn/zones/{zone}/{vnet}"

    def firewall(self, vmid: int | None) -> dict[str, Any]:
        """An entry of a set with `nomatch` starts with `!`."""
        with self._monitor:
            file = deepcopy(self.cluster.firewall if vmid is None else self.cluster.firewalls.get(vmid, Firewall()))
        return {
            "options": file.options,
            "rules": file.rules,
            "aliases": {row["name"]: row["cidr"] for row in file.aliases.values()},
            "ipsets": {
                name: ["!" * row.get("nomatch", 0) + cidr for cidr, row in sorted(members.items())]
                for name, members in file.ipsets.items()
            },
        }
