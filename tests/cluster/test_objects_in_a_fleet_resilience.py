"""A run that is interrupted after any write to an object is finished by the next, under the same approval."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.turns import TurnTaker
from tests.support.fleet_objects import APART, JOB, NEW, Site
from tests.support.ha import QUICK, add_guest, places
from tests.support.saved_plans import new_engine, prepare
from tools.lab import add_templates

OBJECTS = {"pools": {"shop": {}}, "backup_jobs": {"nightly": JOB}, **APART}
ABSENT = {kind: dict.fromkeys(named, "absent") for kind, named in OBJECTS.items()}


def building(sim):
    add_templates(sim)
    member = {**NEW, "pool": "shop", "backup_jobs": ["nightly"], "ha": {"rules": ["apart"]}, "state": "started"}
    return {name: {**member, "cluster": OBJECTS} for name in ("db1", "db2")}


def members(sim, **options):
    sim.add_pool("shop")
    for vmid in (101, 102):
        add_guest(sim, vmid=vmid, ha=True, running=False, pool="shop")
    sim.add_backup_job("nightly", 101, 102, **JOB)
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    return {f"guest{vmid}": {"vmid": vmid, **options} for vmid in (101, 102)}


def leaving(sim):
    return members(sim, backup_jobs={"nightly": "absent"}, ha={"rules": {"apart": "absent"}}, cluster=OBJECTS)


def removing(sim):
    return members(sim, state="absent", purge=True, cluster=ABSENT)


def is_to_object(request):
    return request.is_write and request.path.startswith(("/pools", "/cluster/backup", "/cluster/ha/rules"))


def everything(sim):
    nodes = sorted(places(sim).values())  # HA chooses which of two guests it moves
    return nodes, sim.pools(), sim.backup_jobs(), sim.ha_rules()


@pytest.mark.parametrize("scenario", [building, leaving, removing])
def test_the_next_run_finishes(sim, run, clock, tmp_path, scenario):
    site = Site(run, tmp_path / "plan.json")

    def furnished():
        sim.reset(ha_seconds=0)
        hosts = scenario(sim)
        sim.settle()
        return hosts

    site.converges(furnished())
    expected = everything(sim)
    for nth, write in enumerate(filter(is_to_object, site.writes), 1):
        hosts = furnished()
        site.plan(hosts)
        sim.intercept(
            where=is_to_object,
            nth=nth,
            drop="after",
            before=lambda _: sim.intercept(times=None, drop="before", optional=True),
        )
        with clock.hurried():
            assert site.apply(hosts), write
        sim.heal()
        sim.settle()
        assert site.apply(hosts) == {}, write
        assert everything(sim) == expected, write


@pytest.mark.parametrize("rule", [{"affinity": "positive"}, {"nodes": ["pve1"]}], ids=["together", "nodes"])
def test_guests_that_join_and_leave_at_once_create_and_delete_each_object_once(sim, run, rule):
    sim.set(**QUICK)
    vmids = [add_guest(sim, vmid=vmid, ha=True, running=False) for vmid in range(101, 105)]
    objects = {"backup_jobs": {"nightly": JOB}, "ha_rules": {"ours": rule}}

    def all_at_once(member):
        options = {"backup_jobs": {"nightly": member}, "ha": {"rules": {"ours": member}}, "cluster": objects}
        store = prepare(
            "apply", run, {str(vmid): {"vmid": vmid, **options} for vmid in vmids}, "admin", False, {}
        ).store
        with ThreadPoolExecutor(len(vmids)) as pool:
            results = pool.map(lambda vmid: TurnTaker(store, str(vmid)).change(new_engine(run, "admin", False)), vmids)
        assert [result["msg"] for result in results if result.get("failed")] == []

    all_at_once(True)
    assert sorted(sim.backup_jobs()["nightly"]["vmid"].split(",")) == list(map(str, vmids))
    assert sim.ha_rules()["ours"]["resources"] == "vm:101,vm:102,vm:103,vm:104"
    assert "disable" not in sim.ha_rules()["ours"]

    all_at_once("absent")
    assert sim.backup_jobs() == {}
    assert sim.ha_rules() == {}
