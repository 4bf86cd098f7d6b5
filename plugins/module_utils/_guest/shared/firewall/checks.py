"""What Proxmox would refuse halfway, or accept to no effect, found before the first write."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ...._model.errors import Refusal, Refusals, about, listed, suggestion
from .addresses import ALIAS, SDN, Reference, check_addresses, name_in, reference
from .macros import check_macro
from .parts import Parts, of_cluster
from .protocols import ICMP_TYPES, ICMP_VERSIONS, PROTOCOLS, SERVICES, WITH_PORTS
from .rules import SIDES, Rule, meaning
from .sets import Sets
from .spec import Contents, DeclaredRules, about_rule

_MOST_PORTS = 15


class Checks(ABC):
    """The checks of declared rules and sets, which add to `refusals`. Subclasses serve a guest and the cluster."""

    def __init__(self, parts: Parts, spec: Contents, refusals: Refusals) -> None:
        self._parts, self._sets, self._refusals = parts, Sets(parts, spec), refusals
        self._cluster = parts.draft.cluster

    @abstractmethod
    def _check_interface(self, name: str) -> None:
        """Refuse a rule's iface."""

    @abstractmethod
    def _check_group(self, name: str) -> None:
        """Refuse a security group that will not exist."""

    @abstractmethod
    def _foreign(self, named: Reference, text: str) -> str:
        """Resolve the name of a set or alias that is not this firewall's own, or refuse it."""

    def _identity(self, rule: Rule) -> Hashable:
        """Return a value that is equal for two rules that mean the same."""
        return meaning(rule)

    def rules(self, part: str, declared: DeclaredRules) -> list[Rule]:
        """Return the declared rules as Proxmox will store them. A rule that exists already is not checked again."""
        held = {self._identity(rule): rule for rule in self._parts.rules_in(part)}
        rules = []
        for index, rule in enumerate(declared.rules):
            with self._refusals.apart(), about_rule(declared.subject, index):
                rules.append(held.get(self._identity(rule)) or self._checked(rule, declared.blank_limits[index]))
        return rules

    def entries(self) -> None:
        """Refuse a set's new entries that name an alias which will not exist."""
        for own in (own for own in self._sets.changing() if own.kind != ALIAS):
            held = {entry["cidr"].lower() for entry in self._parts.ipset(own.name) or ()}
            for entry in self._sets.final_set(own.name) or ():
                named = reference(entry["cidr"])
                if named and entry["cidr"].lower() not in held:
                    with self._refusals.apart(f"firewall.ipsets.{own.name}"):
                        self._resolved(entry["cidr"])

    def _checked(self, rule: Rule, blank_limit: str | None) -> Rule:
        """Return a new rule as Proxmox will store it. Raises Refusal."""
        if blank_limit:
            raise Refusal(
                f"{blank_limit} is blank, so the rule would match any. Give it a value. "
                f"If any is meant, leave it out, or write {blank_limit}: absent."
            )
        if "iface" in rule:
            with about("iface"):
                self._check_interface(rule["iface"])
        if rule["type"] == "group":
            with about("action"):
                self._check_group(rule["action"])
            return rule
        versions = {_check_protocol(rule)}
        for side in [side for side in SIDES if side in rule]:
            with about(side):
                rule = {**rule, side: self._resolved(rule[side])}
                versions.add(self._version(rule[side]))
        if {4, 6} <= versions:
            raise Refusal("mixes IPv4 and IPv6 in its source, dest and proto. Write a rule for each.")
        return {**rule, "macro": self._macro(rule["macro"])} if "macro" in rule else rule

    def _macro(self, name: str) -> str:
        """Return the cluster's spelling of a macro."""
        rows = of_cluster(self._cluster, "macros")
        names = {row["macro"].lower(): str(row["macro"]) for row in rows or ()}
        if rows is None or name.lower() in names:
            return names.get(name.lower(), name)
        raise Refusal(f"macro: Proxmox has no macro {name!r}.{suggestion(name, names)} Or write proto and dport.")

    def _version(self, text: str) -> int | None:
        named = reference(text)
        if named is None:
            return check_addresses(text)
        net = self._sets.final_network(text) if named.kind == ALIAS else None
        return net.version if net else None

    def _resolved(self, text: str) -> str:
        """Return a source or destination as Proxmox takes it. Refuse a set or alias that will not exist.

        Proxmox ignores the case of an alias. It knows a set only in lower case, except one that SDN generates.
        """
        named = reference(text)
        if named is None:
            return text
        own = self._parts.own(text)
        if own and self._sets.will_have(own):
            return text if named.kind == ALIAS else named.spelled(named.name)
        return self._foreign(named, text)

    def _check_generated(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Refuse an unknown SDN set, if the login sees all of them. Proxmox lists only those that it may audit."""
        names = [row["name"] for row in rows]
        sees_some = any(row.get("scope") == SDN for row in rows)
        if name in names:
            return
        other_case = next((each for each in names if each.lower() == name.lower()), None)
        if other_case:
            raise Refusal(f"SDN has no IP set {name!r}. The case of its names counts, so write +sdn/{other_case}.")
        if sees_some and self._cluster.has_privilege("/sdn/zones", "SDN.Audit") and self._cluster.sees_all_guests():
            raise Refusal(f"SDN has no IP set {name!r}. Name one such as +sdn/VNET-all.{suggestion(name, names)}")


def no_such(named: Reference, text: str, names: Iterable[str]) -> Refusal:
    """Return the refusal of a set or alias that is neither declared nor among the cluster's `names`."""
    noun, key = ("alias", "aliases") if named.kind == ALIAS else ("IP set", "ipsets")
    hint = " A set is written +NAME, and a host by its address." if named.kind == ALIAS else ""
    return Refusal(
        f"there is no {noun} {name_in(text)!r}. Declare it in {key}, or name one of the cluster's: "
        f"{listed(sorted(names))}.{hint}"
    )


def _check_protocol(rule: Rule) -> int | None:
    """Refuse a protocol and ports that do not go together. Return the IP version that they imply, if any."""
    given = [key for key in ("proto", "sport", "dport", "icmp-type") if key in rule]
    if not given:
        return None
    check_macro(rule)
    if "proto" not in rule:
        raise Refusal(f"{given[0]} needs proto, such as {'icmp' if given[0] == 'icmp-type' else 'tcp or udp'}.")
    proto = rule["proto"]
    number = PROTOCOLS.get(proto, proto)
    if number not in PROTOCOLS.values():
        raise Refusal(
            f"proto: unknown protocol {proto!r}.{suggestion(proto, PROTOCOLS)} A rule takes one, such as tcp."
        )
    version = ICMP_VERSIONS.get(number)
    for key in given[1:]:
        with about(key):
            if version and key != "sport" and not {"dport", "icmp-type"} <= set(given):
                _check_icmp(key, rule[key], proto, ICMP_TYPES[version])
            elif key == "icmp-type" or number not in WITH_PORTS:
                raise Refusal(f"does not go with proto {proto}. Leave it out.")
            else:
                _check_ports(rule[key])
    return version


def _check_icmp(key: str, text: str, proto: str, types: Sequence[str]) -> None:
    """Refuse an unknown ICMP type. Older rules give the type as dport, where Proxmox also takes its number."""
    if text not in types and not (key == "dport" and text.isdecimal() and 0 < int(text) < 256):
        raise Refusal(f"{text!r} is not a type of {proto}, such as echo-request.{suggestion(text, types)}")


def _check_ports(text: str) -> None:
    count = 0
    for item in (item for item in text.split(",") if item not in SERVICES):
        ends = [int(end) for end in item.split(":")] if re.fullmatch(r"[0-9]{1,5}(:[0-9]{1,5})?", item) else [-1]
        if text == "0" or not 0 <= ends[-1] <= 65535 or ends[0] > ends[-1]:
            raise Refusal(f"{item!r} is not a port from 1 to 65535, a range such as '8000:8100', or a known service.")
        count += len(ends)
    if count > _MOST_PORTS:
        raise Refusal(f"has {count} numbers, and Proxmox takes {_MOST_PORTS}. Split the rule.")
