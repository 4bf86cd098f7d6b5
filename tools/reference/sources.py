"""Reads the documentation of the modules and the role."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import Any

import yaml

from ansible_collections.steady.proxmox.plugins.inventory import guests
from tools import ROOT

Doc = dict[str, Any]


def module_names() -> list[str]:
    return sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("[a-z]*.py"))


def module_source(name: str) -> ModuleType:
    return import_module(f"ansible_collections.steady.proxmox.plugins.modules.{name}")


def fragment(name: str) -> Doc:
    """`name` is `steady.proxmox.FILE` or `steady.proxmox.FILE.PART`."""
    file, _, part = name.removeprefix("steady.proxmox.").partition(".")
    source = import_module(f"ansible_collections.steady.proxmox.plugins.doc_fragments.{file}")
    return yaml.safe_load(getattr(source.ModuleDocFragment, part.upper() or "DOCUMENTATION"))


def module_doc(name: str) -> Doc:
    """With the options and attributes of its fragments."""
    doc = yaml.safe_load(module_source(name).DOCUMENTATION)
    parts = [*map(fragment, doc["extends_documentation_fragment"]), doc]
    for section in ("options", "attributes"):
        doc[section] = {key: value for part in parts for key, value in part.get(section, {}).items()}
    return doc


def inventory_doc() -> Doc:
    """Without its fragments."""
    return yaml.safe_load(guests.DOCUMENTATION)


def role_doc() -> Doc:
    specs = ROOT / "roles" / "guest" / "meta" / "argument_specs.yml"
    return yaml.safe_load(specs.read_text(encoding="utf-8"))["argument_specs"]["main"]
