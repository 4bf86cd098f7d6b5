"""The roles that docs/start/permissions.md gives are enough, and a missing privilege is named."""

import re

import pytest

from tests.docs.pages import example
from tests.support.ansible import ROOT
from tests.support.guests import SSH_KEY, add_ct, add_vm
from tests.support.ha import QUICK, add_guest
from tests.support.outcomes import converges
from tests.support.scenarios import PASSWORD_HASH

PAGE = (ROOT / "docs/start/permissions.md").read_text().replace("\\\n", "")
READ, MANAGE = (
    example("docs/start/permissions.md", "add SteadyRead"),
    example("docs/start/permissions.md", "add SteadyManage"),
)
AGENT = {
    "8": example("docs/start/permissions.md", "VM.Monitor"),
    "9": example("docs/start/permissions.md", "VM.GuestAgent.Audit"),
}
both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)


def privileges(role, release):
    return granted_by(READ + MANAGE + AGENT[release[0]], role)


def granted_by(commands, role):
    return " ".join(re.findall(rf'pveum role \w+ {role} .*?--privs "(.*?)"', commands.replace("\\\n", ""))).split()


def life(sim):
    """Declarations in the order in which they are applied."""
    add_vm(sim, 9000, "vm-tpl", template=True, pool="team")
    add_ct(sim, 9001, "ct-tpl", template=True, pool="team")
    vm, ct = {"name": "web"}, {"type": "ct", "name": "box"}
    up = {"pool": "team", "state": "started", "wait_for_ip": True}
    moved = {"node": "pve2", "migrate": True, "restart": "if_pending"}
    vm_disks = {
        "scsi0": {"size": "10G"},
        "scsi1": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm"},
        "ide0": {"iso": "local:iso/install.iso"},
        "cloudinit": {},
    }
    settings = {"cores": 2, "memory": "1G", "net0": {"tag": 10}, "onboot": True, "tags": ["infra"]}
    vm_settings = {**settings, "agent": True, "vga": "qxl", "boot": ["scsi0"], "sshkeys": [SSH_KEY]}
    ct_disks = {"rootfs": {"size": "6G"}, "mp0": {"size": "1G", "storage": "local-lvm", "mp": "/data"}}
    root = {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}
    return [
        {
            **vm,
            **up,
            "clone": {"source": "vm-tpl"},
            "disks": vm_disks,
            "config": vm_settings,
            "cipassword": PASSWORD_HASH,
        },
        {**vm, "disks": {"scsi1": {"storage": "shared"}, "ide0": {"iso": "none"}}, "config": {"ciuser": "ops"}},
        {**vm, **moved, "config": {"cores": 4}},
        {**vm, "state": "stopped", "disks": {"scsi1": {"state": "absent"}}},
        {**vm, "state": "absent"},
        {**ct, **up, "clone": {"source": "ct-tpl"}, "disks": ct_disks, "config": {**settings, "features": "nesting=1"}},
        {**ct, **moved},
        {**ct, "state": "stopped", "disks": {"rootfs": {"storage": "local"}, "mp0": {"state": "absent"}}},
        {**ct, "state": "absent"},
        {**ct, "name": "made", "node": "pve1", "pool": "team", "create": root, "state": "template"},
        {**ct, "name": "made", "state": "absent", "allow_template": True},
    ]


@both_releases
@pytest.mark.parametrize("scope", ["cluster", "pool"])
def test_the_documented_roles_carry_a_vm_and_a_container_through_life(sim, run, scope):
    commands = MANAGE if scope == "cluster" else example("docs/start/permissions.md", "/pool/team")
    paths = re.findall(r"pveum acl modify (\S+) --users steady@pve", commands)
    sim.add_token("manage", dict.fromkeys(paths, privileges("SteadyManage", sim.release)))
    sim.add_token("read", {"/": privileges("SteadyRead", sim.release)})
    for declaration in life(sim):
        plan = run("guest", **declaration, who="read", check=True)
        result = run("guest", **declaration, who="manage")
        assert (plan["changed"], plan["diff"]) == (True, result["diff"])
        assert not run("guest", **declaration, who="read", check=True)["changed"]
        assert not run("guest", **declaration, who="manage")["changed"]
        assert run("guest_info", who="read")["guests"]
    assert (list(sim.guests()), {volume.owner for volume in sim.volumes()}) == ([9000, 9001], {9000, 9001})
    assert {(request.identity, request.status) for request in sim.writes} == {("manage", 200)}


@both_releases
def test_the_privileges_for_ha_are_enough_and_each_is_needed(sim, run):
    sim.set(**QUICK)
    add_guest(sim)
    added = example("docs/start/permissions.md", "Sys.Console")
    read, manage = (
        {*privileges(role, sim.release), *granted_by(added, role)} for role in ("SteadyRead", "SteadyManage")
    )
    joining = {"vmid": 101, "ha": {"nodes": ["pve1"]}}
    for number, missing in enumerate(granted_by(added, "SteadyManage")):
        sim.add_token(f"less{number}", {"/": manage - {missing}})
        assert missing in run.error("guest", **joining, who=f"less{number}")
    sim.add_token("read", {"/": read})
    sim.add_token("manage", {"/": manage})
    converges(run, "guest", checker="read", who="manage", **joining)
    assert sim.ha(101)["state"] == "started"


@both_releases
def test_the_managing_token_changes_pools_and_compares_the_password(sim, run):
    sim.add_token("manage", {"/": privileges("SteadyManage", sim.release)})
    add_vm(sim, pool="team", ide2="local-lvm:cloudinit", cipassword="old-word")
    old = sim.config(101)["cipassword"]
    run("guest", vmid=101, pool="other", cipassword="new-word", who="manage")
    assert sim.guest(101).pool == "other"
    assert sim.config(101)["cipassword"] != old


@pytest.mark.parametrize(
    ("missing", "path"),
    [
        ("SDN.Use", "/sdn/zones/localnetwork/vmbr0"),
        ("VM.Clone", "/vms/9000"),
        ("Datastore.AllocateSpace", "/storage/local-lvm"),
        ("VM.Config.CPU", "/vms/100"),
        ("VM.PowerMgmt", "/vms/100"),
        ("VM.GuestAgent.Audit", "/vms/100"),
    ],
)
def test_a_403_names_the_path_and_the_privilege_and_is_not_retried(sim, run, missing, path):
    sim.add_token("manage", {"/": set(privileges("SteadyManage", sim.release)) - {missing}})
    message = run.attempt("guest", **life(sim)[0], who="manage")["msg"]
    assert re.search(rf"Grant {missing}( or \S+)? on {path} to this login", message)
    assert len([request for request in sim.requests if request.status == 403]) == 1


def test_a_login_that_cannot_see_pools_is_told_so(sim, run):
    sim.add_token("manage", {"/": set(privileges("SteadyManage", sim.release)) - {"Pool.Audit"}})
    add_vm(sim, pool="team")
    assert "needs Pool.Audit" in run.error("guest_placement", vmid=101, pool="team", who="manage")
    assert "Pool.Audit" in run.error("guest_placement", vmid=101, pool="absent", who="manage")
    assert sim.guest(101).pool == "team"
