"""The two turns of a cluster's objects in a run: one before all guests, and one after them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from ....module_utils._ansible.execute import Result
from ....module_utils._api.errors import ApiError
from ....module_utils._cluster.draft import AFTER_GUESTS, BEFORE_GUESTS
from ....module_utils._cluster.kind import Declared
from ....module_utils._cluster.members import GuestChanges
from ....module_utils._cluster.run import ClusterRun
from ....module_utils._engine.comparing import ReviewedPlan
from ....module_utils._engine.options import Options
from ....module_utils._guest.advice import explained
from ....module_utils._guest.cluster import Cluster
from ....module_utils._model.errors import Failure, some
from ..engine import Engine, failure
from ..running.run import Outcome, Run, Store, Turn
from .cluster_objects import ClusterObjects, with_variable
from .partners import with_partner_ids
from .rosters import outlook_of_turns


@dataclass(frozen=True)
class ObjectsTurn:
    """The work on one cluster's objects, as both of their turns read it."""

    connection: Options = field(repr=False)
    declared: Declared
    reviewed: ReviewedPlan
    guests: tuple[str, ...]  # the cluster's hosts that have a turn or are refused; all must succeed before a deletion
    has_late_work: bool  # a deletion, or an edit that needs a guest to make room
    warnings: tuple[str, ...]  # those that the planning task has already shown
    needs_guests: bool  # their first turn does not complete the plan


def add_object_turns(store: Store, run: Run, objects: ClusterObjects, pruned: list[str]) -> None:
    """Store the objects' turns, and have the cluster's guests wait for them. `pruned` has labels of guests."""
    names = [*(host.name for host in objects.hosts), *pruned]
    guests = [name for name in names if store.has("turn", name)]
    refused = [name for name in names if name in run.complaints or name in run.not_pruned]
    comes_first = BEFORE_GUESTS in objects.stages
    dependents, outlook = {*(host.name for host in objects.dependents), *pruned}, outlook_of_turns(objects)
    partners = {host.name: host.partners for host in objects.hosts}
    for name in guests:
        turn = store.turn_of(name)
        after = (objects.label, *turn.after) if comes_first and name in dependents else turn.after
        store.write("turn", replace(turn, after=after, outlook=outlook, partners=partners.get(name, {})), name)
    if not objects.has_changes:
        return
    own = ObjectsTurn(
        objects.lead.connection,
        objects.declared,
        objects.reviewed,
        (*guests, *refused),
        AFTER_GUESTS in objects.stages,
        tuple(objects.warnings),
        objects.stages != {BEFORE_GUESTS} or bool(objects.actions["delete"]),
    )
    store.write("objects", own, objects.label)
    run.object_actions.update(objects.actions)
    if comes_first:
        run.object_turns.setdefault(BEFORE_GUESTS, []).append(objects.label)
    # The second turn always comes, as it also reads back what the guests have created or deleted.
    run.object_turns.setdefault(AFTER_GUESTS, []).append(objects.label)


def with_partners_found(store: Store, turn: Turn) -> Turn:
    """Return a guest's turn with the vmids that its new partners in HA rules have got."""
    outcomes = {stand_in: store.outcome_of(host) for stand_in, host in turn.partners.items()}
    guests = {stand_in: each.result["guest"] for stand_in, each in outcomes.items() if each and "guest" in each.result}
    sids = {stand_in: f"{guest['type']}:{guest['vmid']}" for stand_in, guest in guests.items()}
    if not (sids and turn.handle.reviewed):
        return turn
    return replace(turn, handle=replace(turn.handle, reviewed=with_partner_ids(turn.handle.reviewed, sids)))


def take_object_turns(store: Store, engine: Engine, stage: str) -> Result:
    """Carry out that stage for each cluster. A failure is recorded, and fails a host in the run's last play."""
    results = [_take_turn(store, engine, stage, label) for label in store.run.object_turns.get(stage, ())]
    return {
        "changed": any(result["changed"] for result in results),
        "changes": [change for result in results for change in result.get("changes", ())],
        "warnings": [text for result in results for text in result.get("warnings", ())],
    }


