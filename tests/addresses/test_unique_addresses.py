"""No run gives a guest the static address or MAC address that another has on the same bridge and VLAN."""

from urllib.parse import quote

import pytest

from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.saved_plans import Playbooks

pytestmark = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)

IP, OTHER_IP, MAC = "192.0.2.10/24", "192.0.2.11/24", "BC:24:11:00:00:01"
CLOUD_INIT = {"ide2": "local-lvm:cloudinit"}
CLONE = {"name": "new", "clone": {"source": "tpl"}, "state": "started"}


def add_template(sim, **config):
    add_vm(sim, 9000, "tpl", template=True, **CLOUD_INIT, **config)


def reads_of(sim, vmid):
    return [request.path for request in sim.requests if f"/{vmid}/" in request.path]


@pytest.mark.parametrize(
    "add_holder",
    [
        lambda sim: add_vm(sim, 120, "old", node="pve2", ipconfig0=f"ip={IP}"),
        lambda sim: add_vm(sim, 120, "old", net3="virtio,bridge=vmbr0", ipconfig3="ip=192.0.2.10/16"),
        lambda sim: add_ct(sim, 120, "old", net0=f"name=eth0,bridge=vmbr0,ip={IP}", running=True),
    ],
    ids=["another node", "another NIC and prefix", "a container"],
)
def test_a_declared_address_that_an_undeclared_guest_has_is_refused(sim, run, add_holder):
    add_template(sim)
    add_holder(sim)
    message = refusal(run, "guest", **CLONE, config={"ipconfig0": {"ip": IP}})
    assert "ipconfig0: " in message
    assert "old (120) has the address 192.0.2.10 on vmbr0 already" in message


def test_an_ipv6_address_is_known_in_any_spelling(sim, run):
    add_vm(sim, 120, "old", ipconfig0="ip6=2001:db8:0:0::A/64")
    add_ct(sim)
    message = refusal(run, "ct_config", vmid=201, config={"net0": {"ip6": "2001:db8::a/64"}})
    assert "net0: vm old (120) has the address 2001:db8::a" in message


def test_a_mac_address_is_known_across_vms_and_containers(sim, run):
    add_vm(sim, 120, "old", net0=f"virtio={MAC},bridge=vmbr0")
    add_ct(sim)
    message = refusal(run, "ct_config", vmid=201, config={"net0": {"hwaddr": MAC.lower()}})
    assert f"vm old (120) has the MAC address {MAC} on vmbr0" in message


@pytest.mark.parametrize(
    "nic", ["virtio,bridge=vmbr1", "virtio,bridge=vmbr0,tag=20", "virtio,bridge=vmbr0,link_down=1"]
)
def test_the_same_address_may_be_on_another_network_but_not_be_brought_over(sim, run, nic):
    add_vm(sim, 120, "old", ipconfig0=f"ip={IP}")
    add_vm(sim, net0=nic)
    converges(run, "vm_config", vmid=101, config={"ipconfig0": {"ip": IP}})
    assert sim.config(101)["ipconfig0"] == f"ip={IP}"
    over = {"bridge": "vmbr0", "tag": "absent", "link_down": False}
    assert "vm old (120) has the address 192.0.2.10" in refusal(run, "vm_config", vmid=101, config={"net0": over})


def test_an_address_that_a_running_guest_has_yet_to_give_up_is_taken(sim, run):
    add_vm(sim, 120, "old", net0=f"virtio={MAC},bridge=vmbr0", hotplug="0", running=True)
    edit(sim, 120, net0="virtio=BC:24:11:00:00:02,bridge=vmbr0")
    add_vm(sim)
    for mac in (MAC, "BC:24:11:00:00:02"):
        assert "vm old (120) has the MAC" in refusal(run, "vm_config", vmid=101, config={"net0": {"macaddr": mac}})


