"""Turns the guests that guest_info returns into the files of an inventory."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from ...module_utils._ansible.definitions import MODULES
from ...module_utils._model.values import ABSENT
from ..inventory.observed_hosts import GROUP
from ..masking import is_masked
from .hosts_file import HostsFile

HEADER = "# Exported by steady.proxmox, format version 1.\n"
_RESERVED = ("all", "ungrouped", GROUP, "localhost", "127.0.0.1")
# Ansible would read the variables of a host `web.yml` from the file of the host `web`.
_FILE_ENDINGS = (".yml", ".yaml", ".json")
_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
_NOT_TEXT_TO_OTHER_PARSERS = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?|0o[0-7]+|[yYnN]")

_SCALARS = ("type", "vmid", "name", "node", "pool", "owner", "build", "allow_inactive_firewall")
_FIRST = ("disks", "config", "extra_config")
_OPTIONS = MODULES["guest"].spec

Info = Mapping[str, Any]


def inventory_files(
    guests: list[dict[str, Any]], earlier: HostsFile | None = None, vmids: Mapping[str, int] | None = None
) -> dict[str, str]:
    """Return the text of each file, by its path in the inventory's folder.

    `earlier` is the hosts.yml that is already there, and `vmids` has the vmid of each of its hosts.
    """
    hosts = by_host_name([guest for guest in guests if not _has_masked_identity(guest)], vmids or {})
    listing = f"---\n{HEADER}{dump({GROUP: {'hosts': dict.fromkeys(sorted(hosts, key=str.lower))}})}"
    files = {f"host_vars/{host}.yml": _host_vars(host, guest) for host, guest in hosts.items()}
    return {"hosts.yml": earlier.with_members(GROUP, hosts) if earlier else listing, **files}


def masked_parts(guests: list[dict[str, Any]]) -> Iterator[str]:
    """Yield the guests and values that `inventory_files` leaves out because Ansible has masked them."""
    for guest in guests:
        subject = f"{guest['type']} {guest['vmid']}"
        if _has_masked_identity(guest):
            yield subject
        else:
            yield from (f"{name} of {subject}" for name in _variables(guest)[1])


def unclaimed_volumes(guest: Info) -> Iterator[str]:
    """Yield a phrase for each volume that is left undeclared, so that `apply` neither replaces nor attaches it."""
    for slot, volume in guest.get("borrowed", {}).items():
        if slot not in guest["disks"] and not slot.startswith("unused"):
            yield f"{slot} ({volume}), because Kubernetes plugs it in and out"
    for slot, volume in guest.get("owner_unknown", {}).items():
        if slot in guest["disks"]:
            yield f"the size of {slot} ({volume}), because this login cannot tell whether it is the guest's own"


def _has_masked_identity(guest: Info) -> bool:
    return is_masked([guest[key] for key in ("vmid", "name", "type", "state")])


def by_host_name(guests: list[dict[str, Any]], vmids: Mapping[str, int]) -> dict[str, Info]:
    """Return the guests by host name. A guest keeps the host that `vmids` gives it, and never takes another's.

    A name that is shared, taken or unfit gets the vmid appended. Case is ignored, as some file systems ignore it.
    """
    known = {vmid: host for host, vmid in vmids.items()}
    hosts: dict[str, Info] = {known[guest["vmid"]]: guest for guest in guests if guest["vmid"] in known}
    new = [guest for guest in guests if guest["vmid"] not in known]
    taken = Counter([*_RESERVED, *map(str.lower, vmids), *((guest["name"] or "").lower() for guest in new)])
    for guest in sorted(new, key=lambda guest: guest["vmid"]):
        name = guest["name"] or ""
        host = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip(".-")[:200]
        if not host or host != name or taken[host.lower()] > 1 or host.endswith(_FILE_ENDINGS):
            host = f"{host or guest['type']}-{guest['vmid']}"
            while host.lower() in taken:
                host += f"-{guest['vmid']}"
            taken[host.lower()] = 1
        hosts[host] = guest
    return hosts


def _host_vars(host: str, guest: Info) -> str:
    """Return the text of a guest's file in host_vars."""
    variables, masked = _variables(guest)
    if guest["name"] in (None, host):
        variables.pop("guest_name", None)
    notes = [f"Left out, because it contains the secret of the login: {name}" for name in masked]
    notes += [f"Left out: {part}" for part in unclaimed_volumes(guest)]
    if guest["pending"]:
        notes.append(f"Written as they will be after the next restart: {', '.join(guest['pending'])}")
    # The power state is only a comment: it may be temporary, and the next apply would enforce it.
    power = "" if guest["state"] == "template" else f"# guest_state: {guest['state']}\n"
    remarks = "".join(f"# {note}\n" for note in notes)
    short = {name: value for name, value in variables.items() if not isinstance(value, dict)}
    sections = [dump({name: value}) for name, value in variables.items() if name not in short]
    return "\n".join([f"---\n{HEADER}{remarks}{dump(short)}{power}", *sections])


def _variables(guest: Info) -> tuple[dict[str, Any], list[str]]:
    """Return the role's variables for a guest, and the names of those left out because they are masked."""
    found = {key: guest[key] for key in _SCALARS if guest.get(key)}
    if guest["pool"] == ABSENT:  # a pool of that name cannot be declared
        del found["pool"]
    if guest["state"] == "template":
        found["state"] = "template"
    masked = [key for key, value in found.items() if is_masked(value)]
    found = {key: value for key, value in found.items() if key not in masked}
    sections = [key for key in guest if key in _OPTIONS and isinstance(guest[key], Mapping)]
    for section in sorted(sections, key=_section_order):
        entries = _without_identity(guest[section])
        masked += [key for key, value in entries.items() if is_masked(value)]
        found[section] = {key: value for key, value in entries.items() if not is_masked(value)}
    return {f"guest_{key}": value for key, value in found.items() if value}, masked


def _section_order(section: str) -> int:
    return _FIRST.index(section) if section in _FIRST else len(_FIRST)


def _without_identity(entries: Info) -> dict[str, Any]:
    """Return the settings without vmgenid and the SMBIOS uuid.

    Proxmox renews these on a restore or rollback, and a copied file must not give them to a second guest.
    """
    kept = {key: value for key, value in entries.items() if key not in ("vmgenid", "smbios1")}
    smbios = entries.get("smbios1")
    if isinstance(smbios, Mapping) and set(smbios) - {"uuid"}:
        kept["smbios1"] = {name: value for name, value in smbios.items() if name != "uuid"}
    return kept


class _Dumper(yaml.SafeDumper):
    """A YAML dumper whose output is easy to edit by hand."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indent lists too, as yamllint expects."""
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        """Write repeated values in full, not as aliases."""
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    """Return a node that every parser reads back as this text. Text that looks like Jinja is tagged !unsafe."""
    if not text.replace("\n", "").isprintable() or text.endswith("\n"):
        style: str | None = '"'
    elif "\n" in text:
        style = "|"
    else:
        style = "'" if _NOT_TEXT_TO_OTHER_PARSERS.fullmatch(text) else None
    return dumper.represent_scalar("!unsafe" if _JINJA.search(text) else "tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    is_short = len(str(items)) < 80
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)
_Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def dump(data: Info) -> str:
    """Return YAML that Ansible reads back as this data, without templating any of its text."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
