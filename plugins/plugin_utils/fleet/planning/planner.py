"""Plans every host of a fleet in one process, and checks the plans against each other."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Callable, Optional

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._model.errors import listed, some
from ....module_utils._model.guest import Guest
from ....module_utils._model.network_identity import Address
from ...role.wording import in_role_terms
from ..approval.restore_history import Restores
from ..engine import Engine, GuestPlan, failure
from ..inputs.claims import Claim, address_clashes, hosts_sharing_a_guest
from ..inputs.hosts import Host, Undeclared
from ..objects.cluster_objects import ClusterObjects
from ..objects.partners import plan_partners
from ..objects.rosters import plan_successions
from .addresses import Addresses
from .clone_sources import clone_sources
from .nodes import spread
from .order import depths

PlanOne = Callable[[Host, FleetLoad, Optional[Guest]], GuestPlan]  # the Guest is a clone source that the run changes

_PROGRESS_EVERY = 2.0
NAMED_AT_MOST = 5


class Fleet:
    """The selected hosts of a run, with what has been planned for them and learned of their clusters."""

    def __init__(self, hosts: Sequence[Host], others: Sequence[Host], engine: Engine, workers: int = 1) -> None:
        """Take the `hosts` to work on, and the `others` that the inventory declares but the run does not select."""
        self.hosts, self.others, self.engine = hosts, others, engine
        self.failed: Sequence[Host] = ()  # the hosts that an earlier play has failed, which no later play can select
        self.warnings: list[str] = []
        self.sources: dict[str, Host] = {}  # by host, the host of the guest that it is cloned from
        self.kept_nodes: Mapping[str, str] = {}  # by host, as an approved plan has chosen them
        self.pruned: list[Host] = []  # each stands for a guest that has no host, and is to be destroyed
        self.undeclared: list[Undeclared] = []
        self.surveyed: dict[tuple[str, str], set[int]] = {}  # a cluster's vmids, by owner and cluster, if known
        self.objects: list[ClusterObjects] = []  # of each cluster for which a host has guest_cluster
        self.addresses = Addresses(hosts)
        self.restores = Restores(engine)
        self._workers = workers
        self._censuses: dict[tuple[str, bool], Result] = {}

    @property
    def with_pruned(self) -> list[Host]:
        """Return the hosts, and the stand-in hosts of the guests that are pruned."""
        return [*self.hosts, *self.pruned]

    def plan(self, plan_one: PlanOne, progress: Callable[[str], None]) -> None:
        """Give each host its plan: clone sources first, then their clones from the predicted source.

        Hosts are planned in parallel. Those whose choices depend on each other are then planned again, one by one.
        """
        sources = clone_sources([*self.hosts, *self.failed], self.engine, self._on_same_cluster)
        depth = depths({name: source.name for name, source in sources.items()})
        self.sources = {name: sources[name] for name in sorted(sources, key=depth.__getitem__) if depth[name]}
        loads: dict[str, FleetLoad] = {}

        def plan_host(host: Host, fleet_load: FleetLoad | None = None) -> None:
            source = self.sources[host.name].plan.predicted if host.name in self.sources else None
            fleet_load = fleet_load or FleetLoad(node=self.kept_nodes.get(host.name))
            loads[host.name] = replace(fleet_load, addresses=self.addresses.book_of(host), outlook=host.outlook)
            host.plan = plan_or_refusal(host, plan_one(host, loads[host.name], source) if host.is_readable else None)

        def plan_again(host: Host) -> None:
            plan_host(host, loads[host.name])

        done, last_report = 0, time.monotonic()
        with ThreadPoolExecutor(self._workers) as pool:
            for level in range(max(depth.values(), default=0) + 1):
                hosts = [host for host in self.hosts if depth.get(host.name, 0) == level]
                for _ in pool.map(plan_host, hosts):
                    done += 1
                    if time.monotonic() - last_report >= _PROGRESS_EVERY:
                        last_report = time.monotonic()
                        progress(f"Planned {done} of {len(self.hosts)} guests")
                if choosing := [host for host in hosts if self._chooses_node(host)]:
                    spread(self.hosts, choosing, self.cluster_key, plan_host)
                for objects in self.objects:
                    members = [host for host in objects.hosts if depth.get(host.name, 0) == level]
                    plan_partners(objects, members, plan_again)
                    plan_successions(objects, plan_again)
                self.addresses.distribute(hosts, self.cluster_key, plan_again)
        self.refuse_twins()
        self.warnings += self._shared_addresses()

    def narrowed(self, hosts: Sequence[Host]) -> Fleet:
        """Return a fleet of only these hosts. It shares this fleet's cached answers and its warnings."""
        part = copy(self)
        part.hosts = hosts
        return part

    def census_of(self, host: Host, with_guests: bool = False) -> Result:
        """Return `Engine.census` of the host's cluster. It is asked once, with a login that has worked if any has."""
        known = self._censuses.get((host.address, True)) or self._censuses.get((host.address, with_guests))
        if known is None:
            asker = next((each for each in self.hosts if each.is_planned and each.address == host.address), host)
            known = self._censuses[host.address, with_guests] = self.engine.census(asker.connection, with_guests)
        return known

    def certificates_of(self, host: Host) -> tuple[str, ...]:
        """Return hashes of the nodes' certificates, which tell the host's cluster from any other.

        They are hashed because a saved plan lists them, and the real fingerprints key that plan's digests.
        """
        found = self.census_of(host).get("certificates", ())
        return tuple(hashlib.sha256(f"node {each}".encode()).hexdigest()[:16] for each in found)

    def cluster_key(self, host: Host) -> object:
        """Return a value that is the same for the hosts of one cluster."""
        return self.certificates_of(host) or host.address

    def refuse_twins(self) -> None:
        """Refuse each host that declares the same guest as another, selected or not, or plans the same new address."""
        claims = {
            host.name: Claim.planned(host.name, host.plan.handle, host.address)
            for host in self.hosts
            if host.is_planned
        }
        taken = {key for claim in claims.values() for key in (claim.vmid, *claim.names)} - {""}
        # A host whose own plan has failed still declares its guest.
        unplanned = [*self.others, *(host for host in self.hosts if host.name not in claims)]
        suspects = [host for host in unplanned if not taken.isdisjoint((host.text("vmid"), *host.declared_claim.names))]
        claims.update({host.name: host.declared_claim for host in suspects})
        everyone = {host.name: host for host in (*self.hosts, *suspects)}
        if len({everyone[name].address for name in claims}) > 1:
            claims = {
                name: claim._replace(certificates=self.certificates_of(everyone[name]))
                for name, claim in claims.items()
            }
        sharing, clashes = hosts_sharing_a_guest(claims.values()), address_clashes(claims.values())
        for host in (host for host in self.hosts if host.name in clashes and host.name not in sharing):
            host.plan = GuestPlan.refused(clashes[host.name])
        for host in (host for host in self.hosts if host.name in sharing and host.is_planned):
            host.twins = sharing[host.name][:NAMED_AT_MOST]
            host.plan = GuestPlan.refused(same_guest_message(host.name, host.twins))

    def _chooses_node(self, host: Host) -> bool:
        return bool(host.plan.arrival and host.plan.arrival.chosen not in (None, self.kept_nodes.get(host.name)))

    def _on_same_cluster(self, one: Host, other: Host) -> bool:
        return one.address == other.address or bool({*self.certificates_of(one)} & {*self.certificates_of(other)})

    def _shared_addresses(self) -> Iterator[str]:
        """Yield a warning for each address that guests already share. This run is not the cause, so it goes on."""
        holders: dict[Address, list[Host]] = {}
        for host in self.hosts:
            for address in host.plan.addresses:
                holders.setdefault(address, []).append(host)
        for address, hosts in holders.items():
            by_cluster: dict[object, list[str]] = {}
            for host in hosts if len(hosts) > 1 else ():
                by_cluster.setdefault(self.cluster_key(host), []).append(host.name)
            for names in (names for names in by_cluster.values() if len(names) > 1):
                yield f"{some(names, NAMED_AT_MOST)} have the same {address}."


def same_guest_message(host: str, twins: Collection[str]) -> str:
    """Return the refusal of a host whose guest the `twins` declare too."""
    return (
        f"{host} and {listed(twins)} name the same guest, so this host changed nothing. Give each host its own "
        "guest_name and guest_vmid. An extra var or a group var sets them for every host; with one, use --limit."
    )


def plan_or_refusal(host: Host, plan: GuestPlan | None) -> GuestPlan:
    """Return the plan, or if the host's variables are wrong, one refusal with that error and the plan's own."""
    if plan and not host.error:
        return plan
    reasons = [in_role_terms(host.error or ""), plan.result.get("msg") if plan else None]
    return (plan or GuestPlan({})).refused_with(failure("\n".join(filter(None, reasons))))
