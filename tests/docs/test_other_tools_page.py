"""What docs/integrate/other-tools.md sends people to exists."""

import re

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._model.guest_types import CT, VM, row
from tests.support.ansible import ROOT

ROWS = [
    line.split("|")[1:-1]
    for line in (ROOT / "docs/integrate/other-tools.md").read_text().splitlines()
    if line[:2] == "| "
]


def exists(option, key):
    spec = MODULES["guest_plan"].spec
    if option == "config" and key:
        return bool(row(VM.settings, key) or row(CT.settings, key))
    if option == "disks" and key:
        return key == "cloudinit" or VM.is_slot(key) or CT.is_slot(key)
    return option in spec and (not key or key in spec[option]["options"])


def test_every_variable_and_key_exists():
    named = [pair for cells in ROWS for pair in re.findall(r"`guest_(\w+)\.?(\w*)", cells[-1])]
    unchanged = [cells[0] for cells in ROWS if "the same key" in cells[-1]]
    named += [("config", key) for cell in unchanged for key in re.findall(r"`(\w+)`", cell)]
    assert len(named) > 100
    assert [pair for pair in named if not exists(*pair)] == []
