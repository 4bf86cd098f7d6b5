"""Launches the shipped job templates through ansible-runner, with what AWX would give it."""

import itertools
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import ansible_runner
import jinja2
import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.action.new_guest import ActionModule as NewGuest
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from tests.docs.pages import as_options
from tests.pvesim import PASSWORD, SECRET
from tests.support.ansible import BIN, PYTHON, QUICK_PLAYBOOK, ROOT, environment
from tests.support.awx.definitions import DEFINED, PROJECT
from tests.support.awx.rules import answered, check_credential_type, injected
from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.modules import Modules
from tests.support.saved_plans import Playbooks

AWX = ROOT / "awx"
JOBS = {job["name"]: job for job in DEFINED["awx_templates"]}
WORKFLOW = DEFINED["awx_workflow"]
TOKENS = {"read": "ansible@pve!auditor", "write": "ansible@pve!operator"}


def in_workflow(*earlier, **answers):
    """A job's extra vars. AWX merges the artifacts of earlier jobs by name, and puts the workflow's own on top."""
    artifacts = {name: value for job in earlier for name, value in job["artifacts"].items()}
    return json.loads(json.dumps({**artifacts, **WORKFLOW["extra_vars"], **answered(WORKFLOW, **answers)}))


@pytest.fixture
def launch(server, tmp_path):
    ids = itertools.count(99)  # their length changes on the way

    def launch(name, hosts=None, answers=None, inputs=None, ok=True, then=(), group="proxmox_guests"):
        """`then` names templates with the same flags and login, which share the process as its start takes seconds."""
        jobs, folder = [JOBS[each] for each in (name, *then)], Path(tempfile.mkdtemp(dir=tmp_path))
        ((job_type, login),) = {(job["job_type"], job["login"]) for job in jobs}
        shutil.copytree(PROJECT, folder / "project")
        inputs = inputs or token(login, ca_certificate=Path(server.ca_path).read_text())
        flags = ["--check"] * (job_type == "check") + ["--diff"]
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            binary=PYTHON,
            cmdline=shlex.join([str(QUICK_PLAYBOOK), *(job["playbook"] for job in jobs), *flags]),
            inventory={group: {"hosts": hosts or {}}},
            extravars={**(answers or {}), "awx_job_id": next(ids)},
            envvars=environment(folder, **credential(server, folder, inputs)),
            settings={"pexpect_timeout": 0.1},
            quiet=True,
        )
        events = list(runner.events)
        output = "\n".join(event["stdout"] for event in events if event.get("stdout"))
        assert (runner.rc == 0) == ok, output
        assert SECRET not in json.dumps(events)
        diffs = [event["stdout"] for event in events if event["event"] == "runner_on_file_diff"]
        *_, stats = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        failures = [event["event_data"] for event in events if event["event"] == "runner_on_failed"]
        errors = {each["host"]: each["res"]["msg"] for each in failures}
        return {"errors": errors, "output": output, "diff": "\n".join(diffs), "artifacts": stats["artifact_data"]}

    return launch


def token(login, **inputs):
    return {"token_id": TOKENS[login], "token_secret": SECRET, **inputs}


def credential(server, folder, inputs):
    return injected(DEFINED["awx_credential_type"], {"host": server.url, **inputs}, folder / "credential")


def test_the_slices_of_a_plan_bind_the_apply_job_together(launch, server):
    add_vm(server, running=True, agent=1, description="{{ no_template }}")
    add_vm(server, 102, "db", scsi1="local-lvm:8")
    web = {"guest_config": {"description": "Shop"}, "guest_cipassword": "correct horse"}
    hosts = {"web": {**as_options(web), "name": "web", "restart": "always"}}
    hosts["db"] = {"name": "db", "disks": {"scsi1": "absent"}}
    in_process = Playbooks(Modules(server, https=True), None)

    first = launch("Proxmox plan", {"web": web}, in_workflow(workflow_restart="always"))
    second = {"artifacts": in_process.artifacts({"db": hosts["db"]}, awx_job_id=100)}
    assert ("+description: Shop" in first["output"], "  web: restart the guest" in first["output"]) == (True, True)
    assert "  db: destroy the volume local-lvm:vm-102-disk-1 (scsi1, 8G)" in in_process.output
    assert ("correct horse" in json.dumps(first), server.writes) == (False, [])

    approved = in_workflow(first, second)
    assert "must run the playbook plan" in in_process.refusal(hosts, **in_workflow())
    assert "stale. web: " in in_process.refusal(hosts, **in_workflow(second))
    assert "stale. db: " in in_process.refusal(hosts, **in_workflow(first))
    pushed = {**hosts, "web": {**hosts["web"], "config": {"cores": 4}}}
    assert "stale. web: " in in_process.refusal(pushed, **approved)

    # Each slice of the apply job has only some of the approved hosts. Without an answer, the inventory's restart holds.
    assert (in_process.apply({"db": hosts["db"]}, **approved), "scsi1" in server.config(102)) == ({}, False)
    answered_too = in_workflow(first, second, guest_serial="1")
    applied = launch("Proxmox apply", {"web": {**web, "guest_restart": "always"}}, answered_too)
    assert "+description: Shop" in applied["diff"]
    assert "guest_approved" not in applied["output"]  # as a misspelled variable
    assert (server.config(101)["description"], server.guest(101).starts) == ("Shop", 2)


