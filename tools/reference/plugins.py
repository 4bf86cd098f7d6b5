"""The pages of the modules and the role, each as a list of Markdown blocks."""

from __future__ import annotations

from collections.abc import Iterator

import yaml

from ansible_collections.steady.proxmox.plugins.inventory import guests
from tools.reference.markdown import code, codes, paragraphs, prose, table
from tools.reference.sources import Doc, fragment, inventory_doc, module_doc, module_names, module_source, role_doc

_CONNECTION = "steady.proxmox.connection"


def index_page() -> list[str]:
    rows = [
        ("[The role `guest`](role-guest.md)", role_doc()["short_description"]),
        ("[The inventory plugin `guests`](inventory-guests.md)", inventory_doc()["short_description"]),
        ("[VM keys](vm-keys.md)", "Every setting and disk option of a VM"),
        ("[Container keys](ct-keys.md)", "Every setting and volume option of a container"),
        ("[Connection](connection.md)", "The options that every module takes"),
        *((f"[`{name}`]({name}.md)", module_doc(name)["short_description"]) for name in module_names()),
    ]
    return ["# Reference", table(("Page", "Subject"), rows)]


def connection_page() -> list[str]:
    doc = fragment(_CONNECTION)
    return [
        "# Connection",
        "Every module takes these options. Give them once in `module_defaults`, under `group/steady.proxmox.all`.",
        _options(doc["options"]),
        f"Requirements: {', '.join(doc['requirements'])}.",
        *_notes(doc),
    ]


def role_page() -> list[str]:
    doc = role_doc()
    rows = [(code(name), prose(option["description"])) for name, option in doc["options"].items()]
    return ["# The role `steady.proxmox.guest`", *paragraphs(doc["description"]), table(("Variable", "Meaning"), rows)]


def inventory_page() -> list[str]:
    doc = inventory_doc()
    return [
        "# The inventory plugin `steady.proxmox.guests`",
        *paragraphs(doc["description"]),
        "## Options",
        "Besides those of the [connection](connection.md), it takes Ansible's usual options for constructed groups "
        "(`compose`, `groups`, `keyed_groups`, `strict`) and for the cache (`cache`, `cache_plugin`, "
        "`cache_connection`, `cache_timeout`). `ansible-doc -t inventory steady.proxmox.guests` describes those.",
        _options(doc["options"]),
        "## Examples",
        f"```yaml{guests.EXAMPLES}```",
        "## Notes",
        "\n".join(f"- {note}" for note in paragraphs(doc["notes"])),
    ]


def module_page(name: str) -> list[str]:
    doc, source = module_doc(name), module_source(name)
    shared = fragment(_CONNECTION)["options"]
    support = ", ".join(f"{code(key)} {value['support']}" for key, value in sorted(doc["attributes"].items()))
    results = [
        (code(key), _type(value), prose(value.get("returned", "")), prose(value["description"]))
        for key, value in _flat(yaml.safe_load(source.RETURN), "contains")
    ]
    return [
        f"# `steady.proxmox.{name}`",
        f"{doc['short_description']}.",
        *paragraphs(doc["description"]),
        f"Support: {support}.",
        "## Options",
        "Besides those of the [connection](connection.md):",
        _options({key: doc["options"][key] for key in sorted(doc["options"]) if key not in shared}),
        "## Examples",
        f"```yaml{source.EXAMPLES}```",
        *_notes(doc),
        "## Results",
        table(("Key", "Type", "Returned", "Meaning"), results),
    ]


def _notes(doc: Doc) -> list[str]:
    return ["## Notes", "\n".join(f"- {note}" for note in paragraphs(doc["notes"]))] if "notes" in doc else []


def _options(options: Doc) -> str:
    rows = [
        (code(name), _type(option), _default(option), prose(option["description"]))
        for name, option in _flat(options, "suboptions")
    ]
    return table(("Option", "Type", "Default", "Meaning"), rows)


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
