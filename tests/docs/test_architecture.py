"""The aspect that docs/architecture.md adds, run as it stands."""

import re
import sys
import types

from ansible_collections.steady.proxmox.plugins.module_utils._ansible import definitions, execute
from ansible_collections.steady.proxmox.plugins.module_utils._cluster import kinds
from tests.docs.pages import blocks
from tests.support.ansible import ROOT
from tests.support.doctor import Advice
from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal
from tests.support.pveum import Account


def test_the_folders_that_it_lists_exist():
    listed = re.findall(r"(?m)^( *)([\w/]+/) ", blocks("docs/architecture.md", "text")[0])
    folders, parent = [], ROOT
    for indent, name in listed:
        folders.append((parent if indent else ROOT) / name)
        parent = parent if indent else folders[-1]
    assert len(folders) > 10
    assert [folder for folder in folders if not folder.is_dir()] == []


def test_the_worked_aspect_needs_only_its_line_in_the_list(run, sim, monkeypatch):
    source = blocks("docs/architecture.md", "python")[0]
    example = types.ModuleType("example")
    example.__package__ = f"{definitions.__package__.rpartition('.')[0]}._guest.aspects.macfilter"
    monkeypatch.setitem(sys.modules, "example", example)
    exec(source, vars(example))
    monkeypatch.setattr(execute, "STAGES", (*execute.STAGES, example.MACFILTER))
    for module in ("guest", "guest_plan"):
        monkeypatch.setitem(definitions.MODULES[module].spec, "macfilter", example.OPTIONS["macfilter"])

    add_vm(sim, 9000, "tpl", template=True)
    result = converges(run, "guest", name="web", clone={"source": "tpl"}, macfilter=False)
    assert changes(result)["macfilter"] == ("true", "false")
    assert str(sim.firewall(100)["options"]["macfilter"]) == "0"

    advice = Advice(run, {"web": {"macfilter": True}}, **Account(sim, "token").options)
    assert "VM.Config.Network" in {privilege for privilege, _ in advice.lacks}


def test_the_worked_kind_needs_only_its_place_in_the_list(run, sim, monkeypatch, request):
    example = types.ModuleType("example")
    example.__package__ = kinds.__package__
    exec(blocks("docs/architecture.md", "python")[1], vars(example))
    kinds.KINDS.insert(0, example.STORAGES)
    request.addfinalizer(lambda: kinds.KINDS.remove(example.STORAGES))
    monkeypatch.setitem(definitions.MODULES["cluster"].spec, "storages", {"type": "raw"})

    result = converges(run, "cluster", storages={"shared": {"content": ["iso", "images"], "nodes": ["pve2"]}})
    assert changes(result)["storages.shared.nodes"] == (None, "pve2")
    assert set(sim.cluster.storages.by_name["shared"].content) == {"images", "iso"}
    assert "cannot change it" in refusal(run, "cluster", storages={"local": {"path": "/srv"}})
    assert "needs type" in refusal(run, "cluster", storages={"new": {"path": "/srv"}})
