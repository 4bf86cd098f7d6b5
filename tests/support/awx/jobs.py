"""Launches the shipped job templates through ansible-runner, with the files and arguments that AWX would give it."""

import itertools
import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import ansible_runner

from tests.pvesim import SECRET
from tests.support import bundled
from tests.support.ansible import BIN, PYTHON, QUICK_PLAYBOOK, ROOT, environment
from tests.support.awx import rules
from tests.support.awx.definitions import DEFINED, PROJECT

TEMPLATES = {template["name"]: template for template in DEFINED["awx_templates"]}
WORKFLOW = DEFINED["awx_workflow"]
TOKENS = {"read": "ansible@pve!auditor", "write": "ansible@pve!operator"}
_RUNNER = "ansible-runner==2.4.0"  # that of AWX 24.6.1, whose callback reports a job's events


class Job(NamedTuple):
    page: str  # the output, as far as AWX shows it
    errors: dict  # the message of each host that failed
    has_failed: dict  # by host, for those whose status AWX updates
    artifacts: dict

    @property
    def failed_hosts(self):
        """Return those that "relaunch on failed hosts" takes."""
        return {host for host, has_failed in self.has_failed.items() if has_failed}


def token(login, **inputs):
    return {"token_id": TOKENS[login], "token_secret": SECRET, **inputs}


def in_workflow(*earlier, **answers):
    """Return a job's extra vars. AWX merges the artifacts of earlier jobs by name, and puts the workflow's on top."""
    artifacts = {name: value for job in earlier for name, value in job.artifacts.items()}
    return {**artifacts, **WORKFLOW["extra_vars"], **rules.answered(WORKFLOW, **answers)}


def _is_failure_shown(event, page):
    """Tell whether the event is a failure whose whole message is on the page as lines of their own."""
    if event["event"] != "runner_on_failed":
        return False
    return event["event_data"]["res"]["msg"].replace("\n", "") in page.replace("\n", "")


class Jobs:
    """`project` is the repository. `inventory` is what AWX has of it, as an inventory script prints it."""

    def __init__(self, server, folder):
        self._server, self._folder = server, folder
        self._ids = itertools.count(99)  # their length changes on the way
        self.project = shutil.copytree(PROJECT, folder / "repository")
        self.declare({})

    def declare(self, hosts):
        self.inventory = {"proxmox_guests": {"hosts": list(hosts)}, "_meta": {"hostvars": hosts}}

    def sync(self):
        """Read the repository's inventory as AWX does, without a vault password. Return the error, if there is one."""
        command = [BIN / "ansible-inventory", "--list", "--export", "-i", "inventory/hosts.yml"]
        options = {"env": environment(self._folder), "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.project, check=False, **options)
        if done.returncode:
            return done.stderr
        self.inventory = json.loads(done.stdout)
        return None

    def credential(self, inputs, folder):
        return rules.injected(DEFINED["awx_credential_type"], {"host": self._server.url, **inputs}, folder / "ca")

    def answer(self, name, *, job_type=None, ok=True, **answers):
        """Launch a template with these answers to its survey."""
        assert job_type is None or TEMPLATES[name]["ask_job_type_on_launch"]
        return self.launch(name, rules.answered(TEMPLATES[name], **answers), job_type=job_type, ok=ok)

    def launch(self, name, extra_vars=None, *, job_type=None, inputs=None, only=None, flags=(), ok=True):
        """Run one job. `only` names the hosts of its slice, and `inputs` are those of another credential."""
        template, folder = TEMPLATES[name], Path(tempfile.mkdtemp(dir=self._folder))
        self._write_files(folder, {**(extra_vars or {}), "awx_job_id": next(self._ids)}, only)
        inputs = inputs or token(template["login"], ca_certificate=Path(self._server.ca_path).read_text())
        callback = bundled.from_wheel(
            _RUNNER, "ansible_runner/display_callback/callback/", ROOT / ".cache" / _RUNNER.replace("==", "-")
        )
        check = ["--check"] if (job_type or template["job_type"]) == "check" else []
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            binary=PYTHON,
            cmdline=shlex.join([str(QUICK_PLAYBOOK), template["playbook"], "--diff", *check, *flags]),
            envvars=environment(folder, ANSIBLE_CALLBACK_PLUGINS=str(callback), **self.credential(inputs, folder)),
            settings={"pexpect_timeout": 0.1},
            quiet=True,
        )
        events = sorted(runner.events, key=lambda event: event["counter"])
        page = "\n".join(filter(None, map(rules.on_the_page, events))).replace("\r", "")
        assert (runner.rc == 0) == ok, page
        assert SECRET not in json.dumps(events)
        assert "directly to stdout" not in " ".join(page.split()), page
        truncated = (event for event in events if rules.on_the_page(event) != event.get("stdout", ""))
        assert [event["stdout"] for event in truncated if not _is_failure_shown(event, page)] == []
        failures = [event["event_data"] for event in events if event["event"] == "runner_on_failed"]
        errors = {each["host"]: each["res"]["msg"] for each in failures}
        (stats,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        return Job(page, errors, rules.hosts_of(stats), stats["artifact_data"])

    def _write_files(self, folder, extra_vars, only):
        shutil.copytree(self.project, folder / "project")
        inventory = self.inventory
        if only:
            hostvars = {host: inventory["_meta"]["hostvars"][host] for host in only}
            inventory = {"proxmox_guests": {"hosts": only}, "_meta": {"hostvars": hostvars}}
        files = {
            "env/extravars": rules.extra_vars_file(extra_vars),
            "inventory/hosts": f"#!/bin/sh\nprintf %s {shlex.quote(json.dumps(inventory))}\n",
        }
        for path, text in files.items():
            (folder / path).parent.mkdir()
            (folder / path).write_text(text)
        (folder / "inventory/hosts").chmod(0o700)
