"""Addresses from a range: which one a guest gets, and that it keeps it."""

import json

import pytest

from tests.docs.pages import declared
from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.pveum import Account
from tests.support.ranges import RANGE, address_of, web
from tests.support.role import play_role
from tests.support.saved_plans import Playbooks


@pytest.fixture(autouse=True)
def template(sim):
    add_vm(sim, 900, "base", template=True, ide2="local-lvm:cloudinit")


@pytest.fixture
def playbooks(run, tmp_path):
    return Playbooks(run, tmp_path / "plan.json")


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_the_manuals_vm_starts_with_the_address_that_the_plan_names(run, sim):
    options = {**web(1), **declared("docs/create/addresses.md", "ipconfig0")}
    result = converges(run, "guest", **options)
    assert "192.0.2.100/24" in result["diff"]["after"]
    assert "ip=192.0.2.100/24" in sim.guest(101).started_with["ipconfig0"]
    assert result["assigned_addresses"] == ["192.0.2.100"]
    assert "description" not in sim.config(101)


@pytest.mark.parametrize(
    ("nic", "expected"),
    [
        ({"ip": "192.0.2.0 - 192.0.2.9/255.255.255.0", "gw": "192.0.2.1"}, ["192.0.2.2"]),
        (
            {"ip": "192.0.2.7/24-192.0.2.9/24", "ip6": "2001:DB8::-2001:db8::ffff:ffff:ffff:ffff/64"},
            ["192.0.2.7", "2001:db8::1"],
        ),
        (f"name=eth0,bridge=vmbr0,ip={RANGE}", ["192.0.2.100"]),
    ],
)
@pytest.mark.parametrize("running", [False, True])
def test_a_container_gets_addresses_in_any_spelling(run, sim, nic, expected, running):
    add_ct(sim, 201, running=running)
    assert converges(run, "ct_config", vmid=201, config={"net0": nic})["assigned_addresses"] == expected
    assert all(f"={address}/" in sim.config(201)["net0"] for address in expected)


def test_two_nics_get_two_addresses(run, sim):
    add_ct(sim, 201)
    nics = {key: {"bridge": "vmbr0", "ip": RANGE} for key in ("net0", "net1")}
    assert converges(run, "ct_config", vmid=201, config=nics)["assigned_addresses"] == ["192.0.2.100", "192.0.2.101"]


def test_our_own_seed_has_the_address(run, sim):
    converges(run, "guest", **web(1, user_data={"packages": ["nginx"]}, user_data_storage="local"))
    assert address_of(sim, 101) == "192.0.2.100"
    assert is_settled(
        run, "guest", **web(1, "192.0.2.100/24", user_data={"packages": ["nginx"]}, user_data_storage="local")
    )


def test_an_address_inside_is_as_declared_and_costs_nothing(run, sim):
    add_vm(sim, 101, "web1", ipconfig0="ip=192.0.2.150/24")
    requests = []
    for ip in ("192.0.2.150/24", RANGE):
        assert is_settled(run, "guest", vmid=101, config={"ipconfig0": {"ip": ip}})
        requests.append(len(sim.requests))
    assert requests[0] == requests[1]
    converges(run, "vm_config", vmid=101, config={"ipconfig0": {"ip": RANGE.replace("/24", "/23")}})
    assert sim.config(101)["ipconfig0"] == "ip=192.0.2.150/23"


def test_what_other_guests_use_is_taken(run, sim):
    add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24,gw=192.0.2.101")
    add_ct(sim, 302, "b", net0="name=eth0,bridge=vmbr0,ip=192.0.2.102/24,link_down=1")
    add_vm(sim, 303, "c", node="pve2", net0="virtio,bridge=vmbr0,tag=5", ipconfig0="ip=192.0.2.103/24")
    run("guest", **web(1))
    assert address_of(sim, 101) == "192.0.2.104"


def test_a_pending_address_is_taken_and_so_is_the_one_in_force(run, sim):
    add_vm(sim, 301, "a", running=True, ipconfig0="ip=192.0.2.100/24")
    sim.guest(301).config.pending["ipconfig0"] = "ip=192.0.2.101/24"
    run("guest", **web(1))
    assert address_of(sim, 101) == "192.0.2.102"


def test_an_export_has_the_address_itself(run):
    run("guest", **web(1, config={"ipconfig0": {"ip": RANGE}, "description": "Shop"}))
    exported = json.dumps(run("guest_info", vmid=101))
    assert '"ip": "192.0.2.100/24"' in exported
    assert '"description": "Shop"' in exported