def test_what_changes_while_the_approval_is_open_stops_the_apply_job(sim, run):
    add_vm(sim, 102, "db")
    hosts, playbooks = {"db": {"name": "db", "disks": {"scsi1": "absent"}}}, Playbooks(run, None)
    plan = {"artifacts": playbooks.artifacts(hosts, awx_job_id=98)}
    edit(sim, 102, scsi1="local-lvm:50")
    assert re.search(r"stale\. db: .*vm-102-disk-1", playbooks.refusal(hosts, **in_workflow(plan)))


@pytest.mark.parametrize("playbook", ["plan", "apply"])
@pytest.mark.parametrize(
    ("answers", "restart"),
    [({}, "if_pending"), ({"workflow_restart": ""}, "if_pending"), ({"workflow_restart": "never"}, "never")],
)
def test_only_an_answer_overrules_the_inventorys_restart(playbook, answers, restart):
    (play,) = yaml.safe_load((PROJECT / f"playbooks/{playbook}.yml").read_text())
    host = {"inventory_hostname": "web", "hostvars": {"web": {"guest_restart": "if_pending"}}}
    assert jinja2.Template(play["vars"]["guest_restart"]).render(**host, **answers) == restart


def test_drift_with_a_password_leaves_its_report(launch, server):
    add_vm(server, 9000, "tpl", template=True)
    add_vm(server, cores=3)
    hosts = {"web": {"guest_config": {"cores": 2}}}
    audit = launch(
        "Proxmox drift", hosts, inputs={"user": "root@pam", "password": PASSWORD, "insecure": True}, ok=False
    )
    report = audit["artifacts"]["guest_drift"]
    assert report["guests"]["web"]["differences"] == [{"key": "cores", "declared": "2", "found": "3"}]
    assert (report["counts"]["drifted"], list(report["undeclared"])) == (1, ["tpl (9000)"])
    assert "web: cores: declared 2, found 3" in audit["output"]
    assert [write for write in server.writes if "access/ticket" not in write.path] == []


def test_a_credential_checks_the_certificate_unless_told(server, tmp_path):
    environ = credential(server, tmp_path, token("read"))
    assert "certificate" in Modules(server, https=True).error("guest_info", environ=environ)
    assert server.requests == []


def test_a_credential_brings_a_totp_seed_and_headers(server, tmp_path):
    seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
    inputs = {"user": "root@pam", "password": PASSWORD, "totp_secret": seed, "headers": '{"X-Gate": "open"}'}
    connection = read_connection({}, credential(server, tmp_path, inputs))
    assert connection.headers == (("X-Gate", "open"),)
    assert connection.totp.key == b"12345678901234567890"


def test_a_credential_type_that_lacks_those_inputs_takes_the_injectors(tmp_path):
    kind = DEFINED["awx_credential_type"]
    fields = [field for field in kind["inputs"]["fields"] if field["id"] not in ("totp_secret", "headers")]
    older = {**kind, "inputs": {**kind["inputs"], "fields": fields}}
    check_credential_type(older)
    connection = read_connection({}, injected(older, {"host": "pve1", **token("read")}, tmp_path / "ca"))
    assert connection.secrets == {SECRET}


def test_doctor_evacuate_and_destroy_only_show(launch, server):
    add_vm(server)
    answers = {
        **answered(JOBS["Proxmox evacuate"], guest_from="pve1"),
        **answered(JOBS["Proxmox destroy"], guest_hosts="web"),
    }
    shown = launch("Proxmox doctor", {"web": {}}, answers, then=["Proxmox evacuate", "Proxmox destroy"])
    assert f"{TOKENS['write']} at " in shown["output"]
    assert re.search(r"web\b.*pve2", shown["output"])
    assert ("local-lvm:vm-101-disk-0" in shown["diff"], server.writes) == (True, [])


def survey(**answers):
    return answered(JOBS["Proxmox new guest"], **{f"new_guest_{name}": value for name, value in answers.items()})


