"""Chooses the backup to restore."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...._api.errors import ApiError, Busy, ReplyLost
from ...._model.backups import Entry, show_time, type_and_id
from ...._model.errors import Refusal, listed, some
from ...._model.guest import Guest
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.recovery import Recovery
from ...shared.origin.spec import LATEST, Restore
from ..backup.contents import Backup, read_backup
from ..backup.jobs import read_jobs
from ..backup.listing import Hidden, Survey, needed_to_see, require_visible, survey_backups

_MOST_NAMED = 5


@dataclass(frozen=True)
class Choice:
    """The backup to restore."""

    entry: Entry
    backup: Backup
    passed_over: tuple[Entry, ...] = ()  # newer ones that have a flaw
    newer: Entry | None = None  # a sound one that an approved plan does not name

    @property
    def warnings(self) -> Iterator[str]:
        """Yield what the reader of a plan should know about the choice."""
        yield from (f"{each.volume} {each.flaw}, and was passed over." for each in self.passed_over)
        if self.newer:
            yield f"{self.newer.volume} is newer than {self.entry.volume}, which the approved plan restores."
        if self.entry.flaw:
            yield f"{self.entry.volume} {self.entry.flaw}, so its restore may fail."


def find_backup(draft: Draft, restore: Restore, node: str | None) -> Backup:
    """Return the backup to restore on that node, or on any. Raise Hidden if the login cannot know."""
    guest, cluster, recovery = draft.guest, draft.cluster, draft.declaration.given(Recovery)
    if recovery and recovery.backup:
        choice = Choice(recovery.backup, _read(cluster, guest, recovery.backup))
    else:
        vmid = guest.vmid if restore.backup == LATEST else type_and_id(restore.backup)[1]
        survey = survey_for(cluster, restore, vmid)
        require_full_survey(cluster, restore, survey, vmid)
        choice = choose_backup(cluster, guest, restore, survey)
        draft.warnings += choice.warnings
    entry, backup = choice.entry, choice.backup
    if node and node not in entry.nodes:
        raise Refusal(
            f"{entry.volume} is on {backup.node}, where {node} cannot read it. Restore it there, and then migrate."
        )
    return replace(backup, node=node or backup.node)


def survey_for(cluster: Cluster, restore: Restore, vmid: int | None) -> Survey:
    """List the backups of one id, or of all, on the storages that the declaration leaves to search."""
    return survey_backups(cluster, vmid, [restore.searched] if restore.searched else None)


def require_full_survey(cluster: Cluster, restore: Restore, survey: Survey, vmid: int | None) -> None:
    """Raise Hidden if the survey may lack backups of that id, or of any. Refuse a storage that holds no backups."""
    require_visible(cluster, survey.storages, vmid)
    if survey.storages:
        return
    if not cluster.has_privilege(f"/storage/{restore.searched or ''}".rstrip("/"), "Datastore.Audit"):
        raise Hidden(needed_to_see(restore.searched or "NAME", vmid))
    if restore.backup == LATEST and restore.backup_storage:
        storages = [cluster.storages(node).values() for node, online in cluster.nodes().items() if online]
        known = sorted({each.name for of_node in storages for each in of_node if "backup" in each.content})
        raise Refusal(
            f"backup_storage: {restore.backup_storage!r} is no storage for backups. Those are {listed(known)}."
        )


def require_type(guest: Guest, restore: Restore) -> None:
    """Refuse a container's backup for a VM, and the reverse."""
    of_type = type_and_id(restore.backup)[0]
    if of_type not in (None, guest.type):
        raise Refusal(f"{restore.backup} is of a {of_type.noun}. Set type: {of_type.name}.")


