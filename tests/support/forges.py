"""Stand-ins for GitHub and GitLab: the part of each API that the example pipelines use, and a runner for their jobs."""

import itertools
import json
import re
import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from string import Template
from tempfile import mkdtemp
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import yaml

from tests.pvesim import SECRET
from tests.support.ansible import PYTHON, QUICK_PLAYBOOK, ROOT, environment

PIPELINES = ROOT / "examples/pipelines"
_TOKEN = "forge-token"
_BOT, _USER = {"id": 1, "login": "github-actions[bot]"}, {"id": 2, "login": "someone"}


class Forge:
    """A repository with pull requests. Subclasses answer `get`, and run the jobs `plan`, `apply` and `drift`."""

    def __init__(self, sim, folder):
        self.folder, self.repository = folder, folder / "repository"
        self.pulls, self.artifacts, self.applied = [], {}, []
        self.ids = itertools.count(10)  # of jobs, and the seconds of the forge's clock
        self.server = HTTPServer(("127.0.0.1", 0), _Handler)
        self.server.forge, self.url = self, f"http://127.0.0.1:{self.server.server_port}"
        self.settings = {
            "PROXMOX_HOST": sim.url,
            "PROXMOX_FINGERPRINT": sim.fingerprint,
            "PROXMOX_READ_TOKEN_ID": "ansible@pve!auditor",
            "PROXMOX_WRITE_TOKEN_ID": "ansible@pve!manage",
            "PROXMOX_READ_TOKEN_SECRET": SECRET,
        }
        (self.repository / "inventory").mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        program = folder / "bin/ansible-playbook"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\nexec {shlex.join([PYTHON, str(QUICK_PLAYBOOK)])} "$@"\n')
        program.chmod(0o755)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def git(self, *arguments, folder=None):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *map(str, arguments)]
        return subprocess.check_output(command, cwd=folder or self.repository, text=True).strip()

    def push(self, **hosts):
        """Commit a file for each host, and return the commit."""
        for name, variables in hosts.items():
            text = yaml.safe_dump({"proxmox_guests": {"hosts": {name: variables}}})
            (self.repository / f"inventory/{name}.yml").write_text(text)
        self.git("add", ".")
        self.git("commit", "-q", "--allow-empty", "-m", f"Change {next(self.ids)}")
        return self.git("rev-parse", "HEAD")

    def open(self, **hosts):
        number = len(self.pulls) + 1
        self.git("checkout", "-q", "-b", f"pull{number}")
        head = self.push(**hosts)
        self.git("checkout", "-q", "main")
        self.pulls.append(
            SimpleNamespace(number=number, head=head, labels=[], comments=[], merged=None, merged_at=None)
        )
        return self.pulls[-1]

    def merge(self, pull):
        self.git("merge", "-q", "--no-ff", "--no-edit", pull.head)
        pull.merged, pull.merged_at = self.git("rev-parse", "HEAD"), self._now()
        return pull.merged

    def comment(self, pull, body, by_bot=True):
        author, now = _BOT if by_bot else _USER, self._now()
        pull.comments.append({"body": body, "user": author, "author": author, "created_at": now, "updated_at": now})

    def _now(self):
        return "2030-01-01T00:{:02}:{:02}Z".format(*divmod(next(self.ids), 60))

    def _checkout(self, commit):
        folder = Path(mkdtemp(dir=self.folder))
        self.git("clone", "-q", self.repository, folder)
        self.git("checkout", "-q", commit, folder=folder)
        return folder

    def _shell(self, script, folder, variables):
        inherited = environment(self.folder, no_proxy="127.0.0.1")
        variables = {**inherited, "PATH": f"{self.folder / 'bin'}:{inherited['PATH']}", **variables}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=folder, env=variables, text=True, check=False, **streams)


