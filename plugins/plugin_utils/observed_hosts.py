"""Tells what the inventory plugin has added to a host from what is declared, so that the plugin changes no plan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .inventory_files import GROUP

FACTS = "guest_facts"


def set_observed_address(host: Any) -> None:
    """The very same object: a later source that sets an equal address has declared it."""
    host.set_variable("ansible_host", _facts(host)["address"])


def has_observed_address(host: Any) -> bool:
    address = _facts(host).get("address")
    return address is not None and host.vars.get("ansible_host") is address


@contextmanager
def without_observed_address(host: Any) -> Iterator[None]:
    """As a host's variable, it would hide one in any group's."""
    hidden = {"ansible_host": host.vars.pop("ansible_host")} if has_observed_address(host) else {}
    try:
        yield
    finally:
        host.vars.update(hidden)


def is_only_observed(host: Any) -> bool:
    facts = _facts(host)
    if not facts.get("discovered"):
        return False
    groups = {group.name for group in host.get_groups()}
    return GROUP not in groups and groups <= {"all", *facts.get("groups", ())}


def _facts(host: Any) -> Mapping[str, Any]:
    facts = host.vars.get(FACTS) if host else None
    return facts if isinstance(facts, Mapping) else {}
