"""What the doctor says of addresses and logins, and that its commands take nothing away."""

import pytest

from tests.pvesim import PASSWORD, SECRET
from tests.support.doctor import Advice
from tests.support.evacuation import evacuate
from tests.support.guests import add_ct, add_vm
from tests.support.ha import QUICK, add_guest
from tests.support.pveum import Account

CORES = {"config": {"cores": 2}}
ROOT = {"api_user": "root@pam", "api_password": PASSWORD}


def token(name):
    return {"api_token_id": f"ansible@pve!{name}", "api_token_secret": SECRET}


@pytest.fixture(autouse=True)
def web(sim):
    add_vm(sim)
    sim.refresh_listing()


def test_a_login_that_sees_the_guest_is_told_no_more_than_it_needs(run):
    disks = {"scsi0": {"size": "9G"}}
    advice = Advice(run, {"web": {"config": {"cores": 2, "net0": {"tag": 7}}, "disks": disks}}, **token("auditor"))
    assert advice.lacks == {
        *((f"VM.Config.{part}", "/vms") for part in ("CPU", "Network", "Disk")),
        ("Datastore.AllocateSpace", "/storage/local-lvm"),
        ("SDN.Use", "/sdn/zones/localnetwork/vmbr0"),
    }
    assert "Lacks VM.Config.CPU on /vms, for config.cores of web." in advice.problems
    assert advice.report == {"problems": 5, "commands": {"ansible@pve!auditor at pve1:8006": advice.commands}}


def test_making_counts_only_for_a_missing_guest(run):
    clone = {"clone": {"source": "web"}}
    assert Advice(run, {"web": clone}, **token("auditor")).problems == []
    assert {("VM.Clone", "/vms"), ("VM.Allocate", "/vms")} < Advice(run, {"copy": clone}, **token("auditor")).lacks


@pytest.mark.parametrize(
    ("sim", "privilege"), [("8.4", "VM.Monitor"), ("9.2", "VM.GuestAgent.Audit")], indirect=["sim"]
)
def test_the_privilege_is_that_of_the_release(sim, run, privilege):
    advice = Advice(run, {"web": {"wait_for_ip": True}}, **Account(sim).options)
    assert advice.lacks == {("VM.Audit", "/vms"), (privilege, "/vms")}
    assert f"Proxmox VE {sim.cluster.version} is supported" in advice.text


@pytest.mark.parametrize("kind", ["separated", "unseparated", "password"])
def test_the_commands_take_nothing_away_and_open_no_console(sim, run, kind):
    account = Account(sim, kind)
    account.grant("/", "PVEAuditor", "VM.Console", "Datastore.AllocateTemplate")
    account.grant("/vms/101", "VM.Audit", "VM.Backup")  # which hides whatever /vms has
    paths = ["/", "/vms/101", "/vms/102", "/storage/local-lvm", "/storage/local", "/nodes/pve1"]
    before = {path: account.privileges(path) for path in paths}
    hosts = {
        "web": {**CORES, "ha": {"nodes": ["pve1"], "strict": True}, "disks": {"scsi0": {"size": "9G"}}},
        "new": {"create": {}, "node": "pve1", **CORES},
    }
    account.run(Advice(run, hosts, **account.options).commands)
    assert {path: set(account.privileges(path) ^ before[path]) for path in paths} == {
        "/": {"Sys.Console"},
        "/vms/101": {"VM.Config.CPU", "VM.Config.Disk", "VM.Allocate", "VM.Config.Options"},
        "/vms/102": {"VM.Config.CPU", "VM.Allocate", "VM.Config.Options"},
        "/storage/local-lvm": {"Datastore.AllocateSpace"},
        "/storage/local": set(),
        "/nodes/pve1": set(),
    }
    assert Advice(run, hosts, **account.options).problems == []


def test_a_login_for_one_pool_stays_in_it(sim, run):
    add_vm(sim, 9000, "tpl", template=True, pool="team")
    sim.refresh_listing()
    new = {"clone": {"source": "tpl"}, "pool": "team", **CORES}
    assert Advice(run, {"new": new}, **token("pooled")).problems == []
    account = Account(sim)
    account.grant("/pool/team", "VM.Audit", "Pool.Audit")
    account.run(Advice(run, {"new": new}, **account.options).commands)
    assert run("guest", name="new", api_host="pve1", **new, **account.options)["changed"]
    assert sim.cluster.privileges(account, "/vms/101") == set()


def test_a_template_that_the_run_makes_is_not_missed(run):
    hosts = {"new": {"clone": {"source": "tpl"}}, "tpl": {"create": {}, "state": "template"}}
    assert "there is no VM tpl" not in Advice(run, hosts, **token("operator")).text
    assert "new: source: there is no VM tpl" in Advice(run, {"new": hosts["new"]}, **token("operator")).text


def test_an_evacuation_is_checked_for_the_guests_of_its_node(sim, run):
    account, hosts = Account(sim), {"web": {}}
    account.grant("/", "VM.Audit")
    assert Advice(run, hosts, {"guest_from": "pve2"}, **account.options).problems == []
    account.run(Advice(run, hosts, {"guest_from": "pve1"}, **account.options).commands)
    assert evacuate(run, {"web": account.options}).failed == {}
    assert sim.guest(101).node == "pve2"


