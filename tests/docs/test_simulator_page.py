"""The examples in docs/develop/simulator.md."""

import re
import shlex
import subprocess
import sys

from tests.docs.pages import example
from tests.support.ansible import ROOT


def test_the_command_prints_its_address(tmp_path):
    _, _, *args = shlex.split(example("docs/develop/simulator.md", "--port").splitlines()[0])
    command = [sys.executable, *(str(tmp_path / each) if each == "ca.pem" else each for each in args)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline()
        server.terminate()
    assert re.fullmatch(r"https://127\.0\.0\.1:\d+\n", address)
    assert "BEGIN CERTIFICATE" in (tmp_path / "ca.pem").read_text()


def test_the_program_makes_a_guest():
    names = {}
    exec(example("docs/develop/simulator.md", "with Simulator"), names)
    assert list(names["sim"].guests()) == [100]
