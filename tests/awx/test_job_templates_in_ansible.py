"""The shipped job templates, launched through ansible-runner with what AWX would give it."""

import json
import re
import shutil
import subprocess

import jinja2
import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from tests.pvesim import PASSWORD, SECRET
from tests.support.ansible import BIN, ROOT
from tests.support.awx.definitions import DEFINED, PROJECT
from tests.support.awx.jobs import TEMPLATES, WORKFLOW, Jobs, in_workflow, token
from tests.support.awx.rules import check_credential_type, injected
from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK
from tests.support.modules import Modules

WEB = ["web1", "web2", "web3"]


@pytest.fixture
def jobs(server, tmp_path):
    server.set(task_seconds=0, **QUICK)
    return Jobs(server, tmp_path)


def test_the_slices_of_a_plan_bind_the_slices_of_the_apply_job(jobs, server):
    """Ansible would take the names and several of the planned values for numbers, booleans or null."""
    add_vm(server, 101, "130", running=True, agent=1, description="{{ no_template }}")
    add_vm(server, 102, "on", scsi1="local-lvm:8")
    config = {"description": "010", "tags": ["no"], "cores": 2}
    jobs.declare(
        {
            "130": {"guest_config": config, "guest_cipassword": "correct horse"},
            "on": {"guest_disks": {"scsi1": "absent"}},
        }
    )
    server.clear_requests()

    plans = [jobs.launch("Proxmox plan", in_workflow(workflow_restart="always"), only=[host]) for host in ("130", "on")]
    assert "130: restart the guest" in plans[0].page
    assert "on: destroy the volume local-lvm:vm-102-disk-1 (scsi1, 8G)" in plans[1].page
    assert "correct horse" not in json.dumps(plans)

    without_its_slice = jobs.launch("Proxmox apply", in_workflow(plans[0]), only=["on"], ok=False)
    assert without_its_slice.failed_hosts == {"on"}
    assert server.writes == []

    for host in ("130", "on"):
        jobs.launch("Proxmox apply", in_workflow(*plans, workflow_restart="always"), only=[host])
    assert server.config(101)["description"].strip() == "010"
    assert server.config(101)["tags"] == "no"
    assert server.guest(101).starts == 2
    assert "scsi1" not in server.config(102)


def test_the_page_shows_all_of_a_long_plan_and_a_stale_one_fails_each_host_with_work(jobs, server):
    names = [f"db{number}" for number in range(12)]
    for vmid, name in enumerate([*names, "idle"], 101):
        add_vm(server, vmid, name, scsi1="local-lvm:8")
    work = {
        name: {"guest_config": {"description": f"{name} " * 20}, "guest_disks": {"scsi1": "absent"}} for name in names
    }
    jobs.declare({**work, "idle": {}})

    plan = jobs.launch("Proxmox plan", in_workflow())
    for vmid, name in enumerate(names, 101):
        assert f"+description: {name} " in plan.page
        assert f"{name}: destroy the volume local-lvm:vm-{vmid}-disk-1" in plan.page
    assert "Plan: 0 to create, 12 to change" in plan.page

    edit(server, 112, scsi1="local-lvm:50")
    server.clear_requests()
    stale = jobs.launch("Proxmox apply", in_workflow(plan), ok=False)
    assert "stale" in stale.errors["db11"]
    assert stale.failed_hosts >= set(names)
    assert server.writes == []


def test_the_page_shows_each_of_many_refusals(jobs, server):
    add_vm(server)
    typos = [f"memroy{number}" for number in range(14)]
    jobs.declare({"web": {"guest_config": dict.fromkeys(typos, 1)}})
    page = jobs.launch("Proxmox plan", in_workflow(), ok=False).page
    assert [typo for typo in typos if f"guest_config.{typo}: is not a setting" not in page] == []


def test_the_page_shows_the_long_diff_of_a_new_guest_and_why_it_failed(jobs, server):
    add_vm(server, 9000, "tpl", template=True)
    jobs.declare({})
    jobs.inventory["proxmox_guests"]["vars"] = {"guest_config__notes": {"description": "A note.\n" * 80 + "The end."}}
    server.fail_task("qmstart", "planted")
    page = jobs.answer("Proxmox new guest", new_guest_name="web", new_guest_template="tpl", ok=False).page
    assert page.count("+description: The end.") == 1
    assert "Proxmox said: planted" in page


