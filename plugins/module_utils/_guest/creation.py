"""Sends the one request that makes a guest: exactly once, whatever is lost or raced for on the way."""

from __future__ import annotations

from typing import Callable

from .._api.errors import ApiError, Busy, Missing, ReplyLost, Taken, Unfinished
from .._api.guests import Invisible, same_name
from .._api.vmids import Vmids
from .._api.waiting import RETRY
from .._model.errors import Failure
from .._model.guest import Guest
from .cluster import Cluster
from .operation import GuestCreation

EXCLUDED_IDS = "excluded_ids"  # in `Guest.related` of a guest without an id: the free ones that it must not get


def create_guest(
    cluster: Cluster, operation: GuestCreation, new: Guest, warnings: list[str], unanswered: Callable[[], None]
) -> Guest:
    """The id is the only claim that Proxmox grants to one caller alone, and the name tells whose claim it was."""
    client, node, request = cluster.client, operation.node, operation.request(new)
    vmids = Vmids(client, cluster.shared, cluster.listings, operation.vmid_range, new.related.get(EXCLUDED_IDS, ()))
    vmid = new.vmid or vmids.pick()
    wait, races_lost, may_be_ours = client.waiter.wait(RETRY), 0, False
    while True:
        try:
            warnings += operation.send(cluster, new, request.with_params(**{operation.id_parameter: vmid}))
        except (Busy, Taken, ReplyLost) as caught:
            error: ApiError = caught
        except Missing as caught:
            if may_be_ours:  # a new plan would pick a new id, and the lost request may have taken this one
                raise ReplyLost(f"a reply was lost, and then the source left its node ({caught})") from None
            raise
        except Unfinished:
            unanswered()
            raise
        else:
            unanswered()  # until the guest is seen
            guest = cluster.guests.await_creation(vmid, new.type, node)
            if guest is None or not _is_the_one(guest, new):
                raise Failure(f"its task succeeded, but vmid {vmid} is now {guest or 'free'}. Run again.")
            cluster.forget()  # a restore brings a firewall to an id that had none
            cluster.assume_stopped(guest)  # none of our calls starts it, and its lock has only just gone
            return guest
        may_be_ours = may_be_ours or isinstance(error, ReplyLost)
        if may_be_ours:
            unanswered()
        lost = isinstance(error, Taken) and not new.vmid
        if may_be_ours or (isinstance(error, Taken) and new.vmid):
            try:
                holder = cluster.guests.await_creation(vmid, new.type, node)
            except Invisible:
                if new.vmid:
                    raise
                lost = True
            else:
                if holder and _is_the_one(holder, new):
                    cluster.forget()
                    return holder
                if holder and new.vmid:
                    raise Failure(f"vmid {vmid} has just been taken by {holder}, which was left alone. Choose another.")
                lost = holder is not None
        if not wait.pause(f"waiting to {operation.says}: {error}"):
            raise error
        if lost:
            races_lost, may_be_ours = races_lost + 1, False
            vmid = vmids.pick(races_lost)


def _is_the_one(guest: Guest, new: Guest) -> bool:
    return guest.type is new.type and (not new.name or same_name(guest.name or "", new.name))
