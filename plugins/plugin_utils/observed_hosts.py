"""Tells what the inventory plugin has added to a host from what is declared, so that the plugin changes no plan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .inventory_files import GROUP

FACTS = "guest_facts"


@contextmanager
def observing(host: Any, new_groups: Iterable[str]) -> Iterator[None]:
    """Notes the connection variables that the host gets meanwhile. Whoever composes another one means it to be read."""
    before = dict(host.vars)
    yield
    host.covered_variables, host.observed_groups = before, set(new_groups)
    host.observed_variables = {
        name: value
        for name, value in host.vars.items()
        if name.startswith("ansible_") and (name not in before or before[name] is not value)
    }


def observed_names(host: Any) -> list[str]:
    """The very same objects: a later source that sets an equal value has declared it."""
    observed = getattr(host, "observed_variables", {})
    return [name for name, value in observed.items() if name in host.vars and host.vars[name] is value]


@contextmanager
def without_observed(hosts: Iterable[Any]) -> Iterator[None]:
    """Of all hosts, as a declaration may read another's through hostvars."""
    whole = [(host, host.vars, names) for host in hosts if (names := observed_names(host))]
    for host, variables, names in whole:
        host.vars = as_declared(variables, names, host.covered_variables)
    try:
        yield
    finally:
        for host, variables, _ in whole:
            host.vars = variables


def as_declared(variables: Mapping[str, Any], observed: list[str], declared: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in variables.items() if name not in observed}
    return {**kept, **{name: declared[name] for name in observed if name in declared}}


def is_only_observed(host: Any) -> bool:
    """No other group declares a guest: a later source or group_by can put any host into one."""
    return bool(_facts(host).get("discovered")) and all(group.name != GROUP for group in host.get_groups())


def is_misnamed(variables: Mapping[str, Any]) -> bool:
    """Whether the host's name, which the plugin has made up, is all that says which guest it means."""
    facts = variables.get(FACTS)
    if not (isinstance(facts, Mapping) and facts.get("discovered")) or {"guest_name", "guest_vmid"} & set(variables):
        return False
    return str(facts.get("name")).lower() != str(variables["inventory_hostname"]).lower()


def declared_group_names(host: Any, group_names: Iterable[str]) -> list[str]:
    observed = getattr(host, "observed_groups", ())
    return [name for name in group_names if name not in observed]


def _facts(host: Any) -> Mapping[str, Any]:
    facts = host.vars.get(FACTS) if host else None
    return facts if isinstance(facts, Mapping) else {}