def choose_backup(cluster: Cluster, guest: Guest, restore: Restore, survey: Survey) -> Choice:
    """Return the backup that the declaration names, or the guest's newest usable one. In doubt, refuse."""
    is_latest = restore.backup == LATEST
    group = (guest.type, guest.vmid) if is_latest else type_and_id(restore.backup)
    entries = survey.groups.get(group, [])
    fitting = entries if is_latest else [entry for entry in entries if entry.volume == restore.backup]
    if not fitting:
        known = [entry.volume for entry in survey.entries if type_and_id(entry.volume)[1] == group[1]][:_MOST_NAMED]
        what = f"there is none of {guest.type.noun} {guest.vmid}" if is_latest else f"{restore.backup} does not exist"
        others = f" The newest backups of {group[1]}: {listed(known)}." if known else ""
        raise Refusal(f"{what}.{others}{gaps_in(survey)}")
    in_time = [entry for entry in fitting if restore.before is None or entry.time < restore.before]
    if not in_time:
        raise Refusal(
            f"none is from before {show_time(restore.before or 0)}. The oldest is {fitting[-1].volume}, "
            f"of {show_time(fitting[-1].time)}. To take that, give a later restore_before."
        )
    if not is_latest:
        if in_time[0].is_unfinished:
            raise Refusal(f"{restore.backup} is unfinished. Wait for its end, or set backup: latest.")
        return Choice(in_time[0], _read(cluster, guest, in_time[0]))
    choice = _latest(cluster, guest, in_time)
    _require_newest(cluster, guest, restore, survey, choice.entry)
    return choice


def gaps_in(survey: Survey) -> str:
    """Return a sentence on the storages and nodes whose backups could not be listed, or empty text."""
    unread = [*sorted(survey.unread), *survey.offline]
    return f" Those on {listed(unread)} cannot be read now." if unread else ""


def _read(cluster: Cluster, guest: Guest, entry: Entry) -> Backup:
    """Read a backup, and refuse one that Proxmox cannot open."""
    try:
        return read_backup(cluster, guest.type, entry)
    except (Busy, ReplyLost):
        raise
    except ApiError as error:
        raise Refusal(
            f"{entry.volume} cannot be read. Proxmox said: {str(error).rstrip('.')}. If it is encrypted, give the "
            f"storage its key (pvesm set {entry.storage} --encryption-key FILE). To take an older one, set "
            f"restore_before: {show_time(entry.time)}"
        ) from None


def _latest(cluster: Cluster, guest: Guest, entries: list[Entry]) -> Choice:
    """Return the newest sound backup that has the guest's name. Other guests may have had its id."""
    others, flawed = list[Backup](), list[Entry]()
    for entry in entries:
        if entry.flaw:
            flawed.append(entry)
            continue
        backup = _read(cluster, guest, entry)
        if not backup.is_of(guest):
            others.append(backup)
            continue
        for renamed in (other for other in others if other.guest.unique_ids & backup.guest.unique_ids):
            raise Refusal(
                f"its newest backup has the name {renamed.guest.name}, and only older ones {guest.name}. "
                f"To restore the newest, set backup: {renamed.volume}"
            )
        return Choice(entry, backup, tuple(flawed))
    if others:
        names = some(other.guest.name or "a guest without a name" for other in others)
        raise Refusal(
            f"the sound backups of vmid {guest.vmid} are of {names}, not of {guest.name}. If that is the same guest, "
            f"set backup: {others[0].volume}"
        )
    damaged = [entry for entry in flawed if not entry.is_unfinished]
    if not damaged:
        raise Refusal(f"its only backup, {flawed[0].volume}, is unfinished. If it is still being written, wait.")
    or_unfinished = " or is unfinished" if damaged != flawed else ""
    raise Refusal(
        f"each of its backups has failed its verification{or_unfinished}. To try one, set backup: {damaged[0].volume}"
    )


def _require_newest(cluster: Cluster, guest: Guest, restore: Restore, survey: Survey, entry: Entry) -> None:
    """Refuse if a place that may hold a newer backup is out of reach."""
    unread = sorted(survey.unread)
    if survey.offline:
        jobs = (read_jobs(cluster) or {}).values()
        in_use = {job.storage for job in jobs if job.may_cover(guest.vmid)} | {entry.storage}
        searched = {entry.storage} if restore.backup_storage else in_use
        unread += [] if all(map(survey.storages.get, searched)) else survey.offline
    if unread:
        raise Refusal(
            f"the backups on {listed(unread)} cannot be read now, and one of them may be newer. "
            f"To take the newest of the others, set backup: {entry.volume}"
        )
