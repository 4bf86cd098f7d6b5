"""Launches the shipped job templates through ansible-runner, with what AWX would give it."""

import itertools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import ansible_runner
import jinja2
import pytest
import yaml
from ansible.parsing.yaml.loader import AnsibleLoader

from tests.pvesim import PASSWORD, SECRET
from tests.support.ansible import BIN, ROOT, environment
from tests.support.guests import SSH_KEY, add_ct, add_vm, edit

AWX = ROOT / "awx"
DATA = {
    name: value
    for path in (AWX / "configuration").glob("*.yml")
    for name, value in yaml.load(path.read_text(), AnsibleLoader).items()
}
JOBS = {job["name"]: job for job in DATA["controller_templates"]}
(WORKFLOW,) = DATA["controller_workflows"]
TOKENS = {"Proxmox read": "ansible@pve!auditor", "Proxmox write": "ansible@pve!operator"}


def injected(inputs, folder):
    """A credential as environment text. A field that is left empty is undefined, or False for a box."""
    (kind,) = DATA["controller_credential_types"]
    fields = {field["id"]: field for field in kind["inputs"]["fields"]}
    assert set(kind["inputs"]["required"]) <= set(inputs) <= set(fields)
    file = folder / "credential"
    values = {**{name: False for name in fields if fields[name]["type"] == "boolean"}, **inputs}
    values["tower"] = {"filename": file}
    file.write_text(jinja2.Template(str(kind["injectors"]["file"]["template"])).render(values))
    return {str(name): jinja2.Template(str(text)).render(values) for name, text in kind["injectors"]["env"].items()}


def answered(template, **answers):
    """Extra vars, with a blank for each question that is passed over."""
    questions = {str(each["variable"]): each for each in template["survey_spec"]["spec"]}
    assert set(answers) <= set(questions)
    values = {name: answers.get(name, str(each.get("default", ""))) for name, each in questions.items()}
    assert all(value in questions[name].get("choices", [value]) for name, value in answers.items())
    assert all(values[name] for name, each in questions.items() if each["required"])
    return values


def in_workflow(*earlier, **answers):
    """A job's extra vars. AWX merges the artifacts of earlier jobs by name, and puts the workflow's own on top."""
    artifacts = {name: value for job in earlier for name, value in job["artifacts"].items()}
    return json.loads(json.dumps({**artifacts, **WORKFLOW["extra_vars"], **answered(WORKFLOW, **answers)}))


