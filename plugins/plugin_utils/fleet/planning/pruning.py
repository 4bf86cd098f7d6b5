"""Decides which of an owner's undeclared guests are destroyed, and plans that. In doubt, a guest stays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ....module_utils._api.history import was_brought_back
from ....module_utils._guest.aspects.owner.aspect import read_owner
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._guest.cluster import Cluster
from ....module_utils._model.errors import Refusal, about, listed, some
from ....module_utils._model.guest import Guest
from ....module_utils._model.owners import OWNER_KEY, own_mark
from ..engine import GuestPlan
from ..inputs.coverage import PRUNE, Coverage
from ..inputs.hosts import Host, Undeclared
from ..inputs.settings import is_on
from .planner import Fleet
from .undeclared import (
    Orphan,
    Ownership,
    ask_cluster,
    declared_owner,
    hosts_outside,
    is_on_other_cluster,
    may_have_owner,
    ownerships,
    survey,
)

# A guest without a host gets these options only if all of its owner's hosts have them alike.
_SHARED = ("purge", "force_stop", "allow_template", "shutdown_timeout")


def plan_pruning(fleet: Fleet, coverage: Callable[[], Coverage], empty_groups: Sequence[Host]) -> None:
    """Fill in the fleet's `pruned` and `undeclared`. Raise a Refusal if the inventory is not safe to prune by."""
    _refuse_without_owner(fleet)
    for ownership in ownerships(fleet, empty_groups):
        if ownership.empty_group:
            _list_without_hosts(fleet, ownership, ownership.empty_group.name, coverage)
            continue
        spared = _reason_to_spare(fleet, ownership) if ownership.is_pruned else f"set {PRUNE}: true to destroy it"
        found = survey(fleet, ownership, coverage)
        if found.everyone and not _left_out(fleet, ownership):
            fleet.surveyed[ownership.owner, ownership.hosts[0].plan.handle.cluster] = {
                row.vmid for row in found.everyone
            }
        if found.orphans and not (spared or found.has_declared):
            raise Refusal(
                f"{PRUNE}: no host declares any guest that the owner {ownership.owner} has, so this may be another "
                f"inventory, and would destroy {some(ownership.label(each.row) for each in found.orphans)}. Give each "
                f"inventory its own guest_owner. If it is the right one, apply it once with -e {PRUNE}=false."
            )
        for orphan in found.orphans:
            outside = hosts_outside(fleet, ownership, orphan.row, coverage())
            reason = f"the inventory still has {some(outside)}, outside this playbook's hosts" if outside else spared
            if reason := reason or _linked_clones_first(orphan, found.orphans):
                fleet.undeclared.append(Undeclared(ownership.label(orphan.row), ownership.owner, reason))
            else:
                fleet.pruned.append(_plan_destruction(fleet, ownership, orphan, coverage().outsiders))


def _refuse_without_owner(fleet: Fleet) -> None:
    with about(PRUNE):
        is_asked = any(is_on(host.settings.get(PRUNE)) for host in fleet.hosts)
    everyone = (*fleet.hosts, *fleet.others)
    if is_asked and not any(declared_owner(host) or not host.is_readable or host.unread for host in everyone):
        raise Refusal(f"{PRUNE}: no host of the inventory has an owner. Set guest_owner, or leave {PRUNE} out.")


def _list_without_hosts(fleet: Fleet, ownership: Ownership, group: str, coverage: Callable[[], Coverage]) -> None:
    """List the guests of an owner that has no host left. Refuse a run for all hosts that is to prune them."""
    rows = (orphan.row for orphan in survey(fleet, ownership, coverage).orphans)
    labels = [ownership.label(row) for row in rows if not hosts_outside(fleet, ownership, row, coverage())]
    if labels and ownership.is_pruned and not fleet.others:
        raise Refusal(
            f"{PRUNE}: the inventory has no host of the owner {ownership.owner}, as the group {group} is empty. It may "
            f"be incomplete, so {some(labels)} will not be pruned. Declare the hosts again, and remove their guests "
            f"with the playbook destroy. To keep the guests, take guest_owner out of the variables of {group}."
        )
    reason = "an owner without any host is never pruned; use the playbook destroy"
    fleet.undeclared += [Undeclared(label, ownership.owner, reason) for label in labels]


def _left_out(fleet: Fleet, ownership: Ownership) -> list[str]:
    """Return the hosts that the run leaves out, although they have this owner or may have it."""
    others = (host for host in fleet.others if may_have_owner(host, ownership.owner))
    return [host.name for host in others if not is_on_other_cluster(fleet, ownership, host)]


def _reason_to_spare(fleet: Fleet, ownership: Ownership) -> str:
    """Return why this run prunes none of the owner's guests, or empty text if it may prune."""
    if left_out := _left_out(fleet, ownership):
        return f"only a run for all of the owner's hosts prunes, and this one leaves out {some(left_out)}"
    refused = [host.name for host in fleet.hosts if host.plan.is_refused]
    return f"nothing is pruned while a host is refused; fix {some(refused)} first" if refused else ""


