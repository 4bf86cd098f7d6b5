"""Debian's cloud-init, unpacked by tools/unpack-debian, as the judge of a seed."""

import io
import json
import os
import subprocess
import sys

import pycdlib
import pytest

from tests.support.ansible import ROOT

PACKAGE = ROOT / ".cache/cloud-init/usr"


def files_in(image):
    iso, files = pycdlib.PyCdlib(), {}
    iso.open_fp(io.BytesIO(image))
    for name in next(iso.walk(rr_path="/"))[2]:
        with iso.open_file_from_iso(rr_path=f"/{name}") as file:
            files[name] = file.read().decode()
    return files


def as_cloud_init_reads(image, folder):
    """What its NoCloud data source makes of the image, once `cloud-init schema` has accepted its cloud-config."""
    if not PACKAGE.exists():
        pytest.skip("needs Debian's cloud-init: run tools/unpack-debian")
    (folder / "seed.raw").write_bytes(image)
    (folder / "mounted").mkdir()
    for name, text in files_in(image).items():
        (folder / "mounted" / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-W", "ignore", ROOT / "tests/support/programs/read_seed.py", folder],
        env={"PYTHONPATH": str(PACKAGE / "lib/python3/dist-packages"), "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
