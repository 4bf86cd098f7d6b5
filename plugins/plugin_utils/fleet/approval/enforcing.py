"""Checks that a run does no more than the saved plan that was approved for it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ....module_utils._ansible.arguments import masked
from ....module_utils._guest.comparing import ReviewedPlan
from ....module_utils._model.approval import Approval, harm_id, last_use
from ....module_utils._model.changes import Change
from ....module_utils._model.errors import Refusal, listed
from ....module_utils._model.harm import INTERRUPTIONS
from ...inventory.observed_hosts import GROUP
from ...reports.text import one_line
from ..inputs.hosts import Host
from ..objects.partners import found_partners
from ..planning.planner import Fleet
from . import saved_objects
from .saved_plan import (
    Data,
    cluster_name,
    declaration_digests,
    harms_data,
    masked_plan,
    read_reviewed,
    risks_data,
    source_digest,
)

_NAMED_AT_MOST = 20
_INHERITED = "inherited"  # the root of what a clone takes over from its source


class Stale(Refusal):
    """The refusal of a run whose plan is not the approved one. `by_host` has each host's part of the message."""

    def __init__(self, differences: Mapping[str, Sequence[str]], advice: str) -> None:
        self.by_host = {name: _stale({name: texts}, advice) for name, texts in differences.items()}
        super().__init__(_stale(differences, advice))


def _stale(differences: Mapping[str, Sequence[str]], advice: str) -> str:
    found = [one_line(f"{name}: {text}") for name, texts in differences.items() for text in texts]
    more = f"; and {len(found) - _NAMED_AT_MOST} more" if len(found) > _NAMED_AT_MOST else ""
    return f"The approved plan is stale. {'; '.join(found[:_NAMED_AT_MOST])}{more}. {advice}"


def hold_to(approved: Data, fleet: Fleet, inventory: Collection[str] | None, ignored: Collection[str] = ()) -> None:
    """Refuse the whole run unless each host's plan is the saved one, less what is done. Then mark each as approved.

    With `inventory`, the names of all its hosts, also refuse if a host with approved work has left it, or has left
    proxmox_guests. `ignored` has the hosts that are neither in that group nor selected.
    """
    for host in {cluster_name(host): host for host in fleet.hosts if host.is_planned}.values():
        if approved["clusters"] and not any(_is_cluster(fleet, host, *saved) for saved in approved["clusters"].items()):
            raise Refusal(
                f"The approved plan is from another cluster: it was made for {listed(approved['clusters'])}, and "
                f"{cluster_name(host)} has other nodes. {approved['advice']}"
            )
    found = {host.name: list(_differences(approved, fleet, host)) for host in fleet.with_pruned}
    due = {name for name, saved in approved["guests"].items() if saved["action"] != "none"}
    pruned = {name for name in due if "pruned" in approved["guests"][name]}
    spared = sorted(name for name in pruned - set(found) if _is_still_there(approved["guests"][name], fleet))
    found.update({name: ["was to be pruned, and no longer is"] for name in spared})
    gone = [] if inventory is None else sorted(due - pruned - set(inventory))
    found.update({name: ["has approved work, but has left the inventory"] for name in gone})
    strayed = (name for name in sorted(due.intersection(ignored)) if not approved["guests"][name].get("outside_group"))
    found.update({name: [f"has approved work, but has left {GROUP}"] for name in strayed if inventory is not None})
    if any(found.values()):
        raise Stale({name: texts for name, texts in found.items() if texts}, approved["advice"])
    for host in (host for host in fleet.with_pruned if host.is_planned):
        host.plan.amend_reviewed(
            approval=_approval(approved["guests"].get(host.name, {"action": "none"}), host.plan.reviewed)
        )


def hold_objects_to(approved: Data, fleet: Fleet, is_whole: bool) -> None:
    """Refuse the whole run unless the objects' plans are the saved ones, less what is done. Then mark them approved.

    `is_whole` says that the run has the inventory that the plan was saved for, and not just a slice of it.
    """

    def entries_of(host: Host) -> list[Data]:
        saved = ((entry, entry["cluster"]) for entry in approved["objects"])
        return [entry for entry, name in saved if _is_cluster(fleet, host, name, approved["clusters"].get(name, []))]

    found = {each.label: list(saved_objects.differences(each, entries_of(each.lead))) for each in fleet.objects}
    declaring = {host.address for host in fleet.others if host.cluster}
    declaring.update(host.address for each in fleet.objects for host in each.hosts)
    for host in {host.address: host for host in fleet.hosts if is_whole and host.address not in declaring}.values():
        if any(entry["changes"] for entry in entries_of(host)):
            found[host.name] = ["the objects of its cluster have approved work, but no host declares them any more"]
    if any(found.values()):
        raise Stale({name: texts for name, texts in found.items() if texts}, approved["advice"])
    for objects in fleet.objects:
        saved_objects.bind(objects)