def _linked_clones_first(orphan: Orphan, orphans: Sequence[Orphan]) -> str:
    """Return why a template must stay for now, if other undeclared guests are linked to it."""
    if not (orphan.guest and orphan.guest.template):
        return ""
    bases = tuple(f"{drive.volume}/" for drive in orphan.guest.drives())
    guests = filter(None, (each.guest for each in orphans))
    clones = [str(guest) for guest in guests if any(drive.volume.startswith(bases) for drive in guest.drives())]
    return f"a later run prunes it, once its linked clone {some(clones)} is gone" if clones else ""


def _plan_destruction(fleet: Fleet, ownership: Ownership, orphan: Orphan, outsiders: Sequence[Host]) -> Host:
    """Return a host that stands for the guest, with the plan that destroys it or with a refusal."""
    host = Host(ownership.label(orphan.row), dict(ownership.hosts[0].connection), outlook=ownership.hosts[0].outlook)
    try:
        if orphan.guest is None:
            raise Refusal(f"{orphan.error}. Run again once it can be read.")
        if sign := next(_signs_of_use(fleet, ownership, orphan.guest, outsiders), None):
            raise Refusal(sign)
        host.options.update(_options(ownership, orphan.guest))
        host.plan = fleet.engine.plan(host.options, FleetLoad(outlook=host.outlook))
        if host.plan.is_refused:
            raise Refusal(f"{host.plan.result['msg']} To keep it, declare it again or remove its owner's tag.")
        if host.plan.has_changes and all(change.key != OWNER_KEY for change in host.plan.reviewed.changes):
            raise Refusal("it has just lost its owner's tag or mark. Run again.")
    except Refusal as refusal:
        host.plan = GuestPlan.refused(f"{host.name} has no host, but is not pruned: {refusal}")
    return host


def _signs_of_use(fleet: Fleet, ownership: Ownership, guest: Guest, outsiders: Sequence[Host]) -> Iterator[str]:
    """Yield each sign that the guest is still wanted."""
    name, destroy = (guest.name or "").lower(), "If it is to go, use the playbook destroy with"
    for host in (*fleet.hosts, *fleet.others, *outsiders):
        vmid = host.text("vmid")
        if not {"name", "vmid"}.isdisjoint(host.unread) or (vmid and not vmid.isdecimal()):
            yield f"it may be the guest of {host.name}, whose guest_name or guest_vmid cannot be read. Fix that first."
        if name == host.name.lower() or (
            name in host.declared_claim.names and not is_on_other_cluster(fleet, ownership, host)
        ):
            yield (
                f"the host {host.name} has its name, but means another guest. If this one is meant, set guest_vmid: "
                f"{guest.vmid} for it. {destroy} -e guest_hosts={host.name} -e guest_vmid={guest.vmid} "
                f"-e guest_name={guest.name}."
            )
        is_cloning = host.source in (str(guest.vmid), name) and not host.is_absent
        if host.source and is_cloning and not is_on_other_cluster(fleet, ownership, host):
            yield f"it is the source in the guest_clone of {host.name}. Declare it again, or change that source."
    if ask_cluster(fleet, ownership, partial(_was_brought_back, guest)):
        yield (
            "it has been destroyed before, and someone has restored it. To keep it, declare it again or remove its "
            f"owner's tag. {destroy} -e guest_vmid={guest.vmid} -e guest_name={guest.name}."
        )


def _was_brought_back(guest: Guest, cluster: Cluster) -> bool:
    online = [node for node, is_online in cluster.nodes().items() if is_online]
    return was_brought_back(cluster.client, online, guest.node, guest.vmid or 0)


def _options(ownership: Ownership, guest: Guest) -> dict[str, Any]:
    """Return the declaration that destroys the guest."""
    first, *others = (host.options for host in ownership.hosts)
    alike = (name for name in _SHARED if all(str(each.get(name)) == str(first.get(name)) for each in others))
    shared = {name: first[name] for name in alike if name in first}
    identity = {"type": guest.type.name, "vmid": guest.vmid, "name": guest.name, "node": guest.node}
    backup = {"final_backup": storage} if (storage := _final_backup(ownership, guest)) else {}
    return {**shared, **identity, **backup, "owner": ownership.owner, "state": "absent"}


def _final_backup(ownership: Ownership, guest: Guest) -> str | None:
    """Return the storage for the guest's final backup, if any.

    That is the one that all hosts declare; else the one that the guest's own host had; else that of any host.
    """
    declared = {owner.final_backup for host in ownership.hosts if (owner := read_owner(host.options))}
    if len(declared) == 1 and None not in declared:
        return declared.pop()
    mark = own_mark(guest)
    storages = [mark.final_backup] if mark and mark.final_backup else sorted(filter(None, declared))
    if len(storages) > 1:
        raise Refusal(
            f"the owner's hosts have different storages in guest_final_backup: {listed(storages)}. "
            f"Choose one for this run, as in -e guest_final_backup={storages[0]}."
        )
    return next(iter(storages), None)
