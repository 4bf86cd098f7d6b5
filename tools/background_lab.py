"""Starts and stops the simulated cluster of the molecule scenario, whose steps are separate processes."""

from __future__ import annotations

import argparse
import fcntl
import json
import subprocess
import sys
import time
from pathlib import Path

from tests.pvesim import SECRET, Simulator
from tools import ROOT
from tools.lab import add_templates

_LOGIN, _LOCK, _LOG = "cluster.json", "cluster.lock", "cluster.log"
_LONGEST_LIFE = 3600  # in case nobody stops it


def start(folder: Path) -> None:
    stop(folder)
    command = [sys.executable, "-m", "tools.background_lab", "serve", str(folder)]
    with (folder / _LOG).open("w") as log:
        server = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, start_new_session=True
        )
    if not (server.stdout and server.stdout.readline()):
        sys.exit((folder / _LOG).read_text())


def serve(folder: Path) -> None:
    """For as long as the login's file exists. No process id is kept, so a stale one can never be signalled."""
    with (folder / _LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Simulator() as sim:
            add_templates(sim)
            login = {"url": sim.url, "ca_path": str(sim.ca_path), "token": "ansible@pve!operator", "secret": SECRET}
            (folder / _LOGIN).write_text(json.dumps(login))
            print("ready", flush=True)
            deadline = time.monotonic() + _LONGEST_LIFE
            while (folder / _LOGIN).exists() and time.monotonic() < deadline:
                time.sleep(0.1)


def stop(folder: Path) -> None:
    (folder / _LOGIN).unlink(missing_ok=True)
    with (folder / _LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the server holds it until it has stopped


def main() -> None:
    commands = {"start": start, "serve": serve, "stop": stop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("folder", type=Path, help=f"where {_LOGIN} is written")
    options = parser.parse_args()
    commands[options.command](options.folder.resolve())


if __name__ == "__main__":
    main()