@pytest.fixture
def launch(server, tmp_path):
    ids = itertools.count(98)  # their length changes on the way

    def launch(name, hosts=None, answers=None, job_type=None, inputs=None, ok=True):
        job, folder = JOBS[name], Path(tempfile.mkdtemp(dir=tmp_path))
        shutil.copytree(AWX / "project", folder / "project")
        token = {"token_id": TOKENS[job["credentials"][0]], "token_secret": SECRET}
        inputs = inputs or {**token, "ca_certificate": Path(server.ca_path).read_text()}
        flags = ["--check"] * ((job_type or job["job_type"]) == "check") + ["--diff"] * job["diff_mode"]
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            playbook=str(job["playbook"]),
            inventory={"proxmox_guests": {"hosts": hosts or {}}},
            extravars={**(answers or {}), "awx_job_id": next(ids)},
            cmdline=" ".join(flags),
            envvars=environment(folder, **injected({"host": server.url, **inputs}, folder)),
            settings={"pexpect_timeout": 0.1},
            quiet=True,
        )
        events = list(runner.events)
        output = "\n".join(event["stdout"] for event in events if event.get("stdout"))
        assert (runner.rc == 0) == ok, output
        assert SECRET not in json.dumps(events)
        diffs = [event["stdout"] for event in events if event["event"] == "runner_on_file_diff"]
        (stats,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        return {"output": output, "diff": "\n".join(diffs), "artifacts": stats["artifact_data"]}

    return launch


def test_plan_approve_apply_and_drift(launch, server):
    add_vm(server, 9000, "tpl", template=True)
    hosts = {
        "web": {"guest_clone": {"source": "tpl"}, "guest_config": {"cores": 2}, "guest_cipassword": "correct horse"}
    }
    plan = launch("Proxmox plan", hosts, in_workflow())
    assert "+cores: 2" in plan["output"]
    assert "correct horse" not in json.dumps(plan)
    assert server.writes == []

    applied = launch("Proxmox apply", hosts, in_workflow(plan))
    assert "+cores: 2" in applied["diff"]
    assert "guest_approved" not in applied["output"]  # as a misspelled variable
    assert server.config(100)["cores"] == 2

    edit(server, 100, cores=3)
    server.clear_requests()
    audit = launch(
        "Proxmox drift", hosts, inputs={"user": "root@pam", "password": PASSWORD, "insecure": True}, ok=False
    )
    report = audit["artifacts"]["guest_drift"]
    assert report["guests"]["web"]["differences"] == [{"key": "cores", "declared": "2", "found": "3"}]
    assert (report["counts"]["drifted"], list(report["undeclared"])) == (1, ["tpl (9000)"])
    assert "web: cores: declared 2, found 3" in audit["output"]
    assert [write for write in server.writes if "access/ticket" not in write.path] == []


def test_the_slices_of_a_plan_bind_the_apply_job_together(launch, server):
    add_vm(server, description="{{ no_template }}")
    add_vm(server, 102, "db", scsi1="local-lvm:8")
    web, db = {"web": {"guest_config": {"description": "Shop"}}}, {"db": {"guest_disks": {"scsi1": "absent"}}}
    slices = [launch("Proxmox plan", hosts, in_workflow()) for hosts in (web, db)]
    assert "  db: destroy the volume local-lvm:vm-102-disk-1 (scsi1, 8G)" in slices[1]["output"]

    launch("Proxmox apply", {**web, **db}, in_workflow(*slices))
    assert (server.config(101)["description"], "scsi1" in server.config(102)) == ("Shop", False)


def test_what_changes_while_the_approval_is_open_stops_the_apply_job(launch, server):
    add_vm(server)
    add_vm(server, 102, "db")
    hosts = {"web": {"guest_config": {"cores": 2}}, "db": {"guest_disks": {"scsi1": "absent"}}}
    plan = launch("Proxmox plan", hosts, in_workflow())

    pushed = {**hosts, "web": {"guest_config": {"cores": 4}}}
    assert "stale. web: " in launch("Proxmox apply", pushed, in_workflow(plan), ok=False)["output"]
    assert server.writes == []

    edit(server, 102, scsi1="local-lvm:50")
    server.clear_requests()
    output = launch("Proxmox apply", hosts, in_workflow(plan), ok=False)["output"]
    assert ("stale. db: " in output, "vm-102-disk-1" in output, server.writes) == (True, True, [])


def test_the_workflow_applies_nothing_if_no_plan_is_passed_on(launch, server):
    add_vm(server)
    output = launch("Proxmox apply", {"web": {"guest_config": {"cores": 2}}}, in_workflow(), ok=False)["output"]
    assert ("must run the playbook plan" in output, server.writes) == (True, [])


def test_the_answer_always_restarts_a_guest_as_its_plan_showed(launch, server):
    add_vm(server, running=True, agent=1)
    answers = {"workflow_restart": "always", "guest_serial": "1"}
    plan = launch("Proxmox plan", {"web": {}}, in_workflow(**answers))
    assert "  web: restart the guest" in plan["output"]
    launch("Proxmox apply", {"web": {}}, in_workflow(plan, **answers))
    assert server.guest(101).starts == 2


def test_a_blank_answer_leaves_the_restart_to_the_inventory(launch, server):
    add_vm(server, running=True)
    hosts = {"web": {"guest_config": {"cores": 2}, "guest_restart": "if_pending"}}
    launch("Proxmox apply", hosts, answered(WORKFLOW, workflow_restart="never"))
    assert (server.guest(101).starts, server.pending(101)) == (1, {"cores": 2})
    launch("Proxmox apply", hosts, answered(WORKFLOW))
    assert (server.guest(101).starts, server.pending(101)) == (2, {})


def test_a_credential_checks_the_certificate_unless_told(launch, server):
    token = {"token_id": TOKENS["Proxmox read"], "token_secret": SECRET}
    assert "certificate" in launch("Proxmox plan", {"web": {}}, inputs=token, ok=False)["output"]
    assert server.requests == []


def test_destroy_only_shows_until_it_is_told_to_run(launch, server):
    add_vm(server)
    shown = launch("Proxmox destroy", {"web": {}}, answered(JOBS["Proxmox destroy"], guest_hosts="web"))
    assert "local-lvm:vm-101-disk-0" in shown["diff"]
    assert server.writes == []


def survey(**answers):
    return answered(JOBS["Proxmox new guest"], **{f"new_guest_{name}": value for name, value in answers.items()})


def test_a_survey_of_blanks_keeps_the_template_and_spares_existing_guests(launch, server):
    add_vm(server, 9000, "tpl", template=True, cores=3, net0="virtio,bridge=vmbr1,tag=7")
    made = launch("Proxmox new guest", answers=survey(name="app1", template="tpl"))
    assert (made["artifacts"]["guest_new"]["name"], int(made["artifacts"]["guest_new"]["vmid"])) == ("app1", 100)
    assert [write.path.rpartition("/")[2] for write in server.writes] == ["clone", "start"]
    assert server.config(100)["net0"].endswith("bridge=vmbr1,tag=7")

    server.clear_requests()
    again = survey(name="app1", template="tpl", cores=8)
    same = survey(name="app1", template="tpl")
    assert "exists already (vmid 100)" in launch("Proxmox new guest", answers=same, ok=False)["output"]
    assert "inventory already has" in launch("Proxmox new guest", {"App1": {}}, again, ok=False)["output"]
    assert server.writes == []
    launch("Proxmox new guest", answers={**again, "new_guest_existing": "update"})
    assert server.pending(100) == {"cores": 8}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "would overrule the answers"),
        (["-e", "new_guest_name=web:22"], "letters, digits, hyphens and dots"),
        (["--limit", "web"], "takes no --limit"),
    ],
)
def test_a_new_guest_is_not_made_otherwise_than_asked(ansible, server, tmp_path, args, message):
    (tmp_path / "hosts").write_text("web")
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/gone.yml").write_text("guest_config: {cores: 1}")
    answers = ["-e", "new_guest_name=gone new_guest_template=tpl new_guest_cores=8"]
    run = ansible.play("steady.proxmox.new_guest", tmp_path / "hosts", args=[*answers, *args], ok=False)
    assert (message in run.output, server.requests) == (True, [])


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_every_answer_reaches_the_guest(launch, server, kind):
    add_vm(server, 9000, "vm-tpl", template=True, ide2="local-lvm:cloudinit")
    add_ct(server, 9001, "ct-tpl", template=True)
    answers = {"name": "app1", "type": kind, "template": f"{kind}-tpl", "node": "pve1", "storage": "shared"}
    answers.update(pool="team", cores=4, memory="2G", disk_size="12G", bridge="vmbr2", vlan=30, state="stopped")
    answers.update(ip="192.0.2.20/24", gateway="192.0.2.1", ssh_keys=SSH_KEY if kind == "vm" else "")
    launch("Proxmox new guest", answers=survey(**answers))

    config, disk = server.config(100), server.volume(100, "scsi0" if kind == "vm" else "rootfs")
    assert (config["cores"], int(config["memory"]), disk.size, disk.volid[:7]) == (4, 2048, 12 * 2**30, "shared:")
    assert (server.guest(100).pool, server.guest(100).running, "sshkeys" in config) == ("team", False, kind == "vm")
    network = {*config["net0"].split(","), *config.get("ipconfig0", "").split(",")}
    assert {"bridge=vmbr2", "tag=30", "ip=192.0.2.20/24", "gw=192.0.2.1"} <= network


def test_only_an_approval_leads_to_the_apply_job():
    nodes = {node["identifier"]: node for node in WORKFLOW["simplified_workflow_nodes"]}
    edges = {(name, kind, to) for name in nodes for kind in nodes[name] if "_nodes" in kind for to in nodes[name][kind]}
    assert {edge for edge in edges if edge[2] in ("approve", "apply")} == {
        ("plan", "success_nodes", "approve"),
        ("approve", "success_nodes", "apply"),
    }
    assert [JOBS[nodes[name]["unified_job_template"]]["job_type"] for name in ("plan", "apply")] == ["check", "run"]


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