def test_a_rolling_run_takes_the_agent_unless_the_host_does_not_wait(sim, run):
    account = Account(sim)
    account.grant("/", "VM.Audit")
    for own, serial, lacking in (({}, None, False), ({}, 1, True), ({"wait_for_ip": False}, 1, False)):
        advice = Advice(run, {"web": own}, {"guest_serial": serial}, **account.options)
        assert (("VM.GuestAgent.Audit", "/vms") in advice.lacks) == lacking


def test_a_rebuild_takes_no_space_where_a_borrowed_volume_is(sim, run):
    add_vm(sim, 150, "lender", scsi0="shared:1")
    add_vm(sim, 151, "borrower", scsi5=sim.volume(150, "scsi0").volid)
    account = Account(sim)
    account.grant("/", "PVEAuditor")
    rebuilt = {"clone": {"source": "web"}, "build": "new", "rebuild": "if_outdated"}
    lacks = Advice(run, {"borrower": rebuilt}, **account.options).lacks
    assert {path for name, path in lacks if name == "Datastore.AllocateSpace"} == {"/storage/local-lvm"}


def test_a_mistyped_node_is_named(run):
    text = Advice(run, {"web": {"node": ["pve1", "pve7"]}}, {"guest_from": "PVE2"}, **token("operator")).text
    assert "no node 'PVE2', only pve1, pve2, so no evacuation was checked. Did you mean pve2?" in text
    assert "web: node: the cluster has no node 'pve7'" in text


@pytest.mark.parametrize("sim", ["8.4"], indirect=True)
def test_a_purge_takes_the_guests_own_ha_group(sim, run):
    sim.set(**QUICK)
    add_guest(sim, vmid=102, running=False)
    run("guest_ha", vmid=102, ha={"nodes": ["pve1"]})
    account, gone = Account(sim), {"vmid": 102, "state": "absent", "purge": True}
    account.grant("/", "PVEAuditor")
    account.run(Advice(run, {"guest102": gone}, **account.options).commands)
    run("guest", **gone, **account.options)
    assert (list(sim.guests()), sim.ha_groups()) == ([101], {})


def test_names_are_quoted_for_the_shell_and_root_needs_no_entry(sim, run):
    odd = Account(sim, user="o'hara$x@ad")
    odd.run(Advice(run, {"web": CORES}, **odd.options).commands)
    assert "VM.Config.CPU" in odd.privileges("/vms/101")
    commands = Advice(run, {"web": CORES}, **Account(sim, user="root@pam").options).commands
    assert [line.split()[4:6] for line in commands[1:]] == [["--tokens", "'root@pam!ansible'"]]


def test_what_only_root_may_set_is_named_and_no_command_is_offered(sim, run):
    add_ct(sim)
    sim.refresh_listing()
    hosts = {
        "web": {"config": {"args": "-no-reboot", "usb0": {"host": "1-2"}}},
        "box": {"type": "ct", "config": {"features": {"keyctl": True}}, "disks": {"mp0": {"path": "/srv", "mp": "/a"}}},
    }
    advice = Advice(run, hosts, api_token_id="root@pam!admin", api_token_secret=SECRET)
    assert sorted(text.split()[4].strip(",") for text in advice.problems) == ["args", "features", "mp0", "usb0"]
    assert all(text.startswith("Only root@pam may set") for text in advice.problems)
    assert (advice.commands, Advice(run, hosts, **ROOT).problems) == ([], [])


def test_one_hosts_fault_hides_no_other_finding(sim, run):
    add_vm(sim, 102, "away", node="pve2")
    sim.refresh_listing()
    sim.set_offline("pve2")
    hosts = {
        "typo": {"config": {"coers": 2}},
        "away": {"vmid": 102},
        "web": CORES,
        "wrong": {"api_token_secret": "wrong-secret"},
        "half": {"api_token_secret": None},
    }
    advice = Advice(run, hosts, **token("auditor"))
    assert advice.lacks == {("VM.Config.CPU", "/vms")}
    for text in ("typo was not checked", "Offline: pve2", "rejected the login", "a token needs guest_api_token_secret"):
        assert text in advice.text
    assert "wrong-secret" not in advice.text


def test_an_unchecked_certificate_and_another_release_are_named(sim, run):
    sim.cluster.release, sim.cluster.version = "7.4", "7.4.3"
    advice = Advice(run, {"web": {}}, validate_certs=False, **ROOT)
    assert "The certificate of pve1:8006 is not checked" in advice.text
    assert advice.problems == ["Proxmox VE 7.4.3 is not supported, only 8, 9."]


def test_no_command_is_printed_with_a_password_masked_in_it(sim, run):
    advice = Advice(run, {"web": {"cipassword": "Cloud"}}, **token("auditor"))
    assert (advice.commands, "No command is shown" in advice.text) == ([], True)
