"""Chooses the backup to restore, and reads the config in it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

from ...._api.errors import Forbidden
from ...._api.guests import same_name
from ...._model.backups import Entry, type_and_id
from ...._model.errors import Refusal, listed, some
from ...._model.guest import Guest
from ...._model.guest_types import GuestType
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.spec import LATEST
from ..backup.jobs import read_jobs
from ..backup.listing import Hidden, Survey, needed_to_see, require_visible, survey_backups

_MOST_NAMED = 5


@dataclass(frozen=True)
class Backup:
    volume: str
    node: str  # one that reaches it
    guest: Guest  # as it was, with the id that it had
    saved: Mapping[str, tuple[str, str]]  # the storage and format of each of a VM's disks that it holds

    def is_of(self, guest: Guest) -> bool:
        """Return whether it has the guest's name. A guest that is declared without one is known by its id alone."""
        return not guest.name or same_name(self.guest.name or "", guest.name)


def find_backup(draft: Draft, wanted: str, node: str | None) -> Backup:
    """Return the backup with that volume id, or the guest's latest. Raise Hidden if the login cannot know."""
    guest, cluster = draft.guest, draft.cluster
    vmid = guest.vmid if wanted == LATEST else type_and_id(wanted)[1]
    storage = None if wanted == LATEST else wanted.partition(":")[0]
    survey = survey_backups(cluster, vmid, [storage] if storage else None)
    require_visible(cluster, survey.storages, vmid)
    if not survey.storages and not cluster.has_privilege(f"/storage/{storage or ''}".rstrip("/"), "Datastore.Audit"):
        raise Hidden(needed_to_see(storage or "NAME", vmid))
    fitting = [entry for entry in survey.entries if entry.volume == wanted] if storage else survey.of(guest)
    if not fitting:
        known = [entry.volume for entry in survey.entries[:_MOST_NAMED]]
        what = f"{wanted} does not exist" if storage else f"there is none of {guest.type.noun} {vmid}"
        unread = [*sorted(survey.unread), *survey.offline]
        gaps = f" Those on {listed(unread)} cannot be read now." if unread else ""
        raise Refusal(f"{what}. The newest backups of {vmid or 'any guest'}: {listed(known)}.{gaps}")
    entry, backup = (fitting[0], read_backup(cluster, guest.type, fitting[0])) if storage else _latest(draft, fitting)
    if not storage:
        _require_newest(draft, survey, entry)
    elif entry.is_damaged:
        draft.warnings.append(f"{wanted} has failed its verification, so its restore may fail.")
    if node and node not in entry.nodes:
        raise Refusal(
            f"{entry.volume} is on {backup.node}, where {node} cannot read it. Restore it there, and then migrate."
        )
    return replace(backup, node=node or backup.node)


def read_backup(cluster: Cluster, guest_type: GuestType, entry: Entry) -> Backup:
    node, vmid = entry.nodes[0], type_and_id(entry.volume)[1]
    try:
        text = cluster.client.get(f"nodes/{node}/vzdump/extractconfig", volume=entry.volume)
    except Forbidden:
        raise Hidden(needed_to_see(entry.volume.partition(":")[0], vmid)) from None
    saved = re.findall(r"^#qmdump#map:([^:]+):[^:]*:([^:]*):([^:]*):", text, re.MULTILINE)
    guest = Guest(guest_type, vmid, node, _config(text))
    return Backup(entry.volume, node, guest, {slot: (storage, kind) for slot, storage, kind in saved})


def _latest(draft: Draft, entries: list[Entry]) -> tuple[Entry, Backup]:
    """Return the newest sound backup that has the guest's name. Other guests may have had its id."""
    guest, others = draft.guest, list[Backup]()
    for entry in entries:
        if entry.is_damaged:
            draft.warnings.append(f"{entry.volume} has failed its verification, and was passed over.")
            continue
        backup = read_backup(draft.cluster, guest.type, entry)
        if not backup.is_of(guest):
            others.append(backup)
            continue
        for renamed in (other for other in others if other.guest.marks & backup.guest.marks):
            raise Refusal(
                f"its newest backup has the name {renamed.guest.name}, and only older ones {guest.name}. "
                f"To restore the newest, set backup: {renamed.volume}"
            )
        return entry, backup
    if others:
        names = some(other.guest.name or "a guest without a name" for other in others)
        raise Refusal(
            f"the sound backups of vmid {guest.vmid} are of {names}, not of {guest.name}. If that is the same guest, "
            f"set backup: {others[0].volume}"
        )
    raise Refusal(f"each of its backups has failed its verification. To try one, set backup: {entries[0].volume}")


def _require_newest(draft: Draft, survey: Survey, entry: Entry) -> None:
    """Refuse if a place that may hold a newer backup is out of reach."""
    unread = sorted(survey.unread)
    if survey.offline:
        jobs = (read_jobs(draft.cluster) or {}).values()
        in_use = {job.storage for job in jobs if job.may_cover(draft.guest.vmid)} | {entry.volume.partition(":")[0]}
        unread += [] if all(map(survey.storages.get, in_use)) else survey.offline
    if unread:
        raise Refusal(
            f"the backups on {listed(unread)} cannot be read now, and one of them may be newer. "
            f"To take the newest of the others, set backup: {entry.volume}"
        )


def _config(text: str) -> dict[str, str]:
    own = re.split(r"^\[", text, maxsplit=1, flags=re.MULTILINE)[0]
    config = dict(re.findall(r"^([a-z][\w-]*): *(.*?)\s*$", own, re.MULTILINE))
    comments = re.findall(r"^#(?!qmdump#|vzdump#)(.*)$", own, re.MULTILINE)
    return {**config, **({"description": unquote("\n".join(comments))} if comments else {})}
