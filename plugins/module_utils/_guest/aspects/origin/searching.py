"""Finds the backup and the vmid of a lost guest, for the playbook restore."""

from __future__ import annotations

from dataclasses import replace

from ...._api.guests import CREATION_LOCKS
from ...._model.backups import is_empty_shell, show_time, type_and_id
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import TYPES
from ...._model.owners import Owner, owners_in
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.spec import LATEST, Restore
from ..backup.listing import Hidden, Survey
from .backups import Choice, choose_backup, gaps_in, require_full_survey, require_type
from .tenants import Tenant, ids_in, tenants

_NEVER_EMPTY = "It is not created empty; the playbook apply does that. To go on without it, use --limit."


def search(draft: Draft, restore: Restore, survey: Survey, approved: str | None) -> tuple[int | None, Choice]:
    """Return the vmid under which the missing guest comes back, or None for a new one, and its backup.

    `survey` has the backups of all ids. The `approved` volume is taken in place of a newer one, while it is usable.
    """
    cluster, guest = draft.cluster, draft.guest
    with about("restore"):
        try:
            require_full_survey(cluster, restore, survey, type_and_id(restore.backup)[1] or guest.vmid)
            if restore.backup != LATEST:
                require_type(guest, restore)
                choice = choose_backup(cluster, guest, restore, survey)
                return guest.vmid or _own_id_if_free(draft, survey, choice), choice
            guest = replace(guest, vmid=guest.vmid or _former_id(draft, survey))
            return guest.vmid, _newest(draft, guest, restore, survey, approved)
        except Hidden as hidden:
            raise Refusal(
                f"Proxmox shows a backup only to a login that could restore it. Grant this one {hidden}."
            ) from None


def _newest(draft: Draft, guest: Guest, restore: Restore, survey: Survey, approved: str | None) -> Choice:
    """Return the approved backup if it is still usable, or else the newest one under the new or the former name."""
    cluster, entries = draft.cluster, survey.of(guest)
    if not entries:
        raise Refusal(_none_under_id(cluster, guest, survey))
    renamed = replace(guest, config={guest.type.name_key: draft.declaration.new_name or guest.name or ""})
    for entry in (entry for entry in entries if entry.volume == approved and not entry.flaw):
        if restore.before is None or entry.time < restore.before:
            newest = next(each for each in entries if not each.flaw)
            choice = choose_backup(cluster, guest, replace(restore, backup=entry.volume), survey)
            return replace(choice, newer=newest if newest.time > entry.time and restore.before is None else None)
    try:
        choice = choose_backup(cluster, renamed, restore, survey)
    except Refusal:
        if renamed.name == guest.name:
            raise
        choice = choose_backup(cluster, guest, restore, survey)
    _refuse_namesake(cluster, guest, restore, survey, choice)
    _refuse_other_owner(draft, choice)
    return choice


def _refuse_other_owner(draft: Draft, choice: Choice) -> None:
    """Refuse the backup of another inventory's guest, which the restore would take over."""
    owner, tags = draft.declaration.given(Owner), choice.backup.guest.config.get("tags")
    for other in (word for word in owners_in(tags) if owner and owner.word not in (None, word)):
        raise Refusal(
            f"{choice.entry.volume} is of a guest that belongs to {other}. If it is the right one, "
            f"set backup: {choice.entry.volume}"
        )


def _refuse_namesake(cluster: Cluster, guest: Guest, restore: Restore, survey: Survey, choice: Choice) -> None:
    """Refuse if another storage has another guest of that vmid and name, as the namespace of another cluster may."""
    newest = {each.storage: each for each in reversed(survey.of(guest)) if not each.flaw}
    for entry in (entry for storage, entry in newest.items() if storage != choice.entry.storage):
        other = choose_backup(cluster, guest, replace(restore, backup=entry.volume, before=None), survey).backup
        unique_ids = other.guest.unique_ids, choice.backup.guest.unique_ids
        if other.is_of(guest) and all(unique_ids) and unique_ids[0].isdisjoint(unique_ids[1]):
            raise Refusal(
                f"{choice.entry.volume} and {entry.volume} are of two different guests with this vmid and name. "
                f"Say where to search with backup_storage: {choice.entry.storage} or backup_storage: {entry.storage}"
            )


