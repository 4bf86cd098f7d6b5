"""user_data: a NoCloud seed, uploaded and imported as a disk."""

import json
import sys

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from tests.docs.pages import example
from tests.support.cloud_init import as_cloud_init_reads, files_in
from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tools.lab import add_templates

SECRET = "correct-horse-battery"
DATA = {"packages": ["nginx"], "write_files": [{"path": "/etc/token", "content": SECRET}]}
WEB = {"name": "web", "user_data": DATA}
OTHER = {"name": "web", "user_data": {**DATA, "timezone": "UTC"}}
LOGIN = {
    "ciuser": "ops",
    "sshkeys": SSH_KEY,
    "ipconfig0": {"ip": "192.0.2.20/24", "gw": "192.0.2.1", "ip6": "auto"},
    "nameserver": "192.0.2.53",
}


def web(sim, **config):
    return add_vm(sim, **{"ide2": "local-lvm:cloudinit", "boot": "order=scsi0", **config})


def seed_slot(sim, vmid=101):
    (slot,) = (key for key, text in sim.config(vmid).items() if "serial=ud-" in str(text))
    return slot


def image(sim, vmid=101):
    return sim.volume(vmid, seed_slot(sim, vmid)).origin.data


def uploads(sim):
    rows = sim.call("root", "GET", "/nodes/pve1/storage/local/content", content="import")
    return [row["volid"] for row in rows if "cloud.qcow2" not in row["volid"]]


def is_tidy(sim, vmid=101):
    """The system disk and one seed, and no cloud-init drive or upload."""
    return (len(sim.volumes(vmid)), uploads(sim), sim.pending(vmid)) == (2, [], {}) and seed_slot(sim, vmid)


def test_cloud_init_reads_the_users_data_and_the_declared_login(run, sim, tmp_path):
    web(sim)
    other_key = SSH_KEY.replace("ops@", "dev@")
    data = {**DATA, "users": [{"name": "app"}], "ssh_authorized_keys": [other_key], "runcmd": ["echo 'ä: #1' no"]}
    result = converges(run, "guest", name="web", config=LOGIN, cipassword="open-sesame", user_data=data)

    read = as_cloud_init_reads(image(sim), tmp_path)
    assert (read["default_user"], read["users"], read["config"]["hostname"]) == ("ops", ["app", "ops"], "web")
    assert read["config"]["ssh_authorized_keys"] == [SSH_KEY, other_key]
    assert read["config"]["password"] == sim.config(101)["cipassword"]
    assert [read["config"][key] for key in ("write_files", "runcmd")] == [DATA["write_files"], data["runcmd"]]
    (nic,) = read["interfaces"]
    assert nic["mac_address"].upper() in sim.config(101)["net0"]
    static, automatic = nic["subnets"]
    assert (static["address"], static["prefix"], static["gateway"]) == ("192.0.2.20", 24, "192.0.2.1")
    assert (automatic["type"], read["nameservers"]) == ("ipv6_slaac", ["192.0.2.53"])
    assert changes(result)["ide2"][1] == "(destroyed)"
    assert "first boot" in changes(result)["user_data.instance"][1]
    assert is_tidy(sim)
    assert SECRET not in json.dumps(result)
    assert "ud-i2" not in json.dumps([result["changes"], result["diff"]])


def test_a_script_stays_as_it_is_and_the_login_still_applies(run, sim, tmp_path):
    web(sim)
    converges(run, "vm_config", name="web", config=LOGIN, user_data="#!/bin/sh\r\necho hi\r\n")
    read = as_cloud_init_reads(image(sim), tmp_path)
    assert (read["user_data"], read["default_user"], read["keys"]) == ("#!/bin/sh\necho hi\n", "ops", [SSH_KEY])


def test_the_judge_rejects_what_is_no_cloud_config(run, sim, tmp_path):
    web(sim)
    run("guest", name="web", user_data={"runcmd": 5})
    with pytest.raises(AssertionError, match="runcmd"):
        as_cloud_init_reads(image(sim), tmp_path)


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_new_guest_boots_once_with_its_seed_and_is_then_protected(run, sim):
    add_templates(sim)
    config = {**LOGIN, "protection": True}
    result = converges(run, "guest", **WEB, clone={"source": "debian-12"}, config=config, state="started")
    assert seed_slot(sim, 100) in sim.guest(100).started_with
    assert (sim.guest(100).starts, sim.config(100)["protection"], result.get("warnings")) == (1, 1, None)
    assert "user_data.instance" not in changes(result)
    assert is_tidy(sim, 100)