def _take_turn(store: Store, engine: Engine, stage: str, label: str) -> Result:
    turn: ObjectsTurn = store.read("objects", label)
    failed = _failed_earlier(store, turn, label) if stage == AFTER_GUESTS else []
    if not failed:
        result = _apply(store, engine, turn, stage, label)
    elif turn.has_late_work:  # the old backup job, say, must stay while a guest has not joined the new one
        undone = f"No object is deleted, as {some(failed)} failed, and no edit is sent that waits for the guests."
        result = failure(with_variable(f"{undone} Fix that, and run again."))
    else:
        result = {"changed": False, "skipped": turn.needs_guests}
    store.record(_outcome_name(stage, label), Outcome(result))
    return result


def _failed_earlier(store: Store, turn: ObjectsTurn, label: str) -> list[str]:
    """Return what has failed before the objects' second turn: their own first turn, or else guests."""
    if label in store.run.object_turns.get(BEFORE_GUESTS, ()) and not _has_succeeded(store, label):
        return [label]
    return [name for name in turn.guests if not _has_succeeded(store, name)]


def _apply(store: Store, engine: Engine, turn: ObjectsTurn, stage: str, label: str) -> Result:
    """Write the objects of that stage, and store what is left of their plan for the next turn."""
    run = ClusterRun(turn.declared, GuestChanges(), turn.reviewed)

    def work(cluster: Cluster) -> Result:
        try:
            run.apply(cluster, stage if turn.has_late_work else BEFORE_GUESTS)
            if not turn.has_late_work:
                _require_planned_edits(turn.reviewed, run.postponed)
        except Failure as error:
            waited = cluster.client.waiter.seconds
            text = f"could not read them. {explained(error, waited)}" if isinstance(error, ApiError) else error
            return {"reason": with_variable(f"{text}{run.journal.account()}"), **described()}
        return described()

    def described() -> Result:
        # The first turn gives no warnings, as it would report each object that waits for guests as pending.
        fresh = [text for text in run.warnings if text not in turn.warnings and stage == AFTER_GUESTS]
        return {"changed": run.has_written, "changes": list(map(asdict, run.changes)), "warnings": fresh}

    result = engine.ask(turn.connection, work)
    store.write("objects", replace(turn, reviewed=run.reviewed or turn.reviewed), label)
    return {**result, "failed": True, "msg": result.pop("reason")} if "reason" in result else result


def _require_planned_edits(reviewed: ReviewedPlan, postponed: Mapping[str, str]) -> None:
    """Raise Failure if an edit that the plan has before the guests is no longer possible there."""
    for key, reason in postponed.items():
        if any(change.key.startswith(f"{key}.") for change in reviewed.changes):
            raise Failure(f"{key}: {reason}")


def _has_succeeded(store: Store, name: str) -> bool:
    outcome = store.outcome_of(name)
    return outcome is not None and not outcome.has_failed


def _outcome_name(stage: str, label: str) -> str:
    """Return the name of a turn's outcome. The first turn's is the plain label, which guests wait for and blame."""
    return label if stage == BEFORE_GUESTS else f"{label}, {stage}"


def object_failures(store: Store) -> list[str]:
    """Return the message of each turn of objects that has failed, or never came."""
    messages = []
    for stage, labels in store.run.object_turns.items():
        for label in labels:
            outcome = store.outcome_of(_outcome_name(stage, label))
            if outcome is None:
                messages.append(f"The turn of {label} never came, so their plan was not applied.")
            elif outcome.has_failed:
                messages.append(f"{outcome.result['msg']}" + (f" (in {label})" if labels[1:] else ""))
    return messages


def objects_summary(store: Store) -> str:
    """Return what the run has done to the objects, as a sentence to append, or empty text if it had no such work."""
    labels = store.run.object_turns.get(AFTER_GUESTS, ())
    if not labels:
        return ""
    outcomes = [store.outcome_of(_outcome_name(AFTER_GUESTS, label)) for label in labels]
    if object_failures(store) or any(outcome and outcome.result.get("skipped") for outcome in outcomes):
        return " Cluster objects: not finished."
    done: Counter[str] = store.run.object_actions
    return f" Cluster objects: {done['create']} created, {done['change']} changed, {done['delete']} deleted."
