"""A guest that has the declared name, but is in another pool or outside the range of ids, may be someone else's."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import converges, is_settled, refusal

pytestmark = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)


@pytest.fixture(autouse=True)
def guests(sim):
    add_vm(sim, 9000, "tpl", template=True)
    add_vm(sim, 555, "db", pool="other")
    add_ct(sim, 556, "box", pool="other")


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("guest", {"config": {"cores": 4}}),
        ("guest", {"state": "absent"}),
        ("guest_plan", {"state": "absent"}),
        ("guest", {"clone": {"source": "tpl"}, "state": "started"}),
        ("vm_clone", {"source": "tpl"}),
        ("vm_create", {"node": "pve1"}),
        ("guest_restore", {"backup": "latest"}),
    ],
)
@pytest.mark.parametrize(
    ("bound", "sign"),
    [
        ({"pool": "team"}, "is in the pool other, not in team"),
        ({"vmid_range": "200-299"}, "is outside vmid_range 200-299"),
    ],
)
def test_it_is_left_alone_and_its_vmid_is_named(run, module, options, bound, sign):
    message = refusal(run, module, name="db", **options, **bound)
    assert sign in message
    assert "set vmid: 555" in message


@pytest.mark.parametrize("bound", [{"pool": "team"}, {"vmid_range": [200, 299]}])
def test_the_pool_and_range_of_its_clone_count_too(run, bound):
    declared = {"type": "ct", "name": "box", "clone": {"source": "tpl", **bound}, "state": "absent"}
    assert "set vmid: 556" in refusal(run, "guest", **declared)


@pytest.mark.parametrize("pool", ["team", "absent"])
def test_only_its_vmid_takes_it_out_of_its_pool(sim, run, pool):
    assert "set vmid: 555" in refusal(run, "guest_placement", name="db", pool=pool)
    converges(run, "guest", name="db", vmid=555, pool=pool, vmid_range="200-299")
    assert sim.guest(555).pool == (None if pool == "absent" else pool)


def test_a_guest_in_no_pool_is_put_into_the_declared_one(sim, run):
    add_vm(sim, 250, "web")
    converges(run, "guest", name="web", pool="team", vmid_range="200-299")
    assert sim.guest(250).pool == "team"


def test_the_check_costs_a_guest_that_is_as_declared_no_request(sim, run):
    assert is_settled(run, "vm_clone", name="db", source="tpl")
    unbounded = len(sim.requests)
    assert is_settled(run, "vm_clone", name="db", source="tpl", pool="other", vmid_range="500-599")
    assert len(sim.requests) == unbounded


def test_a_login_that_cannot_see_the_other_pool_destroys_nothing(sim, run):
    sim.add_token("blind", {"/vms": ["PVEVMAdmin"], "/pool/team": ["PVEPoolUser"]})
    sim.clear_requests()
    message = run.error("guest", who="blind", name="db", pool="team", state="absent")
    assert "may be in one that this login lacks Pool.Audit for" in message
    assert sim.writes == []
