"""The aspect that docs/architecture.md adds, run as it stands."""

import re
import sys
import types

from ansible_collections.steady.proxmox.plugins.module_utils._ansible import execute, jobs
from tests.docs.pages import blocks
from tests.support.ansible import ROOT
from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges


def test_the_folders_that_it_lists_exist():
    listed = re.findall(r"(?m)^( *)([\w/]+/) ", blocks("docs/architecture.md", "text")[0])
    folders, parent = [], ROOT
    for indent, name in listed:
        folders.append((parent if indent else ROOT) / name)
        parent = parent if indent else folders[-1]
    assert len(folders) > 10
    assert [folder for folder in folders if not folder.is_dir()] == []


def test_the_worked_aspect_needs_only_its_line_in_the_list(run, sim, monkeypatch):
    (source,) = blocks("docs/architecture.md", "python")
    example = types.ModuleType("example")
    example.__package__ = f"{jobs.__package__.rpartition('.')[0]}._guest.aspects.macfilter"
    monkeypatch.setitem(sys.modules, "example", example)
    exec(source, vars(example))
    monkeypatch.setattr(execute, "STAGES", (*execute.STAGES, example.MACFILTER))
    monkeypatch.setitem(jobs.JOBS["guest"].spec, "macfilter", example.OPTIONS["macfilter"])

    add_vm(sim, 9000, "tpl", template=True)
    result = converges(run, "guest", name="web", clone={"source": "tpl"}, macfilter=False)
    assert changes(result)["macfilter"] == ("true", "false")
    assert str(sim.firewall(100)["options"]["macfilter"]) == "0"
