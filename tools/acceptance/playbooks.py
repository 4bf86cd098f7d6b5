"""Runs Ansible's programs as a user would, but apart from the user's own configuration and inventory."""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tools import COLLECTIONS


class Run(NamedTuple):
    status: int
    output: str

    @property
    def changed(self) -> bool:
        return bool(re.search(r"\bok=\d+ +changed=[1-9]", self.output))


class Ansible:
    def __init__(self, folder: Path, environ: Mapping[str, str], log: TextIO) -> None:
        self.folder, self._log = folder, log
        (folder / "ansible.cfg").touch()
        self._environ = {
            **{name: value for name, value in environ.items() if not name.startswith("ANSIBLE_")},
            "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
            "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
            "ANSIBLE_HOME": str(folder / "home"),
            "ANSIBLE_NOCOLOR": "1",
            "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core 2.19 imports it from cryptography
        }
        if environ.get("PROXMOX_CA_PATH", "").strip():
            self._environ["PROXMOX_CA_PATH"] = os.path.abspath(os.path.expanduser(environ["PROXMOX_CA_PATH"].strip()))

    def write(self, name: str, data: Any) -> str:
        """Write a YAML file into the working folder, and return its name."""
        (self.folder / name).write_text(json.dumps(data, indent=1))
        print(f"# {name}: {json.dumps(data)}", file=self._log)
        return name

    def run(self, program: str, *arguments: str) -> Run:
        """Run a program to its end. After an interrupt, it has ended before this raises."""
        print("$", shlex.join([program, *arguments]), file=self._log, flush=True)
        with subprocess.Popen(
            [sys.executable, str(Path(sys.executable).with_name(program)), *arguments],
            cwd=self.folder,
            env=self._environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)
                    process.communicate()
        print(output, file=self._log, flush=True)
        return Run(process.returncode, output)