def asked(answers, **variables):
    """The result of the playbook's first task."""
    action = SimpleNamespace(template=lambda value: value, only_observed=set())
    return NewGuest.act(action, {"groups": {"all": ["Web"], "shop": []}, **answers, **variables})


def make(run, answers):
    result = asked(answers)
    run("guest", **as_options({"guest_name": result["name"], **result["declaration"]}))


def test_a_survey_of_blanks_keeps_the_template(sim, run):
    add_vm(sim, 9000, "tpl", template=True, cores=3, net0="virtio,bridge=vmbr1,tag=7")
    make(run, survey(name=" app1 ", template="tpl", memory=" "))
    assert [write.path.rpartition("/")[2] for write in sim.writes] == ["clone", "start"]
    assert (sim.guest(100).name, sim.config(100)["net0"].endswith("bridge=vmbr1,tag=7")) == ("app1", True)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"new_guest_name": "web:22"}, "letters, digits, hyphens and dots"),
        ({"new_guest_template": " "}, "and new_guest_template"),
        ({"ansible_limit": "web"}, "takes no --limit"),
        *(({"new_guest_name": name}, "inventory already has") for name in ("web", "Shop", "localhost")),
    ],
)
def test_a_new_guest_is_not_made_otherwise_than_asked(variables, message):
    result = asked(survey(name="app1", template="tpl"), **variables)
    assert (result["failed"], message in result["msg"]) == (True, True)


EVERY_ANSWER = {"name": "app1", "template": "tpl", "node": "pve1", "storage": "shared", "state": "stopped"}
EVERY_ANSWER.update(cores=4, memory="2G", disk_size="12G", bridge="vmbr2", vlan=30)
EVERY_ANSWER.update(ip="192.0.2.20/24", gateway="192.0.2.1")


def assert_has_every_answer(sim, slot):
    config, disk = sim.config(100), sim.volume(100, slot)
    assert (config["cores"], int(config["memory"]), disk.size, disk.volid[:7]) == (4, 2048, 12 * 2**30, "shared:")
    assert (sim.guest(100).name, sim.guest(100).running) == ("app1", False)
    network = {*config["net0"].split(","), *config.get("ipconfig0", "").split(",")}
    assert {"bridge=vmbr2", "tag=30", "ip=192.0.2.20/24", "gw=192.0.2.1"} <= network


def test_every_answer_reaches_a_container(sim, run):
    add_ct(sim, 9000, "tpl", template=True)
    make(run, survey(**EVERY_ANSWER, type="ct"))
    assert_has_every_answer(sim, "rootfs")


def test_the_job_makes_a_vm_and_spares_a_guest_that_exists_unless_the_answer_is_update(launch, server):
    add_vm(server, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
    add_vm(server, running=True)
    add_vm(server, 102, "db", running=True)

    def job(ok=True, **answers):
        return launch("Proxmox new guest", {}, answers, ok=ok)

    made = job(**survey(**EVERY_ANSWER, pool="team", ssh_keys=SSH_KEY))["artifacts"]["guest_new"]
    assert_has_every_answer(server, "scsi0")
    assert (server.guest(100).pool, "sshkeys" in server.config(100)) == ("team", True)
    assert (made["name"], int(made["vmid"])) == ("app1", 100)

    server.clear_requests()
    web, db = (survey(name=name, template="tpl", cores=8) for name in ("web", "db"))
    assert "exists already (vmid 101)" in job(False, **web)["errors"]["web"]
    assert "would overrule the answers" in job(False, **db, guest_config={"cores": 1})["errors"]["db"]
    assert server.writes == []
    job(**{**db, "new_guest_existing": "update"})
    assert server.pending(102) == {"cores": 8}


def test_ansible_builder_accepts_the_definition_and_finds_the_requirements(tmp_path):
    shutil.copy(AWX / "execution-environment.yml", tmp_path)
    (tmp_path / "steady-proxmox.tar.gz").touch()
    subprocess.run([BIN / "ansible-builder", "create"], cwd=tmp_path, check=True, capture_output=True)
    (collection,) = yaml.safe_load((tmp_path / "context/_build/requirements.yml").read_text())["collections"]
    assert (tmp_path / "context/_build" / collection["name"]).is_file()

    installed = tmp_path / "ansible_collections/steady/proxmox"
    shutil.copytree(ROOT / "meta", installed / "meta")
    shutil.copy(ROOT / "galaxy.yml", installed)
    found = subprocess.check_output([BIN / "ansible-builder", "introspect", tmp_path], text=True)
    needed = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert [line for line in needed if line not in found] == []
