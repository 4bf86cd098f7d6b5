"""A plan is saved with a read-only token and applied with a managing one, also after an interruption at each write."""

import re

import pytest

from tests.firewall import test_firewall_resilience as test_firewall
from tests.ha import test_ha_resilience as test_ha
from tests.restoring.test_restore import lose
from tests.support import rebuilds
from tests.support.disturbances import end_state
from tests.support.guests import add_ct, add_vm
from tests.support.ha import add_guest, ha_state
from tests.support.saved_plans import Playbooks
from tests.support.scenarios import SCENARIOS

SSH, WEB = test_firewall.SSH, test_firewall.WEB


def alone(scenario):
    def hosts(sim):
        return {"one": scenario(sim)}

    return pytest.param(hosts, id=scenario.__name__)


def under_ha(scenario):
    return pytest.param(lambda sim: {"one": test_ha.furnished(sim, scenario)}, id=f"ha {scenario.__name__}")


def firewall(sim):
    test_firewall.begin(sim)
    return {"one": {"vmid": 101, "firewall": test_firewall.DECLARED}}


def clone_with_everything(sim):
    sim.set(replication_seconds=0)
    sim.add_storage("tank", "zfspool")
    add_vm(sim, 9000, "tpl", template=True, scsi0="tank:1")
    sim.set_firewall(None, enable=1)
    sim.set_firewall(9000, enable=1, rules=[SSH], aliases={"gate": "192.0.2.1"})
    sim.add_backup_job("nightly", 300)
    around = {"ha": {"nodes": ["pve1"]}, "backup_jobs": ["nightly"], "replication": {"pve2": {}}}
    rest = {"firewall": {"rules": [SSH, WEB]}, "snapshots": ["fresh"], "safeguard": True}
    return {"one": {"name": "new", "clone": {"source": "tpl", "full": True}, **around, **rest}}


def restored(sim):
    add_vm(sim, scsi1="local-lvm:1,backup=0", net0=test_firewall.NIC)
    sim.set_firewall(None, enable=1)
    sim.set_firewall(101, enable=1, rules=[WEB])
    sim.add_backup(101, ctime=1_800_000_000)
    lose(sim, 101)
    declared = {
        "config": {"cores": 2},
        "disks": {"scsi0": {"size": "9G"}},
        "firewall": {"enable": True, "rules": [SSH]},
    }
    return {"one": {"vmid": 101, "name": "web", "restore": {"backup": "latest"}, **declared, "state": "started"}}


def template_and_clone(sim):
    disks = {"scsi0": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm"}}
    template = {"name": "tpl", "node": "pve1", "create": {}, "disks": disks, "state": "template"}
    return {"web": {"name": "web", "clone": {"source": "tpl"}, "config": {"cores": 2}}, "tpl": template}


def shared_download(sim):
    url = "https://example.com/cloud.qcow2"
    sim.add_download(url, b"image", size=2**30)
    image = {"import_from": "local:import/new.qcow2", "url": url, "checksum": "none"}
    disks = {"scsi0": {**image, "storage": "local-lvm", "size": "4G"}}
    return {name: {"name": name, "node": "pve1", "create": {}, "disks": disks} for name in "ab"}


def secrets(sim):
    add_vm(sim, ide2="local-lvm:cloudinit", cipassword="former")
    add_ct(sim, env="A=former")
    return {
        "web": {"vmid": 101, "cipassword": "$6$salt$" + "y" * 86},
        "box": {"type": "ct", "vmid": 201, "config": {"env": {"A": "hush-hush"}}},
    }


def user_data(sim):
    add_vm(sim, 9000, "tpl", template=True, ide2="local-lvm:cloudinit", boot="order=scsi0")
    add_vm(sim, ide2="local-lvm:cloudinit", boot="order=scsi0")
    data = {"user_data": {"packages": ["nginx"]}, "config": {"ciuser": "ops"}}
    return {"web": {"vmid": 101, **data}, "new": {"name": "new", "clone": {"source": "tpl"}, **data}}


def all_members_of_a_job(sim):
    sim.add_backup_job("nightly", add_vm(sim, 101, "a"), add_vm(sim, 102, "b"))
    return {name: {"name": name, "state": "absent", "purge": True} for name in "ab"}


def all_members_of_a_rule(sim):
    sim.add_ha_rule("left", *(add_guest(sim, vmid=vmid, running=False, ha=True) for vmid in (101, 102)), nodes="pve1")
    return {str(vmid): {"vmid": vmid, "state": "absent", "purge": True} for vmid in (101, 102)}


def rebuilt_vm(sim):
    return {"one": {**rebuilds.uefi_vm(sim), "disks": {"scsi0": {"size": 10}}, "config": {"cores": 2}}}


def rebuilt_container(sim):
    return {"one": {**rebuilds.created_ct(sim), "rebuild_discard": True}}


def on_any_node(sim):
    """A guest that has arrived takes memory, which must not change the others' nodes."""
    add_vm(sim, 9000, "tpl", template=True, memory=4096)
    return {name: {"name": name, "clone": {"source": "tpl"}, "node": "auto"} for name in "abc"}


FLEETS = [
    *map(alone, SCENARIOS),
    *map(under_ha, (test_ha.joining, test_ha.moving, test_ha.leaving, test_ha.destroying)),
    firewall,
    clone_with_everything,
    restored,
    rebuilt_vm,
    rebuilt_container,
    template_and_clone,
    on_any_node,
    shared_download,
    secrets,
    user_data,
    all_members_of_a_job,
    all_members_of_a_rule,
]


def furnish(sim, fleet):
    sim.reset(ha_seconds=0)
    hosts = fleet(sim)
    sim.settle()
    return hosts


def everything(sim):
    """Without the note that an approved plan has harmed data, which a run without a plan does not leave."""
    state = end_state(sim)
    for config in (guest["config"] for guest in state["guests"].values()):
        text = re.sub(r"\s*\[steady.proxmox: has used the approved plan .*\]", "", config.pop("description", ""))
        config["description"] = text.strip()
    return state, ha_state(sim), {vmid: sim.firewall(vmid) for vmid in sim.guests()}


@pytest.mark.parametrize("fleet", FLEETS)
def test_a_saved_plan_is_carried_out_and_finishes_a_run_that_was_interrupted_after_any_write(
    sim, run, clock, tmp_path, fleet
):
    playbooks = Playbooks(run, tmp_path / "plan.json")
    assert playbooks.apply(furnish(sim, fleet), guest_plan_file=None) == {}
    writes, expected = list(sim.writes), everything(sim)
    assert writes

    hosts = furnish(sim, fleet)
    playbooks.plan(hosts)
    assert (playbooks.apply(hosts), everything(sim)) == ({}, expected)
    assert (playbooks.apply(hosts), sim.writes) == ({}, [])

    for nth, write in enumerate(writes, 1):
        hosts = furnish(sim, fleet)
        playbooks.plan(hosts)
        interruption = sim.intercept(
            where=lambda request: request.is_write,
            nth=nth,
            drop="after",
            before=lambda _: sim.intercept(times=None, drop="before", optional=True),
        )
        with clock.hurried():
            assert playbooks.apply(hosts)
        sim.heal()
        sim.settle()
        assert (interruption.hits, playbooks.apply(hosts), everything(sim)) == (1, {}, expected), write