def test_it_is_sent_again_only_when_an_input_changes(run, sim):
    web(sim)
    run("guest", **WEB, cipassword="first-one")
    as_text = "#cloud-config\n# a note\n" + yaml.safe_dump(DATA)
    for same in (dict(reversed(DATA.items())), "---\n" + as_text):
        assert is_settled(run, "guest", name="web", user_data=same, cipassword="first-one")
    assert is_settled(run, "guest", **WEB, check=True, who="auditor")
    assert list(changes(run("guest", **WEB, config={"net0": {"tag": 5}}))) == ["net0.tag"]
    instances = {files_in(image(sim))["meta-data"]}
    for edited in ({}, {"config": LOGIN}, {"cipassword": "second-one"}):
        assert "user_data.instance" in changes(converges(run, "guest", checker="admin", **OTHER, **edited))
        instances.add(files_in(image(sim))["meta-data"])
        assert is_tidy(sim)
    assert len(instances) == 4


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("drive", ["ide0", None])
def test_absent_brings_back_the_drive_that_there_was(run, sim, drive, running):
    web(sim, ide2=None, running=running, **({drive: "local-lvm:cloudinit"} if drive else {}))
    before = set(sim.config(101))
    converges(run, "guest", **WEB)
    converges(run, "guest", **OTHER)
    converges(run, "guest", name="web", user_data="absent")
    before |= {"description"} if running else set()  # for the note that it has yet to restart
    assert (set(sim.config(101)), sim.pending(101), len(sim.volumes(101))) == (before, {}, 2 if drive else 1)


@pytest.mark.parametrize("disk", ["scsi0", "sata0"])
def test_a_running_vm_reads_it_at_its_restart(run, sim, disk):
    web(sim, running=True, **{"scsi0": None, disk: "local-lvm:8", "boot": f"order={disk}"})
    assert "user_data" in converges(run, "guest", **WEB)["pending"]
    assert sim.guest(101).starts == 1
    assert converges(run, "guest", **OTHER, restart="if_pending")["pending"] == []
    assert (sim.guest(101).starts, "UTC" in files_in(image(sim))["user-data"]) == (2, True)
    assert is_tidy(sim)
    converges(run, "guest", name="web", user_data="absent", restart="if_pending")
    assert ("cloudinit" in sim.config(101)["ide2"], len(sim.volumes(101))) == (True, 2)


def test_the_seed_follows_its_guest_to_the_end(run, sim):
    web(sim)
    run("guest", **WEB)
    converges(run, "guest", **WEB, node="pve2", migrate=True)
    converges(run, "guest", **WEB, disks={"scsi0": {"storage": "shared", "format": "qcow2"}}, exclusive=True)
    assert sim.volume(101, seed_slot(sim)).volid.startswith("shared:")
    converges(run, "guest", **WEB, snapshots={"golden": {}})
    assert list(run("guest_info", name="web")["guests"][0]["disks"]) == ["scsi0"]
    run("guest", **WEB, state="absent")
    assert (sim.volumes(101), uploads(sim)) == ([], [])


@pytest.mark.parametrize("drop", ["before", "after"])
@pytest.mark.parametrize("write", range(4))
def test_one_more_run_finishes_an_interrupted_one(run, sim, write, drop):
    web(sim)
    run("guest", **WEB)
    sim.clear_requests()
    send = Client.send

    def cutting(self, method, path, params):
        is_due = method != "GET" and len(sim.writes) == write
        answer = None if is_due and drop == "before" else send(self, method, path, params)
        if is_due:
            raise KeyboardInterrupt
        return answer

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Client, "send", cutting)
        run("guest", **OTHER)
    run("guest", **OTHER)
    assert is_tidy(sim)
    assert "UTC" in files_in(image(sim))["user-data"]
    assert "ud-i2-" in sim.config(101)[seed_slot(sim)]


def test_a_failed_import_leaves_no_upload_and_keeps_the_drive(run, sim):
    web(sim)
    sim.intercept("POST", "*/101/config", status=500, reason="no space left")
    assert "no space left" in run.error("guest", **WEB)
    assert (uploads(sim), "ide2" in sim.config(101)) == ([], True)


