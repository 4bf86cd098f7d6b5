"""The calls that the playbooks make into the engine. Each runs in this process, and returns results with secrets
masked.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._ansible.arguments import masked, secrets_in, validated, without_blanks
from ...module_utils._ansible.definitions import MODULES
from ...module_utils._ansible.execute import Call, Context, Result
from ...module_utils._ansible.results import result_of
from ...module_utils._api.connection import Connection, read_connection
from ...module_utils._api.guests import CREATION_LOCKS
from ...module_utils._engine.options import Options
from ...module_utils._guest.aspect import Stage
from ...module_utils._guest.aspects.backup.jobs import uncovered
from ...module_utils._guest.aspects.placement.choice import FleetLoad
from ...module_utils._guest.aspects.placement.evacuation import EVACUATION, Evacuation
from ...module_utils._guest.aspects.placement.memory import memory_of
from ...module_utils._guest.aspects.power.aspect import is_awaited
from ...module_utils._guest.cluster import Cluster
from ...module_utils._guest.comparing import ReviewedPlan
from ...module_utils._guest.draft import Draft
from ...module_utils._guest.handle import Handle
from ...module_utils._guest.locate import locate
from ...module_utils._guest.outlook import Outlook
from ...module_utils._guest.run import Outcome, Run
from ...module_utils._guest.shared.ha.watching import await_arrival
from ...module_utils._guest.shared.noting import add_note, remove_note
from ...module_utils._guest.shared.origin.recovery import Recovery
from ...module_utils._guest.shared.power.interrupted import is_left_stopped
from ...module_utils._guest.shared.power.spec import State
from ...module_utils._guest.tracking import Tracker
from ...module_utils._model import notes
from ...module_utils._model.errors import Refusal
from ...module_utils._model.guest import Guest
from ...module_utils._model.guest_types import TYPES
from ...module_utils._model.harm import Damage
from ...module_utils._model.network_identity import Address, addresses_of
from ...module_utils._model.power import HIBERNATION_LOCK
from ..role.wording import in_role_terms
from .objects.memberships import Memberships, memberships_of

Describe = Callable[[Outcome], Result]  # returns an outcome as the result of the module guest_plan

_ABORTED = "its task was ended early, as by Ansible's task_timeout. A request may still take effect. Run again."


@dataclass(frozen=True)
class Arrival:
    """A guest that a plan brings to a node, and the memory that it takes there."""

    node: str
    memory: int
    chosen: str | None  # the node, if it was picked among several


@dataclass
class GuestPlan:
    """One guest's plan, or its refusal."""

    result: Result  # as guest_plan returns it
    handle: Handle = field(default_factory=Handle)
    options: Options = field(default_factory=dict, repr=False)  # validated, for carrying the plan out
    addresses: list[Address] = field(default_factory=list)  # of the guest after the run
    memberships: Memberships = field(default_factory=Memberships)
    arrival: Arrival | None = None  # if the guest comes to another node
    predicted: Guest | None = None  # the guest after its changes, from which its clones are planned
    is_awaited: bool = False  # the guest has yet to report an address or the end of cloud-init
    is_left_stopped: bool = False  # by a restart that did not finish
    is_unchecked: bool = False  # the guest was changed, and guest_post_tasks have not passed since
    recovery: Recovery | None = None  # if the playbook restore brings it back, or finishes that
    is_left_alone: bool = False  # by the playbook restore, because the guest exists

    @classmethod
    def refused(cls, message: str) -> GuestPlan:
        """Return a plan that is refused with this message."""
        return cls(failure(message))

    def refused_with(self, refusal: Result) -> GuestPlan:
        """Return a plan with that refusal as its result. It keeps what is known of an earlier run's unfinished work."""
        return GuestPlan(refusal, is_left_stopped=self.is_left_stopped, is_unchecked=self.is_unchecked)

    @property
    def is_refused(self) -> bool:
        """Return whether the plan cannot be carried out. The reason is the result's `msg`."""
        return bool(self.result.get("failed"))

    @property
    def has_changes(self) -> bool:
        """Return whether carrying the plan out would write anything."""
        return bool(self.result["changed"])

    @property
    def reviewed(self) -> ReviewedPlan:
        """Return the changes and harm that the user is shown, which the guest's turn may not exceed."""
        return self.handle.reviewed or ReviewedPlan()

    @property
    def restarts(self) -> bool:
        """Return whether the plan restarts the guest."""
        return any(harm.damage is Damage.RESTART for harm in self.reviewed.harms)

    @property
    def uses_source(self) -> bool:
        """Return whether the plan creates or rebuilds the guest, and so would read a clone source."""
        return any(map(self.result.get("work", {}).get, ("make", "rebuild")))

    @property
    def ha_id(self) -> str:
        """Return the guest's id in HA, such as vm:100."""
        return f"{self.handle.type}:{self.handle.vmid}"

    @property
    def action(self) -> str:
        """Return what the plan does to the guest: refused, none, destroy, create or change."""
        if self.is_refused:
            return "refused"
        if not self.has_changes:
            return "none"
        if any(harm.damage is Damage.DESTROY_GUEST for harm in self.reviewed.harms):
            return "destroy"
        return "create" if self.reviewed.is_new else "change"

    def amend_reviewed(self, **fields: Any) -> None:
        """Replace fields of the plan that the guest's turn may not exceed."""
        self.handle = replace(self.handle, reviewed=replace(self.reviewed, **fields))


