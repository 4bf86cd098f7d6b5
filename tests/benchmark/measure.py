"""One timed run of ansible-playbook. The simulator lives in this process, so its CPU is not counted."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.benchmark import baselines
from tests.pvesim import SECRET
from tests.support.ansible import BIN, COLLECTIONS, environment
from tests.support.guests import add_vm
from tests.support.modules import Modules

FORKS = 5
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
    writes: int
    changed: int


def play(sim, contender, inventory, check=False):
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name)
        (folder / "hosts.yml").write_text(yaml.safe_dump(inventory))
        command = [BIN / "ansible-playbook", "-i", "hosts.yml", "-f", str(FORKS), PLAYBOOKS / f"{contender}.yml"]
        sim.clear_requests()
        began = time.monotonic()
        process = subprocess.run(
            [BIN / "python", "-c", _TIMER, "used", *command, *(["--check", "--diff"] if check else [])],
            cwd=folder,
            env=_environment(sim, folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        wall = time.monotonic() - began
        if process.returncode:
            raise SystemExit(f"{contender}.yml failed:\n{process.stdout[-4000:]}")
        cpu, kilobytes = map(float, (folder / "used").read_text().split())
    requests = sim.requests
    changed = sum(map(int, re.findall(r" changed=(\d+)", process.stdout)))
    listings = sum(map(is_listing, requests))
    return Figures(cpu, wall, kilobytes * 1024 / 1e6, len(requests), listings, len(sim.writes), changed)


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
