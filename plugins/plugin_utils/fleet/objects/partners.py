"""Plans the guests that join one resource-affinity rule in the same run, as each one's node depends on the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ....module_utils._cluster.table import PRESENT
from ....module_utils._guest.comparing import ReviewedPlan
from ....module_utils._model.changes import Change
from ....module_utils._model.harm import Damage, Harm
from ..inputs.hosts import Host
from .cluster_objects import ClusterObjects
from .rosters import key_of, planned_state


def plan_partners(objects: ClusterObjects, hosts: Sequence[Host], plan_again: Callable[[Host], None]) -> None:
    """Plan each host that joins a resource-affinity rule again, knowing the partners that join before it.

    The host can then choose a node that suits the rule. If HA will have to move a guest, the host waits for those
    partners, so that the move happens in the turn whose plan shows it.
    """
    for host in hosts:
        rules = [rule for rule in host.plan.memberships.pairs if rule in objects.outlook.rosters]
        earlier = {rule: objects.partners.setdefault(rule, []) for rule in rules}
        for rule, partners in earlier.items():
            services = {sid_of(each): each.plan.memberships.pairs[rule] for each in partners}
            host.outlook = host.outlook.with_roster(*rule, partners=services)
        if any(earlier.values()):
            plan_again(host)
        if any(harm.damage in (Damage.MIGRATE, Damage.MIGRATE_PARTNER) for harm in host.plan.reviewed.harms):
            host.partners = {sid_of(each): each.name for partners in earlier.values() for each in partners}
            host.follows.update(host.partners.values())
        for rule in earlier.keys() & host.plan.memberships.pairs:
            earlier[rule].append(host)


def sid_of(host: Host) -> str:
    """Return the id of the host's guest in HA. The host's name stands in for a vmid that is yet to be chosen."""
    return f"{host.type}:{host.plan.handle.vmid or host.name}"


def with_partner_ids(reviewed: ReviewedPlan, sids: Mapping[str, str]) -> ReviewedPlan:
    """Return a guest's plan with the real ids of its partners. `sids` has each by its stand-in."""
    keys = {f"partner.{old}.node": f"partner.{new}.node" for old, new in sids.items()}

    def renamed(changes: tuple[Change, ...]) -> tuple[Change, ...]:
        return tuple(replace(change, key=keys.get(change.key, change.key)) for change in changes)

    def of_partner(harm: Harm) -> Harm:
        sid, to, node = harm.subject.partition(" to ")
        return replace(harm, subject=f"{sids.get(sid, sid)}{to}{node}")

    harms = tuple(of_partner(harm) if harm.damage is Damage.MIGRATE_PARTNER else harm for harm in reviewed.harms)
    return replace(reviewed, changes=renamed(reviewed.changes), effects=renamed(reviewed.effects), harms=harms)


def show_partners(objects: ClusterObjects) -> None:
    """Warn of a new rule with only one member. Where HA moves partners, leave their nodes open in the plan."""
    for rule, partners in objects.partners.items():
        if (
            len(partners) == 1
            and planned_state(objects, rule) == PRESENT
            and not objects.outlook.rosters[rule].is_disabled
        ):
            objects.warnings.append(
                f"{key_of(rule)}: only {partners[0].name} joins it, so it is disabled until a second guest does."
            )
    for host in (host for host in objects.hosts if host.partners and host.is_planned):
        host.plan.amend_reviewed(
            unknown=(*host.plan.reviewed.unknown, "node", "partner")
        )  # HA chooses as each one joins


def found_partners(reviewed: ReviewedPlan, hosts: Sequence[Host]) -> ReviewedPlan:
    """Return a saved plan with the ids of those partners that an interrupted run has created since."""
    if not any(harm.damage is Damage.MIGRATE_PARTNER for harm in reviewed.harms):
        return reviewed
    return with_partner_ids(reviewed, {f"{host.type}:{host.name}": sid_of(host) for host in hosts})
