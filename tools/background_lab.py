"""Starts and stops a simulated cluster that outlives the command, for `make lab` and the molecule scenario."""

from __future__ import annotations

import argparse
import fcntl
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.pvesim import SECRET, Simulator
from tools import COLLECTIONS, ROOT
from tools.lab import add_newer_image, add_windows, furnish

_LOGIN, _VARIABLES, _LOCK, _LOG = "cluster.json", "env", "cluster.lock", "cluster.log"
_LONGEST_LIFE = 8 * 3600  # in case nobody stops it


def start(folder: Path) -> None:
    stop(folder)
    command = [sys.executable, "-m", "tools.background_lab", "serve", str(folder)]
    with (folder / _LOG).open("w") as log:
        server = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, start_new_session=True
        )
    if not (server.stdout and server.stdout.readline()):
        sys.exit((folder / _LOG).read_text())
    print((folder / _VARIABLES).read_text(), end="")


def serve(folder: Path) -> None:
    """For as long as the login's file exists. No process id is kept, so a stale one can never be signalled."""
    with (folder / _LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Simulator() as sim:
            furnish(sim)
            add_windows(sim)
            add_newer_image(sim)
            (folder / _VARIABLES).write_text(_variables(sim))
            login = {"url": sim.url, "ca_path": str(sim.ca_path), "token": "ansible@pve!operator", "secret": SECRET}
            (folder / _LOGIN).write_text(json.dumps(login))
            print("ready", flush=True)
            deadline = time.monotonic() + _LONGEST_LIFE
            while (folder / _LOGIN).exists() and time.monotonic() < deadline:
                time.sleep(0.1)


def _variables(sim: Simulator) -> str:
    """For a shell to source. Nothing stays of a login to a real cluster."""
    values = {
        "PROXMOX_HOST": sim.url,
        "PROXMOX_CA_PATH": sim.ca_path,
        "PROXMOX_TOKEN_ID": "ansible@pve!manage",
        "PROXMOX_TOKEN_SECRET": SECRET,
        "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
        "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core 2.19 imports it from cryptography
    }
    return (
        "unset PROXMOX_PORT PROXMOX_USER PROXMOX_PASSWORD PROXMOX_FINGERPRINT PROXMOX_HEADERS PROXMOX_TOTP_SECRET\n"
        + "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
        + f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"\n'
        + 'export no_proxy="127.0.0.1,${no_proxy-}"\n'
    )


def stop(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _LOGIN).unlink(missing_ok=True)
    with (folder / _LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the server holds it until it has stopped


def main() -> None:
    commands = {"start": start, "serve": serve, "stop": stop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("folder", type=Path, help=f"where {_LOGIN} and {_VARIABLES} are written")
    options = parser.parse_args()
    commands[options.command](options.folder.resolve())


if __name__ == "__main__":
    main()
