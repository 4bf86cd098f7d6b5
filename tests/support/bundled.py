"""Other people's collections, as PyPI's package ansible carries them, and parts of other wheels."""

import contextlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.support.ansible import ROOT

PACKAGE = "ansible==12.3.0"


def place(collection):
    """A collections path that holds only that one."""
    return ROOT / ".cache" / PACKAGE.replace("==", "-") / collection


def unpack(collection):
    """Return the collection's folder."""
    return from_wheel(PACKAGE, f"ansible_collections/{collection.replace('.', '/')}/", place(collection))


def from_wheel(package, inside, target):
    """Unpack one folder of the package's wheel into `target`, unless it is there, and return that folder."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", package]
            subprocess.run([*download, "--dest", folder], check=True, stdout=sys.stderr)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                wheel.extractall(f"{folder}/tree", [name for name in wheel.namelist() if name.startswith(inside)])
            with contextlib.suppress(OSError):  # another test worker was quicker
                Path(folder, "tree").rename(target)
    return target / inside
