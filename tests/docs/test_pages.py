"""The declarations and tasks in the hand-written pages, run as they stand."""

import re

import pytest
import yaml

from tests.support.ansible import ROOT
from tools.lab import add_templates

GIB = 2**30
PAGES = [ROOT / "README.md", ROOT / "roles/guest/README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def lab(server):
    add_templates(server)
    return server


def test_the_readmes_diff_is_what_its_declaration_gives(ansible, lab):
    (declaration,), (diff,) = blocks("README.md", "yaml"), blocks("README.md", "diff")
    plan = ansible.apply({"files1": yaml.safe_load(declaration)}, who="auditor", check=True)
    assert (plan.diff, lab.writes) == (diff.splitlines(), [])


def test_the_declarations(ansible, lab):
    files, _ = map(yaml.safe_load, blocks("docs/declaration.md", "yaml"))
    (database,) = map(yaml.safe_load, blocks("docs/disks.md", "yaml"))
    ansible.apply({"files1": files, "db1": database})

    booted = lab.guest(120).started_with
    assert (booted["boot"], booted["tags"], booted["memory"]) == ("order=scsi0;net0", "infra;storage", "16384")
    assert lab.volume(120, "scsi1").size == 500 * GIB
    assert [lab.volume(100, f"scsi{n}").size // GIB for n in range(3)] == [32, 100, 8]
    assert lab.config(100)["ide2"].startswith("shared:100/vm-100-cloudinit")


def test_the_chained_tasks(ansible, lab):
    tasks = yaml.safe_load(blocks("docs/declaration.md", "yaml")[1])
    plan = ansible.tasks(tasks, who="auditor", check=True)
    assert lab.writes == []
    assert ansible.tasks(tasks).diff == plan.diff
    assert lab.config(100)["boot"] == "order=scsi1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
