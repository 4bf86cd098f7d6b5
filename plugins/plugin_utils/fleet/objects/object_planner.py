"""Plans the objects in guest_cluster for each cluster: first to plan the guests against, then again with the guests."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from ....module_utils._ansible.execute import Result
from ....module_utils._cluster.comparing import ReviewedObjects
from ....module_utils._cluster.declaration import merge_objects, read_objects
from ....module_utils._cluster.draft import AFTER_GUESTS, BEFORE_GUESTS, ClusterPlan
from ....module_utils._cluster.firewall.spec import CONTROLLER
from ....module_utils._cluster.kind import Declared
from ....module_utils._cluster.members import GuestChanges
from ....module_utils._cluster.run import only_root, plan_objects
from ....module_utils._guest.cluster import Cluster
from ....module_utils._guest.outlook import ID_COLUMNS, Outlook
from ....module_utils._model.errors import Refusal, collecting_input_warnings
from ...role.variables import CLUSTER
from ..engine import failure
from ..inputs.hosts import Host
from ..planning.planner import Fleet
from .cluster_objects import ClusterObjects, is_setting, with_variable
from .partners import show_partners
from .rosters import dropped_members, guest_changes, planned_state, rosters_of, show_last_members

ALL_WORK = (BEFORE_GUESTS, AFTER_GUESTS)

_LABEL = "the cluster's objects"


class ObjectPlanner:
    """Fills in the fleet's `objects`. Without guest_cluster, it sends no request."""

    def __init__(self, fleet: Fleet, stages: Sequence[str] = ALL_WORK) -> None:
        """Take the `stages` that the playbook carries out: creating and changing objects, deleting them, or both."""
        self._fleet, self._stages = fleet, stages
        self._read: dict[str, Declared] = {}  # by the digest of a guest_cluster, which most hosts share

    def before_guests(self) -> None:
        """Merge each cluster's declarations, and give its hosts the outlook that they are planned against."""
        self._fleet.objects = self._grouped()
        for objects in self._fleet.objects:
            try:
                objects.declared = self._merge_declarations(objects)
            except Refusal as refusal:
                self._refuse(objects, str(refusal))
                continue
            plan = self._plan(objects, GuestChanges(), BEFORE_GUESTS) if BEFORE_GUESTS in self._stages else None
            listings, first_writes = (plan.listings, plan.awaiting) if plan else ({}, {})
            objects.outlook = Outlook(listings, rosters_of(objects.declared, first_writes))
            if BEFORE_GUESTS not in self._stages:
                objects.declared = _only_absent(objects.declared)
            for host in objects.hosts:
                host.outlook = objects.outlook

    def with_guests(self) -> None:
        """Plan the objects again, now that it is known which guests join and leave them."""
        for objects in (each for each in self._fleet.objects if not each.refusal):
            guests = [*objects.hosts, *objects.among(self._fleet.pruned)]
            changes = guest_changes(guests)
            if plan := self._plan(objects, changes, self._stages[-1]):
                objects.reviewed, objects.stages = ReviewedObjects.of(plan), {step.stage for step in plan.steps}
                objects.joining, objects.pending = changes.joining, plan.pending
                objects.warnings += plan.warnings
                if BEFORE_GUESTS in self._stages:  # `destroy` leaves its guests' declarations as they were
                    hosts = [*objects.hosts, *objects.among(self._fleet.others)]
                    objects.refusal = with_variable("\n".join(dropped_members(objects, plan, hosts)))
            if not objects.refusal:
                show_last_members(objects, guests)
                show_partners(objects)
                self._require_recreatable(objects)
            self._fleet.warnings += objects.warnings

    def refuse_dependents(self) -> None:
        """Refuse each guest that has work and may depend on refused objects. Only one host gives the reason."""
        for objects in (each for each in self._fleet.objects if each.refusal):
            lead = objects.lead
            for host in (*objects.dependents, *objects.among(self._fleet.pruned)):
                pointer = f"{host.name}: not tried, as {CLUSTER} is refused. See {lead.name}."
                if host is lead or host.needs_turn or host.plan.is_refused:
                    # The host was planned without the objects, so its own refusal may be a mere result of theirs.
                    reasons = [objects.refusal if host is lead else pointer, host.error]
                    host.plan = host.plan.refused_with(failure("\n".join(filter(None, reasons))))

    def _grouped(self) -> list[ClusterObjects]:
        """Return one entry for each cluster on which a selected host has guest_cluster."""
        fleet = self._fleet
        declaring = [host for host in fleet.hosts if host.cluster or host.cluster_error]
        addresses = {host.address: host for host in fleet.hosts if declaring}
        # With one address, there is no need to ask which cluster it is.
        clusters = {address: len(addresses) > 1 and fleet.cluster_key(host) for address, host in addresses.items()}
        leads: dict[object, Host] = {}
        for host in declaring:
            leads.setdefault(clusters[host.address], host)
        return [
            ClusterObjects(
                _LABEL if len(leads) == 1 else f"{_LABEL} at {lead.address or 'PROXMOX_HOST'}",
                [host for host in fleet.hosts if clusters[host.address] == cluster],
                lead,
            )
            for cluster, lead in leads.items()
        ]

    def _merge_declarations(self, objects: ClusterObjects) -> Declared:
        """Return what the selected hosts declare. Refuse it if any host of the cluster contradicts it."""
        by_digest: dict[str, Host] = {}
        for host in objects.hosts:
            if host.cluster_error:
                raise Refusal(host.cluster_error)
            if host.cluster:
                by_digest.setdefault(_digest(host.cluster), host)
        own = {host.name: self._declared(digest, host, objects.warnings) for digest, host in by_digest.items()}
        merged = _merged(own)
        objects.digests, addresses = set(by_digest), {host.address for host in objects.hosts}
        others = {(_digest(host.cluster), host.address): host for host in self._fleet.others if host.cluster}
        for (digest, address), host in others.items():
            objects.digests.update([digest] if address in addresses else ())
            try:
                theirs = self._declared(digest, host, [])
            except Refusal:  # a run for that host reports it
                continue
            try:
                _merged({**own, host.name: theirs})
            except Refusal:
                if address in addresses or self._fleet.cluster_key(host) == self._fleet.cluster_key(objects.lead):
                    raise
        return merged

    def _declared(self, digest: str, host: Host, warnings: list[str]) -> Declared:
        """Return the host's parsed guest_cluster. Each distinct value is parsed, and warned of, only once."""
        if digest not in self._read:
            noted: list[str] = []
            try:
                with collecting_input_warnings(noted):
                    self._read[digest] = read_objects(host.cluster)
            except Refusal as refusal:
                raise Refusal(*(f"{CLUSTER} of {host.name}: {reason}" for reason in refusal.reasons)) from None
            warnings += [f"{CLUSTER}: {text}" for text in noted]
        return self._read[digest]

    def _plan(self, objects: ClusterObjects, guests: GuestChanges, until: str) -> ClusterPlan | None:
        """Return the objects' plan up to the stage `until`, or None after recording its refusal."""
        plans: list[ClusterPlan] = []

        def work(cluster: Cluster) -> Result:
            try:
                plan = plan_objects(cluster, objects.declared, guests, until)
                objects.root_only = () if cluster.client.is_root else plan.root_only
                if objects.root_only and not self._fleet.engine.check_mode:
                    raise Refusal(only_root(plan))
                plans.append(plan)
            except Refusal as refusal:
                return {"refusal": str(refusal)}  # a `msg` would be reworded in the variables of a guest
            return {}

        answer = self._fleet.engine.ask(objects.lead.connection, work) if objects.declared else {}
        if reason := answer.get("refusal") or answer.get("msg"):
            objects.is_unreadable = "msg" in answer
            self._refuse(objects, with_variable(reason))
        return plans[0] if plans else None

    def _require_recreatable(self, objects: ClusterObjects) -> None:
        """Refuse to delete a job or rule with its last member, if its declaration could not create it again."""
        rosters = objects.outlook.rosters
        going = [key for key, each in rosters.items() if not each.is_absent and planned_state(objects, key) is None]

        def work(cluster: Cluster) -> Result:
            cluster.outlook = Outlook(
                {
                    path: [row for row in cluster.listing(path) if (path, row[ID_COLUMNS[path]]) not in going]
                    for path, _ in going
                }
            )
            try:
                plan_objects(cluster, objects.declared, until=BEFORE_GUESTS)
            except Refusal as refusal:
                return {"refusal": str(refusal)}
            return {}

        if going and (reason := self._fleet.engine.ask(objects.lead.connection, work).get("refusal")):
            advice = "It goes with its last member in this run. Complete its declaration, or declare it absent."
            self._refuse(objects, with_variable(f"{reason} {advice}"))

    def _refuse(self, objects: ClusterObjects, reason: str) -> None:
        """Record a refusal. A playbook that only destroys guests warns instead, and leaves the objects alone."""
        if BEFORE_GUESTS in self._stages:
            objects.refusal = reason
        else:
            objects.declared = {}
            objects.warnings.append(f"No object of the cluster is deleted. {reason}")


def _merged(by_host: dict[str, Declared]) -> Declared:
    try:
        return merge_objects(by_host)
    except Refusal as refusal:
        raise Refusal(with_variable(str(refusal))) from None


def _only_absent(declared: Declared) -> Declared:
    """Return the part of a declaration that deletes objects, which is all that the playbook destroy applies."""
    absent = {
        kind: {
            name: spec
            for name, spec in specs.items()
            if (
                name == CONTROLLER if is_setting(kind, name) else spec is None
            )  # a deletion can lock the controller out
        }
        for kind, specs in declared.items()
    }
    return {kind: specs for kind, specs in absent.items() if specs}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]