def _former_id(draft: Draft, survey: Survey) -> int:
    """Return the one vmid that a guest of this name has had last, and that is free. Refuse any other case."""
    cluster, guest, name = draft.cluster, draft.guest, draft.guest.name or ""
    everyone = tenants(cluster, survey, guest.type, ids_in(survey, guest.type))
    named = [each for each in everyone if each.has_name(name)]
    by_id = {each.vmid: each for each in reversed(named) if _is_in_range(draft, each.vmid)}
    if named and not by_id:
        raise Refusal(f"its backups are outside vmid_range. If they are its own, set vmid: {named[0].vmid}")
    if len(by_id) > 1:
        found = listed(f"{each.vmid} (until {show_time(each.time)})" for each in by_id.values())
        newest = max(by_id.values(), key=lambda each: each.time)
        raise Refusal(f"{name} has backups under the vmids {found}. Say which is meant, as with vmid: {newest.vmid}")
    own = next(iter(by_id.values()), None)
    for unread in (each for each in everyone if each.name is None and not each.notes and each is not own):
        if own is None or unread.time > own.time:
            raise Refusal(
                f"{unread.volume} cannot be read, as without its encryption key, and may be of {name}. "
                f"Say which vmid the guest had, as with vmid: {(own or unread).vmid}"
            )
    if own is None:
        raise Refusal(_none_of_name(cluster, guest, survey))
    _require_last_tenant(draft, own, everyone)
    return own.vmid


def _require_last_tenant(draft: Draft, own: Tenant, everyone: list[Tenant]) -> None:
    """Refuse if another guest has the vmid now, or has had it after this one."""
    under_new_id = f"To restore it under a new vmid, set backup: {own.volume}"
    if holder := _holder(draft.cluster, own.vmid):
        raise Refusal(f"it had the vmid {own.vmid}, which is now that of {holder}. {under_new_id}")
    last = next(each for each in everyone if each.vmid == own.vmid)
    if not last.has_name(draft.guest.name or ""):
        raise Refusal(
            f"it had the vmid {own.vmid}, whose later backups are of {last.name or 'another guest'}. To restore it "
            f"under that id, set vmid: {own.vmid}. {under_new_id}"
        )


def _own_id_if_free(draft: Draft, survey: Survey, choice: Choice) -> int | None:
    """Return the vmid of a backup that is named by its volume, if the guest had it last, and it is free."""
    vmid = choice.backup.guest.vmid or 0
    latest = tenants(draft.cluster, survey, draft.guest.type, [vmid])[:1]
    was_last = any(each.has_name(draft.guest.name or "") for each in latest)
    return vmid if was_last and _is_in_range(draft, vmid) and not _holder(draft.cluster, vmid) else None


def _is_in_range(draft: Draft, vmid: int) -> bool:
    first, last = draft.declaration.vmid_range or (vmid, vmid)
    return first <= vmid <= last


def _holder(cluster: Cluster, vmid: int) -> Guest | None:
    """Return the guest that has the id, unless that is a restore under way, or what a failed one has left."""
    guest = cluster.guests.by_vmid(vmid)
    return (
        None if guest is None or is_empty_shell(guest) or (guest.lock in CREATION_LOCKS and not guest.name) else guest
    )


def _none_under_id(cluster: Cluster, guest: Guest, survey: Survey) -> str:
    """Return the message for a vmid without backups, with a hint if the type or the vmid looks wrong."""
    for other in (each for each in TYPES.values() if (each, guest.vmid) in survey.groups):
        return f"the backups of vmid {guest.vmid} are of a {other.noun}. If that is the guest, set type: {other.name}."
    lead = f"there is no backup of {guest.type.noun} {guest.vmid}{_places(survey)}"
    everyone = tenants(cluster, survey, guest.type, ids_in(survey, guest.type))
    for own in (each for each in everyone if each.has_name(guest.name or "")):
        return f"{lead} A guest of its name had the vmid {own.vmid}. If that is the one, set backup: {own.volume}"
    return f"{lead} {_NEVER_EMPTY}"


def _none_of_name(cluster: Cluster, guest: Guest, survey: Survey) -> str:
    """Return the message for a name without backups, with a hint if the type looks wrong."""
    for other in (each for each in TYPES.values() if each.name != guest.type.name):
        if any(each.has_name(guest.name or "") for each in tenants(cluster, survey, other, ids_in(survey, other))):
            return f"the backups of {guest.name} are of a {other.noun}. If that is the guest, set type: {other.name}."
    return f"there is no backup of a {guest.type.noun} named {guest.name}{_places(survey)} {_NEVER_EMPTY}"


def _places(survey: Survey) -> str:
    """Return the end of a sentence that says where the search was."""
    where = f" on {listed(sorted(survey.storages))}" if survey.storages else ", as no storage holds backups"
    return f"{where}.{gaps_in(survey)}"
