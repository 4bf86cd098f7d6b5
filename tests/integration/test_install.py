"""The collection as users get it: installed from a tarball or a git URL, away from the checkout."""

import re
import shutil
import subprocess
import tarfile
from pathlib import PurePosixPath

import pytest
import yaml
from packaging.version import Version

from tests.support.ansible import BIN, ROOT, environment
from tools.lab import furnish

# All that users get. Anything else belongs in build_ignore of galaxy.yml.
FILES = {"CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"}
FOLDERS = {"awx", "docs", "examples", "meta", "playbooks", "plugins", "roles"}


def call(folder, *command):
    variables = environment(folder.parent, ANSIBLE_COLLECTIONS_PATH=str(folder.parent / "installed"))
    variables = {name: value for name, value in variables.items() if not name.startswith("GIT_")}
    done = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder


def from_tarball(work):
    """Built from the checkout as it is, with its venv and caches."""
    call(work, BIN / "ansible-galaxy", "collection", "build", ROOT)
    (tarball,) = work.glob("steady-proxmox-*.tar.gz")
    with tarfile.open(tarball) as archive:
        paths = [PurePosixPath(name) for name in archive.getnames()]
    assert FOLDERS <= {path.parts[0] for path in paths} <= FILES | FOLDERS
    assert [path for path in paths if "__pycache__" in path.parts or path.name.startswith(".")] == []
    return tarball


def from_git(work):
    """A repository of the files as they are now, so that uncommitted work is tested too."""
    repository = work / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    call(work, *git, "init")
    call(work, *git, "add", ".")
    call(work, *git, "-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", "Snapshot")
    return f"git+{repository.as_uri()}"


def install(work, source, name):
    call(work, BIN / "ansible-galaxy", "collection", "install", "--offline", "-p", work.parent / name, source)
    return work.parent / name / "ansible_collections" / "steady" / "proxmox"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_installed_collection_runs_the_main_job(work, ansible, server):
    cloned = contents(install(work, from_git(work), "cloned"))
    collection, installed = install(work, from_tarball(work), "installed"), work.parent / "installed"
    assert FOLDERS <= {path.name for path in collection.iterdir()} <= FILES | FOLDERS
    # The same files, so what follows holds for both. These two list them in the order of the file system.
    differing = {path.name for path, _ in cloned.items() ^ contents(collection).items()}
    assert differing <= {"FILES.json", "MANIFEST.json"}

    furnish(server)
    env = {"ANSIBLE_COLLECTIONS_PATH": str(installed), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    options = {"hosts": collection / "examples" / "inventory", "env": env, "args": ["-vv", "--limit", "web1,dns1"]}
    run = ansible.apply(**options)

    assert str(collection) in run.output
    vm, container = server.guest(120), server.guest(153)
    assert (vm.name, vm.running, container.name, container.running) == ("web1", True, "dns1", True)
    assert (vm.started_with["boot"], server.config(120)["onboot"]) == ("order=scsi0", 1)
    assert [server.volume(120, "scsi0").size, server.volume(153, "rootfs").size] == [20 * 2**30, 8 * 2**30]
    server.clear_requests()
    assert (ansible.apply(**options).changed, server.writes) == (0, [])


def test_the_version_is_the_same_wherever_it_stands():
    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    tags = [
        re.findall(r"steady-proxmox-ee:([\w.]+)", (ROOT / path).read_text())
        for path in ("awx/site.yml", "docs/integrate/awx.md")
    ]
    assert [set(each) for each in tags] == [{version}, {version}]
    sources = [path.read_text() for path in (ROOT / "plugins").rglob("*.py")]
    added = [each for source in sources for each in re.findall(r"version_added: (\S+)", source)]
    assert max(map(Version, added)) <= Version(version)
