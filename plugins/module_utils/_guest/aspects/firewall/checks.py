"""The checks of a guest's firewall that the cluster's does not share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...._model.errors import Refusal, Refusals, listed
from ...cluster import real_path
from ...shared.firewall.addresses import ALIAS, DATACENTER, GUEST, IPSET, SDN, Reference, name_in
from ...shared.firewall.checks import Checks, no_such
from ...shared.firewall.parts import RULES, of_cluster
from ...shared.firewall.rules import SIDES, Rule, show_rule
from ...shared.firewall.sets import Sets
from .parts import GuestParts
from .spec import Firewall


def checked_lists(parts: GuestParts, spec: Firewall) -> dict[str, Sequence[Rule]]:
    """Return the declared rules as Proxmox will store them, by part. Raises one Refusal with all that is wrong."""
    with Refusals() as refusals:
        checks, sets = _GuestChecks(parts, spec, refusals), Sets(parts, spec)
        rules = checks.rules(RULES, spec.declared_rules) if spec.declared_rules else None
        checks.entries()
        for own in sets.leaving():
            user = next(_users(parts, spec, own), None)
            if user:
                refusals.reasons.append(
                    f"firewall.{'aliases' if own.kind == ALIAS else 'ipsets'}.{own.name}: {user} uses it, and Proxmox "
                    "would silently skip that. Keep it, or take it out there too."
                )
    return {} if rules is None else {RULES: rules}


def _users(parts: GuestParts, spec: Firewall, own: Reference) -> Iterator[str]:
    """Yield the rules and sets of the guest that will still name one of its sets or aliases."""
    for rule in parts.rules if spec.rules is None else spec.rules:
        if any(parts.own(rule.get(side)) == own for side in SIDES):
            yield f"the rule '{show_rule(rule)}'"
    for name in sorted({*parts.set_names(), *spec.ipsets}) if own.kind == ALIAS else ():
        if any(parts.own(entry["cidr"]) == own for entry in Sets(parts, spec).final_set(name) or ()):
            yield f"the set {name}"


class _GuestChecks(Checks):
    """The checks of names that a guest's rules and sets use."""

    def _check_interface(self, name: str) -> None:
        if not re.fullmatch(r"net[0-9]+", name):
            raise Refusal(f"{name!r} is not the name of a NIC in the guest's config, such as net0.")

    def _check_group(self, name: str) -> None:
        rows = of_cluster(self._cluster, "groups")
        names = {row["group"].lower() for row in rows or ()}
        if rows is not None and name not in names:
            raise Refusal(f"the cluster has no security group {name!r}. It has {listed(sorted(names))}.")

    def _foreign(self, named: Reference, text: str) -> str:
        guest, written = self._parts.draft.state, name_in(text)
        # Any guest's id shows the cluster's names, for which the cluster's own path needs Sys.Audit.
        path = f"{real_path(guest)}/firewall" if guest.vmid or guest.source else "cluster/firewall"
        rows = self._cluster.read_lasting(f"{path}/refs")
        shared = [row for row in rows or () if row["type"] == named.kind and row.get("scope") != GUEST]
        if named.kind == IPSET and named.scope == SDN:
            self._check_generated(written, shared)
            return text
        names = [row["name"] for row in shared if named.scope != DATACENTER or row.get("scope") != SDN]
        known = next((name for name in (written, named.name) if name in names), None)
        if named.scope == GUEST or (rows is not None and known is None):
            raise no_such(named, text, names)
        return text if named.kind == ALIAS else named.spelled(known or named.name)