def test_one_clone_may_inherit_a_templates_address_and_a_second_needs_its_own(sim, run):
    add_template(sim, ipconfig0=f"ip={IP},gw=192.0.2.1")
    converges(run, "guest", **{**CLONE, "name": "first"})
    message = refusal(run, "guest", **CLONE)
    assert "vm first (100) has the address 192.0.2.10 on vmbr0, which this guest would take over" in message
    assert "ipconfig0: {ip: ADDRESS or dhcp} in config" in message
    assert "Use the module guest" in refusal(run, "vm_clone", name="new", source="tpl")
    result = converges(run, "guest", **CLONE, config={"ipconfig0": {"ip": OTHER_IP}})
    assert sim.guest(result["guest"]["vmid"]).started_with["ipconfig0"] == f"gw=192.0.2.1,ip={OTHER_IP}"


def test_a_clone_of_a_container_does_not_take_over_its_address(sim, run):
    add_ct(sim, net0=f"name=eth0,bridge=vmbr0,ip={IP}")
    clone = {"type": "ct", "name": "new", "clone": {"source": "box"}}
    assert "net0: ct box (201) has the address 192.0.2.10" in refusal(run, "guest", **clone)
    converges(run, "guest", **clone, config={"net0": {"ip": "dhcp"}})


def test_a_plan_lists_the_login_and_the_address_that_a_clone_inherits(sim, run):
    login = {"ciuser": "ops", "cipassword": "hunter22", "sshkeys": quote(SSH_KEY, safe="")}
    add_template(sim, ipconfig0=f"ip={IP},ip6=auto", **login)
    sim.call("root", "PUT", f"{sim.path(9000)}/firewall/options", dhcp=1)
    result = converges(run, "guest", **CLONE, firewall={"ndp": True}, allow_inactive_firewall=True)
    inherited = {key: after for key, (_, after) in changes(result).items() if key.startswith("inherited.")}
    assert inherited.pop("inherited.sshkeys").endswith("ops@example.com")
    assert inherited == {
        "inherited.ciuser": "ops",
        "inherited.cipassword": "(hidden)",
        "inherited.ipconfig0.ip": IP,
        "inherited.firewall.dhcp": "true",
    }
    assert "hunter22" not in str(result)


def test_what_is_declared_is_not_listed_as_inherited(sim, run):
    add_template(sim, ipconfig0=f"ip={IP}", ciuser="ops", cipassword="hunter22")
    config = {"ciuser": "app", "ipconfig0": {"ip": "dhcp"}, "cipassword": "absent"}
    assert [key for key in changes(converges(run, "guest", **CLONE, config=config)) if "inherited" in key] == []


def test_a_restore_beside_the_original_needs_an_address_and_a_mac_of_its_own(sim, run):
    add_vm(sim, ipconfig0=f"ip={IP}", net0=f"virtio={MAC},bridge=vmbr0")
    backup = {"backup": sim.add_backup(101)}
    copy = {"vmid": 150, "name": "copy", "checker": "admin"}
    sim.clear_requests()
    lines = run.error("guest", vmid=150, name="copy", restore={**backup, "unique": False}).splitlines()
    assert sim.writes == []
    assert f"has the MAC address {MAC}" in lines[0]
    assert lines[0].endswith("Set unique: true.")
    assert "ipconfig0: vm web (101) has the address 192.0.2.10" in lines[1]
    converges(run, "guest", **copy, restore=backup, config={"ipconfig0": {"ip": OTHER_IP}})


def test_a_rollback_does_not_bring_back_an_address_that_has_been_given_away(sim, run):
    add_vm(sim, ipconfig0=f"ip={IP}")
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="before")
    edit(sim, 101, ipconfig0=f"ip={OTHER_IP}")
    add_vm(sim, 120, "heir", ipconfig0=f"ip={IP}")
    assert "vm heir (120) has the address" in refusal(run, "guest_rollback", vmid=101, snapshot="before")


