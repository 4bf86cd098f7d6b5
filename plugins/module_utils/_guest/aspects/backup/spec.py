"""Which backup jobs a guest is to be in, and which not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...._model.errors import Refusal, Refusals
from ...._model.values import Text, excerpt, is_blank
from ...shared.named import by_name, is_wanted

_NAME = Text("a job's id or comment", ".+", 512)


@dataclass(frozen=True)
class Memberships:
    """The spec of the option `backup_jobs`: whether the guest is to be in each named job."""

    jobs: Mapping[str, bool]  # by id or comment
    skipped: tuple[str, ...] = ()  # slots that a backup may leave out, for a task that declares no disks


def read_memberships(given: object, skipped: tuple[str, ...]) -> Memberships | None:
    """Return the spec, or None if no job is named. Refuse a value that is neither true nor absent."""
    jobs = {}
    with Refusals() as refusals:
        for name, value in {}.items() if is_blank(given) else by_name(given, _NAME, "{nightly: true}").items():
            if is_blank(value):
                continue
            with refusals.apart(name):
                wanted = is_wanted(value)
                if wanted is None:
                    raise Refusal(
                        f"{excerpt(value)} is neither true nor absent. A guest only joins or leaves a job; "
                        "the job's own settings go in guest_cluster."
                    )
                jobs[name] = wanted
    return Memberships(jobs, skipped) if jobs else None
