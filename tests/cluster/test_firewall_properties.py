"""The promises, for generated firewalls of the cluster. PROPERTY_EXAMPLES sets how many: one for every 10."""

from collections import Counter

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.survey import export_objects
from tests.firewall.test_firewall_properties import respelled, some
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.support.api_access import AccessWatch, admits
from tests.support.modules import Modules
from tests.support.objects import on_cluster
from tests.support.outcomes import is_settled

SETS = ("one", "management", "blacklist")
ENTRIES = ["127.0.0.1", "127.0.0.0/24", "126.0.0.0/7", "198.51.100.1", "2001:db8::1", "peer"]
NETWORKS = ["127.0.0.0/25", "203.0.113.0/24"]  # no entry of a set, where the two could contradict
SERVICES = [{}, {"macro": "SSH"}, {"macro": "PMG"}, {"proto": "tcp", "dport": "8006"}]


def a_rule(chance, *groups):
    if groups and chance.random() < 0.3:
        return {"type": "group", "action": chance.choice(groups)}
    return {
        "type": chance.choice(["in", "in", "in", "out"]),
        "action": chance.choice(["ACCEPT", "ACCEPT", "DROP"]),
        **chance.choice(SERVICES),
        **some(chance, source=[*NETWORKS, "+one", "+management", "peer"], enable=[1, 1, 0], comment=["a # b"]),
    }


def a_firewall(chance):
    def rules(*groups):
        return [a_rule(chance, *groups) for _ in range(chance.randint(0, 3))]

    def entries(name):
        chosen = chance.sample(ENTRIES, chance.randint(0, 3) * (name != "blacklist" or chance.random() < 0.3))
        return sorted((chance.choice(["", "", "!"]) + entry for entry in chosen), key=lambda text: text.lstrip("!"))

    return {
        "enable": int(chance.random() < 0.85),
        "policy_in": chance.choice(["ACCEPT", "DROP", "REJECT"]),
        "rules": rules("web", "admin"),
        "groups": {"web": rules(), "admin": rules()},
        "ipsets": {name: entries(name) for name in SETS},
        "aliases": {"peer": chance.choice(NETWORKS), "local_network": chance.choice(["127.0.0.0/8", "192.0.2.0/24"])},
    }


def plant(sim, firewall):
    sim.reset()
    sim.set_firewall(None, aliases=firewall["aliases"], ipsets=dict.fromkeys(firewall["ipsets"], ()))
    for name, entries in firewall["ipsets"].items():
        for entry in entries:
            path = f"/cluster/firewall/ipset/{name}"
            sim.call("root", "POST", path, cidr=entry.lstrip("!"), nomatch=int(entry[0] == "!"))
    for name, rules in firewall["groups"].items():
        sim.add_security_group(name, *rules)
    sim.set_firewall(None, **{key: firewall[key] for key in ("rules", "enable", "policy_in")})


def a_case(sim, chance):
    """Return a firewall that lets the controller in, a declaration, and the firewall that this should leave."""
    while True:
        plant(sim, found := a_firewall(chance))
        if admits(sim):
            break
    other = a_firewall(chance)
    declared = {key: value for key, value in other.items() if chance.random() < 0.7}
    for key in declared.keys() & {"groups", "ipsets", "aliases"}:
        declared[key] = {name: value for name, value in other[key].items() if chance.random() < 0.7}
    for key, name in (("ipsets", "blacklist"), ("aliases", "local_network")):
        if chance.random() < 0.2:
            declared[key] = {**declared.get(key, {}), name: "absent"}
    wanted = {**found, **declared}
    for key in ("groups", "ipsets", "aliases"):
        wanted[key] = {name: value for name, value in {**found[key], **wanted[key]}.items() if value != "absent"}
    return found, declared, wanted


def outcome(sim, found, declared, wanted):
    """Assert the promises, and return whether the change was made, locks out, or has no safe way."""
    plant(sim, wanted)
    expected, is_safe = (sim.firewall(None), sim.security_groups()), admits(sim)
    plant(sim, found)
    run, watch = Modules(sim), AccessWatch(sim)
    plan = run.attempt("cluster", firewall=declared, check=True, who="auditor")
    assert sim.writes == []
    result = run.attempt("cluster", firewall=declared)
    assert result.get("msg") == plan.get("msg")
    assert watch.faults() == []
    if result.get("failed"):
        assert sim.writes == []
        assert "lock this controller" in result["msg"]
        assert not is_safe or "on the way" in result["msg"] or "Deletions come last" in result["msg"]
        return "no way" if is_safe else "locks out"
    for key in ("changed", "changes", "harms", "warnings"):
        assert result.get(key) == plan.get(key), key
    assert (sim.firewall(None), sim.security_groups()) == expected
    assert is_settled(run, "cluster", firewall=respelled(declared))
    exported, _ = on_cluster(sim, export_objects, "auditor")
    assert is_settled(run, "cluster", firewall=exported["firewall"])
    assert set(exported["firewall"]["ipsets"]) == set(wanted["ipsets"])
    return "made"


def test_every_promise_holds_and_only_a_lockout_is_refused():
    outcomes = Counter()

    @seed(1)
    @settings(SEEDED, max_examples=max(EXAMPLES // 10, 30), phases=[Phase.generate])
    @given(st.randoms(use_true_random=True), st.sampled_from(["8.4", "9.2"]))
    def holds(chance, release):
        sim = Simulator(release=release, task_seconds=0)
        try:
            outcomes[outcome(sim, *a_case(sim, chance))] += 1
        finally:
            sim.reset()

    holds()
    assert outcomes["made"] > outcomes["locks out"] > outcomes["no way"]