def test_the_workflows_apply_job_needs_a_plan(jobs, server):
    add_vm(server)
    jobs.declare({"web": {"guest_config": {"cores": 2}}})
    server.clear_requests()
    assert "plan" in jobs.launch("Proxmox apply", in_workflow(), ok=False).errors["web"]
    assert server.writes == []


def test_a_relaunch_on_failed_hosts_finishes_a_roll_that_stopped(jobs, server):
    for vmid, name in enumerate(WEB, 101):
        add_vm(server, vmid, name, running=True, agent=1)
    jobs.declare({name: {"guest_config": {"cores": 2}} for name in WEB})
    answers = {"workflow_restart": "if_pending", "guest_serial": "1"}
    approved = in_workflow(jobs.launch("Proxmox plan", in_workflow(**answers)), **answers)
    server.fail_task("qmshutdown", "planted", vmid=102)

    stopped = jobs.launch("Proxmox apply", approved, ok=False)
    assert stopped.failed_hosts == {"web2", "web3"}
    assert server.guest(103).starts == 1

    jobs.launch("Proxmox apply", approved, flags=["--limit", ",".join(stopped.failed_hosts)])
    assert [server.guest(vmid).started_with.get("cores") for vmid in (101, 102, 103)] == [2, 2, 2]


@pytest.mark.parametrize("playbook", ["plan", "apply"])
@pytest.mark.parametrize(
    ("answers", "restart"),
    [({}, "if_pending"), ({"workflow_restart": ""}, "if_pending"), ({"workflow_restart": "never"}, "never")],
)
def test_only_an_answer_overrules_the_inventorys_restart(playbook, answers, restart):
    (play,) = yaml.safe_load((PROJECT / f"playbooks/{playbook}.yml").read_text())
    host = {"inventory_hostname": "web", "hostvars": {"web": {"guest_restart": "if_pending"}}}
    assert jinja2.Template(play["vars"]["guest_restart"]).render(**host, **answers) == restart


def test_drift_fails_a_host_and_clears_it_once_it_is_repaired(jobs, server):
    add_vm(server, 9000, "tpl", template=True)
    for vmid, name in enumerate(WEB, 101):
        add_vm(server, vmid, name, cores=3 if name == "web2" else 2)
    jobs.declare({name: {"guest_config": {"cores": 2}} for name in WEB})
    server.clear_requests()

    drifted = jobs.launch(
        "Proxmox drift", inputs={"user": "root@pam", "password": PASSWORD, "insecure": True}, ok=False
    )
    report = drifted.artifacts["guest_drift"]
    assert report["guests"]["web2"]["differences"] == [{"key": "cores", "declared": "2", "found": "3"}]
    assert list(report["undeclared"]) == ["tpl (9000)"]
    assert "web2: cores: declared 2, found 3" in drifted.page
    assert drifted.failed_hosts == {"web2"}
    assert [write for write in server.writes if "access/ticket" not in write.path] == []

    edit(server, 102, cores=2)
    assert jobs.launch("Proxmox drift").has_failed == dict.fromkeys(WEB, False)


def test_a_credential_checks_the_certificate_unless_told(jobs, server, tmp_path):
    environ = jobs.credential(token("read"), tmp_path)
    assert "certificate" in Modules(server, https=True).error("guest_info", environ=environ)
    assert server.requests == []


def test_a_credential_brings_a_totp_seed_and_headers(jobs, tmp_path):
    seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
    inputs = {"user": "root@pam", "password": PASSWORD, "totp_secret": seed, "headers": '{"X-Gate": "open"}'}
    connection = read_connection({}, jobs.credential(inputs, tmp_path))
    assert connection.headers == (("X-Gate", "open"),)
    assert connection.totp.key == b"12345678901234567890"


