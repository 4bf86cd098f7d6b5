"""Decides how a run ends: which hosts fail, each host's guest_result, and the summary.

A host fails only in the run's last play. Ansible ends a whole run once every host of a batch has failed, and the
remaining hosts would then have neither their turn nor a failure of their own.
"""

from __future__ import annotations

from collections import Counter
from itertools import islice

from ....module_utils._ansible.execute import Result
from ..engine import failure
from ..objects.object_turns import object_failures, objects_summary
from .run import Store

_NO_TURN = (
    "its turn never came, so its plan was not applied. A task file may have ended the play. Or the import's `when` "
    "became false, as it can if it reads guest_result, which holds this run's plan once task files are in use."
)
_NOT_PLANNED = {"changed": False, "failed": False, "skipped": True, "skip_reason": "This host was not planned."}


def result_of(store: Store, host: str) -> Result | None:
    """Return what the run did to the host's guest, or its plan if it had no turn, or None if it was not planned."""
    result = _result_of_turn(store, host) if store.has("turn", host) else store.plan_of(host)
    return None if result is None else {"failed": False, "changes": [], **result}


def _result_of_turn(store: Store, host: str) -> Result:
    outcome = store.outcome_of(host)
    return outcome.final if outcome else failure(f"{host}: {_NO_TURN}")


def latest_result(host: str) -> Result:
    """Return the host's result of the last run that planned it and has ended."""
    results = (result_of(store, host) for store in Store.newest_first() if store.has("closed"))
    return next(filter(None, results), _NOT_PLANNED)


def failed_in_earlier_runs() -> set[str]:
    """Return the hosts that have failed in the last run that planned them."""
    failed: set[str] = set()
    for store in reversed([store for store in Store.newest_first() if store.has("run")]):
        failed = failed.difference(store.run.hosts).union(failures(store))
    return failed


def failures(store: Store) -> dict[str, str]:
    """Return the message of each host that fails. One host also carries the failures of objects and pruned guests."""
    failed, hostless = _own_failures(store), [*object_failures(store), *_prune_failures(store).values()]
    if hostless:
        host = next((host for host in failed if not is_lost(store, host)), store.run.hosts[0])
        failed[host] = "\n".join(filter(None, [failed.get(host), *hostless]))
    return failed


def _prune_failures(store: Store) -> dict[str, str]:
    results = {label: _result_of_turn(store, label) for label in store.run.pruned}
    return {**store.run.not_pruned, **{label: each["msg"] for label, each in results.items() if each.get("failed")}}


def _own_failures(store: Store) -> dict[str, str]:
    results = {host: _result_of_turn(store, host) for batch in store.run.batches for host in batch}
    return {**{host: each["msg"] for host, each in results.items() if each.get("failed")}, **store.run.complaints}


def hosts_to_report(store: Store) -> list[str]:
    """Return the hosts of the last play: those that fail or get a line in the recap.

    One host that does not fail is included, so that later plays run, unless a failure is meant to end the run.
    """
    run, failed = store.run, failures(store)
    failing = [host for host in run.hosts if host in failed]
    survivors = [host for host in run.hosts if host not in failed]
    if failing and run.ends_on_failure:
        return [
            host for host in failing if not is_lost(store, host)
        ] or failing  # only a play that fails whole ends the run
    in_recap = [host for host in run.in_recap if host not in failed]
    return [*(in_recap or survivors[:1]), *failing]


def is_lost(store: Store, host: str) -> bool:
    """Return whether the host never came out of a task file, as when it became unreachable and Ansible dropped it."""
    outcome = store.outcome_of(host)
    return bool(outcome and outcome.unfinished)


def first_reachable(store: Store) -> list[str]:
    """Return a list of the first host that can still run a task, or an empty list."""
    return list(islice((host for host in store.run.hosts if not is_lost(store, host)), 1))


def verdict(store: Store, host: str) -> Result:
    """Return the result of the host's task in the last play, and record that a failure has been reported."""
    run, result = store.run, result_of(store, host) or {}
    if run.pruned or run.not_pruned or run.object_turns:
        message = failures(store).get(host)
    else:  # the host can only fail for itself, which spares reading every other host's outcome
        message = run.complaints.get(host) or (result["msg"] if result.get("failed") else None)
    if message is None:
        is_only_planned = bool(result.get("changed")) and not store.has("turn", host)
        return {"changed": is_only_planned or host in run.would_change}
    store.write("reported", host=host)
    return unreachable(message) if host in run.unreachable else failure(message)


def unreachable(message: str) -> Result:
    """Return a result that makes ansible-playbook exit with 4, whatever else has failed."""
    return {"unreachable": True, "changed": False, "msg": message}


def unreported_failures(store: Store) -> list[str]:
    """Return the hosts that should have failed in the last play, but whose task never ran."""
    return [host for host in failures(store) if not (store.has("reported", host) or is_lost(store, host))]


def summary(store: Store) -> str:
    """Return the line that ends a run which writes, such as `Applied: 1 created, 0 changed, ...`."""
    failed = {**_own_failures(store), **_prune_failures(store)}
    actions = {**store.run.actions, **dict.fromkeys(store.run.pruned, "destroy")}
    done = Counter(action for host, action in actions.items() if not _result_of_turn(store, host).get("failed"))
    counts = f"{done['create']} created, {done['change']} changed, {done['destroy']} destroyed"
    return f"Applied: {counts}, {len(failed)} failed.{objects_summary(store)}"
