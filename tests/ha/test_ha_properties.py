"""The promises, for generated HA set-ups and declarations. PROPERTY_EXAMPLES sets how many, in tenths."""

import json

import yaml
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.support.ha import add_guest, ha_state, node_rules, places
from tests.support.modules import Modules, changes
from tests.support.outcomes import is_settled

NODES = ["pve1", "pve2", "pve3"]
nodes = st.sampled_from(NODES)
SETTINGS = {
    "max_restart": st.integers(0, 3),
    "max_relocate": st.integers(0, 3),
    "comment": st.sampled_from(["a, b=c", "é"]),
}


@st.composite
def cases(draw):
    release = draw(st.sampled_from(["8.4", "9.2", "9.2"]))
    rule = draw(st.sampled_from([{"affinity": "positive"}, {"affinity": "negative"}, {"nodes": "pve2,pve3"}]))
    ranked = st.lists(nodes, min_size=1, unique=True) | st.dictionaries(nodes, st.integers(0, 2), min_size=1)
    options = {
        **{key: values | st.just("absent") for key, values in SETTINGS.items()},
        "nodes": ranked | st.just("absent"),
        "failback": st.booleans(),
        **({"rules": st.sampled_from([{"theirs": True}, {"theirs": "absent"}])} if release == "9.2" else {}),
    }
    specs = st.fixed_dictionaries({}, optional=options)
    return {
        "release": release,
        "kind": draw(st.sampled_from(["vm", "ct"])),
        "running": draw(st.booleans()),
        "others": [draw(nodes), draw(nodes)],
        "rule": rule,
        "earlier": draw(st.none() | specs),
        "ha": draw(st.one_of(specs, specs, specs, st.sampled_from([True, "absent"]))),
    }


def furnish(sim, case):
    sim.add_node("pve3")
    add_guest(sim, case["kind"], running=case["running"])
    for vmid, node in zip((102, 103), case["others"]):
        add_guest(sim, vmid=vmid, node=node, ha={"max_restart": 7})
    if case["release"] == "9.2":
        sim.add_ha_rule("theirs", 102, 103, **case["rule"])
    sim.settle()
    if case["earlier"] is not None:
        Modules(sim).attempt("guest_ha", vmid=101, ha=case["earlier"], restart="if_pending")


def respelled(ha):
    """As text, in another order, and in Proxmox's own spelling."""
    if not isinstance(ha, dict):
        return " YES " if ha is True else "Absent"
    other = {
        key.replace("_", "-"): value if isinstance(value, dict) else str(value) for key, value in reversed(ha.items())
    }
    if isinstance(ha.get("nodes"), list):
        other["nodes"] = ", ".join(f"{node}:0" for node in reversed(ha["nodes"]))
    if ha.get("rules") == {"theirs": True}:
        other["rules"] = ["theirs"]
    return json.dumps(other)


def is_applied(sim, case, before):
    ha, resource, sid = case["ha"], sim.ha(101), f"{case['kind']}:101"
    own = node_rules(sim).get(f"steady-{case['kind']}-101")
    if ha == "absent":
        assert (resource, own) == (None, None)
        return
    ha = {} if ha is True else ha
    assert resource["state"] == ("started" if case["running"] else "stopped")
    for key in SETTINGS:
        wanted = ha.get(key, (before or {}).get(key, "absent"))
        default = None if key == "comment" else 1
        assert resource.get(key, default) == (default if wanted == "absent" else wanted)
    if isinstance(ha.get("nodes"), dict):
        assert {f"{node}:{rank}" if rank else node for node, rank in ha["nodes"].items()} <= own
    elif "nodes" in ha:
        assert own == (None if ha["nodes"] == "absent" else set(ha["nodes"]))
    if "rules" in ha:
        assert (sid in sim.ha_rules()["theirs"]["resources"]) is (ha["rules"]["theirs"] is True)


def theirs(sim, sid):
    resources, rules, _ = ha_state(sim)
    rule = rules.get("theirs", {})
    return resources[102], resources[103], {**rule, "resources": set(rule.get("resources", "").split(",")) - {sid}}


def check(sim, case):
    """Returns whether it was carried out."""
    run, sid = Modules(sim), f"{case['kind']}:101"
    declared = {"vmid": 101, "type": case["kind"], "restart": "if_pending"}
    where, others, before = places(sim), theirs(sim, sid), sim.ha(101)
    sim.clear_requests()
    plan = run.attempt("guest", **declared, ha=case["ha"], check=True, who="auditor")
    spelled = run.attempt("guest", **declared, ha=respelled(case["ha"]), check=True)
    assert sorted(map(str, spelled.get("changes", ["refused"]))) == sorted(map(str, plan.get("changes", ["refused"])))
    result = run.attempt("guest", **declared, ha=case["ha"])
    assert (result.get("msg"), result.get("diff")) == (plan.get("msg"), plan.get("diff"))
    if result.get("failed"):
        assert sim.writes == []
        return False
    is_applied(sim, case, before)
    assert theirs(sim, sid) == others
    for vmid, (node, running) in places(sim).items():
        shown = changes(plan).get("node" if vmid == 101 else f"partner.vm:{vmid}.node", (None, ""))[1]
        assert running == where[vmid][1]
        assert node in shown or (node == where[vmid][0] and shown not in NODES)
    assert is_settled(run, "guest", **declared, ha=case["ha"])
    exported = yaml.safe_load(inventory_files(run("guest_info", who="auditor")["guests"])["host_vars/guest101.yml"])
    assert ("guest_ha" in exported) is (case["ha"] != "absent")
    assert is_settled(run, "guest", **declared, ha=exported.get("guest_ha"))
    return result["changed"]


def test_every_promise_holds_for_ha():
    applied = []

    @seed(1)
    @settings(SEEDED, max_examples=max(EXAMPLES // 10, 50))
    @given(cases())
    def holds(case):
        sim = Simulator(release=case["release"], task_seconds=0, ha_seconds=0.002)
        try:
            furnish(sim, case)
            applied.append(check(sim, case))
        finally:
            sim.reset()

    holds()
    assert sum(applied) > len(applied) / 2, "most declarations must be carried out, or little is proved"
