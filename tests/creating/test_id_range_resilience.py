"""New ids stay in the datacenter's range, which only a login with Sys.Audit can read."""

import pytest

from tests.support.disturbances import names
from tests.support.guests import add_vm
from tests.support.outcomes import refusal

CLONE = {"name": "mine", "source": "tpl"}


@pytest.fixture(autouse=True)
def template(sim):
    add_vm(sim, 9000, "tpl", template=True)


def limit(sim, lower, upper):
    sim.call("root", "PUT", "/cluster/options", **{"next-id": f"lower={lower},upper={upper}"})


def lose(sim, races):
    sim.intercept("POST", "*/clone", times=races, before=lambda sent: add_vm(sim, int(sent.params["newid"]), "winner"))


@pytest.mark.parametrize("who", ["admin", "operator"])
def test_lost_races_stay_within_it(sim, run, who):
    limit(sim, 700, 704)
    lose(sim, 3)
    result = run("vm_clone", **CLONE, who=who)
    assert (sorted(names(sim)), "warnings" in result) == ([700, 701, 702, 703], False)


def test_a_login_that_cannot_read_the_range_never_guesses(sim, run, clock):
    limit(sim, 700, 709)
    lose(sim, 8)
    with clock.hurried():
        result = run("vm_clone", **CLONE, who="operator")
    assert result["guest"]["vmid"] == 708
    assert "warnings" not in result


def test_a_full_range_is_refused_in_the_plan(sim, run):
    limit(sim, 700, 701)
    add_vm(sim, 700)
    assert "Next Free VMID Range" in refusal(run, "vm_clone", **CLONE)
    assert run("vm_clone", **CLONE, vmid_range="300-399")["guest"]["vmid"] == 300
