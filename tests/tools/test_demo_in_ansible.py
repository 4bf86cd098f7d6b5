"""What `make demo` runs."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.ansible import ROOT
from tools import demo


@pytest.fixture
def folder():
    """Not tmp_path, which is too long for the Unix socket that Ansible puts there."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def start_demo(folder):
    # A user's own login must not reach the demo.
    environment = {**os.environ, "TMPDIR": str(folder), "PROXMOX_HOST": "127.0.0.1:1", "PROXMOX_FINGERPRINT": "mine"}
    return subprocess.Popen(
        [sys.executable, "-m", "tools.demo"],
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def assert_nothing_is_left(output, folder):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(re.search(r"https://127\.0\.0\.1:(\d+)", output)[1])))
    assert list(folder.iterdir()) == []


def test_the_demo_plans_applies_changes_nothing_and_finds_drift(folder):
    with start_demo(folder) as process:
        output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output

    _, role, plan, apply, again, drift = re.split(r"\d of 5: ", output)
    chain = re.findall(r"guest : (\w+).*\nchanged: \[web1", role)
    assert chain[:2] == ["Clone", "Add"]
    assert "Set the boot order, onboot" in role
    assert "+boot: scsi0" in role
    shown = {"+boot: scsi0", "+ipconfig0.ip: 192.0.2.20/24", "+rootfs.size: 8G", "+backup_jobs.nightly: true"}
    assert {*shown, "+firewall.enable: true", "+ha.nodes: pve1:2,pve2:1"} <= set(plan.splitlines())
    assert "Applied: 3 created, 0 changed, 0 destroyed, 0 failed." in apply
    assert [int(count) > 0 for count in re.findall(r"(\d+) were writes", output)] == [False, False, True, False, False]
    assert "0 to change, 0 to destroy, 3 as declared" in again
    assert "  web1: firewall.enable: declared true, found false" in drift.splitlines()
    assert "export PROXMOX_HOST=" in drift
    assert re.findall(r"included:|skipping:|guest_result|Carry out|Origin:|PLAY .*\n\s*PLAY", output) == []
    assert "warning" not in output.lower()
    assert_nothing_is_left(output, folder)


def test_ctrl_c_ends_the_demo_cleanly(folder):
    with start_demo(folder) as process:
        output = ""
        for line in process.stdout:
            output += line
            if "Plan the inventory" in line:
                break
        process.send_signal(signal.SIGINT)
        output += process.stdout.read()

    assert (process.returncode, "Traceback" in output) == (130, False), output
    assert_nothing_is_left(output, folder)


def test_the_demo_fails_if_the_second_apply_changes_anything(server, folder, monkeypatch):
    monkeypatch.setattr(demo, "_run", lambda *_: "web1 : ok=2 changed=1")
    with pytest.raises(SystemExit, match="the second apply changed something"):
        demo.show(server, folder)