def test_a_credential_type_that_lacks_those_inputs_takes_the_injectors(tmp_path):
    kind = DEFINED["awx_credential_type"]
    fields = [field for field in kind["inputs"]["fields"] if field["id"] not in ("totp_secret", "headers")]
    older = {**kind, "inputs": {**kind["inputs"], "fields": fields}}
    check_credential_type(older)
    connection = read_connection({}, injected(older, {"host": "pve1", **token("read")}, tmp_path / "ca"))
    assert connection.secrets == {SECRET}


def test_the_doctor_fails_for_a_rejected_token(jobs):
    jobs.declare({"web": {}})
    job = jobs.launch("Proxmox doctor", inputs=token("write", token_secret="wrong", insecure=True), ok=False)
    assert re.search(r"problem .*(401|reject|refuse)", job.page)


def test_the_doctor_fails_for_what_the_cluster_lacks_and_names_it(jobs, server):
    add_vm(server, 101, "web1")
    add_vm(server, 102, "web2")
    add_vm(server, 103, "web3", scsi0="shared:1")
    jobs.declare(
        {
            "web1": {"guest_firewall": {"rules": [{"type": "group", "action": "webservers"}]}},
            "web2": {"guest_backup_jobs": ["nightly"]},
            "web3": {"guest_ha": {"rules": {"db-apart": True}}},
        }
    )
    job = jobs.launch("Proxmox doctor", inputs=token("write", token_id="root@pam!admin", insecure=True), ok=False)
    for missing in ("webservers", "nightly", "db-apart"):
        assert missing in job.page


def test_the_advice_of_evacuate_can_be_followed(jobs, server):
    add_ct(server, 201, "dns1", running=True)
    add_vm(server, 300, "scratch", running=True)
    jobs.declare({"dns1": {"guest_type": "ct"}})
    server.clear_requests()

    shown = jobs.answer("Proxmox evacuate", guest_from="pve1", ok=False)
    assert "guest_restart" in shown.page
    assert "guest_evacuate_strict" in shown.page
    assert server.writes == []

    answers = {"guest_from": "pve1", "guest_restart": "if_pending", "guest_evacuate_strict": "false"}
    jobs.answer("Proxmox evacuate", job_type="run", **answers)
    assert server.guest(201).node == "pve2"


def test_the_advice_of_destroy_can_be_followed_for_a_host_whose_name_looks_like_a_number(jobs, server):
    add_vm(server, 101, "010", scsi0="shared:1")
    add_vm(server, 102, "8")
    server.set_ha(101, state="stopped")
    jobs.declare({"010": {}, "8": {}})
    server.clear_requests()

    assert "guest_purge" in jobs.answer("Proxmox destroy", guest_hosts="010", ok=False).errors["010"]
    assert server.writes == []
    jobs.answer("Proxmox destroy", job_type="run", guest_hosts="010", guest_purge="true")
    assert list(server.guests()) == [102]


def test_a_guest_that_has_left_the_inventory_is_destroyed_by_its_id(jobs, server):
    add_vm(server, 101, "web")
    add_vm(server, 120, "on")
    jobs.declare({"web": {}})

    jobs.answer("Proxmox destroy by id", job_type="run", guest_vmid=120, guest_name="on")
    assert list(server.guests()) == [101]


def asked_by(template):
    return {question["variable"] for question in template.get("survey_spec", {}).get("spec", [])}


def test_the_workflow_asks_for_each_switch_that_is_not_part_of_a_declaration():
    declared = {"validate_certs", "exclusive", "wait_for_cloud_init", "rebuild_discard"}
    switches = {name for name, option in MODULES["guest"].spec.items() if option["type"] == "bool"} - declared
    assert {f"guest_{name}" for name in switches} - asked_by(WORKFLOW) == set()


def test_each_question_is_for_a_variable_that_the_playbooks_read():
    of_the_run = {"hosts", "serial", "from", "evacuate_strict"}
    asked = {name for template in TEMPLATES.values() for name in asked_by(template) if name.startswith("guest_")}
    assert asked - {f"guest_{name}" for name in (*MODULES["guest"].spec, *of_the_run)} == set()


def test_ansible_builder_accepts_the_definition_and_finds_the_requirements(tmp_path):
    shutil.copy(ROOT / "awx/execution-environment.yml", tmp_path)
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
