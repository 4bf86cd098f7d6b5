"""No guest is stopped or moved for a config that cannot start on its node."""

import pytest

from tests.pvesim import ApiError
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal
from tests.support.rebuilds import cloned_vm

RESTART = {"vmid": 101, "restart": "if_pending"}
AWAY = {"vmid": 101, "node": "pve2", "migrate": True}
ISO = "local:iso/install.iso"


def fails_to_start(sim):
    for call in ("stop", "start"):
        try:
            sim.call("root", "POST", f"{sim.path(101)}/status/{call}")
        except ApiError:
            break
    return not sim.guest(101).running


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"sockets": 3, "cores": 3}, "sockets times cores is 9, and pve1 has 8 CPUs"),
        ({"hostpci0": "mapping=gpuu"}, "no pci mapping gpuu"),
        ({"hostpci0": "mapping=gpu"}, "gpu has nothing on pve1"),
        ({"virtiofs0": "share"}, "no dir mapping share"),
    ],
)
def test_what_the_node_lacks_is_refused_whoever_has_written_it(run, sim, config, reason):
    sim.add_mapping("pci", "gpu", "pve2")
    add_vm(sim, running=True)
    assert reason in refusal(run, "guest", **RESTART, config=config)
    assert reason in refusal(run, "vm_config", vmid=101, config=config)
    edit(sim, 101, **config)
    assert reason in refusal(run, "guest_state", **RESTART)
    assert fails_to_start(sim)
    assert reason in refusal(run, "guest_state", vmid=101, state="started")


@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
@pytest.mark.parametrize(
    ("lose", "reason"),
    [
        (lambda sim: sim.cluster.nodes["pve1"].bridges.pop("vmbr0"), "no bridge 'vmbr0'"),
        (lambda sim: setattr(sim.cluster.storages.by_name["local-lvm"], "enabled", False), "storage local-lvm"),
    ],
)
def test_a_guest_whose_bridge_or_storage_has_gone_is_not_restarted(run, sim, kind, add, lose, reason):
    add(sim, 101, running=True)
    lose(sim)
    assert reason in refusal(run, "guest", type=kind, vmid=101, restart="always")


def test_a_vm_whose_iso_has_gone_is_restarted_only_without_it(run, sim):
    add_vm(sim, running=True, ide2=f"{ISO},media=cdrom")
    sim.call("root", "DELETE", f"/nodes/pve1/storage/local/content/{ISO}")
    assert "ide2: {iso: none}" in refusal(run, "guest", vmid=101, restart="always")
    run("guest", vmid=101, restart="always", disks={"ide2": {"iso": "none"}})
    assert sim.guest(101).starts == 2


SNIPPET = "local:snippets/setup"
WITH_SNIPPET = [
    ("vm", add_vm, {"cicustom": f"vendor={SNIPPET}", "ide2": "local-lvm:cloudinit"}),
    ("vm", add_vm, {"hookscript": SNIPPET}),
    ("ct", add_ct, {"hookscript": SNIPPET}),
]


@pytest.mark.parametrize(("kind", "add", "config"), WITH_SNIPPET)
def test_a_running_guest_is_not_moved_or_restarted_without_its_snippet(run, sim, kind, add, config):
    sim.add_volume(SNIPPET)
    add(sim, 101, running=True, **config)
    sim.clear_requests()
    assert f"{SNIPPET} is not on pve2" in run.error("guest", type=kind, **AWAY, restart="if_pending")
    assert sim.writes == []
    sim.add_volume(SNIPPET, node="pve2")
    converges(run, "guest", type=kind, **AWAY, restart="if_pending")
    sim.call("root", "DELETE", f"/nodes/pve2/storage/local/content/{SNIPPET}")
    sim.clear_requests()
    assert f"{SNIPPET} is not on pve2" in run.error("guest", type=kind, vmid=101, restart="always")
    assert sim.writes == []
    assert fails_to_start(sim)


def test_a_snippet_that_no_listing_shows_is_not_refused(run, sim):
    sim.add_volume(SNIPPET)
    add_vm(sim, running=True, hookscript=SNIPPET)
    assert run("guest", vmid=101, restart="always", check=True, who="auditor")["changed"]
    sim.cluster.storages.by_name["local"].content = ("iso",)
    assert run("guest", vmid=101, restart="always", check=True)["changed"]


@pytest.mark.parametrize(
    ("lose", "reason"),
    [
        (lambda sim: sim.cluster.nodes["pve1"].bridges.pop("vmbr1"), "no bridge 'vmbr1'"),
        (lambda sim: sim.call("root", "DELETE", f"/nodes/pve1/storage/local/content/{ISO}"), f"{ISO} is not on pve1"),
    ],
)
def test_a_running_vm_is_not_rolled_back_to_memory_that_could_not_resume(run, sim, lose, reason):
    add_vm(sim, running=True, net0="virtio,bridge=vmbr1", ide2=f"{ISO},media=cdrom")
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="live", vmstate=1)
    edit(sim, 101, net0="virtio,bridge=vmbr0", ide2="none,media=cdrom")
    lose(sim)
    assert reason in refusal(run, "guest_rollback", vmid=101, snapshot="live", force_stop=True)


