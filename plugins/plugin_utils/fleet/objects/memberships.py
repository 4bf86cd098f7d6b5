"""Works out which of the cluster's backup jobs and HA rules a guest's plan joins and leaves."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ....module_utils._guest.aspects.backup import operations as backup
from ....module_utils._guest.aspects.ha import operations as ha
from ....module_utils._guest.outlook import JOBS, RULES
from ....module_utils._guest.plan import Plan
from ....module_utils._guest.shared.ha.layout import NODES, Service
from ....module_utils._guest.shared.ha.lists import service
from ....module_utils._guest.shared.ha.view import RESOURCE
from ....module_utils._model.guest import Guest

RosterId = tuple[str, str]  # a backup job or HA rule: the API path of its list, and its name

_PATHS = {"backup_jobs": JOBS, "ha_rule": RULES}  # by the root of a key in Plan.leaves


class Departure(NamedTuple):
    """A guest's departure from a job or rule, which may leave that with too few members."""

    key: str = ""  # in the guest's diff
    members: frozenset[int] = frozenset()  # all before the run; none for an HA group, which can be empty
    fewest: int = 0  # how many must stay. If none must, the job or rule goes with its last member


@dataclass
class Memberships:
    """The backup jobs and HA rules that one guest joins and leaves. An HA group of Proxmox 8 counts as a rule."""

    is_destroyed: bool = False
    joins: set[RosterId] = field(default_factory=set)
    leaves: dict[RosterId, Departure] = field(default_factory=dict)
    pairs: dict[RosterId, Service] = field(default_factory=dict)  # the resource-affinity rules that it joins, and how


def memberships_of(plan: Plan) -> Memberships:
    """Return what the plan's operations do to the guest's memberships."""
    found = Memberships(is_destroyed=any(step.effect.gone for step in plan.steps))
    for key, entry in plan.leaves.items():
        root, _, name = key.partition(".")
        found.leaves[_PATHS[root], name] = Departure(key, frozenset(entry["members"]), entry["fewest"])
    for step in plan.steps:
        write = step.operation.write if isinstance(step.operation, ha.Moving) else step.operation
        if isinstance(write, backup.SetMembership) and write.member:
            found.joins.add((JOBS, write.name))
        elif isinstance(write, ha.SetMembership) and write.joins:
            found.joins.add((RULES, write.name))
            if write.rule.kind != NODES and (guest := plan.guest):
                is_down = bool(guest.power and not guest.power.running)
                found.pairs[RULES, write.name] = service(guest.related[RESOURCE], guest.node, is_down)
        elif isinstance(write, ha.HaWrite) and (old := _group(step.before)) != (new := _group(step.effect.guest)):
            found.joins.update([(RULES, new)] if new else ())
            found.leaves.update({(RULES, old): Departure()} if old else {})
    return found


def _group(guest: Guest) -> str | None:
    return (guest.related.get(RESOURCE) or {}).get("group")