def failure(message: str) -> Result:
    """Return the result of a task that has failed and changed nothing."""
    return {"failed": True, "changed": False, "msg": message}


def in_role_words(result: Result) -> Result:
    """Return the result with the role's variables, not the modules' options, in its message and warnings."""
    message = {"msg": in_role_terms(str(result["msg"]))} if "msg" in result else {}
    warnings = {"warnings": list(map(in_role_terms, result["warnings"]))} if "warnings" in result else {}
    return {**result, **message, **warnings}


class Engine:
    """Plans and changes guests without running a module. Each thread keeps its own connections open between calls."""

    def __init__(self, context: Context) -> None:
        self._context, self._thread = context, threading.local()

    @property
    def check_mode(self) -> bool:
        """Return whether the run is in check mode."""
        return self._context.check_mode

    def plan(
        self,
        given: Options,
        fleet_load: FleetLoad | None = None,
        source: Guest | None = None,
        evacuation: Evacuation | None = None,
        recovery: Recovery | None = None,
    ) -> GuestPlan:
        """Plan a declaration, or with `evacuation` only its guest's move off a node. A refusal is returned as a plan.

        `source` is the clone source as another host's plan will leave it.
        """
        planned = GuestPlan({})

        def work(run: Run, cluster: Cluster, describe: Describe) -> Result:
            nonlocal planned
            cluster.expected_source, run.waits_for_results = source, False
            run.declaration.specs[FleetLoad] = load = fleet_load or FleetLoad()
            cluster.outlook = load.outlook
            run.declaration.specs[Recovery] = recovery
            _only_evacuating(run, evacuation)
            try:
                outcome = run.execute(cluster)
            except Refusal:
                if guest := run.found:
                    planned.is_left_stopped = is_left_stopped(guest) and not cluster.power(guest).running
                    planned.is_unchecked = _is_unchecked(guest)
                raise
            planned = _guest_plan(outcome, run)
            return describe(outcome)

        result, options = self.examine(given, work)
        return (
            planned.refused_with(result) if result.get("failed") else replace(planned, result=result, options=options)
        )

    def examine(
        self, given: Options, work: Callable[[Run, Cluster, Describe], Result], audit: bool = False
    ) -> tuple[Result, Options]:
        """Validate the options of guest_plan and call `work` on their guest. Return its result and the valid options.

        Any failure is returned as the result. `audit` is passed on to `Call.on_guest`.
        """
        try:
            options = self.validated("guest_plan", given)
        except Refusal as refusal:
            return failure(str(refusal)), {}
        call = self.call("guest_plan", options)

        def on_guest(run: Run, cluster: Cluster) -> Result:
            def describe(outcome: Outcome) -> Result:
                # The reviewed plan goes to the guest's turn in a Handle, so the result need not encode it.
                slim = replace(outcome, handle=replace(outcome.handle, reviewed=None))
                return result_of(slim, run.declaration, call.secrets)

            return work(run, cluster, describe)

        return in_role_words(call.on_guest(on_guest, audit=audit)), options

    def apply(
        self,
        options: Options,
        handle: Handle,
        evacuation: Evacuation | None = None,
        recovery: Recovery | None = None,
        outlook: Outlook | None = None,
        on_abort: Callable[[Result], object] = lambda _result: None,
    ) -> tuple[Result, bool]:
        """Carry out the plan in the handle. Return the result, and whether a restart of the guest was begun.

        If an exception ends the work, as Ansible's task time-out does, `on_abort` first gets the result so far.
        """
        runs = []

        def work(run: Run, cluster: Cluster) -> Result:
            runs.append(run)
            cluster.outlook = outlook or Outlook()
            run.declaration.specs[Recovery] = recovery
            _only_evacuating(run, evacuation)
            if evacuation and (guest := locate(cluster, run.target, run.declaration, check_mode=False, writes=True)):
                await_arrival(Tracker(cluster, guest))  # HA may be taking it along with a partner
            return result_of(run.execute(cluster), run.declaration, call.secrets)

        call = self.call("guest", options)
        try:
            result = in_role_words(call.on_guest(work, handle))
        except BaseException:
            on_abort(in_role_words(call.failed(_ABORTED)))
            raise
        to_come = runs[0].harms_to_come if runs else None
        if to_come is None or handle.reviewed is None:
            return result, False
        return result, any(harm.damage is Damage.RESTART for harm in set(handle.reviewed.harms) - set(to_come))

    def note_unchecked(self, options: Options, handle: Handle) -> Result:
        """Note on the guest that its guest_post_tasks are due, so that a later run knows if they never pass."""
        return self._write_notes(
            options, handle, lambda draft: add_note(draft, notes.UNCHECKED, "note that guest_post_tasks are due")
        )

    def note_checked(self, options: Options, handle: Handle) -> Result:
        """Remove the guest's notes that its guest_post_tasks are due, and that its restore is unfinished."""

        def remove(draft: Draft) -> None:
            remove_note(draft, notes.UNFINISHED_RESTORE, "note that the restore is finished")
            remove_note(draft, notes.UNCHECKED, "note that guest_post_tasks have passed")

        return self._write_notes(options, handle, remove)

    def _write_notes(self, options: Options, handle: Handle, edit: Callable[[Draft], object]) -> Result:
        """Apply an edit of the guest's notes, unless the guest is missing, hibernated or to be destroyed.

        A write can apply pending changes, so it may do only the harm of the handle's plan, or none.
        """

        def plan(draft: Draft) -> None:
            if draft.guest.exists and draft.guest.lock != HIBERNATION_LOCK:
                edit(draft)

        def work(run: Run, cluster: Cluster) -> Result:
            if run.declaration.absent:
                return {"changed": False}
            run.declaration.stages = (Stage("note", None, plan),)
            run.declaration.may_create = True  # so that a missing guest is no failure
            run.declaration.specs[Recovery] = Recovery()  # so that the remains of a failed restore are none either
            return {"changed": run.execute(cluster).changed}

        held = replace(handle, reviewed=handle.reviewed or ReviewedPlan())
        return in_role_words(self.call("guest", options).on_guest(work, held))

    def census(self, connection: Options, with_guests: bool) -> Result:
        """Return the `certificates` of a cluster's nodes.

        `with_guests` adds its `guests`, and those that no backup job covers as `uncovered`.
        """

        def work(cluster: Cluster) -> Result:
            listed = {"guests": _guests(cluster), "uncovered": uncovered(cluster)} if with_guests else {}
            return {"certificates": _certificates(cluster), **listed}

        return self.ask(connection, work)

    def residents(self, connection: Options) -> Result:
        """Return a census that also says which `nodes` are online, and whether the login `sees_all` guests."""

        def work(cluster: Cluster) -> Result:
            found = {"certificates": _certificates(cluster), "guests": _guests(cluster), "nodes": dict(cluster.nodes())}
            return {**found, "sees_all": cluster.sees_all_guests()}

        return self.ask(connection, work)

    def ask(self, connection: Options, work: Callable[[Cluster], Result]) -> Result:
        """Return the masked result of calling `work` on the cluster. A failure is returned as a result too."""
        try:
            return in_role_words(self.call("guest_info", self.validated("guest_info", connection)).on_cluster(work))
        except Refusal as refusal:
            return failure(str(refusal))

    def login(self, connection: Options) -> Connection | str:
        """Return the connection that these options describe, or a message that says what is wrong with them."""
        try:
            return read_connection(self.validated("guest_info", connection), self._context.environ)
        except Refusal as refusal:
            return in_role_terms(masked(str(refusal), secrets_in(connection, MODULES["guest_info"].spec)))

    def call(self, module: str, options: Options) -> Call:
        """Return a call of that module with valid options, which reuses this thread's connections."""
        return Call(module, options, replace(self._context, kept=vars(self._thread).setdefault("clusters", {})))

    @staticmethod
    def validated(module: str, given: Options) -> Options:
        """Return the validated options of that module. Raise a Refusal, with secrets masked, for invalid ones."""
        spec = MODULES[module].spec
        arguments = without_blanks(given, spec)
        try:
            return validated(module, MODULES[module], arguments)
        except Refusal as refusal:
            raise Refusal(in_role_terms(masked(str(refusal), secrets_in(arguments, spec)))) from None


