"""The objects that the hosts of one cluster declare in guest_cluster, and the plan for them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....module_utils._cluster.kind import Declared
from ....module_utils._engine.comparing import ReviewedPlan
from ....module_utils._guest.outlook import Outlook
from ....module_utils._model.guest_types import family
from ....module_utils._model.mapped_devices import MAPPED
from ...role.variables import CLUSTER
from ..inputs.hosts import Host
from .memberships import RosterId

_OPTIONS_NAMING_OBJECTS = ("pool", "backup_jobs", "ha", "firewall")
_CREATION_OPTIONS = ("clone", "create", "restore")


@dataclass
class ClusterObjects:
    """One cluster's declared objects: the hosts that declare them, and the plan for them."""

    label: str  # their name in reports, and among a run's outcomes
    hosts: list[Host]  # all selected hosts of the cluster
    lead: Host  # the first host that declares objects; its login is used, and it fails for them
    declared: Declared = field(default_factory=dict)
    digests: set[str] = field(default_factory=set)  # of each guest_cluster that a host of the cluster has
    outlook: Outlook = field(default_factory=Outlook)  # what the guests are planned against
    reviewed: ReviewedPlan = field(default_factory=ReviewedPlan)
    stages: set[str] = field(default_factory=set)  # in which the plan has work
    joining: frozenset[str] = frozenset()  # the keys of the jobs and rules that gain members
    pending: tuple[str, ...] = ()  # the keys of the jobs and rules that wait for members
    partners: dict[RosterId, list[Host]] = field(default_factory=dict)  # who joins each resource-affinity rule
    root_only: tuple[str, ...] = ()  # what the plan sets that only root@pam may, if the login is another
    warnings: list[str] = field(default_factory=list)
    refusal: str = ""
    is_unreadable: bool = False  # the refusal is that the cluster did not answer

    @property
    def has_changes(self) -> bool:
        """Return whether the run changes any object, be it in the objects' own turns or in a guest's."""
        return bool(self.reviewed.changes or self.stages)

    @property
    def dependents(self) -> list[Host]:
        """Return the hosts that are left alone if the objects fail: those that declare objects, or may name one."""
        return [host for host in self.hosts if host.cluster or host.cluster_error or _may_name_objects(host)]

    def among(self, guests: Sequence[Host]) -> list[Host]:
        """Return those of the guests that are on this cluster."""
        addresses = {host.address for host in self.hosts}
        return [guest for guest in guests if guest.address in addresses]

    @property
    def actions(self) -> Counter[str]:
        """Return how many objects the plan creates, changes and deletes. A firewall option counts as one object."""
        changes = {change.key: change for change in self.reviewed.changes}
        actions: Counter[str] = Counter()
        for key, is_setting in _keys(self.declared):
            own = None if is_setting else changes.get(key)
            if own and None in (own.before, own.after):
                actions["delete" if own.after is None else "create"] += 1
            elif any(each == key or each.startswith(f"{key}.") for each in changes):
                actions["change"] += 1
        return actions


def with_variable(message: str) -> str:
    """Return a message about objects with the variable's name before each line."""
    return "\n".join(f"{CLUSTER}: {line}" for line in message.splitlines())


def is_setting(kind: str, name: str) -> bool:
    """Return whether a declared entry is the firewall's rules or one of its options, which always exist."""
    return kind == "firewall" and "." not in name


def _keys(declared: Declared) -> Iterator[tuple[str, bool]]:
    """Yield the key of each declared entry, and whether it is a setting."""
    return ((f"{kind}.{name}", is_setting(kind, name)) for kind, specs in declared.items() for name in specs)


def _may_name_objects(host: Host) -> bool:
    """Return whether the host's declaration has an option that can refer to an object of the cluster."""
    creations, config = (
        [host.options.get(name) for name in names] for names in (_CREATION_OPTIONS, ("config", "extra_config"))
    )
    has_pool = any(isinstance(each, dict) and each.get("pool") for each in creations)
    has_device = any(family(str(key)) in MAPPED for each in config if isinstance(each, dict) for key in each)
    return has_pool or has_device or any(name in host.options for name in _OPTIONS_NAMING_OBJECTS)
