"""The promises, for generated objects of the cluster and declarations of them."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.survey import export_objects
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.support.guests import add_vm
from tests.support.modules import Modules
from tests.support.objects import objects_of, on_cluster
from tests.support.outcomes import is_settled

# By kind, name and key: each value as Proxmox stores it, with another way to write it.
COMMENTS = {"off site: #1": " off site: #1 ", "{{ x }}": "{{ x }}"}
JOB = {
    "schedule": {"sat..sun 2:30": "Sunday, sat 02:30", "hourly": "*:00"},
    "prune-backups": {
        "keep-daily=7": "keep_last=0,keep-daily=7",
        "keep-daily=3,keep-last=1": "keep-last=1,keep-daily=3",
    },
    "mode": {"stop": "STOP"},
    "repeat-missed": {1: "yes"},
    "comment": COMMENTS,
}
MAPS = {f"id=1050:0407,node={node}": {"node": node, "id": "1050:0407"} for node in ("pve1", "pve2")}
KINDS = {
    "pools": {name: {"comment": COMMENTS} for name in ("team", "shop", "shop/web")},
    "backup_jobs": dict.fromkeys(("nightly", "weekly"), JOB),
    "ha_rules": {"left": {"nodes": {"pve1": ["pve1:0"], "pve1:2,pve2": ["pve2", "pve1:2"]}, "comment": COMMENTS}},
    "usb": {"key": {"map": MAPS, "description": COMMENTS}},
}
NEEDED = {"schedule": "hourly", "nodes": "pve1", "map": "id=1050:0407,node=pve1"}


def settings_of(keys, *more):
    optional = {key: st.sampled_from([*values, *more]) for key, values in keys.items() if key not in NEEDED}
    needed = {key: st.sampled_from(list(values)) for key, values in keys.items() if key in NEEDED}
    return st.fixed_dictionaries(needed, optional=optional)


def objects(one):
    return st.fixed_dictionaries(
        {
            kind: st.fixed_dictionaries({}, optional={name: one(keys) for name, keys in names.items()})
            for kind, names in KINDS.items()
        }
    )


cases = st.fixed_dictionaries(
    {
        "release": st.sampled_from(["8.4", "9.2"]),
        "selection": st.sampled_from([{"all": 1}, {"pool": "team"}, {"vmid": "101"}, {"vmid": "555"}]),
        "found": objects(settings_of),
        "declared": objects(lambda keys: st.one_of(settings_of(keys, "absent"), st.just("absent"))),
    }
)


def furnish(sim, case):
    found = case["found"]
    sim.set_ha(add_vm(sim), "stopped")
    for name in sorted({*found["pools"], *(["shop"] if "shop/web" in found["pools"] else ())}):
        sim.call("root", "PUT" if name == "team" else "POST", "/pools", poolid=name, **found["pools"].get(name, {}))
    for name, stored in found["backup_jobs"].items():
        sim.add_backup_job(name, **case["selection"], **stored)
    for name, stored in found["ha_rules"].items():
        sim.add_ha_rule(name, 101, **stored) if case["release"] == "9.2" else sim.add_ha_group(name, **stored)
    for name, stored in found["usb"].items():
        sim.call("root", "POST", "/cluster/mapping/usb", id=name, **stored)


def state(sim):
    """Return each object's settings by its kind and name."""
    stored = objects_of(sim)
    stored["pools"] = {name: {"comment": text} if text else {} for name, text in stored["pools"].items()}
    stored["usb"] = {name: {**each, "map": each["map"][0]} for name, each in stored["usb"].items()}
    return {(kind, name): each for kind in KINDS for name, each in stored[kind].items()}


def as_options(declared):
    return {**{kind: each for kind, each in declared.items() if kind != "usb"}, "mappings": {"usb": declared["usb"]}}


def respelled(declared):
    def one(keys, spec):
        return spec if spec == "absent" else {key: keys[key].get(each, each) for key, each in reversed(spec.items())}

    return {
        kind: {name: one(KINDS[kind][name], spec) for name, spec in reversed(specs.items())}
        for kind, specs in declared.items()
    }


def expected_state(before, declared, pending):
    expected = dict(before)
    for kind, name, spec in ((kind, *each) for kind, specs in declared.items() for each in specs.items()):
        if spec == "absent":
            expected.pop((kind, name), None)
        elif f"{kind}.{name}" not in pending:
            patched = {**before.get((kind, name), {}), **spec}
            expected[kind, name] = {key: value for key, value in patched.items() if value != "absent"}
    return expected


def holds(sim, case):
    """Assert the promises, and return whether the declaration was carried out."""
    furnish(sim, case)
    run, before, options = Modules(sim), state(sim), as_options(case["declared"])
    sim.clear_requests()
    plan = run.attempt("cluster", check=True, who="auditor", **options)
    result = run.attempt("cluster", **options)
    assert result.get("msg") == plan.get("msg")
    if result.get("failed"):
        assert sim.writes == []
        return False
    for key in ("changed", "changes", "harms", "pending", "warnings"):
        assert result.get(key) == plan.get(key), key
    assert result["changed"] == bool(sim.writes)
    assert state(sim) == expected_state(before, case["declared"], result["pending"])
    deleted = sorted(name for _, name in before.keys() - state(sim).keys())
    assert sorted(harm.split()[-1] for harm in plan["harms"] if harm.startswith("delete")) == deleted
    assert is_settled(run, "cluster", **as_options(respelled(case["declared"])))

    exported, warnings = on_cluster(sim, export_objects, "auditor")
    assert warnings == []
    assert is_settled(run, "cluster", **exported)
    by_kind = {**exported, **exported.get("mappings", {})}
    assert {(kind, name) for kind in KINDS for name in by_kind.get(kind, ())} == set(state(sim))
    return True


def test_every_promise_holds():
    applied = []

    @seed(1)
    @settings(SEEDED, max_examples=EXAMPLES // 5)
    @given(cases)
    def check(case):
        sim = Simulator(release=case["release"], task_seconds=0)
        try:
            applied.append(holds(sim, case))
        finally:
            sim.reset()

    check()
    assert sum(applied) > len(applied) / 2, "most declarations must be carried out, or little is proved"
