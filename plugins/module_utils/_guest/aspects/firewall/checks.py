"""What Proxmox would refuse halfway, or accept to no effect, found before the first write."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...._model.errors import Refusal, Refusals, about, listed, suggestion
from ...cluster import real_path
from .addresses import ALIAS, IPSET, SDN, Reference, check_addresses, name_in, reference
from .macros import check_macro
from .parts import Parts, of_cluster
from .protocols import ICMP_TYPES, ICMP_VERSIONS, PROTOCOLS, SERVICES, WITH_PORTS
from .rules import SIDES, Rule, meaning, show_rule
from .sets import Sets
from .spec import Firewall, about_rule

_MOST_PORTS = 15


class Checks:
    def __init__(self, parts: Parts, sets: Sets, spec: Firewall, refusals: Refusals) -> None:
        self._parts, self._sets, self._spec, self._refusals = parts, sets, spec, refusals
        self._cluster = parts.draft.cluster

    def rules(self) -> list[Rule] | None:
        """The declared rules, as Proxmox will store them. One that it holds already is taken as it is."""
        if self._spec.rules is None:
            return None
        held = {meaning(rule): rule for rule in self._parts.rules}
        rules = []
        for index, rule in enumerate(self._spec.rules):
            with self._refusals.apart(), about_rule(index):
                rules.append(held.get(meaning(rule)) or self._checked(rule, self._spec.blank_limits[index]))
        return rules

    def sets(self) -> None:
        for own in (own for own in self._sets.changing() if own.kind != ALIAS):
            held = {entry["cidr"].lower() for entry in self._parts.ipset(own.name) or ()}
            for entry in self._sets.final_set(own.name) or ():
                named = reference(entry["cidr"])
                if named and entry["cidr"].lower() not in held:
                    with self._refusals.apart(f"firewall.ipsets.{own.name}"):
                        self._resolved(entry["cidr"])
        for own in self._sets.leaving():
            user = next(self._users(own), None)
            if user:
                self._refusals.reasons.append(
                    f"firewall.{'aliases' if own.kind == ALIAS else 'ipsets'}.{own.name}: {user} uses it, and Proxmox "
                    "would skip that without a word. Keep it, or take it out there too."
                )

    def _users(self, own: Reference) -> Iterator[str]:
        def means_it(text: str | None) -> bool:
            named = reference(text)
            return named is not None and named.own == own

        for rule in self._parts.rules if self._spec.rules is None else self._spec.rules:
            if any(means_it(rule.get(side)) for side in SIDES):
                yield f"the rule '{show_rule(rule)}'"
        for name in sorted({*self._parts.set_names(), *self._spec.ipsets}) if own.kind == ALIAS else ():
            if any(means_it(entry["cidr"]) for entry in self._sets.final_set(name) or ()):
                yield f"the set {name}"

    def _checked(self, rule: Rule, blank_limit: str | None) -> Rule:
        if blank_limit:
            raise Refusal(
                f"{blank_limit} is blank, so the rule would match any. Give it a value. "
                f"If any is meant, leave it out, or write {blank_limit}: absent."
            )
        if not re.fullmatch(r"net[0-9]+", rule.get("iface", "net0")):
            raise Refusal(f"iface: {rule['iface']!r} is not the name of a NIC in the guest's config, such as net0.")
        if rule["type"] == "group":
            self._listed("action", "groups", "group", rule["action"])
            return rule
        versions = {_check_protocol(rule)}
        for side in [side for side in SIDES if side in rule]:
            with about(side):
                rule = {**rule, side: self._resolved(rule[side])}
                versions.add(self._version(rule[side]))
        if {4, 6} <= versions:
            raise Refusal("mixes IPv4 and IPv6 in its source, dest and proto. Write a rule for each.")
        return {**rule, "macro": self._listed("macro", "macros", "macro", rule["macro"])} if "macro" in rule else rule

    def _listed(self, key: str, tail: str, column: str, name: str) -> str:
        """The cluster's spelling of a macro or security group."""
        rows = of_cluster(self._cluster, tail)
        names = {row[column].lower(): str(row[column]) for row in rows or ()}
        if rows is None or name.lower() in names:
            return names.get(name.lower(), name)
        if column == "macro":
            raise Refusal(f"{key}: Proxmox has no macro {name!r}.{suggestion(name, names)} Or write proto and dport.")
        raise Refusal(f"{key}: the cluster has no security group {name!r}, only {listed(sorted(names))}.")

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
        written = name_in(text)
        if named.own and self._sets.will_have(named.own):
            return text if named.kind == ALIAS else named.spelled(named.name)
        guest = self._parts.draft.guest
        # Any guest's id shows the cluster's names, for which the cluster's own path needs Sys.Audit.
        path = f"{real_path(guest)}/firewall" if guest.vmid or guest.source else "cluster/firewall"
        rows = self._cluster.read_lasting(f"{path}/refs")
        shared = [row for row in rows or () if row["type"] == named.kind and row.get("scope") != "guest"]
        names = [row["name"] for row in shared if named.scope != "dc" or row.get("scope") != SDN]
        if named.kind == IPSET and named.scope == SDN:
            self._check_generated(written, names, any(row.get("scope") == SDN for row in shared))
            return text
        known = next((name for name in (written, named.name) if name in names), None)
        if named.scope == "guest" or (rows is not None and known is None):
            noun, key = ("alias", "aliases") if named.kind == ALIAS else ("IP set", "ipsets")
            hint = " A set is written +NAME, and a host by its address." if named.kind == ALIAS else ""
            raise Refusal(
                f"there is no {noun} {written!r}. Declare it in {key}, or name one of the cluster's: "
                f"{listed(sorted(names))}.{hint}"
            )
        return text if named.kind == ALIAS else named.spelled(known or named.name)

    def _check_generated(self, name: str, names: Sequence[str], sees_some: bool) -> None:
        """Proxmox lists only the sets of the vnets and guests that the login may audit, and takes the others too."""
        if name in names:
            return
        other_case = next((each for each in names if each.lower() == name.lower()), None)
        if other_case:
            raise Refusal(f"SDN has no IP set {name!r}. The case of its names counts, so write +sdn/{other_case}.")
        if sees_some and self._cluster.has_privilege("/sdn/zones", "SDN.Audit") and self._cluster.sees_all_guests():
            raise Refusal(f"SDN has no IP set {name!r}. Name one such as +sdn/VNET-all.{suggestion(name, names)}")


def _check_protocol(rule: Rule) -> int | None:
    """Returns the IP version that it implies."""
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
    """Older rules give the type as dport, where Proxmox also takes its number."""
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
