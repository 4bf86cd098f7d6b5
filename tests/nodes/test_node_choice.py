"""A list, or auto, as the node."""

import pytest

from tests.support.guests import add_vm
from tests.support.ha import QUICK
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

NEW = {"name": "new", "vmid": 300, "clone": {"source": "base"}}


@pytest.fixture(autouse=True)
def lab(sim):
    sim.add_node("pve3")
    add_vm(sim, 900, "base", template=True, memory=60000)


@pytest.mark.parametrize("node", [["pve1", "pve2"], "pve2, pve1", '["pve1", "pve2"]', "auto", " Auto "])
def test_a_new_guest_goes_where_most_memory_is_free(sim, run, node):
    add_vm(sim, 101, "big", memory=8192)
    add_vm(sim, 102, "small", node="pve3", memory=4096)
    assert changes(converges(run, "guest", **NEW, node=node))["node"] == (None, "pve2")
    assert sim.guest(300).node == "pve2"


@pytest.mark.parametrize("module, options", [("vm_clone", {"source": "base"}), ("vm_create", {})])
def test_the_modules_that_make_a_guest_choose_too(sim, run, module, options):
    add_vm(sim, 101, "big", memory=8192)
    converges(run, module, name="new", vmid=300, node=["pve1", "pve3"], **options)
    assert sim.guest(300).node == "pve3"


@pytest.mark.parametrize(
    "needs", [{"config": {"net0": {"bridge": "vmbr9"}}}, {"disks": {"scsi1": {"storage": "fast", "size": "1G"}}}]
)
def test_only_a_node_with_its_storages_and_bridges_will_do(sim, run, needs):
    sim.add_bridge("vmbr9", node="pve3")
    sim.add_storage("fast", "lvmthin", ["images"], nodes=["pve3"])
    add_vm(sim, 101, "big", node="pve3", memory=8192)
    converges(run, "guest", **NEW, node="auto", **needs)
    assert sim.guest(300).node == "pve3"
    message = refusal(run, "guest", **{**NEW, "vmid": 301, "name": "b"}, node=["pve1", "pve2"], **needs)
    assert ("no node can take the guest. On pve1, pve2: " in message, message.count("that node")) == (True, 1)


def test_each_node_keeps_a_reason_of_its_own(sim, run):
    sim.set_offline("pve3")
    message = refusal(run, "guest", **NEW, node=["pve2", "pve3"], config={"net0": {"bridge": "vmbr9"}})
    assert ("On pve2: net0: pve2 has no bridge" in message, "On pve3: it is offline" in message) == (True, True)


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_new_guest_goes_where_ha_leaves_it(sim, run):
    sim.set(**QUICK)
    add_vm(sim, 101, "big", node="pve2", memory=8192)
    add_vm(sim, 102, "small", node="pve3", memory=4096)
    clone = {**NEW["clone"], "full": True, "storage": "shared"}
    declared = {**NEW, "clone": clone, "node": "auto", "ha": {"nodes": ["pve2", "pve3"]}, "state": "started"}
    assert changes(run("guest", check=True, **declared))["node"] == (None, "pve3")
    run("guest", **declared)
    sim.settle()
    assert sim.guest(300).node == "pve3"


def test_a_bridge_that_is_only_inherited_counts(sim, run):
    sim.add_bridge("vmbr9", node="pve1")
    add_vm(sim, 901, "odd", template=True, net0="virtio,bridge=vmbr9")
    add_vm(sim, 101, "big", memory=8192)
    converges(run, "guest", name="new", vmid=300, clone={"source": "odd"}, node="auto")
    assert sim.guest(300).node == "pve1"


def test_an_offline_node_is_passed_over(sim, run):
    add_vm(sim, 101, "big", memory=8192)
    sim.set_offline("pve2")
    converges(run, "guest", **NEW, node="auto")
    assert sim.guest(300).node == "pve3"


def test_a_guest_on_a_listed_node_stays_and_another_moves_only_if_told(sim, run):
    add_vm(sim, 101, "web", memory=8192)
    add_vm(sim, 102, "big", node="pve2", memory=8192)
    assert is_settled(run, "guest", vmid=101, node=["pve1", "pve3"], migrate=True)
    assert is_settled(run, "guest", vmid=101, node="auto", migrate=True)
    assert "not on pve2 or pve3" in run("guest", vmid=101, node=["pve2", "pve3"])["warnings"][0]
    converges(run, "guest", vmid=101, node=["pve2", "pve3"], migrate=True)
    assert sim.guest(101).node == "pve3"


def test_the_run_keeps_to_the_node_of_its_plan(sim, run):
    add_vm(sim, 101, "big", memory=8192)
    plan = run("guest_plan", **NEW, node="auto")
    add_vm(sim, 102, "late", node="pve2", memory=32768)
    run("guest", guest=plan["guest"], clone=NEW["clone"], node="auto")
    assert sim.guest(300).node == plan["guest"]["node"] == "pve2"


def test_a_login_that_cannot_see_memory_still_spreads(sim, run):
    add_vm(sim, 101, "big", memory=8192)
    result = run("guest", who="operator", **NEW, node=["pve1", "pve2"])
    assert sim.guest(300).node == "pve2"
    assert any("Sys.Audit on /nodes" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    "node, text",
    [(["pve1", "pve9"], "no node 'pve9'"), (["auto", "pve1"], "auto alone"), ({"pve1": 1}, "node"), ("a b", "node")],
)
def test_bad_nodes_are_refused(run, node, text):
    assert text in refusal(run, "guest", **NEW, node=node)
