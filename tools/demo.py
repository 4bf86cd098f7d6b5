"""Runs the example inventory against a simulated cluster: the role's check, plan, apply, apply again, and drift."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.pvesim import SECRET, Simulator
from tools import COLLECTIONS, ROOT
from tools.lab import furnish

REAL_CLUSTER = """\
The simulator is gone again. To run the same playbooks on your cluster, from this folder:

    . .venv/bin/activate                  # or: pip install ansible-core -r requirements.txt
    ansible-galaxy collection install .
    cp -r examples/inventory ~/guests     # then put in your own templates, node, storage, addresses and backup job
    export PROXMOX_HOST=pve1.example.com PROXMOX_TOKEN_ID='ansible@pve!manage' PROXMOX_TOKEN_SECRET=...
    export PROXMOX_CA_PATH=pve-root-ca.pem    # a copy of /etc/pve/pve-root-ca.pem from a node
    export ANSIBLE_STDOUT_CALLBACK=steady.proxmox.concise    # if you like output as short as the above
    ansible-playbook steady.proxmox.plan -i ~/guests -e guest_plan_file=plan.json
    ansible-playbook steady.proxmox.apply -i ~/guests -e guest_plan_file=plan.json

docs/start/permissions.md shows how to create the token."""
_HOSTS_FAILED = 2  # Ansible's exit status


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with Simulator() as sim, tempfile.TemporaryDirectory() as folder:
            furnish(sim)
            show(sim, Path(folder))
    except KeyboardInterrupt:
        print("\nInterrupted. The simulator is stopped.", file=sys.stderr)
        sys.exit(130)
    _announce("Your own cluster")
    print(REAL_CLUSTER)


def show(sim: Simulator, folder: Path) -> None:
    print(f"A simulated Proxmox VE cluster runs at {sim.url}, with the templates debian-12 and debian-12-ct.")
    saved = ("-e", f"guest_plan_file={shlex.quote(str(folder / 'plan.json'))}")
    _announce("1 of 5: the role's chain of modules under --check --diff, for one guest that does not exist yet.")
    _play(sim, folder, "auditor", "examples/role.yml", "--check", "--diff", "--limit", "web1")
    _announce("2 of 5: the plan of the whole inventory, also with a read-only token.")
    _play(sim, folder, "auditor", "steady.proxmox.plan", *saved)
    _announce("3 of 5: apply that plan, and nothing else.")
    _play(sim, folder, "manage", "steady.proxmox.apply", *saved)
    _announce("4 of 5: apply again. Nothing is left to do.")
    if re.search(r"changed=[1-9]", _play(sim, folder, "manage", "steady.proxmox.apply")) or sim.writes:
        sys.exit("The demo failed: the second apply changed something.")
    _announce("5 of 5: someone turns web1's firewall off by hand. The audit finds it, and fails.")
    sim.call("root", "PUT", "/nodes/pve1/qemu/120/firewall/options", enable=0)
    _play(sim, folder, "auditor", "steady.proxmox.drift", status=_HOSTS_FAILED)


def _play(sim: Simulator, folder: Path, token: str, playbook: str, *flags: str, status: int = 0) -> str:
    command = ["ansible-playbook", playbook, "-i", "examples/inventory", *flags]
    print("$", shlex.join(command), flush=True)
    sim.clear_requests()
    output = _run(command, _environment(sim, folder, token), status)
    print(f"The cluster received {len(sim.requests)} requests, of which {len(sim.writes)} were writes.")
    return output


def _run(command: list[str], environment: dict[str, str], status: int) -> str:
    # Out of reach of Ctrl-C, and left to end: an Ansible that is stopped can leave a worker behind for good.
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        lines = []
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
                lines.append(line)
        except BaseException:
            process.communicate()
            raise
    if process.returncode != status:
        sys.exit(f"The demo failed: ansible-playbook ended with {process.returncode}.")
    return "".join(lines)


def _environment(sim: Simulator, folder: Path, token: str) -> dict[str, str]:
    """None of the user's own settings: they could name a real cluster."""
    (folder / "ansible.cfg").write_text("[defaults]\nstdout_callback = steady.proxmox.concise\n")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PROXMOX_"))},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core 2.19 imports it from cryptography
        "TMPDIR": str(folder),  # an interrupted Ansible leaves files there
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_HOME": str(folder),
        "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
        "ANSIBLE_FORCE_COLOR": str(sys.stdout.isatty() and not os.environ.get("NO_COLOR")),
        "ANSIBLE_NOCOWS": "1",
        "no_proxy": "127.0.0.1",
        "PROXMOX_HOST": sim.url,
        "PROXMOX_CA_PATH": str(sim.ca_path),
        "PROXMOX_TOKEN_ID": f"ansible@pve!{token}",
        "PROXMOX_TOKEN_SECRET": SECRET,
    }


def _announce(title: str) -> None:
    print(f"\n{'=' * 80}\n{title}\n{'=' * 80}")


if __name__ == "__main__":
    main()
