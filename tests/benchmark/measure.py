"""One timed run of ansible-playbook. The simulator lives in this process, so its CPU is not counted."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.benchmark import baselines
from tests.pvesim import SECRET
from tests.support.ansible import BIN, COLLECTIONS, environment
from tests.support.guests import add_vm
from tests.support.modules import Modules

FORKS = 5
OURS = ("plan", "drift", "apply")
_SAMPLE_SECONDS = 0.1
PLAYBOOKS = Path(__file__).parent / "playbooks"
# Linux charges a new program with the peak memory of the process that started it, so a small one stands between.
_TIMER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], "w"), flush=True)
sys.exit(code)
"""


class Figures(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    requests: int
    listings: int
    reads: Counter  # by path
    writes: int
    connections: int
    changed: int  # hosts
    tasks: int  # that the server ran


def play(sim, playbook, inventory, flags=()):
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name)
        (folder / "hosts.yml").write_text(yaml.safe_dump(inventory))
        path = f"steady.proxmox.{playbook}" if playbook in OURS else PLAYBOOKS / f"{playbook}.yml"
        command = [BIN / "ansible-playbook", "-i", "hosts.yml", "-f", str(FORKS), *flags, path]
        sim.clear_requests()
        earlier_tasks = len(sim.cluster.tasks.by_upid)
        began = time.monotonic()
        with (folder / "output").open("w") as log:
            process = subprocess.Popen(
                [BIN / "python", "-c", _TIMER, "used", *command],
                cwd=folder,
                env=_environment(sim, folder),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        together = _peak_kilobytes(process)
        wall, output = time.monotonic() - began, (folder / "output").read_text()
        if process.returncode:
            raise SystemExit(f"{playbook} failed:\n{output[-4000:]}")
        cpu, largest = map(float, (folder / "used").read_text().split())
    requests, megabytes = sim.requests, max(together, largest) * 1024 / 1e6
    changed, listings = len(re.findall(r" changed=[1-9]", output)), sum(map(is_listing, requests))
    reads = Counter(request.path for request in requests if request.method == "GET")
    writes, tasks = len(sim.writes), len(sim.cluster.tasks.by_upid) - earlier_tasks
    return Figures(cpu, wall, megabytes, len(requests), listings, reads, writes, sim.connections, changed, tasks)


def _peak_kilobytes(process):
    """Waits for its end. Of all its descendants together, with a page that they share counted once."""
    peak = 0
    while process.returncode is None:
        peak = max(peak, _kilobytes_below(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SAMPLE_SECONDS)
    return peak


def _kilobytes_below(pid):
    total = 0
    for child in _proc(f"{pid}/task/{pid}/children").split():
        total += sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", _proc(f"{child}/smaps_rollup"))))
        total += _kilobytes_below(child)
    return total


def _proc(path):
    try:
        return Path("/proc", path).read_text()
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return ""


def task_wait(sim, times=20):
    """The longest time from a request whose task ends at once to the end of the module call, verifying included."""
    sim.reset(task_seconds=0)
    add_vm(sim)
    run, waits = Modules(sim, https=True), []
    for state in ("started", "stopped") * (times // 2):
        run("guest_state", vmid=101, node="pve1", state=state)
        waits.append(time.time() - sim.writes[-1].time)
    return max(waits)


def _environment(sim, folder):
    return environment(
        folder,
        ANSIBLE_COLLECTIONS_PATH=f"{COLLECTIONS}{os.pathsep}{baselines.PLACE}",
        PYTHONDONTWRITEBYTECODE="",
        PROXMOX_HOST="127.0.0.1",
        PROXMOX_PORT=str(sim.port),
        PROXMOX_USER="root@pam",
        PROXMOX_TOKEN_ID="admin",
        PROXMOX_TOKEN_SECRET=SECRET,
        PROXMOX_VALIDATE_CERTS="true",
        REQUESTS_CA_BUNDLE=sim.ca_path,
    )


def is_listing(request):
    """A list of guests, the cluster's or a node's."""
    return request.method == "GET" and bool(re.fullmatch(r"/cluster/resources|/nodes/[^/]+/(qemu|lxc)", request.path))
