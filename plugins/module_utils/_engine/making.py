"""Sends the one request that makes a guest: exactly once, whatever is lost or raced for on the way."""

from __future__ import annotations

from .._api.errors import ApiError, Busy, Missing, Taken, Unsure
from .._api.guests import Invisible, same_name
from .._api.tasks import carry_out
from .._api.vmids import free_vmid
from .._api.waiting import RETRY
from .._model.errors import Failure
from .._model.guest import Guest
from .cluster import Cluster
from .plan import Step


def make_guest(cluster: Cluster, step: Step, unborn: Guest, span: tuple[int, int] | None, warnings: list[str]) -> Guest:
    """The id is the only claim that Proxmox grants to one caller alone, and the name tells whose claim it was."""
    client = cluster.client
    node = str(step.params.get("target") or step.path.split("/")[1])
    id_name = "newid" if step.path.endswith("/clone") else "vmid"
    vmid = unborn.vmid or free_vmid(client, cluster.listings, span)
    wait, races_lost, may_be_ours = client.waiter.wait(RETRY), 0, False
    while True:
        try:
            warnings += carry_out(client, step.method, step.path, {**step.params, id_name: vmid}, step.says)
        except (Busy, Taken, Unsure) as caught:
            error: ApiError = caught
        except Missing as caught:
            if may_be_ours:  # a new plan would pick a new id, and the lost request may have taken this one
                raise Unsure(f"a reply was lost, and then the source left its node ({caught})") from None
            raise
        else:
            guest = cluster.guests.made(vmid, unborn.type, node)
            if guest is None or not _is_the_one(guest, unborn):
                raise Failure(f"its task succeeded, but vmid {vmid} is now {guest or 'free'}. Run again.")
            return guest
        may_be_ours = may_be_ours or isinstance(error, Unsure)
        lost = isinstance(error, Taken) and not unborn.vmid
        if may_be_ours or (isinstance(error, Taken) and unborn.vmid):
            try:
                holder = cluster.guests.made(vmid, unborn.type, node)
            except Invisible:
                if unborn.vmid:
                    raise
                lost = True
            else:
                if holder and _is_the_one(holder, unborn):
                    return holder
                if holder and unborn.vmid:
                    raise Failure(f"vmid {vmid} has just been taken by {holder}, which was left alone. Choose another.")
                lost = holder is not None
        if not wait.pause(f"waiting to {step.says}: {error}"):
            raise error
        if lost:
            races_lost, may_be_ours = races_lost + 1, False
            vmid = free_vmid(client, cluster.listings, span, races_lost)


def _is_the_one(guest: Guest, unborn: Guest) -> bool:
    return guest.type is unborn.type and (not unborn.name or same_name(guest.name or "", unborn.name))
