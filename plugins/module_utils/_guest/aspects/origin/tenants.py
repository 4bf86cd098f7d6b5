"""Finds out which guests the backups are of. Proxmox files a backup under a vmid, and uses vmids again."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...._api.errors import ApiError, Busy, ReplyLost
from ...._model.backups import Entry
from ...._model.guest_types import GuestType
from ...cluster import Cluster
from ..backup.contents import read_backup
from ..backup.listing import Hidden, Survey


class Tenant(NamedTuple):
    """A guest that has had a vmid, with the newest backup that shows it there on one storage."""

    vmid: int
    name: str | None  # in lower case; None if the backup cannot be read
    volume: str
    time: int
    notes: str
    is_template: bool = False
    unique_ids: str = ""  # these distinguish it from an earlier guest of its name

    def has_name(self, name: str) -> bool:
        """Tell whether it has that name. Of a backup that cannot be read, only the notes tell."""
        return mentions(self.notes, name) if self.name is None else self.name == name.lower()


def tenants(cluster: Cluster, survey: Survey, guest_type: GuestType, vmids: Sequence[int]) -> list[Tenant]:
    """Return the guests of that type that have backups under these ids, the newest first. All hosts share this."""

    def find() -> list[Tenant]:
        found = [
            each for vmid in vmids for each in _tenants(cluster, guest_type, vmid, survey.groups[guest_type, vmid])
        ]
        return sorted(found, key=lambda tenant: -tenant.time)

    question = f"tenants {guest_type.name} {sorted(survey.storages)} {sorted(vmids)}"
    return [Tenant(*each) for each in cluster.shared.get(question, find, since=-math.inf)]


def ids_in(survey: Survey, guest_type: GuestType) -> list[int]:
    """Return the ids under which there are backups of that type."""
    return [vmid for of_type, vmid in survey.groups if of_type is guest_type and vmid]


def _tenants(cluster: Cluster, guest_type: GuestType, vmid: int, entries: list[Entry]) -> Iterator[Tenant]:
    """Yield the guests that have had the vmid, reading as few backups as their notes allow.

    Notes are free text, so they count only if they name a known guest.
    """
    finished = [entry for entry in entries if not entry.is_unfinished]
    alike: dict[tuple[str, str], list[Entry]] = {}
    for entry in [entry for entry in finished if not entry.is_damaged] or finished:
        alike.setdefault((entry.storage, entry.notes), []).append(entry)
    present = next((row.name.lower() for row in cluster.listings.resources().with_vmid(vmid)), "")
    for (_, notes), series in alike.items():
        if mentions(notes, present):
            yield Tenant(vmid, present, series[0].volume, series[0].time, notes)
            continue
        tenant_at = _reader(cluster, guest_type, vmid, series)
        yield tenant_at(0)
        yield from () if mentions(notes, tenant_at(0).name) else _changes(tenant_at, 0, len(series) - 1)


def _reader(cluster: Cluster, guest_type: GuestType, vmid: int, series: list[Entry]) -> Callable[[int], Tenant]:
    """Return a function that reads the backup at an index, once."""

    @cache
    def at(index: int) -> Tenant:
        entry = series[index]
        try:
            guest = read_backup(cluster, guest_type, entry).guest
        except (Busy, ReplyLost):
            raise
        except (ApiError, Hidden):
            return Tenant(vmid, None, entry.volume, entry.time, entry.notes)
        unique_ids = " ".join(sorted(guest.unique_ids))
        return Tenant(
            vmid, (guest.name or "").lower(), entry.volume, entry.time, entry.notes, guest.template, unique_ids
        )

    return at


def _changes(at: Callable[[int], Tenant], first: int, last: int) -> list[Tenant]:
    """Return, by bisection, each backup after `first` with which another guest or name begins."""
    if (at(first).name, at(first).unique_ids) == (at(last).name, at(last).unique_ids):
        return []
    if last == first + 1:
        return [at(last)]
    middle = (first + last) // 2
    return [*_changes(at, first, middle), *_changes(at, middle, last)]


def mentions(notes: str, name: str | None) -> bool:
    """Return whether a backup's notes have the name as a word of its own."""
    return bool(name) and str(name).lower() in re.findall(r"[\w.-]+", notes.lower())
