"""Creates a guest exactly once, even if replies are lost or another run takes the id."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from .._api.errors import ApiError, Busy, Missing, ReplyLost, Taken, Unfinished
from .._api.guests import Invisible, same_name
from .._api.vmids import Vmids
from .._api.waiting import RETRY
from .._model.errors import Failure
from .._model.guest import Guest
from .cluster import Cluster
from .operation import GuestCreation

EXCLUDED_IDS = "excluded_ids"  # in `Guest.related` of a guest without an id: free ids that it must not get


def create_guest(
    cluster: Cluster, operation: GuestCreation, new: Guest, warnings: list[str], record_unanswered: Callable[[], None]
) -> Guest:
    """Send the request that creates `new`, with a free id unless it has one, and return the guest as read.

    Proxmox grants an id to only one caller. So after a lost reply the same id is tried again, and the name of the guest
    that holds it tells whose request succeeded. `record_unanswered` is called whenever a guest may exist that has not
    been seen yet. Raises Failure.
    """
    client, node = cluster.client, operation.node
    vmids = Vmids(client, cluster.shared, cluster.listings, operation.vmid_range, new.related.get(EXCLUDED_IDS, ()))
    vmid = new.vmid or vmids.pick()
    wait, races_lost, may_be_ours = client.waiter.wait(RETRY), 0, False
    while True:
        try:
            warnings += operation.send(cluster, new, operation.request(replace(new, vmid=vmid)))
        except (Busy, Taken, ReplyLost) as caught:
            error: ApiError = caught
        except Missing as caught:
            if may_be_ours:  # A new plan would pick a new id, although the lost request may have taken this one.
                raise ReplyLost(f"a reply was lost, and then the source left its node ({caught})") from None
            raise
        except Unfinished:
            record_unanswered()
            raise
        else:
            record_unanswered()  # The write counts as unanswered until the guest is seen.
            return _read_created(cluster, new, vmid, node)
        may_be_ours = may_be_ours or isinstance(error, ReplyLost)
        if may_be_ours:
            record_unanswered()
        has_lost_race = isinstance(error, Taken) and not new.vmid
        if may_be_ours or (isinstance(error, Taken) and new.vmid):
            try:
                holder = cluster.guests.await_creation(vmid, new.type, node)
            except Invisible:
                if new.vmid:
                    raise
                has_lost_race = True
            else:
                if holder and _is_the_one(holder, new):
                    cluster.forget()
                    return holder
                if holder and new.vmid:
                    raise Failure(f"vmid {vmid} has just been taken by {holder}, which was left alone. Choose another.")
                has_lost_race = holder is not None
        if not wait.pause(f"waiting to {operation.says}: {error}"):
            raise error
        if has_lost_race:
            races_lost, may_be_ours = races_lost + 1, False
            vmid = vmids.pick(races_lost)


def _read_created(cluster: Cluster, new: Guest, vmid: int, node: str) -> Guest:
    """Return the guest that a successful task has created. Raises Failure if the id is free or another guest's."""
    guest = cluster.guests.await_creation(vmid, new.type, node)
    if guest is None or not _is_the_one(guest, new):
        raise Failure(f"its task succeeded, but vmid {vmid} is now {guest or 'free'}. Run again.")
    cluster.forget()  # A restore brings a firewall to an id that had none.
    cluster.assume_stopped(guest)  # None of our calls starts the guest, and its lock has only just gone.
    return guest


def _is_the_one(guest: Guest, new: Guest) -> bool:
    return guest.type is new.type and (not new.name or same_name(guest.name or "", new.name))
