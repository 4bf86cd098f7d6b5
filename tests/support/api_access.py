"""Whether a simulated node's firewall lets an address reach the API, worked out from the server's state alone."""

from ipaddress import ip_address, ip_network

from tests.pvesim.schema.firewall import MACROS


def admits(sim, source="127.0.0.1", node="pve1"):
    """Follow Firewall.pm's enable_host_firewall for a packet that does not come over the interface lo."""
    cluster, own = sim.firewall(None), sim.cluster.nodes[node].firewall
    if not cluster["options"].get("enable") or own.options.get("enable") == 0:
        return True
    aliases = {"local_network": sim.cluster.cidr_of(node)}
    aliases.update({name.lower(): cidr for name, cidr in cluster["aliases"].items()})
    sets = {**cluster["ipsets"], "management": [*cluster["ipsets"].get("management", []), "local_network"]}

    def holds(text, address):
        name = text.lstrip("+").removeprefix("dc/")
        found = {}
        for entry in sets.get(name, []) if text.startswith("+") else name.split(","):
            cidr = entry.lstrip("!").removeprefix("dc/")
            found[ip_network(aliases.get(cidr.lower(), cidr), strict=False)] = not entry.startswith("!")
        pairs = [(net.prefixlen, matches) for net, matches in found.items() if ip_address(address) in net]
        return max(pairs, default=(0, False))[1]

    if holds("+blacklist", source):
        return False
    ends = {"source": source, "dest": sim.cluster.cidr_of(node).partition("/")[0]}
    for outer in (rule for rule in (*own.rules, *cluster["rules"]) if rule["enable"]):
        for rule in sim.security_groups()[outer["action"]] if outer["type"] == "group" else [outer]:
            on_port = any(
                each.get("proto", "tcp") == "tcp" and "8006" in each.get("dport", "8006").split(",")
                for each in (MACROS[rule["macro"]] if "macro" in rule else [rule])
            )
            is_between = all(holds(rule[side], address) for side, address in ends.items() if side in rule)
            arrives = rule["type"] == "in" and outer.get("iface", "vmbr0") == "vmbr0"
            if rule["enable"] and arrives and on_port and is_between:
                return rule["action"] == "ACCEPT"
    return holds("+management", source) or cluster["options"].get("policy_in") == "ACCEPT"


def dangling(sim):
    """Return the cluster's rules and entries that name a set, alias or group which does not exist."""
    paths = ["rules", *(f"groups/{name}" for name in sim.security_groups())]
    paths += [f"ipset/{name}" for name in sim.firewall(None)["ipsets"]]
    rows = [row for path in paths for row in sim.call("root", "GET", f"/cluster/firewall/{path}")]
    lost = [row for row in rows if row.get("type") == "group" and row["action"] not in sim.security_groups()]
    return lost + [row for row in rows if "errors" in row]


class AccessWatch:
    """Looks at the cluster's firewall before each write, and so sees every state that a run takes it through."""

    def __init__(self, sim):
        self._sim, self._faults = sim, []
        sim.intercept(where=lambda request: request.is_write, times=None, before=self._look, optional=True)

    def _look(self, request=None):
        self._faults += dangling(self._sim) + ([] if admits(self._sim) else [f"locked out before {request}"])

    def faults(self):
        """Return what was wrong in any state up to now."""
        self._look()
        return self._faults
