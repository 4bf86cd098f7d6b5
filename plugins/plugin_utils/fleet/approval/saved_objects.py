"""Stores the plan of the cluster's objects in a saved plan, and compares a later run with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....module_utils._cluster.comparing import ReviewedObjects
from ....module_utils._model.approval import Approval
from ..objects.cluster_objects import ClusterObjects

Entry = Mapping[str, Any]  # one cluster's objects, as one plan or one slice of a job has them


def saved_entry(objects: ClusterObjects, cluster: str) -> dict[str, Any]:
    """Return the objects' plan as it is stored. `cluster` is their cluster's name in the saved plan."""
    return {"cluster": cluster, **objects.reviewed.as_data(), "declarations": sorted(objects.digests)}


def check_entry(entry: Entry) -> None:
    """Raise KeyError, TypeError or the like if a stored entry is damaged."""
    reviewed = ReviewedObjects.from_data(entry)
    reviewed.differences(reviewed)  # touches every value
    hash((entry["cluster"].lower(), *entry["declarations"]))


def differences(objects: ClusterObjects, entries: Sequence[Entry]) -> Iterator[str]:
    """Yield each way in which the objects' plan exceeds the saved one, or lacks work that has not been done."""
    saved = _united(entries)
    yield from saved.differences(objects.reviewed)
    if not any(objects.digests == set(entry["declarations"]) for entry in entries):
        planned = {change.key for change in objects.reviewed.changes}
        yield from (f"{change} is no longer planned" for change in saved.changes if change.key not in planned)


def bind(objects: ClusterObjects) -> None:
    """Mark the objects' plan as approved, so that even harmless work beyond it stops the run."""
    objects.reviewed = replace(objects.reviewed, approval=Approval(objects.label))


def _united(entries: Sequence[Entry]) -> ReviewedObjects:
    """Return one plan with the work of all entries."""
    parts = ("changes", "on_the_way", "harms")
    return ReviewedObjects.from_data({part: [each for entry in entries for each in entry[part]] for part in parts})
