"""The collection as users get it: installed from a tarball or a git URL, away from the checkout."""

import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import PurePosixPath

import pytest
import yaml
from packaging.version import Version

from tests.docs.pages import command, example
from tests.support.ansible import BIN, ROOT, environment
from tools.lab import furnish

# All that users get. Anything else belongs in build_ignore of galaxy.yml.
FILES = {"CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"}
FOLDERS = {"awx", "docs", "examples", "meta", "playbooks", "plugins", "roles"}
PAGE = "docs/start/installing.md"
PLACEHOLDER = "https://git.example.com/steady/proxmox.git"


def call(folder, *words):
    variables = environment(folder.parent, ANSIBLE_COLLECTIONS_PATH=str(folder.parent / "installed"))
    variables = {name: value for name, value in variables.items() if not name.startswith("GIT_")}
    done = subprocess.run(words, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder


def from_tarball(work):
    """Build the checkout as it is, with its venv and caches, and return the requirements that name the tarball."""
    call(work, BIN / "ansible-galaxy", "collection", "build", ROOT)
    (tarball,) = work.glob("steady-proxmox-*.tar.gz")
    with tarfile.open(tarball) as archive:
        paths = [PurePosixPath(name) for name in archive.getnames()]
    assert FOLDERS <= {path.parts[0] for path in paths} <= FILES | FOLDERS
    assert [path for path in paths if "__pycache__" in path.parts or path.name.startswith(".")] == []
    return example(PAGE, "type: file")


def from_git(work):
    """Commit the files as they are now to a new repository, and return the requirements that name it."""
    repository = work / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    call(work, *git, "init", "--initial-branch=main")
    call(work, *git, "add", ".")
    call(work, *git, "-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", "Snapshot")
    return example(PAGE, "type: git").replace(PLACEHOLDER, repository.as_uri())


def install(work, requirements, name):
    (work / "requirements.yml").write_text(requirements)
    program, *args = shlex.split(example(PAGE, "ansible-galaxy"))
    call(work, BIN / program, *args, "--offline", "-p", work.parent / name)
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


def test_the_readme_installs_what_the_manual_does():
    assert yaml.safe_load(example("README.md", "type: git")) == yaml.safe_load(example(PAGE, "type: git"))
    pip, galaxy, *_ = example("README.md", "pip install").splitlines()
    assert galaxy == example(PAGE, "ansible-galaxy").strip()
    libraries = re.findall(r"(?m)^\w+", (ROOT / "requirements.txt").read_text())
    assert pip.split() == ["pip", "install", "ansible-core", *libraries]
    assert example(PAGE, "pip install").split() == ["pip", "install", *libraries]


def test_the_readmes_commands_create_its_guest(ansible, server, tmp_path):
    furnish(server)
    exports = [line for line in example("README.md", "export").splitlines() if line.startswith("export ")]
    assert [line for line in exports if line not in example("docs/start/tutorial.md", "THE-SECRET")] == []
    hosts = tmp_path / "hosts.yml"
    hosts.write_text(example("README.md", "guest_clone"))
    ansible.play(**command("README.md", "proxmox.plan"), hosts=hosts, who="auditor")
    ansible.play(**command("README.md", "proxmox.apply"), hosts=hosts)
    assert server.guest(100).name == "files1"
    assert server.guest(100).running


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