def test_the_doctor_names_what_a_range_takes(run, sim):
    add_vm(sim, 101, "web1")
    account = Account(sim)
    account.grant("/vms/101", "VM.Audit", "VM.Config.Cloudinit")
    lacks = Advice(run, {"web1": {"config": {"ipconfig0": {"ip": RANGE}}}}, **account.options).lacks
    assert ("VM.Audit", "/vms") in lacks
    assert "VM.Config.Options" in dict(lacks)


def test_a_restore_is_refused_if_another_guest_has_its_address_by_now(run, sim):
    run("guest", **web(1))
    backup = sim.add_backup(101)
    sim.lose(101)
    run("guest", **web(2))
    sim.clear_requests()
    message = run.error("guest", **web(1, clone=None, restore={"backup": backup}))
    assert "web2 (102) has the address 192.0.2.100" in message
    assert sim.writes == []


def test_a_restore_that_a_reader_has_planned_keeps_the_address(playbooks, run, sim):
    run("guest", **web(1))
    hosts = {"web1": web(1, clone=None, restore={"backup": sim.add_backup(101)})}
    sim.lose(101)
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert address_of(sim, 101) == "192.0.2.100"


def test_a_new_host_leaves_a_restored_guest_its_address(playbooks, run, sim):
    run("guest", **web(1))
    backup = sim.add_backup(101)
    sim.lose(101)
    hosts = {"web2": web(2), "web1": web(1, clone=None, restore={"backup": backup})}
    assert playbooks.apply(hosts, guest_serial=None) == {}
    assert [address_of(sim, vmid) for vmid in (101, 102)] == ["192.0.2.100", "192.0.2.101"]


def test_clones_of_a_template_of_the_same_run_with_the_same_range(playbooks, sim):
    golden = web(9, name="golden", state="template")
    hosts = {**{f"web{n}": web(n, clone={"source": "golden"}) for n in (1, 2)}, "golden": golden}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert [address_of(sim, vmid) for vmid in (109, 101, 102)] == ["192.0.2.100", "192.0.2.101", "192.0.2.102"]
    assert playbooks.plan(hosts)["guests"] == {}


def test_a_new_container_gets_its_first_nic_from_a_range(run, sim):
    create = {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}
    config = {"net0": {"bridge": "vmbr0", "ip": RANGE}}
    converges(run, "guest", type="ct", name="box", vmid=201, node="pve1", create=create, config=config, state="started")
    assert "ip=192.0.2.100/24" in sim.guest(201).started_with["net0"]


def test_another_vlan_may_use_the_same_small_range(run, sim):
    add_vm(sim, 301, "a", net0="virtio,bridge=vmbr0,tag=5", ipconfig0="ip=192.0.2.100/24")
    converges(run, "guest", **web(1, "192.0.2.100-192.0.2.100/24"))
    assert address_of(sim, 101) == "192.0.2.100"


@pytest.mark.parametrize("is_template", [True, False])
def test_a_clone_does_not_keep_its_sources_address(run, sim, is_template):
    add_vm(sim, 901, "old", template=is_template, ide2="local-lvm:cloudinit", ipconfig0="ip=192.0.2.100/24")
    converges(run, "guest", **web(1, clone={"source": "old"}))
    assert address_of(sim, 101) == "192.0.2.101"


def test_nor_does_a_clone_in_a_chain_of_modules(run, sim):
    sim.edit_config(900, ipconfig0="ip=192.0.2.100/24")
    clone = run("vm_clone", vmid=101, name="web1", source="base")
    run("vm_config", guest=clone["guest"], config={"ipconfig0": {"ip": RANGE}})
    assert address_of(sim, 101) == "192.0.2.101"


def test_the_address_outlasts_a_migration_a_rebuild_and_a_restore(run, sim):
    add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24")
    run("guest", **web(1, build="1", clone={"source": "base", "full": True}))
    sim.lose(301)
    run("guest", **web(1, build="2", rebuild="if_outdated", restart="if_pending"))
    run("guest", **web(1, node="pve2", migrate=True))
    backup = sim.add_backup(101)
    sim.lose(101)
    run("guest", **web(1, node="pve2", clone=None, restore={"backup": backup}))
    assert address_of(sim, 101) == "192.0.2.101"


@pytest.mark.parametrize(
    ("ip", "words"),
    [
        ("192.0.2.255-192.0.2.255/24", "the range 192.0.2.255-192.0.2.255/24 is full"),
        ("192.0.2.100-199/24", "Write both ends in full"),
        ("192.0.2.100-192.0.2.199", "Write both ends in full"),
        ("2001:db8::1-2001:db8::9/64", "is not a range of IPv4 addresses"),
        ("192.0.2.100-192.0.3.1/24", "lie in different networks"),
        ("192.0.2.199-192.0.2.100/24", f"Write {RANGE}"),
    ],
)
def test_a_bad_or_full_range_is_refused(run, ip, words):
    assert words in refusal(run, "guest", **web(1, ip))


