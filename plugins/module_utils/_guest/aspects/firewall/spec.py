"""What a declaration says about a guest's firewall."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...._model.errors import Refusals
from ...._model.mappings import known_entries
from ...shared.firewall.rules import GUEST_READERS, Rule
from ...shared.firewall.spec import (
    GUEST_OPTIONS,
    Contents,
    DeclaredRules,
    by_name,
    contents_of,
    read_alias,
    read_options,
    read_rules,
    read_set,
)

ALLOW_INACTIVE = "allow_inactive_firewall"


@dataclass(frozen=True)
class Firewall(Contents):
    """A guest's declared firewall."""

    declared_rules: DeclaredRules | None
    may_be_inactive: bool

    @property
    def rules(self) -> Sequence[Rule] | None:
        """Return the declared rules, or None if the declaration does not name them."""
        return self.declared_rules.rules if self.declared_rules else None

    @property
    def protects(self) -> bool:
        """Return whether it is meant to filter: it is not declared off, and does more than remove things."""
        sets = [entries is not None for entries in self.ipsets.values()]
        adds = any((*self.options.values(), self.rules, *sets, *self.aliases.values()))
        return adds and self.options.get("enable", "1") == "1"


def read_firewall(given: Mapping[str, Any], may_be_inactive: bool = False) -> Firewall | None:
    """Read the option firewall. Return None if it names nothing."""
    with Refusals() as refusals:
        named = known_entries(given, (*GUEST_OPTIONS, "rules", "ipsets", "aliases"), refusals=refusals)
        refusals.reasons = [f"firewall: {reason}" for reason in refusals.reasons]
        options = read_options(named, GUEST_OPTIONS, refusals, "firewall.")
        with refusals.apart():
            rules = read_rules(named["rules"], "firewall.rules", GUEST_READERS) if "rules" in named else None
        with refusals.apart():
            sets = by_name("firewall.ipsets", named.get("ipsets", {}), read_set)
        aliases = by_name("firewall.aliases", named.get("aliases", {}), read_alias)
    spec = Firewall(**vars(contents_of(options, sets, aliases)), declared_rules=rules, may_be_inactive=may_be_inactive)
    return spec if options or rules or sets or aliases else None