def test_a_login_that_could_not_delete_the_upload_sends_none(run, sim):
    web(sim)
    sim.add_token("uploader", {"/": ["PVEVMAdmin", "PVEDatastoreUser", "Datastore.AllocateTemplate"]})
    assert "lacks Datastore.Allocate on /storage/local" in run.error("guest", who="uploader", **WEB)
    assert sim.writes == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"user_data": f"#cloud-config\na: [{SECRET}\nb: }}"}, "not valid YAML at its line 3"),
        ({"user_data": f"files/{SECRET}.yml"}, "would ignore this text"),
        ({"user_data": f"runcmd: [{SECRET}]"}, "Give it the first line #cloud-config"),
        ({"user_data": f"runcmd: [{SECRET}\nb: }}"}, "Give it the first line #cloud-config"),
        ({"user_data": json.dumps(DATA)}, "Give it the first line #cloud-config"),
        ({"user_data": f"#cloud-config\n- {SECRET}"}, "is not a mapping"),
        ({"user_data": f'{{"ignition": {{}},\n"{SECRET}"}}'}, "not valid JSON at its line 2"),
        ({"user_data": f"variant: flatcar\nversion: 1.0.0\n# {SECRET}"}, "Butane"),
        ({"user_data": [SECRET]}, "must be a mapping"),
        ({"user_data_storage": "isos"}, "does not hold the content import"),
        ({"disks": {"cloudinit": {}}}, "Remove the entry cloudinit"),
        ({"config": {"citype": "opennebula"}}, "citype: nocloud"),
        ({"state": "template"}, "Declare it for the clones"),
        ({"name": "box", "type": "ct"}, "a container has no cloud-init"),
    ],
)
def test_refusals(run, sim, options, words):
    web(sim)
    add_ct(sim)
    message = refusal(run, "guest", **{**WEB, **options})
    assert words in message
    assert SECRET not in message


def test_without_the_library_only_a_new_seed_fails(run, sim, monkeypatch):
    web(sim)
    run("guest", **WEB)
    monkeypatch.setitem(sys.modules, "pycdlib", None)
    assert "pip install pycdlib" in refusal(run, "guest", **OTHER)
    converges(run, "guest", **WEB, config={"cores": 2})


def test_a_login_that_cannot_reach_the_seed_is_refused(run, sim):
    web(sim)
    run("guest", **WEB)
    assert "Declare user_data" in refusal(run, "vm_config", name="web", config={"ciuser": "ops"})
    edit(sim, 101, ciuser="other")
    assert run("guest", **WEB, check=True, who="auditor")["changed"]


def test_the_example_through_the_role_shows_no_secret(ansible, server):
    add_templates(server)
    variables = yaml.safe_load(example("docs/create/cloud-init.md", "guest_user_data"))
    host = {**variables, "vault_app_token": SECRET, "guest_wait_for_cloud_init": True}
    result = json.dumps({"v1": {"errors": [f"could not write {SECRET}"]}})
    server.intercept(
        "GET", "*/file-read", before=lambda _: server.set_guest_file(100, "/run/cloud-init/result.json", result)
    )
    done = ansible.apply({"web1": host}, args=["-vvv"], ok=False)
    assert "cloud-init failed: could not write ********" in done.errors["web1"]
    assert SECRET not in done.output
    assert SECRET in files_in(image(server, 100))["user-data"]
    assert is_tidy(server, 100)


def test_a_seed_passes_to_no_template_and_to_no_clone_or_new_name_unnoticed(sim, run):
    web(sim)
    run("vm_config", **WEB)
    assert "has a seed" in refusal(run, "guest_state", vmid=101, state="template")
    clone = {"name": "copy", "clone": {"source": "web"}, "check": True}
    assert "gets the seed" in run.error("guest", **clone)
    assert "gets the seed" not in str(run("guest", **clone, user_data=DATA))
    assert "keeps its former hostname" in run("vm_config", vmid=101, config={"name": "new"})["warnings"][0]
    run("guest", vmid=101, user_data="absent", state="template")
    assert sim.config(101)["template"] == 1


def test_vm_clone_copies_a_seed_only_for_a_chain_that_says_so(sim, run):
    web(sim)
    run("vm_config", **WEB)
    clone = {"name": "copy", "vmid": 102, "source": "web"}
    assert "set keep_seed: true" in refusal(run, "vm_clone", **clone)
    step = run("vm_clone", **clone, keep_seed=True)
    run("vm_config", guest=step["guest"], user_data=DATA)
    assert "copy" in "".join(files_in(image(sim, 102)).values())
