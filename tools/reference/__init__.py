"""The generator of docs/reference. `make docs` runs it."""

from __future__ import annotations

from ansible_collections.steady.proxmox.plugins.module_utils._model.guest_types import CT, VM
from tools import ROOT
from tools.reference.keys import keys_page
from tools.reference.playbooks import playbooks_page
from tools.reference.plugins import connection_page, index_page, inventory_page, module_page, role_page
from tools.reference.sources import module_names

FOLDER = ROOT / "docs" / "reference"
_NOTICE = "<!-- Written by `make docs` from the source. Do not edit. -->"


def pages() -> dict[str, str]:
    """Return the text of each page, by file name."""
    blocks = {
        "README": index_page(),
        "connection": connection_page(),
        "playbooks": playbooks_page(),
        "role-guest": role_page(),
        "inventory-guests": inventory_page(),
        "vm-keys": keys_page(VM),
        "ct-keys": keys_page(CT),
        **{name: module_page(name) for name in module_names()},
    }
    return {f"{name}.md": "\n\n".join([_NOTICE, *page]) + "\n" for name, page in blocks.items()}
