"""The documentation of the modules, the inventory plugin, the role and the playbooks, as parsed YAML."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import yaml

from ansible_collections.steady.proxmox.plugins.inventory import guests
from tools import ROOT

Doc = dict[str, Any]


def module_names() -> list[str]:
    """Return the short names of the collection's modules, sorted."""
    return sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("[a-z]*.py"))


def module_source(name: str) -> ModuleType:
    """Import a module by its short name, to read its DOCUMENTATION, EXAMPLES and RETURN."""
    return import_module(f"ansible_collections.steady.proxmox.plugins.modules.{name}")


@cache
def fragment(name: str) -> Doc:
    """Return the documentation fragment `steady.proxmox.FILE` or `steady.proxmox.FILE.PART`."""
    file, _, part = name.removeprefix("steady.proxmox.").partition(".")
    source = import_module(f"ansible_collections.steady.proxmox.plugins.doc_fragments.{file}")
    return yaml.safe_load(getattr(source.ModuleDocFragment, part.upper() or "DOCUMENTATION"))


@cache
def module_doc(name: str) -> Doc:
    """Return a module's documentation, including the options and attributes of its fragments."""
    doc = yaml.safe_load(module_source(name).DOCUMENTATION)
    parts = [*map(fragment, doc["extends_documentation_fragment"]), doc]
    for section in ("options", "attributes"):
        doc[section] = {key: value for part in parts for key, value in part.get(section, {}).items()}
    return doc


def inventory_doc() -> Doc:
    """Return the inventory plugin's documentation, without its fragments."""
    return yaml.safe_load(guests.DOCUMENTATION)


def playbooks_doc() -> Doc:
    """Return the descriptions of the playbooks and their variables, for which Ansible has no format of its own."""
    return yaml.safe_load((ROOT / "tools" / "reference" / "run_variables.yml").read_text(encoding="utf-8"))


def role_doc() -> Doc:
    """Return the role's argument spec."""
    specs = ROOT / "roles" / "guest" / "meta" / "argument_specs.yml"
    return yaml.safe_load(specs.read_text(encoding="utf-8"))["argument_specs"]["main"]