class GitHub(Forge):
    def get(self, path, query):
        match = re.fullmatch(
            r"/repos/o/r/(?:commits/(\w+)/pulls|issues/(\d+)/comments|actions/workflows/apply.yml/runs)", path
        )
        if match[1]:
            return [
                {
                    "number": each.number,
                    "merged_at": each.merged_at,
                    "merge_commit_sha": each.merged,
                    "head": {"sha": each.head},
                }
                for each in self.pulls
                if match[1] in (each.merged, each.head)
            ]
        if match[2]:
            start = (int(query["page"]) - 1) * 100
            return self.pulls[int(match[2]) - 1].comments[start : start + 100]
        return {"workflow_runs": [{"id": each} for each in self.applied]}

    def plan(self, pull):
        folder = self._checkout("main")
        self.git("merge", "-q", "--no-edit", pull.head, folder=folder)
        context = {
            "github.event.pull_request.number": pull.number,
            "github.event.pull_request.head.sha": pull.head,
            "contains(github.event.pull_request.labels.*.name, 'data-loss')": str("data-loss" in pull.labels).lower(),
        }
        return self._job("plan", folder, context, next(self.ids))

    def apply(self, commit, run_id=None):
        run_id = run_id or next(self.ids)
        secret = {"secrets.PROXMOX_WRITE_TOKEN_SECRET": SECRET}
        job = self._job("apply", self._checkout(commit), secret, run_id, GITHUB_SHA=commit)
        self.applied += [] if job.code else [run_id]
        return job

    def drift(self):
        folder = self._checkout("main")
        job = self._job("drift", folder, {}, next(self.ids), GITHUB_STEP_SUMMARY=str(folder / "summary"))
        job.report = (folder / "summary").read_text()
        return job

    def _job(self, name, folder, context, run_id, **variables):
        workflow = yaml.safe_load((PIPELINES / f"github/{name}.yml").read_text())
        context |= {f"{'secrets' if 'SECRET' in key else 'vars'}.{key}": value for key, value in self.settings.items()}
        context["github.token"], outputs = _TOKEN, folder / "outputs"
        variables |= {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "o/r", "GITHUB_RUN_ID": str(run_id)}
        job = SimpleNamespace(code=0, output="")

        def evaluated(values):
            return {
                key: re.sub(r"\${{ (.*?) }}", lambda each: str(context[each[1]]), str(text))
                for key, text in values.items()
            }

        for step in workflow["jobs"][name]["steps"]:
            is_skipped = (job.code and "if" not in step) or step.get("name", "").startswith("Install")
            context[f"steps.{step.get('id')}.outcome"] = "skipped" if is_skipped else "success"
            if is_skipped:
                continue
            given = evaluated(step.get("with", {}))
            if "upload-artifact" in step.get("uses", ""):
                self.artifacts[run_id] = (folder / given["path"]).read_text()
            elif "download-artifact" in step.get("uses", ""):
                (folder / "plan.json").write_text(self.artifacts[int(given["run-id"])])
            elif "run" in step:
                outputs.write_text("")
                own = evaluated({**workflow["env"], **step.get("env", {})})
                done = self._shell(step["run"], folder, {**variables, **own, "GITHUB_OUTPUT": str(outputs)})
                job.code, job.output = job.code or done.returncode, job.output + done.stdout
                for key, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
                    context[f"steps.{step['id']}.outputs.{key}"] = value
        return job


class GitLab(Forge):
    def get(self, path, query):
        if path == "/user":
            return _BOT
        pattern = r"repository/commits/(\w+)/merge_requests|merge_requests/(\d+)/notes|jobs/(\d+)/artifacts/plan.json"
        match = re.fullmatch(rf"/projects/7/(?:{pattern}|pipelines)", path)
        if match[1]:
            return [
                {"iid": each.number, "state": "merged" if each.merged else "opened", "sha": each.head}
                | {"merged_at": each.merged_at, "merge_commit_sha": each.merged, "squash_commit_sha": None}
                for each in self.pulls
                if match[1] in (each.merged, each.head)
            ]
        if match[2]:
            return self.pulls[int(match[2]) - 1].comments[::-1][: int(query["per_page"])]
        return self.artifacts[int(match[3])] if match[3] else [{"id": each} for each in self.applied]

    def plan(self, pull):
        folder, job_id = self._checkout(pull.head), next(self.ids)
        request = {"CI_MERGE_REQUEST_IID": pull.number, "CI_MERGE_REQUEST_LABELS": ",".join(pull.labels)}
        job = self._job("plan", folder, CI_COMMIT_SHA=pull.head, CI_JOB_ID=job_id, **request)
        if not job.code:
            self.artifacts[job_id] = (folder / "plan.json").read_text()
        return job

    def apply(self, commit, run_id=None):
        run_id = run_id or next(self.ids)
        variables = {"CI_COMMIT_SHA": commit, "CI_PIPELINE_ID": run_id, "PROXMOX_WRITE_TOKEN_SECRET": SECRET}
        job = self._job("apply", self._checkout(commit), **variables)
        self.applied += [] if job.code else [run_id]
        return job

    def drift(self):
        folder = self._checkout("main")
        job = self._job("drift", folder)
        job.report = (folder / "drift.md").read_text()
        return job

    def _job(self, name, folder, **variables):
        pipeline = yaml.safe_load((PIPELINES / "gitlab-ci.yml").read_text())
        variables |= {
            "CI_API_V4_URL": self.url,
            "CI_PROJECT_ID": 7,
            "CI_DEFAULT_BRANCH": "main",
            "GITLAB_TOKEN": _TOKEN,
        }
        variables = {key: str(value) for key, value in {**self.settings, **variables}.items()}
        own = {**pipeline["variables"], **pipeline[name]["variables"]}
        variables |= {key: Template(text).substitute(variables) for key, text in own.items()}
        done = self._shell("\n".join(pipeline[name]["script"]), folder, variables)
        return SimpleNamespace(code=done.returncode, output=done.stdout)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self._answer(self.server.forge.get(url.path, dict(parse_qsl(url.query))))

    def do_POST(self):
        forge = self.server.forge
        number = re.fullmatch(r"/repos/o/r/issues/(\d+)/comments|/projects/7/merge_requests/(\d+)/notes", self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        forge.comment(forge.pulls[int(number[number.lastindex]) - 1], body)
        self._answer({})

    def _answer(self, value):
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {_TOKEN}" else 401)
        self.end_headers()
        self.wfile.write((value if isinstance(value, str) else json.dumps(value)).encode())

    def log_message(self, *_):
        pass
