"""community.proxmox, which the baseline playbooks need, kept apart from everything else."""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.support.ansible import ROOT

PACKAGE = "ansible==12.3.0"
PLACE = ROOT / ".cache" / "benchmark" / PACKAGE.replace("==", "-")
_INSIDE = "ansible_collections/community/proxmox/"


def install():
    """Unpacks that one collection from the package's wheel, unless it is there, and returns its version."""
    if not PLACE.exists():
        PLACE.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=PLACE.parent) as folder:
            download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", PACKAGE]
            subprocess.run([*download, "--dest", folder], check=True, stdout=sys.stderr)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                wheel.extractall(f"{folder}/tree", [name for name in wheel.namelist() if name.startswith(_INSIDE)])
            shutil.move(f"{folder}/tree", PLACE)
    return json.loads((PLACE / _INSIDE / "MANIFEST.json").read_text())["collection_info"]["version"]
