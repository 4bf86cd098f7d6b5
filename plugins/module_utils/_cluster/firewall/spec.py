"""What a declaration says about the cluster's firewall: a spec for each name, such as `enable` or `groups.web`."""

from __future__ import annotations

import ipaddress
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from ..._guest.shared.firewall.addresses import DATACENTER, items_of, network, read_network, reference, show_network
from ..._guest.shared.firewall.rules import CLUSTER_READERS, SIDES, Rule, meaning
from ..._guest.shared.firewall.spec import (
    CLUSTER_OPTIONS,
    Contents,
    DeclaredRules,
    IpSet,
    about_rule,
    by_name,
    comment_in,
    contents_of,
    member,
    read_alias,
    read_options,
    read_rules,
    read_set,
)
from ..._model.errors import Refusal, Refusals
from ..._model.mappings import known_entries
from ..._model.values import ABSENT, excerpt

Specs = Mapping[str, Any]  # None removes an option, a group, a set or an alias

CONTROLLER = "controller_address"
_LONGEST_GROUP_NAME = 18


class Group(NamedTuple):
    """A declared security group. None stands for a key that is not named."""

    rules: DeclaredRules | None  # None if they are not named
    comment: str | None


def read_firewall(given: object) -> dict[str, Any]:
    """Return the specs by name. Raises one Refusal with all that is wrong."""
    if not isinstance(given, Mapping):
        raise Refusal(f"{excerpt(given)} is not a mapping. To switch it, write enable: true or false in it.")
    readers: dict[str, Any] = {"groups": _read_group, "ipsets": read_set, "aliases": read_alias}
    with Refusals() as refusals:
        named = known_entries(given, (*CLUSTER_OPTIONS, "rules", *readers, CONTROLLER), refusals=refusals)
        specs: dict[str, Any] = read_options(named, CLUSTER_OPTIONS, refusals)
        if named.get(CONTROLLER, ABSENT) != ABSENT:
            with refusals.apart(CONTROLLER):
                addresses = {show_network(network(read_network(each))) for each in items_of(named[CONTROLLER])}
                specs[CONTROLLER] = tuple(sorted(addresses))
        if "rules" in named:
            with refusals.apart():
                specs["rules"] = _read_rules(named["rules"])._replace(subject="firewall.rules")
        for key, read in readers.items():
            with refusals.apart():
                specs.update({f"{key}.{name}": spec for name, spec in by_name(key, named.get(key, {}), read).items()})
    return specs


def _read_rules(given: object) -> DeclaredRules:
    declared = read_rules(given, "rules", CLUSTER_READERS)
    for index, rule in enumerate(declared.rules):
        if (rule["type"], rule["action"]) == ("forward", "REJECT"):
            with about_rule("rules", index):
                raise Refusal("Proxmox cannot REJECT forwarded traffic. Write action: DROP.")
    return declared


def _read_group(name: str, given: object) -> Group:
    """Read a list of rules, or a mapping of `rules` and `comment`."""
    if len(name) > _LONGEST_GROUP_NAME:
        raise Refusal(f"the name of a security group has at most {_LONGEST_GROUP_NAME} characters. Shorten it.")
    named = known_entries(given, ("rules", "comment")) if isinstance(given, Mapping) else {"rules": given}
    comment = comment_in(named).get("comment")
    if "rules" not in named:
        return Group(None, comment)
    declared = _read_rules(named["rules"])
    for index, rule in enumerate(declared.rules):
        with about_rule("rules", index):
            if rule["type"] == "group":
                raise Refusal("a security group cannot hold another. Name both in the rules that use them.")
            if "iface" in rule:
                raise Refusal("iface: a security group's rule cannot have it. Put it on the rule that names the group.")
    return Group(declared._replace(subject=f"firewall.groups.{name.lower()}.rules"), comment)


def under(specs: Specs, key: str) -> dict[str, Any]:
    """Return the specs of the groups, ipsets or aliases, by their own names."""
    return {name.removeprefix(f"{key}."): spec for name, spec in sorted(specs.items()) if name.startswith(f"{key}.")}


def contents(specs: Specs) -> Contents:
    """Return the options, sets and aliases among the specs."""
    options = {key: specs[key] for key in CLUSTER_OPTIONS if key in specs}
    return contents_of(options, under(specs, "ipsets"), under(specs, "aliases"))


def without_scope(text: str) -> str:
    """Return one spelling for `+dc/admins` and `+admins`, which are the same in the cluster's own firewall."""
    named = reference(text)
    return named._replace(scope="").spelled(named.name) if named and named.scope == DATACENTER else text


def rule_meaning(rule: Rule) -> Hashable:
    """Return what is equal for two of the cluster's rules that mean the same."""
    return meaning({**rule, **{side: without_scope(rule[side]) for side in SIDES if side in rule}})


def spec_meaning(spec: Any) -> object:
    """Return what is equal for two specs of one name that mean the same."""
    if isinstance(spec, Group):
        return spec_meaning(spec.rules), spec.comment
    if isinstance(spec, DeclaredRules):
        return [rule_meaning(rule) for rule in spec.rules]
    if isinstance(spec, IpSet):
        return {member(without_scope(entry["cidr"])): {**entry, "cidr": ""} for entry in spec.entries}, spec.comment
    if isinstance(spec, Mapping):
        return ipaddress.ip_interface(spec["cidr"]), spec.get("comment")
    return spec
