"""The pages of the modules and the role, each as a list of Markdown blocks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import yaml

from ansible_collections.steady.proxmox.plugins.inventory import guests
from tools.reference.markdown import code, codes, described_table, paragraphs, prose, sections, table
from tools.reference.sources import Doc, fragment, inventory_doc, module_doc, module_names, module_source, role_doc

_CONNECTION = "steady.proxmox.connection"


def index_page() -> list[str]:
    """Return the list of all pages."""
    rows = [
        ("[The playbooks](playbooks.md)", "Each playbook, and the variables that control a run"),
        ("[The role `guest`](role-guest.md)", role_doc()["short_description"]),
        ("[The inventory plugin `guests`](inventory-guests.md)", inventory_doc()["short_description"]),
        ("[VM keys](vm-keys.md)", "Every setting and disk option of a VM"),
        ("[Container keys](ct-keys.md)", "Every setting and volume option of a container"),
        ("[Connection](connection.md)", "The options that every module takes"),
        *((f"[`{name}`]({name}.md)", module_doc(name)["short_description"]) for name in module_names()),
    ]
    return ["# Reference", table(("Page", "Subject"), rows)]


def connection_page() -> list[str]:
    """Return the page of the options that all modules share."""
    doc = fragment(_CONNECTION)
    return [
        "# Connection",
        "Every module takes these options. Give them once in `module_defaults`, under `group/steady.proxmox.all`.",
        f"Requirements: {', '.join(doc['requirements'])}.",
        "## Options",
        *_options(doc["options"]),
        *_notes(doc),
    ]


def role_page() -> list[str]:
    """Return the page of the role's variables."""
    doc = role_doc()
    rows = [(name, option["description"]) for name, option in doc["options"].items()]
    introduction, topics = sections(doc["description"])
    return [
        "# The role `steady.proxmox.guest`",
        *introduction,
        "The [playbooks](playbooks.md) read these variables too, and have more of their own.",
        "## Variables",
        *described_table(("Variable", "Meaning"), rows),
        "## Notes",
        *topics,
    ]


def inventory_page() -> list[str]:
    """Return the page of the inventory plugin."""
    doc = inventory_doc()
    introduction, topics = sections(doc["description"])
    return [
        "# The inventory plugin `steady.proxmox.guests`",
        *introduction,
        "## Options",
        "The plugin also takes the [connection options](connection.md), and Ansible's options for constructed groups "
        "(`compose`, `groups`, `keyed_groups`, `strict`) and for the cache (`cache`, `cache_plugin`, "
        "`cache_connection`, `cache_timeout`). `ansible-doc -t inventory steady.proxmox.guests` describes those.",
        *_options(doc["options"]),
        "## Examples",
        f"```yaml{guests.EXAMPLES}```",
        "## Notes",
        *topics,
        *chain(*sections(doc["notes"])),
    ]


def module_page(name: str) -> list[str]:
    """Return the page of one module."""
    doc, source = module_doc(name), module_source(name)
    shared = fragment(_CONNECTION)["options"]
    support = ", ".join(f"{code(key)} ({value['support']})" for key, value in sorted(doc["attributes"].items()))
    results = [
        (key, _type(value), prose(value.get("returned", "")), value["description"])
        for key, value in _flat(yaml.safe_load(source.RETURN), "contains")
    ]
    return [
        f"# `steady.proxmox.{name}`",
        f"{doc['short_description']}.",
        *paragraphs(doc["description"]),
        f"Ansible features: {support}.",
        "## Options",
        "The module also takes the [connection options](connection.md).",
        *_options({key: doc["options"][key] for key in sorted(doc["options"]) if key not in shared}),
        "## Examples",
        f"```yaml{source.EXAMPLES}```",
        *_notes(doc),
        "## Results",
        *described_table(("Key", "Type", "Returned", "Meaning"), results),
    ]


def _notes(doc: Doc) -> list[str]:
    return ["## Notes", *chain(*sections(doc["notes"]))] if "notes" in doc else []


def _options(options: Doc) -> list[str]:
    rows = [(name, _type(each), _default(each), each["description"]) for name, each in _flat(options, "suboptions")]
    return described_table(("Option", "Type", "Default", "Meaning"), rows)


def _flat(entries: Doc, nested: str, prefix: str = "") -> Iterator[tuple[str, Doc]]:
    for name, entry in entries.items():
        yield prefix + name, entry
        yield from _flat(entry.get(nested, {}), nested, f"{prefix}{name}.")


def _type(entry: Doc) -> str:
    if "choices" in entry:
        return codes(entry["choices"])
    return f"list of {entry['elements']}" if "elements" in entry else entry["type"]


def _default(option: Doc) -> str:
    return "required" if option.get("required") else code(option["default"]) if "default" in option else ""
