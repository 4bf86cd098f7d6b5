"""The note that a guest carries during a restart, so that the next run starts it if this one is interrupted."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from typing import NamedTuple

from ...._api.history import CLOCK_SLACK, STARTS, STOPS, has_run_since, tasks_since
from ...._model import notes
from ...._model.builds import Builds, Progress
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.harm import Damage
from ...._model.power import HIBERNATION_LOCK
from ...cluster import Cluster, real_path
from ...draft import Draft, Past
from ...pending_cloudinit import with_unread
from ..noting import WriteNotes, description_write, plans_notes
from ..writing import add_write, may_note
from .operations import ShutDown

RESTARTING = "restarting"
_NOTE = re.compile(rf"{RESTARTING} (\d+) since (\d+) by (.+)")
_FRESH_SECONDS = 60  # a younger note is assumed to belong to the present restart
_TAKING_DOWN = (*STOPS, "qmrollback", "vzrollback", "vzmigrate")


class _Restart(NamedTuple):
    time: int
    login: str


def is_left_stopped(guest: Guest) -> bool:
    """Return whether a run has taken the guest down to restart it, and has not seen it run since.

    This sends no request, so the guest counts as stopped unless its power is known.
    """
    progress = _rebuild_progress(guest)
    is_noted = bool(_noted_restart(guest) or (progress and progress.restart))
    return is_noted and not (guest.power and guest.power.running)


def is_half_rebuilt(guest: Guest) -> bool:
    """Return whether a rebuild has begun to swap the guest's disks. Only the run that finishes it starts the guest."""
    progress = _rebuild_progress(guest)
    return bool(progress and progress.swapping)


def is_owed_start(cluster: Cluster, guest: Guest) -> bool:
    """Return whether the guest has the note of a restart, and nobody has stopped it on purpose since."""
    return _noted_restart(guest) is not None and not is_stopped_on_purpose(cluster, guest)


def is_stopped_on_purpose(cluster: Cluster, guest: Guest) -> bool:
    """Return whether a guest that is down has run since its noted restart, or someone else has taken it down."""
    restart = _noted_restart(guest)
    if restart is None or not guest.exists:
        return False
    return _tasks_show_deliberate_stop(cluster, guest, restart) or has_run_since(
        cluster.client, real_path(guest), restart.time, int(time.time())
    )


def _tasks_show_deliberate_stop(cluster: Cluster, guest: Guest, restart: _Restart) -> bool:
    """Return whether the task history shows a start after our own stop, or a stop by someone else instead.

    The history is exact, but not every login can see it.
    """
    node = guest.source[0] if guest.source else guest.node
    is_stopped_by_another = False
    for task in tasks_since(cluster.client, node, guest.vmid, restart.time):
        if task.type in _TAKING_DOWN and task.login == restart.login and task.time <= restart.time + CLOCK_SLACK:
            return task.failed and is_stopped_by_another
        if task.type in STARTS and not task.failed:
            return True
        is_stopped_by_another |= task.type in STOPS and not task.failed
    return is_stopped_by_another


def note_restart(draft: Draft) -> None:
    """Plan to write the note. Call this before adding the operation that stops the guest."""
    guest, now, login = draft.guest, int(time.time()), draft.cluster.client.connection.identity
    found = _noted_restart(guest)
    is_noted = found and found.login == login and abs(now - found.time) < _FRESH_SECONDS
    if not is_noted and may_note(draft):
        text = notes.with_note(_without_restart(guest), f"{RESTARTING} {guest.vmid or 0} since {now} by {login}")
        add_write(draft, WriteNotes(description_write(text), "note that it is being restarted"))


def end_restart(draft: Draft) -> None:
    """Plan to remove the note from a guest that runs again or is meant to stay stopped.

    If the run has other work, this also updates the note about cloud-init edits. That note alone never causes a write.
    """
    guest, cluster = draft.guest, draft.cluster
    found, text = guest.values.get("description"), _without_restart(guest)
    if guest.template or guest.lock == HIBERNATION_LOCK:
        return
    if text != found or draft.steps or draft.past.done:
        text = with_unread(cluster, guest, text, guest.stale)
    if text != found and plans_notes(draft):
        add_write(draft, WriteNotes(description_write(text), "update the notes in its description"))


def is_restart_under_way(draft: Draft) -> bool:
    """Return whether this very run takes the guest down, or has done so, and has yet to start it."""
    is_planned = any(harm.damage is Damage.RESTART for step in draft.steps for harm in step.effect.harms)
    return (is_planned or has_shut_down(draft.past)) and not draft.guest.started


def has_shut_down(past: Past) -> bool:
    """Return whether a shutdown is among the operations already carried out."""
    return past.has_any(ShutDown)


def _without_restart(guest: Guest) -> str | None:
    description = guest.values.get("description")
    found = [note for note in notes.notes_in(description) if _NOTE.fullmatch(note)]
    return notes.without_note(description, *found) if found else description


def _rebuild_progress(guest: Guest) -> Progress | None:
    with suppress(Refusal):  # someone has edited the build label, which matters only if a build is declared
        return Builds.of(guest).progress
    return None


def _noted_restart(guest: Guest) -> _Restart | None:
    """Return the noted restart, or None. A note that a clone or a backup brought from another guest is ignored."""
    match = _NOTE.fullmatch(notes.note_starting(guest.values.get("description"), RESTARTING) or "")
    return _Restart(int(match[2]), match[3]) if match and int(match[1]) == guest.vmid else None