def test_other_guests_are_read_once_and_only_for_a_new_address(sim, run):
    add_template(sim)
    add_vm(sim, 120, "old", ipconfig0=f"ip={IP}")
    add_vm(sim, ipconfig0=f"ip={IP}")  # a clash that is there already
    assert is_settled(run, "guest", vmid=101, config={"ipconfig0": {"ip": IP}})
    run("guest", vmid=101, config={"cores": 2, "ipconfig0": {"ip": IP, "gw": "192.0.2.1"}}, state="started")
    run("guest", **CLONE, config={"ipconfig0": {"ip": "dhcp"}})
    assert reads_of(sim, 120) == []
    run("guest", **{**CLONE, "name": "static"}, config={"ipconfig0": {"ip": OTHER_IP}})
    assert len(reads_of(sim, 120)) == 1


def test_a_node_that_is_offline_holds_up_no_guest_elsewhere(sim, run):
    add_vm(sim)
    add_vm(sim, 120, "old", node="pve2")
    sim.set_offline("pve2")
    (warning,) = converges(run, "vm_config", vmid=101, config={"ipconfig0": {"ip": IP}})["warnings"]
    assert "the guests 120 cannot be read" in warning


@pytest.mark.parametrize("declared", [{"ipconfig0": {"ip": OTHER_IP}}, {"net0": {"macaddr": MAC}}, {}])
def test_two_hosts_with_one_new_address_are_both_refused_and_share_one_look(sim, run, tmp_path, declared):
    add_template(sim, ipconfig0=f"ip={IP}")
    add_vm(sim, 120, "old")
    clone = {"clone": {"source": "tpl"}, "config": declared}
    apart = {**clone, "config": {**declared, "net0": {**declared.get("net0", {}), "tag": 20}}}
    playbooks = Playbooks(run, tmp_path / "plan.json")
    failures = playbooks.apply(
        {name: {**each, "name": name} for name, each in zip("abc", (clone, clone, apart))}, guest_serial=None
    )
    assert sorted(failures) == ["a", "b"]
    assert ": b would get the " in failures["a"]
    assert [sim.guest(vmid).name for vmid in sorted(sim.guests())] == ["c", "old", "tpl"]
    assert len(reads_of(sim, 120)) == 1


def test_guests_that_share_an_address_already_stay_as_declared_with_a_warning(sim, run, tmp_path):
    add_vm(sim, 101, "a", ipconfig0=f"ip={IP}")
    add_vm(sim, 102, "b", ipconfig0=f"ip={IP}")
    playbooks = Playbooks(run, tmp_path / "plan.json")
    assert (
        playbooks.apply({name: {"name": name, "config": {"ipconfig0": {"ip": IP}}} for name in "ab"}, guest_serial=None)
        == {}
    )
    assert playbooks.fleet.warnings == ["a, b have the same address 192.0.2.10 on vmbr0."]


def test_a_source_that_becomes_a_template_first_passes_its_address_on(sim, run, tmp_path):
    add_vm(sim, 9000, "tpl", ipconfig0=f"ip={IP}")
    hosts = {"tpl": {"name": "tpl", "state": "template"}, "new": {"name": "new", "clone": {"source": "tpl"}}}
    assert Playbooks(run, tmp_path / "plan.json").apply(hosts, guest_serial=None) == {}
    assert sim.config(100)["ipconfig0"] == f"ip={IP}"


@pytest.mark.parametrize("check", [True, False])
def test_the_hosts_of_one_module_task_see_each_others_new_addresses(sim, run, tmp_path, check):
    add_vm(sim, 101, "a")
    add_vm(sim, 102, "b")
    run.shared_folder, config = str(tmp_path), {"ipconfig0": {"ip": IP}}
    run("vm_config", name="a", config=config, check=check)
    message = run.error("vm_config", name="b", config=config, check=check)
    assert "this task also gives the address 192.0.2.10 on vmbr0 to vm a" in message
    assert "ipconfig0" not in sim.config(102)
