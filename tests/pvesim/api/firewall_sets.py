"""Firewall aliases and IP sets (firewall-sets.txt; API2/Firewall/Aliases.pm and IPSet.pm)."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from ..call import Call
from ..digests import check_digest
from ..errors import ApiError, bad_parameters
from ..firewall import Firewall, Row, commented
from ..schema import firewall as schema
from ..schema.fields import BOOL, TEXT, needed, one_of
from .firewall_rules import DIGEST, on_both, scope_of, with_digest

NAMED = {"name": needed(schema.SET_NAME)}
RENAME = {"rename": schema.SET_NAME, **DIGEST}
ALIAS = {**NAMED, "cidr": schema.NETWORK, "comment": TEXT}
MEMBER = {**NAMED, "cidr": schema.MEMBER}
ENTRY = {**MEMBER, "comment": TEXT, "nomatch": BOOL}


def _without_full_prefix(cidr: str) -> str:
    return cidr.removesuffix("/128" if ":" in cidr else "/32")


def _aliases(call: Call) -> list[Row]:
    return [row for _, row in sorted(scope_of(call).own.aliases.items())]


def _store_alias(call: Call, name: str) -> None:
    cidr = _without_full_prefix(call.params["cidr"])
    row = {"name": name, "cidr": cidr, "ipversion": 6 if ":" in cidr else 4}
    scope_of(call).own.aliases[name.lower()] = commented(row, call.params.get("comment"))


@on_both("GET", "aliases")
def aliases(call: Call) -> Any:
    return with_digest(_aliases(call))


@on_both("POST", "aliases", ALIAS)
def create_alias(call: Call) -> None:
    if (name := call.params["name"]).lower() in scope_of(call).own.aliases:
        raise bad_parameters({"name": f"alias '{name}' already exists"})
    _store_alias(call, name)


@on_both("GET", "aliases/{name}", NAMED)
def read_alias(call: Call) -> Any:
    if not (row := scope_of(call).own.aliases.get(call.where["name"].lower())):
        raise bad_parameters({"name": "no such alias"})
    return dict(row)


@on_both("PUT", "aliases/{name}", {**ALIAS, **RENAME})
def update_alias(call: Call) -> None:
    check_digest(_aliases(call), call.params.get("digest"))
    read_alias(call)
    stored, name = scope_of(call).own.aliases, call.where["name"]
    if (new := call.params.get("rename", name)).lower() != name.lower():
        if new.lower() in stored:
            raise bad_parameters({"name": f"alias '{new}' already exists"})
        del stored[name.lower()]
        name = new
    _store_alias(call, name)


@on_both("DELETE", "aliases/{name}", {**NAMED, **DIGEST})
def delete_alias(call: Call) -> None:
    check_digest(_aliases(call), call.params.get("digest"))
    scope_of(call).own.aliases.pop(call.where["name"].lower(), None)


def _sets(file: Firewall) -> list[Row]:
    return [commented({"name": name}, file.comments["ipset"].get(name)) for name in sorted(file.ipsets)]


@on_both("GET", "ipset")
def ipsets(call: Call) -> Any:
    return with_digest(_sets(scope_of(call).own))


@on_both("POST", "ipset", {**NAMED, **RENAME, "comment": TEXT})
def create_ipset(call: Call) -> None:
    """The name is compared as sent, and read back in lower case."""
    file, name, former = scope_of(call).own, call.params["name"], call.params.get("rename")
    comments = file.comments["ipset"]
    if former:
        check_digest(_sets(file), call.params.get("digest"))
        if former not in file.ipsets:
            raise bad_parameters({"name": f"IPSet '{former}' does not exist"})
    if name in file.ipsets and name != former:
        raise bad_parameters({"name": f"IPSet '{name}' {'does already exist' if former else 'already exists'}"})
    file.ipsets.setdefault(name.lower(), file.ipsets.pop(former or "", {}))
    comments.setdefault(name.lower(), call.params.get("comment", comments.pop(former or "", "")))


def _members(call: Call) -> dict[str, Row]:
    if (members := scope_of(call).own.ipsets.get(call.where["name"])) is None:
        raise ApiError(f"no such IPSet '{call.where['name']}'")
    return members


def _entries(call: Call) -> list[Row]:
    rows = []
    for cidr, row in sorted(_members(call).items()):
        is_broken = (alias := schema.ALIAS.fullmatch(cidr)) and not scope_of(call).alias(cidr)
        rows.append({**row, "errors": {"cidr": f"no such alias '{alias[2]}'"}} if alias and is_broken else row)
    return rows


def _store_entry(call: Call, cidr: str) -> None:
    row = {"cidr": cidr, "nomatch": 1} if call.flag("nomatch") else {"cidr": cidr}
    _members(call)[cidr] = commented(row, call.params.get("comment"))


@on_both("GET", "ipset/{name}", NAMED)
def entries(call: Call) -> Any:
    return with_digest(_entries(call))


@on_both("DELETE", "ipset/{name}", {**NAMED, "force": BOOL})
def delete_ipset(call: Call) -> None:
    file, name = scope_of(call).own, call.where["name"]
    if _members(call) and not call.flag("force"):
        raise ApiError(f"IPSet '{name}' is not empty")
    del file.ipsets[name], file.comments["ipset"][name]


@on_both("POST", "ipset/{name}", ENTRY)
def create_entry(call: Call) -> None:
    members, cidr = _members(call), call.params["cidr"]
    is_everything = re.search(r"/0+$", cidr)
    if alias := schema.ALIAS.fullmatch(cidr):
        if not scope_of(call).alias(cidr):
            raise ApiError(f"no such alias '{alias[2]}'")
    elif "/" in cidr and not is_everything:
        cidr = _without_full_prefix(str(ipaddress.ip_network(cidr, strict=False)))
    if cidr in members:
        raise bad_parameters({"cidr": f"address '{cidr}' already exists"})
    if is_everything:
        raise bad_parameters({"cidr": "a zero prefix is not allowed in ipset entries"})
    _store_entry(call, cidr)


@on_both("GET", "ipset/{name}/{cidr}", MEMBER)
def read_entry(call: Call) -> Any:
    if not (row := next((row for row in entries(call) if row["cidr"] == call.where["cidr"]), None)):
        raise bad_parameters({"cidr": "no such IP/Network"})
    return row


@on_both("PUT", "ipset/{name}/{cidr}", {**ENTRY, **DIGEST})
def update_entry(call: Call) -> None:
    check_digest(_entries(call), call.params.get("digest"))
    _store_entry(call, read_entry(call)["cidr"])


@on_both("DELETE", "ipset/{name}/{cidr}", {**MEMBER, **DIGEST})
def delete_entry(call: Call) -> None:
    check_digest(_entries(call), call.params.get("digest"))
    _members(call).pop(call.where["cidr"], None)


@on_both("GET", "refs", {"type": one_of("alias ipset")})
def references(call: Call) -> Any:
    scope, rows = scope_of(call), []
    for label, file in [("dc", scope.cluster), *([("guest", scope.own)] if "vmid" in call.where else [])]:
        rows += [{**row, "type": "ipset", "ref": f"+{row['name']}", "scope": label} for row in _sets(file)]
        for name, alias in file.aliases.items():
            rows.append(commented({"type": "alias", "name": name, "ref": name, "scope": label}, alias.get("comment")))
    visible = [name for name, path in scope.cluster.sdn_sets.items() if call.may(path, "SDN.Audit", "SDN.Allocate")]
    rows += [{"type": "ipset", "name": name, "ref": f"+{name}", "scope": "sdn"} for name in visible]
    return [row for row in rows if call.params.get("type", row["type"]) == row["type"]]
