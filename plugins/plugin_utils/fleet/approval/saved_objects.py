"""The cluster's objects in a saved plan, and how a later run is held to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....module_utils._engine.comparing import ReviewedPlan
from ....module_utils._model.approval import Approval
from ..objects.cluster_objects import ClusterObjects

Entry = Mapping[str, Any]  # one cluster's objects, as one plan or one slice of a job has them


def saved_entry(objects: ClusterObjects, cluster: str) -> dict[str, Any]:
    """Return the objects' plan as it is stored. `cluster` is their cluster's name in the saved plan."""
    return {"cluster": cluster, **objects.reviewed.as_data(), "declarations": sorted(objects.digests)}


def check_entry(entry: Entry) -> None:
    """Raise KeyError, TypeError or the like if a stored entry is damaged."""
    reviewed = ReviewedPlan.from_data(entry)
    reviewed.differences(reviewed)  # touches every value
    hash((entry["cluster"].lower(), *entry["declarations"]))


def differences(objects: ClusterObjects, entries: Sequence[Entry]) -> Iterator[str]:
    """Yield how the objects' plan is more than the saved one, or is less for another reason than that work is done."""
    saved = _united(entries)
    yield from saved.differences(objects.reviewed)
    if not any(objects.digests == set(entry["declarations"]) for entry in entries):
        planned = {change.key for change in objects.reviewed.changes}
        yield from (f"{change} is no longer planned" for change in saved.changes if change.key not in planned)


def bind(objects: ClusterObjects) -> None:
    """Have even harmless work beyond the objects' plan stop the run."""
    objects.reviewed = replace(objects.reviewed, approval=Approval(objects.label))


def _united(entries: Sequence[Entry]) -> ReviewedPlan:
    parts = ("changes", "on_the_way", "harms")
    return ReviewedPlan.from_data({part: [each for entry in entries for each in entry[part]] for part in parts})