def test_guests_that_cannot_be_read_stop_the_choice(run, sim):
    add_vm(sim, 301, "a", node="pve2")
    sim.set_offline("pve2")
    assert "the guests 301 cannot be read" in refusal(run, "guest", **web(1))


def test_a_login_that_does_not_see_all_guests_chooses_none(run, sim):
    add_vm(sim, 101, "web1")
    sim.add_token("narrow", {"/vms/101": ["VM.Audit", "VM.Config.Options", "VM.Config.Cloudinit"]})
    message = run.error("vm_config", who="narrow", vmid=101, config={"ipconfig0": {"ip": RANGE}})
    assert "Give it VM.Audit on /vms" in message


def test_a_run_gives_its_hosts_addresses_in_their_order(playbooks, sim):
    hosts = {"web2": web(2), "web1": web(1), "web3": web(3, "192.0.2.101/24")}
    assert playbooks.apply(hosts, guest_serial=None) == {}
    assert [address_of(sim, vmid) for vmid in (102, 103, 101)] == ["192.0.2.100", "192.0.2.101", "192.0.2.102"]
    assert playbooks.results["web1"]["assigned_addresses"] == ["192.0.2.102"]
    assert playbooks.plan(hosts)["guests"] == {}


def test_the_host_that_a_range_has_no_room_for_is_refused_in_the_plan(playbooks):
    playbooks.plan({f"web{n}": web(n, "192.0.2.1-192.0.2.2/24") for n in (1, 2, 3)})
    assert list(playbooks.complaints) == ["web3"]
    assert "guest_config.ipconfig0.ip: the range 192.0.2.1-192.0.2.2/24 is full" in playbooks.complaints["web3"]


def test_a_saved_plan_keeps_its_address_though_a_lower_one_is_free(playbooks, sim):
    add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24")
    playbooks.plan({"web1": web(1)})
    sim.lose(301)
    assert playbooks.apply({"web1": web(1)}) == {}
    assert address_of(sim, 101) == "192.0.2.101"


def test_a_saved_plan_is_stale_once_its_address_is_taken(playbooks, sim):
    playbooks.plan({"web1": web(1)})
    add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24")
    assert "stale" in playbooks.refusal({"web1": web(1)})


def test_an_approved_run_stops_if_its_address_is_taken_on_the_way(playbooks, sim):
    playbooks.plan({"web1": web(1)})
    failures = playbooks.apply({"web1": web(1)}, meanwhile=lambda: add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24"))
    assert "another guest has taken 192.0.2.100" in failures["web1"]
    assert "ipconfig0" not in sim.config(101)
    assert playbooks.apply({"web1": web(1)}, guest_serial=None) == {}
    assert address_of(sim, 101) == "192.0.2.101"


def test_drift_reports_only_an_address_outside(playbooks, sim):
    add_vm(sim, 101, "web1", ipconfig0="ip=192.0.2.150/24")
    add_vm(sim, 102, "web2", ipconfig0="ip=192.0.2.50/24")
    report = json.dumps(playbooks.drift({f"web{n}": web(n, state=None) for n in (1, 2)}))
    assert "192.0.2.50/24" in report
    assert "192.0.2.150" not in report


def test_the_role_keeps_to_its_plan(run, sim):
    result, _ = play_role(run, web(1))
    assert result["assigned_addresses"] == ["192.0.2.100"]
    assert "ip=192.0.2.100/24" in sim.guest(101).started_with["ipconfig0"]


def test_the_playbook_restore_brings_the_address_back(playbooks, run, sim):
    add_vm(sim, 301, "a", ipconfig0="ip=192.0.2.100/24")
    run("guest", **web(1))
    sim.add_backup(101)
    sim.lose(101)
    sim.lose(301)
    assert playbooks.apply({"web1": web(1)}, playbook="restore", guest_serial=None) == {}
    assert address_of(sim, 101) == "192.0.2.101"


@pytest.mark.parametrize("more", [{"safeguard": True}, {"node": "pve2", "migrate": True}])
def test_a_running_container_gets_its_address_amid_other_work(run, sim, more):
    add_ct(sim, 201, running=True)
    config = {"net0": {"ip": RANGE}, "description": "Cache"}
    converges(run, "guest", type="ct", vmid=201, config=config, restart="if_pending", **more)
    assert "ip=192.0.2.100/24" in sim.config(201)["net0"]
    assert sim.config(201)["description"].strip() == "Cache"
