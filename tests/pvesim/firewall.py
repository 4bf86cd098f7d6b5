"""One firewall file, the cluster's, a node's or a guest's, and the checks of its rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .schema import firewall as schema

Row = dict[str, Any]


@dataclass
class Firewall:
    options: Row = field(default_factory=dict)
    rules: list[Row] = field(default_factory=list)
    aliases: dict[str, Row] = field(default_factory=dict)  # by lower-case name
    ipsets: dict[str, dict[str, Row]] = field(default_factory=dict)  # their entries by `cidr`
    groups: dict[str, list[Row]] = field(default_factory=dict)
    sdn_sets: dict[str, str] = field(default_factory=dict)  # the cluster's only: each with the path of its vnet
    comments: dict[str, dict[str, str]] = field(default_factory=lambda: {"ipset": {}, "group": {}})


def commented(row: Row, comment: str | None) -> Row:
    """A comment ends with its line of the file."""
    text = (comment or "").partition("\n")[0].strip()
    return {**row, "comment": text} if text not in ("", "0") else row


def as_read_back(rule: Row) -> Row:
    """Firewall.pm: format_rules and parse_fw_rule."""
    kept = {key: value for key, value in rule.items() if key not in ("comment", "enable") and value != "0"}
    if "macro" in kept:
        kept["macro"] = _macro_name(kept["macro"]) or kept["macro"]
    if kept["type"] == "group":
        action = f"{kept['macro']}({kept['action']})" if "macro" in kept else kept["action"]
        kept = {"type": "group", "action": action, **({"iface": kept["iface"]} if "iface" in kept else {})}
    return commented({**kept, "enable": int(int(rule.get("enable", 1)) != 0)}, rule.get("comment"))


def _macro_name(text: str) -> str | None:
    return next((name for name in schema.MACROS if name.lower() == text.lower()), None)


@dataclass
class Scope:
    """A file, with the cluster's that it may refer to."""

    own: Firewall
    cluster: Firewall

    def alias(self, reference: str) -> Row | None:
        scope, _, name = reference.lower().rpartition("/")
        files = {"dc": [self.cluster], "guest": [self.own]}.get(scope, [self.own, self.cluster])
        return next((file.aliases[name] for file in files if name in file.aliases), None)


class RuleCheck:
    """Firewall.pm: verify_rule. `place` is vm, ct, cluster or group. A write fails on the first of the `errors`."""

    def __init__(self, rule: Row, scope: Scope, place: str) -> None:
        self.rule, self.scope, self.place = rule, scope, place
        self.version: int | None = schema.ICMP_VERSIONS.get(rule.get("proto", ""))
        self.errors: dict[str, str] = {}
        for key, text in (*self._header(), *self._ports(), *self._addresses("source"), *self._addresses("dest")):
            self.errors.setdefault(key, text)
        if "macro" in rule and not self.errors:
            self.errors = dict(list(self._macro_conflicts())[:1])

    def row(self) -> Row:
        found = {"ipversion": self.version, "errors": self.errors}
        return {**self.rule, **{key: value for key, value in found.items() if value}}

    def _header(self) -> Iterator[tuple[str, str]]:
        rule, kind, action = self.rule, self.rule["type"], self.rule["action"]
        if kind == {"vm": "forward", "ct": "forward", "group": "group"}.get(self.place):
            yield "type", f"invalid rule type '{kind}' for rule_env '{self.place}'"
        if (kind, action) == ("forward", "REJECT"):
            yield "action", "cannot define REJECT rules on forward chain"
        if kind != "group" and action not in ("ACCEPT", "DROP", "REJECT"):
            yield "action", f"unknown action '{action}'"
        if kind == "group" and not re.fullmatch(schema.NAME, action):
            yield "action", "invalid characters in security group name"
        if "iface" in rule and self.place == "group":
            yield "type", "parameter -i not allowed for this rule type"
        if "iface" in rule and self.place in ("vm", "ct") and not re.fullmatch(r"net\d+", rule["iface"]):
            yield "iface", r"value does not match the regex pattern 'net\d+'"
        if "macro" in rule and not _macro_name(rule["macro"]):
            yield "macro", f"unknown macro '{rule['macro']}'"

    def _ports(self) -> Iterator[tuple[str, str]]:
        rule, proto = self.rule, self.rule.get("proto", "")
        is_icmp = proto in schema.ICMP_VERSIONS or proto in ("1", "58")
        for key in (key for key in ("dport", "sport") if key in rule):
            takes_icmp = is_icmp and key == "dport"
            try:
                schema.ports(rule[key], takes_icmp)
            except ValueError as error:
                yield key, str(error)
            if not proto:
                yield "proto", f"missing property - '{key}' requires this property"
            if proto not in schema.WITH_PORTS and not takes_icmp:
                yield key, f"protocol '{proto}' does not support ports"
        if name := rule.get("icmp-type"):
            if not is_icmp:
                yield "proto", "missing property - 'icmp-type' requires this property"
            if "dport" in rule:
                yield "icmp-type", "'icmp-type' cannot be specified together with 'dport'"
            if self.version and name not in schema.ICMP_TYPES[self.version]:
                yield "icmp-type", f"invalid icmp-type '{name}' for proto '{proto}'"

    def _addresses(self, key: str) -> Iterator[tuple[str, str]]:
        """Whether a name exists is asked without its `dc/` or `guest/`."""
        text, scope = self.rule.get(key, ""), self.scope
        version = schema.address_version(text)
        if text.startswith("+"):
            if not (found := re.fullmatch(rf"\+(?:guest/|dc/|sdn/)?({schema.NAME})", text)):
                yield key, f"invalid ipset name '{text}'"
            elif not any(found[1] in each for each in (scope.own.ipsets, scope.cluster.ipsets, scope.cluster.sdn_sets)):
                yield key, f"no such ipset '{found[1]}'"
        elif found := schema.ALIAS.fullmatch(text):
            if not scope.alias(found[2]):
                yield key, f"no such alias '{text}'"
            version = (scope.alias(text) or {}).get("ipversion")
        if version and self.version not in (None, version):
            yield key, "detected mixed ipv4/ipv6 addresses in rule"
        self.version = self.version or version

    def _macro_conflicts(self) -> Iterator[tuple[str, str]]:
        for fixed in schema.MACROS[_macro_name(self.rule["macro"]) or ""]:
            for key, value in fixed.items():
                value = "icmpv6" if (value, self.version) == ("icmp", 6) else value
                if self.rule.get(key, value) != value:
                    yield key, f"parameter '{key}' already define in macro (value = '{value}')"
