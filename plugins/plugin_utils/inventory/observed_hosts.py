"""Separates what the inventory plugin has added to a host from what is declared, so that it changes no plan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

GROUP = "proxmox_guests"  # the group whose hosts declare guests
FACTS = "guest_facts"


@dataclass(frozen=True)
class Additions:
    """What the plugin has given one host. This is not kept in a variable, as the values may be secrets."""

    variables: Mapping[str, Any] = field(default_factory=dict)
    covered: Mapping[str, Any] = field(default_factory=dict)  # the host's variables before the plugin ran
    groups: frozenset[str] = frozenset()
    is_discovered: bool = False  # the plugin has added the host itself


# By host. Ansible reads the inventory before it forks its workers, so they all see this.
ADDITIONS: dict[str, Additions] = {}


@contextmanager
def observing(host: Any, new_groups: Iterable[str]) -> Iterator[None]:
    """Record in ADDITIONS the `ansible_` variables that the host gets inside the block.

    Other variables count as declared, since a user who composes one wants it to be read.
    """
    before = dict(host.vars)
    yield
    changed = {name: value for name, value in host.vars.items() if name not in before or before[name] is not value}
    added = {name: value for name, value in changed.items() if name.startswith("ansible_")}
    ADDITIONS[host.name] = Additions(added, before, frozenset(new_groups), bool(_facts(host).get("discovered")))


def observed_names(host: Any) -> list[str]:
    """Return the variables that the plugin has set. One that a later source set again counts as declared."""
    added = ADDITIONS.get(host.name, Additions()).variables
    return [name for name, value in added.items() if name in host.vars and host.vars[name] is value]


def declared_host(host: Any) -> Any:
    """Return the host, or a copy of it that lacks the plugin's variables."""
    observed = observed_names(host) if host else []
    if not observed:
        return host
    copy = object.__new__(type(host))
    vars(copy).update(vars(host), vars=as_declared(host.vars, observed, ADDITIONS[host.name].covered))
    return copy


def as_declared(variables: Mapping[str, Any], observed: list[str], declared: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variables, with the `observed` ones as they are in `declared`, or left out."""
    kept = {name: value for name, value in variables.items() if name not in observed}
    return {**kept, **{name: declared[name] for name in observed if name in declared}}


def is_only_observed(host: Any) -> bool:
    """Tell whether the plugin added the host, and proxmox_guests lacks it.

    Other groups declare no guest, since a later source or group_by can put any host into one.
    """
    return bool(_facts(host).get("discovered")) and all(group.name != GROUP for group in host.get_groups())


def discovered_hosts(groups: Mapping[str, Iterable[str]]) -> set[str]:
    """Return the hosts that only the plugin has added, for a caller that has only `groups`."""
    return {name for name, added in ADDITIONS.items() if added.is_discovered} - set(groups.get(GROUP, ()))


def is_misnamed(variables: Mapping[str, Any]) -> bool:
    """Tell whether the plugin invented the host's name, and no variable says which guest the host means."""
    facts = variables.get(FACTS)
    if not (isinstance(facts, Mapping) and facts.get("discovered")) or {"guest_name", "guest_vmid"} & set(variables):
        return False
    return str(facts.get("name")).lower() != str(variables["inventory_hostname"]).lower()


def declared_group_names(host: str, group_names: Iterable[str]) -> list[str]:
    """Return the host's groups without those that the plugin has put it in."""
    return [name for name in group_names if name not in ADDITIONS.get(host, Additions()).groups]


def _facts(host: Any) -> Mapping[str, Any]:
    facts = host.vars.get(FACTS) if host else None
    return facts if isinstance(facts, Mapping) else {}