def _is_still_there(saved: Data, fleet: Fleet) -> bool:
    """Return whether a guest that the plan prunes exists. Only a run for all of its owner's hosts can tell."""
    return saved["pruned"]["vmid"] in fleet.surveyed.get((saved["pruned"]["owner"], saved["cluster"]), ())


def _approval(saved: Data, now: ReviewedPlan) -> Approval:
    """Return the approval that the host's turn notes on its guest. A new guest has no data at risk."""
    entry = hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()[:12]
    approval = Approval(entry, creates=saved["action"] == "create")
    used = approval.used_in(last_use(now.notes)) or ()
    harms = () if approval.creates else tuple(harm_id(harm) for harm in now.harms if harms_data(harm))
    return replace(approval, harms=harms, used=used)


def _misuses(saved: Data, host: Host) -> Iterator[str]:
    """Yield how the host's work would use an approval twice, or on a guest that was not meant."""
    now = host.plan.reviewed
    approval, last = _approval(saved, now), last_use(now.notes)
    if approval.creates and now.exists and host.plan.has_changes and approval.creation_note not in now.notes:
        yield "was to be created, but exists, and is not the unfinished work of this plan"
    if last != saved.get("last_use", "") and saved.get("harms"):
        used = approval.used_in(last)
        for harm in (harm for harm in now.harms if harm_id(harm) in (approval.harms if used is None else used)):
            yield f"it would {masked(str(harm), host.secrets)}, but this plan or a later one has been applied to it"
    node, pid = saved.get("process") or (None, None)
    if now.process and now.process[0] == node and now.process[1] != pid:
        for harm in (harm for harm in now.harms if harm.damage in INTERRUPTIONS):
            yield f"it would {harm}, but it has been started again since the plan was made"


def _differences(approved: Data, fleet: Fleet, host: Host) -> Iterator[str]:
    """Yield each way in which the host's plan is not the approved one."""
    saved = approved["guests"].get(host.name, {"action": "none"})
    if host.plan.is_refused:
        yield "is now refused"
        return
    cluster = saved.get("cluster")
    if cluster is not None and not _is_cluster(fleet, host, cluster, approved["clusters"].get(cluster, [])):
        yield f"was planned on another cluster, {cluster}"
        return
    then, now = found_partners(read_reviewed(saved), fleet.hosts), masked_plan(host)
    if saved.get("source") and source_digest(host) not in (None, saved["source"]):
        yield "the source of its clone is another guest now, or on another node"
    elif parts := then.source_changes(now.source_state):
        yield f"its source has changed ({parts})"
    if "source_state" not in saved:  # release 1.0.0 listed only the firewall among what a clone inherits
        now = replace(now, changes=tuple(each for each in now.changes if not _is_inherited_setting(each)))
    yield from _declaration_differences(saved, fleet, host, then, now)
    if saved["action"] == "none" and host.plan.has_changes and not (now.changes or now.harms):
        yield "was as declared, and now has work"
    yield from then.differences(now)
    yield from _misuses(saved, host)
    if "restores" in saved and risks_data(now) and set(fleet.restores.of(host).digests) - set(saved["restores"]):
        yield "has been restored from a backup since the plan was made"


def _declaration_differences(
    saved: Data, fleet: Fleet, host: Host, then: ReviewedPlan, now: ReviewedPlan
) -> Iterator[str]:
    """Yield what has changed in the host's secrets and declaration, and the approved changes that are dropped."""
    digests = declaration_digests(fleet, host, saved.get("keyed_by"))
    wanted = {change.key for change in now.changes}
    missing = [change for change in then.changes if change.key not in wanted]
    if saved.get("secrets") and host.secrets and saved.get("keyed_by") != digests["keyed_by"]:
        yield "its secrets cannot be compared, as a node's certificate has been renewed or the node has left"
    elif saved.get("secrets") != digests["secrets"]:
        yield "a secret has changed"
    elif saved.get("declaration") not in (None, digests["declaration"]):
        yield from (f"{change} is no longer planned" for change in missing)
        if not all(map(then.could_compare, now.changes)):
            yield "its declaration has changed, and the plan could not show all that follows from it"
    elif now.is_new:  # for a guest that exists, a change that is missing under the same declaration is done
        yield from (f"{change} is no longer planned" for change in missing if change.root == _INHERITED)


def _is_inherited_setting(change: Change) -> bool:
    return change.root == _INHERITED and not change.key.startswith(f"{_INHERITED}.firewall.")


def _is_cluster(fleet: Fleet, host: Host, address: str, certificates: list[str]) -> bool:
    """Return whether the host is on a saved cluster: by the nodes' certificates if both have any, else by address."""
    found = fleet.certificates_of(host)
    return not set(found).isdisjoint(certificates) if found and certificates else address == cluster_name(host)
