"""The simulator answers as the recorded Proxmox did."""

from __future__ import annotations

import math
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pvesim import Simulator
from tests.pvesim.recordings import replay

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/pvesim/recordings"
BETWEEN_ROUNDS = RECORDINGS / "9.2/ha-just-joined.txt"  # its requests must fall between two rounds of HA's manager


class KeptAlive(replay.Endpoint):
    """A handshake for each request would be most of the work."""

    def __init__(self, url):
        super().__init__(url)
        del self.http.headers["Connection"]


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
@pytest.mark.parametrize("release", ["9.2", "8.4"])
def test_every_recorded_answer_matches(release, tmp_path, monkeypatch, capsys):
    ca_file = tmp_path / "ca.pem"
    command = [sys.executable, "-m", "tests.pvesim", "--port", "0", "--release", release, "--ca-file", str(ca_file)]
    command += ["--time-scale", "0.2", "--task-seconds", "0", "--listing-seconds", "0.3", "--ha-seconds", "0.01"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            assert "BEGIN CERTIFICATE" in ca_file.read_text()
            transcripts = sorted(set((RECORDINGS / release).glob("*.txt")) - {BETWEEN_ROUNDS})
            monkeypatch.setattr(sys, "argv", ["replay.py", url, *map(str, transcripts)])
            monkeypatch.setattr(replay, "Endpoint", KeptAlive)
            replay.main()
        finally:
            server.terminate()
    count = sum(line.startswith("<") for path in transcripts for line in path.read_text().splitlines())
    assert count > 500
    assert capsys.readouterr().out == f"{count} of {count} answers match\n"
    assert server.returncode == 0


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_the_answers_between_two_rounds_of_the_ha_manager_match():
    class RoundsOnDemand(KeptAlive):
        def answer(self, who, method, path, **params):
            if path == "/cluster/ha/status/current":
                sim.set(ha_seconds=0)
                sim.settle()
                sim.set(ha_seconds=math.inf)
            return super().answer(who, method, path, **params)

    recorded = BETWEEN_ROUNDS.read_text().splitlines()
    with Simulator(task_seconds=0, ha_seconds=math.inf) as sim:
        assert replay.run(RoundsOnDemand(sim.url), recorded) == recorded
