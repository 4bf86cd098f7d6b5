"""Checks the operations that free volumes, before and after they are sent.

Proxmox frees a volume even while another guest uses it, and reports success when it could not free one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._model.changes import DESTROYED, Change
from .._model.drives import DISK, Drive
from .._model.errors import Refusal, listed
from .._model.guest import Guest
from .._model.harm import Damage, Harm
from .._model.ownership import UNKNOWN, without_base
from .._model.values import truth
from .attachments import Attachments
from .cluster import Cluster
from .operation import Effect
from .plan import Step
from .volumes import listing

_FREES = {Damage.DESTROY_VOLUME: "destroying", Damage.MOVE_VOLUME: "moving"}
LEFT = "(left on its storage)"


def touches_volumes(before: Guest, effect: Effect) -> bool:
    """Return whether an effect frees, moves or drops a volume.

    A volume that leaves the config counts even without harm, because the harm depends on who owns it.
    """
    kept = {drive.volume for drive in effect.guest.all_drives()}
    forgets = any(drive.kind == DISK and drive.volume not in kept for drive in before.all_drives())
    return effect.gone or forgets or _migrates(before, effect) or any(harm.slot for harm in effect.harms)


def _migrates(before: Guest, effect: Effect) -> bool:
    return any(harm.damage is Damage.MIGRATE for harm in effect.harms) and effect.guest.node != before.node


def travelling(cluster: Cluster, before: Guest, effect: Effect) -> list[Drive]:
    """Return the local disks that a migration copies and then frees. Raises Refusal for a borrowed one."""
    if not _migrates(before, effect):
        return []
    storages = cluster.storages(before.node)
    local = {name for name, storage in storages.items() if not storage.shared}
    drives = [drive for drive in before.all_drives() if drive.kind == DISK and drive.storage in local]
    for drive in drives:
        if not drive.owned_by(before.vmid) and not truth(drive.parts.get("shared")):
            raise Refusal(
                f"{drive.slot}: {drive.volume} is borrowed, and Proxmox takes only a guest's own volumes to "
                f"{effect.guest.node}. Empty the slot in an earlier run."
            )
    return [drive for drive in drives if drive.owned_by(before.vmid)]


def freed(harms: Sequence[Harm], migrated: Sequence[Drive]) -> dict[str, str]:
    """Return each volume that is freed, with a verb for the work, such as "moving"."""
    works = {drive.volume: "migrating" for drive in migrated}
    return {**works, **{harm.subject: _FREES[harm.damage] for harm in harms if harm.damage in _FREES}}


def refuse_if_attached(attachments: Attachments, guest: Guest, volume: str, work: str) -> Iterator[str]:
    """Raise Refusal if another guest uses the volume. Yield a warning if some nodes could not be checked."""
    users = attachments.users(volume, guest)
    if users:
        raise Refusal(
            f"{volume} is also attached to {listed(f'{user} as {slot}' for user, slot in users)}, and {work} it "
            "would take it away there. Detach it there first."
        )
    clones = attachments.linked_clones(volume, guest) if guest.template else []
    if clones:
        raise Refusal(
            f"{volume} is the base of the linked clone {listed(map(str, clones))}, so Proxmox refuses {work} it. "
            "Destroy its linked clones first, or move their disks."
        )
    if attachments.unread_nodes:
        yield (
            f"{guest}: cannot tell whether a guest on {listed(attachments.unread_nodes)} has one of its volumes "
            "attached, as no guest there can be read."
        )


def doubt_about(guest: Guest, volume: str) -> Iterator[str]:
    """Yield a warning if the login cannot tell who owns the volume."""
    if guest.owners.get(volume) == UNKNOWN:
        yield (
            f"{guest}: this login cannot tell whose {volume} is, as only its storage's listing says so, which needs "
            "Datastore.Audit and VM.Config.Disk. The plan takes it for the guest's own."
        )


def left_behind(cluster: Cluster, step: Step, found: Guest | None, warnings: Sequence[str]) -> list[str]:
    """Return the volumes that a successful step should have freed, and did not. `found` is the guest now."""
    before = step.before
    named = {drive.volume: drive for drive in found.all_drives()} if found else {}
    meant = [harm for harm in step.effect.harms if harm.damage in _FREES and not harm.later]
    kept = set() if step.effect.gone else {drive.volume for drive in step.effect.guest.all_drives()}
    # The next plan notices a volume that the guest still has, except for the source of a container's move.
    stuck = [h.subject for h in meant if h.damage is Damage.MOVE_VOLUME and h.subject in named.keys() - kept]
    unnamed = list(dict.fromkeys(harm.subject for harm in meant if harm.subject not in named))
    left = _still_listed(cluster, before, unnamed)
    if left and not found and not cluster.listings.is_free(before.vmid or 0):  # They belong to the id's next guest.
        left = []
    reported = [volume for volume in unnamed if any(f"remove disk '{volume}'" in text for text in warnings)]
    left += _left_on_former_node(cluster, step, found)
    return list(dict.fromkeys([*(volume for volume in stuck if named[volume].unused), *left, *reported]))


def _left_on_former_node(cluster: Cluster, step: Step, found: Guest | None) -> list[str]:
    """Return the volumes that a migration left on the old node, unless they are replicas.

    A migration's own task fails in that case, but a request to HA does not.
    """
    before = step.before
    drives = travelling(cluster, before, step.effect) if found and found.node != before.node else []
    left = _still_listed(cluster, before, [drive.volume for drive in drives])
    return [] if left and found and cluster.replication_jobs(found) else left


def _still_listed(cluster: Cluster, guest: Guest, volumes: Sequence[str]) -> list[str]:
    storages = sorted({volume.partition(":")[0] for volume in volumes})
    there = {volume for name in storages for volume in listing(cluster, guest.node, name, guest.vmid) or ()}
    return [volume for volume in volumes if without_base(volume) in there]


def with_leftovers(changes: Sequence[Change], left: Sequence[str]) -> list[Change]:
    """Return the changes, with each volume in `left` marked as left behind instead of destroyed."""
    return [
        replace(change, after=LEFT)
        if change.after == DESTROYED and (change.before or "").partition(",")[0] in left
        else change
        for change in changes
    ]


def not_freed(step: Step, found: Guest | None, volume: str) -> str:
    """Return the message for a volume that was not freed, with the way to remove it."""
    drives = found.drives() if found and found.node == step.before.node else []
    slot = next((drive.slot for drive in drives if drive.volume == volume), None)
    fate = (
        f"It is still there as {slot}. To destroy it, declare {slot}: {{state: absent, volume: {volume}}}."
        if slot
        else f"No config on {step.before.node} names it now. Free it there with: pvesm free {volume}"
    )
    return f"Proxmox reported success for the request to {step.operation.says}, but did not free {volume}. {fate}"
