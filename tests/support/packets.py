"""What a simulated guest's firewall does to packets, worked out from the server's state alone."""

from functools import cache
from ipaddress import ip_address, ip_network
from itertools import product

from tests.pvesim.schema.firewall import MACROS

HOSTS = ("192.0.2.1", "192.0.2.2", "192.0.2.200", "198.51.100.1", "2001:db8::1")
PACKETS = [
    (way, ip_address(source), ip_address(dest), port)
    for way, source, dest, port in product(("in", "out"), HOSTS, HOSTS, (22, 80, 443))
    if (":" in source) == (":" in dest)
]
_network = cache(lambda text: ip_network(text, strict=False))


def verdicts(sim, vmid):
    """For each of PACKETS, which are TCP."""
    own, groups = sim.firewall(vmid), sim.cluster.firewall.groups
    if not own["options"].get("enable"):
        return ["ACCEPT"] * len(PACKETS)
    own["aliases"] = {name.lower(): cidr for name, cidr in own["aliases"].items()}
    live = [rule for rule in own["rules"] if rule["enable"]]
    rules = [each for rule in live for each in (groups[rule["action"]] if rule["type"] == "group" else [rule])]
    policies = {"policy_in": "DROP", "policy_out": "ACCEPT", **own["options"]}
    holds = cache(lambda text, address: _holds(own, text, address))

    def verdict(way, source, dest, port):
        for rule in rules:
            on_port = rule["type"] == way and _has_port(rule, port)
            if on_port and holds(rule.get("source"), source) and holds(rule.get("dest"), dest):
                return rule["action"]
        return policies[f"policy_{way}"]

    return [verdict(*packet) for packet in PACKETS]


def _has_port(rule, port):
    lists = [each.get("dport") for each in (MACROS[rule["macro"]] if "macro" in rule else [rule])]
    return any(ports is None or str(port) in ports.split(",") for ports in lists)


def _holds(own, text, address):
    if text is None:
        return True
    name = text.lstrip("+").removeprefix("guest/")
    entries = own["ipsets"].get(name, []) if text.startswith("+") else name.split(",")
    pairs = [(_network(own["aliases"].get(each.lstrip("!"), each.lstrip("!"))), each[0] != "!") for each in entries]
    return max(((net.prefixlen, matches) for net, matches in pairs if address in net), default=(0, False))[1]


class Watch:
    """Looks at the firewall before each write, and so sees every state that a run takes it through."""

    def __init__(self, sim, vmid):
        self._sim, self._vmid = sim, vmid
        self.seen = [verdicts(sim, vmid)]
        sim.intercept(where=lambda request: request.is_write, times=None, before=self.look, optional=True)

    def look(self, request=None):
        self.seen.append(verdicts(self._sim, self._vmid))

    def strays(self):
        """The packets that at some moment fared neither as at first nor as now."""
        old, new = self.seen[0], verdicts(self._sim, self._vmid)
        return [
            (moment, packet, got)
            for moment, state in enumerate(self.seen)
            for packet, got, *allowed in zip(PACKETS, state, old, new)
            if got not in allowed
        ]
