"""The check that a guest under HA would find its disks on each node that it may fail over to."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...._model.drives import CDROM, CLOUDINIT, Drive
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.values import truth
from ...draft import Draft
from ...shared.ha.spec import Ha
from ...shared.ha.view import HaView
from ...shared.replication.jobs import REPLICAS, replicas_of
from ...shared.replication.spec import Replicas
from .operations import writes_ha


def require_failover(draft: Draft) -> None:
    """Refuse a plan that writes HA for a guest with a disk that cannot follow it, or gives it such a disk."""
    spec = draft.declaration.given(Ha)
    if not spec or spec.absent or not draft.steps or draft.declaration.audit:
        return
    stuck = stuck_disks(draft)
    if stuck and not writes_ha(draft):
        found = replace(draft.found, related=draft.guest.related, power=draft.guest.power)
        known = _stuck(HaView(draft), found, _copies(replicas_of(draft.cluster, found)))
        stuck = {slot: text for slot, text in stuck.items() if slot not in known}
    if stuck:
        raise Refusal(*stuck.values())


def stuck_disks(draft: Draft) -> dict[str, str]:
    """Return a sentence for each slot whose volume would be missing after a failover, as the draft leaves the guest."""
    view, cluster = HaView(draft), draft.cluster
    storages = cluster.storages(draft.guest.node)
    if not (view.lists.visible and view.is_managed and storages):
        return {}
    view.read_all()
    copies: set[str] = set()
    pools = {name for name, storage in storages.items() if storage.type == "zfspool"}
    if any(drive.storage in pools for drive in draft.guest.drives()):
        jobs = draft.related(REPLICAS, lambda guest: replicas_of(cluster, guest))
        declared = (draft.declaration.given(Replicas) or Replicas({})).nodes  # a new job may wait for the safeguard
        copies = _copies({**{node: patch for node, patch in declared.items() if patch is not None}, **jobs})
    return _stuck(view, draft.guest, copies)


def _copies(jobs: Mapping[str, Mapping[str, str | None]]) -> set[str]:
    """Return the nodes that an enabled replication job copies to."""
    return {node for node, settings in jobs.items() if not truth(settings.get("disable"))}


def _stuck(view: HaView, guest: Guest, copies: Collection[str]) -> dict[str, str]:
    """Return a sentence for each slot that a fallback node lacks. `copies` are the nodes that hold a replica."""
    draft, stuck = view.draft, {}
    fallbacks = view.fallbacks(guest)
    for drive in guest.drives():
        lacking = [node for node in fallbacks if not _is_on(draft, guest, drive, node, copies)]
        if lacking:
            having = [
                guest.node,
                *(node for node in draft.cluster.nodes() if _is_on(draft, guest, drive, node, copies)),
            ]
            stuck[drive.slot] = (
                f"ha: if {guest.node} fails, HA would start the guest on {listed(lacking)}, where {drive.slot} "
                f"({drive.storage or drive.volume}) is missing. {_remedy(drive)}, or keep the guest where it is "
                f"found, with ha: {{nodes: [{', '.join(sorted(set(having)))}], strict: true}}."
            )
    return stuck


def _is_on(draft: Draft, guest: Guest, drive: Drive, node: str, copies: Collection[str]) -> bool:
    """Return whether a start on that node would find the drive. What this login cannot see counts as found."""
    cluster, name = draft.cluster, drive.storage or ""
    if drive.unused or drive.volume in ("none", "cdrom") or truth(drive.parts.get("shared")):
        return True
    here = cluster.storages(guest.node).get(name)
    if here is None:
        return bool(name)
    there = cluster.storages(node) if cluster.nodes()[node] else {}
    if there and not (name in there and there[name].usable):
        return False
    if here.shared or drive.kind == CLOUDINIT:  # a start creates a missing cloud-init drive
        return True
    if drive.kind == CDROM:
        return not there or cluster.has_file(node, drive.volume) is not False
    return node in copies and here.type == "zfspool" and truth(drive.parts.get("replicate")) is not False


def _remedy(drive: Drive) -> str:
    if not drive.storage:
        return "If every node has that path, set shared: true on it. Otherwise remove it"
    if drive.kind == CDROM:
        return "Eject it, put the file on shared storage"
    return "Declare a shared storage for it, replicate it there from ZFS (replication)"
