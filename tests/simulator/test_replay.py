"""The simulator answers as the recorded Proxmox did."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/pvesim/recordings"


@pytest.mark.parametrize("release", ["9.2", "8.4"])
def test_every_recorded_answer_matches(release: str, tmp_path: Path) -> None:
    ca_file = tmp_path / "ca.pem"
    command = [sys.executable, "-m", "tests.pvesim", "--port", "0", "--release", release, "--ca-file", str(ca_file)]
    command += ["--time-scale", "0.2", "--task-seconds", "0", "--listing-seconds", "0.3", "--ha-seconds", "0.01"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            assert "BEGIN CERTIFICATE" in ca_file.read_text()
            transcripts = sorted((RECORDINGS / release).glob("*.txt"))
            replay = [sys.executable, str(RECORDINGS / "replay.py"), url, *map(str, transcripts)]
            # Or the replay loads the system's CA bundle for each of its connections.
            environment = {**os.environ, "SSL_CERT_FILE": str(ca_file)}
            result = subprocess.run(replay, env=environment, capture_output=True, text=True, timeout=600)
        finally:
            server.terminate()
    count = sum(line.startswith("<") for path in transcripts for line in path.read_text().splitlines())
    assert count > 500
    assert result.stdout == f"{count} of {count} answers match\n", result.stdout + result.stderr
    assert server.returncode == 0
