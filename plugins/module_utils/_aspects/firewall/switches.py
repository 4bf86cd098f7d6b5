"""Warns of whatever leaves a declared firewall without effect, or a guest without traffic."""

from __future__ import annotations

from collections.abc import Iterator

from ..._engine.draft import Draft
from ..._model.errors import listed
from ..._model.guest_types import VM, family, natural
from ..._model.values import truth
from ..origin.restoring import RestoreGuest
from .lists import ListWrites
from .operations import FirewallWrite
from .parts import Parts, of_cluster
from .rules import is_live
from .wish import Firewall


def warn_of_switches(draft: Draft) -> None:
    wish = draft.declaration.given(Firewall)
    if wish and wish.options.get("enable", "1") == "1":
        who = f"{draft.guest.type.name} {draft.guest.name or draft.guest.vmid}"
        draft.warnings += [f"{who}: {text}" for text in _warnings(draft, wish)]


def _warnings(draft: Draft, wish: Firewall) -> Iterator[str]:
    guest, parts = draft.guest, Parts(draft)
    has_work = any(isinstance(step.operation, (FirewallWrite, ListWrites)) for step in draft.steps)
    if any(isinstance(step.operation, RestoreGuest) for step in draft.steps):
        yield "the firewall in its backup cannot be read beforehand, so the declared one is planned against none."
    elif (has_work or wish.options) and not parts.is_enabled:
        yield "its firewall is not enabled, so it has no effect. Declare enable: true (or false, if so meant)."
    cluster = of_cluster(draft.cluster, "options")
    if cluster is not None and not int(cluster.get("enable", 0)):
        yield "its firewall has no effect, as the cluster's is off. Enable that under Datacenter, Firewall, Options."
    nics = sorted((key for key in guest.values if family(key) == "net"), key=natural)
    unfiltered = [nic for nic in nics if not truth(guest.parts(nic).get("firewall"))]
    if unfiltered:
        yield (
            f"its firewall has no effect on {listed(unfiltered)}, where the NIC's own switch is off. "
            f"Declare {unfiltered[0]}: {{firewall: true}} in its config."
        )
    if has_work and guest.type is VM and truth(parts.options.get("ipfilter")):
        for nic in (nic for nic in nics if nic not in unfiltered and parts.ipset(f"ipfilter-{nic}") is None):
            yield f"ipfilter drops what it sends on {nic}. Declare its addresses in the set ipfilter-{nic}."
    groups = {rule["action"] for rule in wish.rules or () if rule["type"] == "group" and is_live(rule)}
    rows = of_cluster(draft.cluster, "groups") if groups else None
    for group in sorted(groups - {row["group"].lower() for row in rows}) if rows is not None else ():
        yield f"its firewall rule for the security group {group} has no effect, as the cluster has lost that group."
