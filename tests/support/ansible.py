"""Real ansible-playbook runs against a simulator."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.logins import login

ROOT = Path(__file__).resolve().parents[2]
COLLECTIONS = ROOT / ".cache" / "collections"
BIN = Path(sys.executable).parent
_PROGRAMS = Path(__file__).parent / "programs"
QUICK_PLAYBOOK = _PROGRAMS / "quick_playbook.py"
_RECORDING = {"ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callbacks")}
_IDLE_SERVERS = []

# Ansible cannot run a module with an interpreter that has a space in its path, and the checkout's name may have one.
_LINKS = tempfile.TemporaryDirectory(prefix="steady-")
Path(_LINKS.name, "venv").symlink_to(sys.prefix)
PYTHON = str(Path(_LINKS.name, "venv", "bin", Path(sys.executable).name))
_HOME = tempfile.TemporaryDirectory(prefix="steady-")
# Packing a module takes seconds. The workers of pytest-xdist inherit the variable, and so share what one has packed.
_PACKED = tempfile.TemporaryDirectory(prefix="steady-")
os.environ.setdefault("PACKED_MODULES", _PACKED.name)


def environment(folder, **extra):
    """This process's environment without anything that would steer Ansible or the collection."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PROXMOX_"))}
    return {
        **inherited,
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
        "ANSIBLE_HOME": str(folder / "ansible-home"),
        "ANSIBLE_REMOTE_TMP": str(folder / "remote"),
        "ANSIBLE_NOCOLOR": "1",
        **extra,
    }


class Run:
    def __init__(self, code, output, events):
        self.code, self.output = code, output
        self.events = [event for event in events if event["status"] != "recap"]
        self.recap = next((event["recap"] for event in events if event["status"] == "recap"), {})
        self.stats = next((event["stats"] for event in events if event["status"] == "recap"), {})

    @property
    def changed(self):
        return sum(host["changed"] for host in self.recap.values())

    @property
    def diff(self):
        """The removed and added lines that Ansible printed."""
        return [line for line in self.output.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]

    @property
    def errors(self):
        return {event["host"]: event["result"].get("msg") for event in self.events if event["status"] == "failed"}

    @property
    def unreachable(self):
        return {event["host"]: event["result"].get("msg") for event in self.events if event["status"] == "unreachable"}

    def result(self, task, host=None):
        """The last result of the task with that name."""
        return [e["result"] for e in self.events if e["task"] == task and host in (None, e["host"])][-1]


class Ansible:
    def __init__(self, sim, folder):
        self.sim, self.folder = sim, folder

    def play(self, playbook, hosts=None, who="admin", check=False, ok=True, args=(), env=None, diff=True):
        """`playbook` is a name, a path or a list of plays; `hosts` an inventory's path, or variables by host name."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        if isinstance(playbook, list):
            playbook = _dump(folder / "playbook.yml", [_with_quoted_path(play) for play in playbook])
        if isinstance(hosts, dict):
            hosts = _dump(folder / "hosts.yml", {"proxmox_guests": {"hosts": hosts}})
        arguments = [playbook, *(["--diff"] if diff else []), *args]
        arguments += [*(["-i", hosts] if hosts else []), *(["--check"] if check else [])]
        log, output = folder / "events", folder / "output"
        log.touch()
        variables = {
            **_RECORDING,
            "RECORDER_FILE": str(log),
            **(login(who, self.sim.url, self.sim.ca_path) if who else {}),
            **(env or {}),
        }
        is_configured = any(name.startswith(("ANSIBLE_", "PYTHON")) for name in env or ())
        start = _start if is_configured or (self.folder / "ansible.cfg").exists() else _fork
        code = start(list(map(str, arguments)), environment(self.folder, **variables), self.folder, output)
        assert ok in (None, code == 0), output.read_text()
        return Run(code, output.read_text(), [json.loads(line) for line in log.read_text().splitlines()])

    def apply(self, hosts, **options):
        return self.play("steady.proxmox.apply", hosts, **options)

    def tasks(self, tasks, **options):
        return self.play([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}], **options)


def _start(arguments, variables, folder, output):
    with output.open("a") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        return subprocess.call([PYTHON, QUICK_PLAYBOOK, *arguments], cwd=folder, env=variables, timeout=600, **streams)


def _fork(arguments, variables, folder, output):
    """A server ends with this process, which closes its input."""
    try:
        server = _IDLE_SERVERS.pop()
    except IndexError:
        home = Path(_HOME.name)
        command, pipes = [PYTHON, _PROGRAMS / "playbook_server.py"], dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        server = subprocess.Popen(command, cwd=home, env=environment(home, **_RECORDING), text=True, **pipes)
    asked = {"arguments": arguments, "environment": variables, "folder": str(folder), "output": str(output)}
    print(json.dumps(asked), file=server.stdin, flush=True)
    code = int(server.stdout.readline())
    _IDLE_SERVERS.append(server)
    return code


def _with_quoted_path(play):
    """Return the play with its import's path as an expression, as ansible-core 2.15 splits a plain one at spaces."""
    path = play.get("import_playbook", "")
    return {**play, "import_playbook": f"{{{{ {path!r} }}}}"} if path.startswith("/") and " " in path else play


def _dump(path, data):
    path.write_text(yaml.safe_dump(data, sort_keys=False))
    return path
