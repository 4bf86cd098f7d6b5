"""The promises, for generated firewalls. PROPERTY_EXAMPLES sets how many: one for every 15."""

from copy import deepcopy

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.support.guests import add_ct, add_vm
from tests.support.modules import Modules
from tests.support.outcomes import is_settled
from tests.support.packets import Watch

ADDRESSES = ["192.0.2.1", "192.0.2.0/25", "192.0.2.0/24", "198.51.100.1,192.0.2.2"]
ENTRIES = ["192.0.2.1", "192.0.2.0/25", "192.0.2.0/24", "198.51.100.1", "2001:db8::1", "peer"]
VERDICTS = ["ACCEPT", "DROP", "REJECT"]
SERVICES = [{}, {"macro": "SSH"}, {"macro": "Web"}, {"proto": "tcp", "dport": "22,80"}]
RESPELLED = {
    "SSH": "ssh",
    "DROP": " drop",
    "in": "IN",
    "tcp": 6,
    "22,80": [80, "22"],
    "192.0.2.1": "192.0.2.1/32",
    "2001:db8::1": "2001:DB8:0::1",
    "198.51.100.1,192.0.2.2": ["192.0.2.2", "198.51.100.1"],
    "+one": "+One",
    "peer": "PEER",
}


def some(chance, **values):
    return {key: chance.choice(choices) for key, choices in values.items() if chance.random() < 0.45}


def a_rule(chance):
    if chance.random() < 0.1:
        return {"type": "group", "action": "web"}
    return {
        "type": chance.choice(["in", "in", "in", "out"]),
        "action": chance.choice(VERDICTS),
        **chance.choice(SERVICES),
        **some(chance, source=[*ADDRESSES, "+one", "+one", "+two", "peer"], dest=["+one", "+two", "peer"]),
        **some(chance, enable=[1, 1, 0], comment=["a # b", "é: [c]"]),
    }


def a_set(chance):
    return [chance.choice(["", "", "!"]) + entry for entry in chance.sample(ENTRIES, chance.randint(0, 3))]


def a_pair(chance):
    """A firewall, and a declaration that keeps, moves, doubles, replaces and drops some of it."""
    peers = ["192.0.2.2", "192.0.2.128/25", "198.51.100.0/24"]  # no entry of a set, where the two could contradict
    options = {"policy_in": VERDICTS, "policy_out": VERDICTS, "dhcp": [0, 1]}
    found = {
        **some(chance, **options),
        "enable": int(chance.random() < 0.85),
        "rules": [a_rule(chance) for _ in range(chance.randint(0, 5))],
        "ipsets": {"one": a_set(chance), "two": a_set(chance), "other": ["203.0.113.1"]},
        "aliases": {"peer": chance.choice(peers), "other": "203.0.113.2"},
    }
    rules = [{**rule, **some(chance, enable=[1, 1, 1, 0])} for rule in found["rules"] if chance.random() < 0.8]
    for rule in (chance.choice([a_rule(chance), *found["rules"][:2]]) for _ in range(chance.randint(0, 3))):
        rules.insert(chance.randint(0, len(rules)), rule)
    declared = {
        **some(chance, **options, enable=[1, 1, 1, 0]),
        "rules": rules,
        "ipsets": some(chance, one=[a_set(chance)], two=[a_set(chance)], other=["absent"]),
        "aliases": some(chance, peer=peers, other=["absent"]),
    }
    return found, declared


def plant(sim, vmid, found):
    sim.set_firewall(vmid, **{**found, "ipsets": {name: [] for name in found["ipsets"]}})
    for name, entries in found["ipsets"].items():
        for entry in entries:
            path = f"{sim.path(vmid)}/firewall/ipset/{name}"
            sim.call("root", "POST", path, cidr=entry.lstrip("!"), nomatch=int(entry[0] == "!"))


def respelled(value):
    if isinstance(value, dict):
        return {key: respelled(item) for key, item in reversed(value.items())}
    if isinstance(value, list):
        return [respelled(item) for item in value]
    return ("no", "yes")[value] if isinstance(value, int) else RESPELLED.get(value, value)


def expected(before, declared):
    """The server's state, with what is named as declared and the rest untouched."""
    state = deepcopy(before)
    state["rules"] = [{"enable": 1, **rule} for rule in declared["rules"]]
    state["options"].update({key: value for key, value in declared.items() if key not in state})
    for key in ("ipsets", "aliases"):
        state[key] = {name: value for name, value in {**state[key], **declared[key]}.items() if value != "absent"}
    state["ipsets"] = {name: sorted(each, key=lambda text: text.lstrip("!")) for name, each in state["ipsets"].items()}
    return state


def holds_for(sim, found, declared, kind, cloned):
    run, add = Modules(sim), {"vm": add_vm, "ct": add_ct}[kind]
    sim.add_security_group("web", {"type": "in", "action": "ACCEPT", "macro": "HTTP"})
    source = add(sim, 101, "source", template=cloned)
    plant(sim, source, found)
    before, vmid = sim.firewall(source), source + cloned
    guest = {"type": kind, "vmid": vmid, **({"name": "new", "clone": {"source": "source"}} if cloned else {})}
    guest["allow_inactive_firewall"] = True
    sim.clear_requests()
    plan = run("guest", **guest, firewall=declared, check=True, who="auditor")
    assert sim.writes == []
    watch = None if cloned else Watch(sim, vmid)
    result = run("guest", **guest, firewall=declared, who="operator")
    assert (result["changed"], result["changes"], result["diff"]) == (plan["changed"], plan["changes"], plan["diff"])
    assert sim.firewall(vmid) == expected(before, declared)
    assert watch.strays() == [] if watch else sim.firewall(source) == before
    assert is_settled(run, "guest", **guest, firewall=declared)
    assert is_settled(run, "guest", **guest, firewall=respelled(declared))
    (info,) = run("guest_info", vmid=vmid, who="auditor")["guests"]
    assert is_settled(run, "guest", **guest, firewall=info["firewall"])
    return result["changed"]


def test_every_promise_holds_for_a_firewall():
    changed = []

    @seed(1)
    @settings(SEEDED, max_examples=max(EXAMPLES // 15, 20), phases=[Phase.generate])
    @given(
        st.randoms(use_true_random=True),
        st.sampled_from(["8.4", "9.2"]),
        st.sampled_from(["vm", "ct"]),
        st.sampled_from([False, False, False, True]),
    )
    def holds(chance, release, kind, cloned):
        sim = Simulator(release=release, task_seconds=0)
        try:
            changed.append(holds_for(sim, *a_pair(chance), kind, cloned))
        finally:
            sim.reset()

    holds()
    assert sum(changed) > len(changed) / 2, "most declarations must have work, or little is proved"