def _only_evacuating(run: Run, evacuation: Evacuation | None) -> None:
    """Limit the run to the guest's move, if it is part of an evacuation."""
    if evacuation:
        run.declaration.stages, run.declaration.specs[Evacuation] = EVACUATION, evacuation


def _guest_plan(outcome: Outcome, run: Run) -> GuestPlan:
    plan, declaration = outcome.plan, run.declaration
    before, after = plan.before, plan.guest
    planned = GuestPlan({}, outcome.handle, predicted=after if plan.steps else None)
    planned.recovery = declaration.given(Recovery)
    planned.addresses, planned.memberships = addresses_of(after), memberships_of(plan)
    if before and after:
        planned.is_awaited = is_awaited(declaration.spec(State), outcome.results)
        planned.is_left_stopped = bool(plan.steps) and is_left_stopped(before)
        planned.is_unchecked = _is_unchecked(before)
        if plan.intent.node or after.node != before.node:
            planned.arrival = Arrival(after.node, memory_of(after), plan.intent.node)
    return planned


def _is_unchecked(guest: Guest) -> bool:
    return not {notes.UNCHECKED, notes.UNFINISHED_RESTORE}.isdisjoint(notes.notes_in(guest.values.get("description")))


def _certificates(cluster: Cluster) -> list[str]:
    nodes = sorted(cluster.read_lasting("nodes") or (), key=lambda row: row["node"])
    return [row["ssl_fingerprint"] for row in nodes if row.get("ssl_fingerprint")]


def _guests(cluster: Cluster) -> list[Result]:
    return [
        {
            "vmid": row.vmid,
            "name": row.name or None,
            "type": TYPES[row.type].name,
            "node": row.node,
            "state": "template" if row.template else "started" if row.running else "stopped",
            "readable": row.live and row.lock not in CREATION_LOCKS,
        }
        for row in cluster.listings.live()
    ]
