"""The checks of the cluster's firewall that a guest's does not share."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from ..._guest.shared.firewall.addresses import ALIAS, GUEST, IPSET, SDN, Reference, name_in
from ..._guest.shared.firewall.checks import Checks, no_such
from ..._guest.shared.firewall.parts import GROUP, RULES, SET
from ..._guest.shared.firewall.rules import Rule
from ..._model.errors import Refusal, Refusals, listed
from .parts import PATH, ClusterParts
from .spec import Specs, contents, rule_meaning, under


def checked_lists(parts: ClusterParts, specs: Specs) -> dict[str, Sequence[Rule]]:
    """Return the declared rules as Proxmox will store them, by part, the groups' first. Raises one Refusal for all."""
    declared = {GROUP + name: group.rules for name, group in under(specs, "groups").items() if group}
    declared[RULES] = specs.get("rules")
    with Refusals() as refusals:
        checks = _ClusterChecks(parts, specs, refusals)
        lists = {part: checks.rules(part, rules) for part, rules in declared.items() if rules}
        checks.entries()
    return dict(lists)


class _ClusterChecks(Checks):
    """The checks of names that the cluster's own rules and sets use."""

    _parts: ClusterParts

    def __init__(self, parts: ClusterParts, specs: Specs, refusals: Refusals) -> None:
        super().__init__(parts, contents(specs), refusals)
        self._specs = specs

    def _identity(self, rule: Rule) -> Hashable:
        return rule_meaning(rule)

    def _check_interface(self, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z]\w{1,20}([:.][0-9]+)?", name, re.ASCII):
            raise Refusal(f"{name!r} is not the name of a node's interface, such as vmbr0.")

    def _check_group(self, name: str) -> None:
        self._check_stays(f"groups.{name}")
        if f"groups.{name}" not in self._specs and name not in self._parts.names(GROUP):
            raise Refusal(
                f"there is no security group {name!r}. Declare it in groups, or name one of the cluster's: "
                f"{listed(self._parts.names(GROUP))}."
            )

    def _check_stays(self, key: str) -> None:
        """Refuse to name a group, set or alias that is declared absent."""
        if key in self._specs and self._specs[key] is None:
            raise Refusal(f"firewall.{key} is declared absent. Keep it, or take it out here too.")

    def _foreign(self, named: Reference, text: str) -> str:
        if named.scope == GUEST:
            raise Refusal(f"the cluster's firewall cannot name a guest's {text}. Leave out {GUEST}/.")
        if named.scope != SDN:
            self._check_stays(f"{'aliases' if named.kind == ALIAS else 'ipsets'}.{named.name}")
        if named.kind == ALIAS:
            raise no_such(named, text, self._parts.aliases)
        generated = [row for row in self._cluster.read_lasting(f"{PATH}/refs") or () if row.get("scope") == SDN]
        if named.scope == SDN:
            self._check_generated(name_in(text), generated)
        elif named.scope or not any((row["type"], row["name"]) == (IPSET, name_in(text)) for row in generated):
            raise no_such(named, text, self._parts.names(SET))
        return text