def test_a_rebuild_stops_no_vm_that_could_not_start_again(run, sim):
    declaration = cloned_vm(sim)
    edit(sim, 101, cores=9)
    assert "pve1 has 8 CPUs" in refusal(run, "guest", **declaration)


def test_what_the_login_cannot_see_is_not_refused(run, sim):
    sim.add_mapping("pci", "gpu")
    add_vm(sim, running=True, net0="virtio,bridge=vmbr1", hostpci0="mapping=gpu")
    some = {"/sdn/zones/localnetwork/vmbr0": ["SDN.Use"], "/storage/local": ["Datastore.Audit"]}
    sim.add_token("narrow", {"/vms": ["VM.Audit", "VM.PowerMgmt"], **some})
    run("guest_state", vmid=101, restart="always", who="narrow")
    assert sim.guest(101).starts == 2


@pytest.mark.parametrize("config", [{"cores": 12}, {"hostpci0": {"mapping": "gpu"}}])
@pytest.mark.parametrize("state", ["started", "present"])
def test_only_a_node_that_can_start_the_guest_is_chosen(run, sim, config, state):
    sim.cluster.nodes["pve2"].cpus = 16
    sim.add_mapping("pci", "gpu", "pve2")
    run("guest", vmid=101, name="new", create={}, node=["pve1", "pve2"], config=config, state=state)
    assert sim.guest(101).node == "pve2"


def test_a_running_vm_does_not_go_to_a_node_with_too_few_cpus(run, sim):
    sim.cluster.nodes["pve2"].cpus = 2
    add_vm(sim, running=True, cores=4)
    assert "pve2 has 2 CPUs" in refusal(run, "guest", **AWAY)


@pytest.mark.parametrize(("kind", "add", "nic"), [("vm", add_vm, "virtio"), ("ct", add_ct, "name=eth0")])
def test_a_tagged_nic_goes_only_to_a_vlan_aware_vnet(run, sim, kind, add, nic):
    sim.add_vnet("plain")
    sim.add_vnet("aware", vlan_aware=True)
    add(sim, 101, running=True, net0=f"{nic},bridge=vmbr0,tag=5")
    assert "Set tag: absent" in refusal(run, f"{kind}_config", vmid=101, config={"net0": {"bridge": "plain"}})
    converges(run, f"{kind}_config", vmid=101, config={"net0": {"bridge": "aware"}})
    converges(run, f"{kind}_config", vmid=101, config={"net0": {"bridge": "plain", "tag": "absent"}})
    sim.edit_config(101, net0=f"{sim.config(101)['net0']},tag=5")
    assert fails_to_start(sim)


def test_the_nodes_own_list_decides_on_a_cpu_model(run, sim):
    add_vm(sim)
    assert "DiamondRapids" in refusal(run, "vm_config", vmid=101, config={"cpu": "DiamondRapid"})
    converges(run, "vm_config", vmid=101, config={"cpu": "DiamondRapids"})
    converges(run, "vm_config", vmid=101, config={"cpu": "epyc-milan"})
    assert "EPYC-Milan" in sim.config(101)["cpu"]


TIES = {
    "a PCI device": (add_vm, {"hostpci0": "01:00"}, {"config": {"hostpci0": "absent"}}, True),
    "a USB device": (add_vm, {"usb0": "host=1050:0407"}, {"config": {"usb0": "absent"}}, False),
    "an ejected ISO": (add_vm, {"ide2": f"{ISO},media=cdrom"}, {"disks": {"ide2": {"iso": "none"}}}, False),
    "a CD-ROM": (add_vm, {"ide2": f"{ISO},media=cdrom"}, {"disks": {"ide2": "absent"}}, True),
    "a bind mount": (add_ct, {"mp0": "/srv/data,mp=/data"}, {"type": "ct", "disks": {"mp0": "absent"}}, True),
}


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("tie", TIES)
def test_what_ties_a_guest_to_its_node_is_removed_before_the_migration(run, sim, tie, running):
    add, config, removal, needs_restart = TIES[tie]
    add(sim, 101, running=running, **config)
    declaration = {**AWAY, **removal, "who": "root"}
    if running and needs_restart:
        assert "Set restart: if_pending" in run.error("guest", **declaration)
        declaration["restart"] = "if_pending"
    result = converges(run, "guest", **declaration)
    assert sim.guest(101).node == "pve2"
    assert sim.guest(101).running is running
    assert sim.guest(101).starts == running + (running and needs_restart)
    assert changes(result).get("power") == (("running", "restarted") if running and needs_restart else None)


def test_a_local_iso_that_only_a_snapshot_holds_keeps_the_vm(run, sim):
    add_vm(sim, scsi0="shared:1,format=qcow2", ide2=f"{ISO},media=cdrom")
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="installed")
    edit(sim, 101, ide2="none,media=cdrom")
    assert f"the snapshot installed holds {ISO}" in refusal(run, "guest", **AWAY)
    with pytest.raises(ApiError):
        sim.call("root", "POST", f"{sim.path(101)}/migrate", target="pve2")


@pytest.mark.parametrize(("sim", "sent"), [("9.2", "1"), ("8.4", None)], indirect=["sim"])
def test_a_live_migration_takes_the_state_of_connections_along(run, sim, sent):
    add_vm(sim, running=True)
    assert dict(converges(run, "guest", **AWAY)["sent"])["migrate"].get("with-conntrack-state") == sent
