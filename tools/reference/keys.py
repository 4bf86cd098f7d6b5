"""The page of a guest type's settings and disk options, from the key tables."""

from __future__ import annotations

from collections import defaultdict

from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared.config.settings import REFUSED
from ansible_collections.steady.proxmox.plugins.module_utils._model.guest_types import VM, GuestType, spans
from ansible_collections.steady.proxmox.plugins.module_utils._model.records import Field, Record
from tools.reference.markdown import code, codes, table

_LEGEND = """\
- **Default** is the value that applies while the key is not set. Declaring it for such a key changes nothing.
- **root only** keys can be changed only by `root@pam`, logged in with a password. An API token is not enough.
- **fixed** values are set when the guest or volume is created, and cannot be changed later.
- **generated** values are chosen by Proxmox. They are kept if you declare the key as text and leave them out."""

# These cases depend on a key's value, so the key tables cannot mark them.
_ALSO_ROOT_ONLY = {
    "vm": "a `usbN` or `hostpciN` with a `host` device or a `romfile`, a `serialN` other than `socket`, "
    "and a disk with `path` or an `import_from` that is a path",
    "ct": "`features` other than `nesting`, all `features` of a privileged container, and a mount point with `path`",
}


def keys_page(guest_type: GuestType) -> list[str]:
    """Return the Markdown blocks of the page that lists a guest type's keys."""
    settings = dict(sorted(guest_type.settings.items()))
    return [
        f"# The keys of a {guest_type.noun}",
        "These are the keys of `config` and `disks`. See [declaring a guest](../start/declaring.md) "
        "and "
        "[disks](../change/disks.md) for how to write them.",
        _LEGEND,
        f"These values are root only as well: {_ALSO_ROOT_ONLY[guest_type.name]}.",
        "## Settings",
        table(
            ("Key", "Value", "Default", "Notes"),
            [
                (_span(span), _value(key, settings[key]), _default(settings[key]), _notes(settings[key]))
                for key, span in spans(settings).items()
            ],
        ),
        "## Sub-options",
        *(block for key, field in settings.items() for block in _sub_options(key, field)),
        "## Disk options",
        *_disk_options(guest_type),
        "## Refused keys",
        "`config` refuses disk slots, which belong in `disks`, and the following keys.",
        _refused(),
    ]


def _span(span: str) -> str:
    return " to ".join(map(code, span.split(" to ")))


def _heading(key: str) -> str:
    return key.replace("[n]", "N")


def _value(key: str, field: Field) -> str:
    record = field.kind
    if not isinstance(record, Record):
        return record.description
    alone = f"{record.field(record.bare).kind.description}; or " if record.bare and not record.device else ""
    return f"{alone}[sub-options](#{_heading(key).lower()})"


def _default(field: Field) -> str:
    return "" if field.default is None else code(field.kind.show(field.default))


def _notes(field: Field, record: Record | None = None, name: str = "") -> str:
    aliases = [alias for alias, meant in record.aliases.items() if meant == name] if record else []
    notes = {
        "its name may be left out": record and record.bare == name,
        ("required" if record else "cannot be removed"): field.required and not (record and field.default),
        "generated": field.generated,
        "fixed": field.fixed,
        "root only": field.root_only,
        f"Proxmox VE {field.since} and later": field.since,
        f"up to Proxmox VE {field.until}": field.until,
        f"also spelled {codes(aliases)}": aliases,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def _sub_options(key: str, field: Field) -> list[str]:
    record = field.kind
    if not isinstance(record, Record):
        return []
    rows = [
        (code(name), part.kind.description, _default(part), _notes(part, record, name))
        for name, part in record.fields.items()
    ]
    return [f"### {_heading(key)}", table(("Sub-option", "Value", "Default", "Notes"), rows)]


def _disk_options(guest_type: GuestType) -> list[str]:
    holders: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for slot, field in guest_type.slots.items():
        record = field.kind
        for name, option in record.fields.items() if isinstance(record, Record) else ():
            notes = _notes(option, guest_type.record(slot.replace("[n]", "0")), name)
            holders[code(name), option.kind.description, _default(option), notes].append(_heading(slot))
    rows = [(name, codes(slots), *rest) for (name, *rest), slots in sorted(holders.items(), key=_name)]
    cloudinit = " The entry `cloudinit` stands for the cloud-init drive." if guest_type is VM else ""
    return [
        f"The slots are {', '.join(map(_span, spans(guest_type.slots).values()))}.{cloudinit}",
        "Besides [the common keys](../change/disks.md), such as `size`, `storage` and `state`, an entry takes:",
        table(("Option", "Slots", "Value", "Default", "Notes"), rows),
    ]


def _name(row: tuple[tuple[str, ...], list[str]]) -> str:
    return row[0][0].strip("`")


def _refused() -> str:
    keys = defaultdict(list)
    for key, reason in REFUSED.items():
        keys[reason].append(key)
    return table(
        ("Key", "Error message"), [(codes(names), reason.replace("*", "\\*")) for reason, names in keys.items()]
    )
