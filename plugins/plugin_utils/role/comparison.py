"""Compares the plans of all hosts in the role's play, since each host's own task sees only its own plan."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._ansible.arguments import plain
from ...module_utils._guest.handle import read_handle
from ...module_utils._guest.shared.named import is_absent
from ...module_utils._model.harm import Damage
from ..ansible_internals import Action, Variables
from ..fleet.inputs.claims import Claim, address_clashes, hosts_sharing_a_guest
from ..fleet.inputs.hosts import read_identity
from ..fleet.planning.planner import NAMED_AT_MOST, same_guest_message
from ..inventory.observed_hosts import GROUP
from .ordering import Progress, order_refusals
from .pruning import pruning_refusal
from .rolling import interruptions
from .tasks import has_work_ahead


@dataclass
class Comparison:
    """What the hosts' plans mean for each other. Its fields are plain data, so that workers can share it as JSON."""

    planned_at: dict[str, float] = field(default_factory=dict)  # by host, when the plan that was compared was made
    conflicts: dict[str, str] = field(default_factory=dict)  # by host, a refusal for sharing a guest or an address
    too_early: dict[str, str] = field(default_factory=dict)  # by host, a refusal because of guest_after
    unpruned: str = ""  # a refusal for all hosts, if approved pruning would be left undone
    restarting: list[str] = field(default_factory=list)  # the hosts of the batch that are about to restart
    approved: list[str] = field(default_factory=list)  # the hosts that are held to an approved plan
    stale: list[str] = field(default_factory=list)  # the hosts whose plans are not the approved ones


def compare(action: Action, variables: Variables) -> Comparison:
    """Read the plan of each host of the play from its guest_result, and return the comparison.

    A host that has been planned counts with the guest that was found, and a later host with the one it declares.
    """
    found, batch = Comparison(), set(variables["ansible_play_batch"])
    claims: list[Claim] = []
    to_prune: dict[str, str] = {}
    is_ordered = False
    for name in plain(variables["ansible_play_hosts_all"]):
        theirs = action.variables_of(name, variables)
        identity, result = read_identity(action, theirs), _result_in(theirs)
        is_ordered |= bool(identity.after)
        if result.get("stale"):
            found.stale.append(name)
        if "planned_at" not in result.get("work", {}):
            if name not in batch and not result.get("skipped"):
                claims.append(identity.declared_claim)
            continue
        handle, work = read_handle(plain(result["guest"])), plain(result["work"])
        claims.append(Claim.planned(name, handle, identity.address))
        found.planned_at[name] = work["planned_at"]
        if work["is_approved"]:
            found.approved.append(name)
        if name in batch:
            to_prune.update(work["to_prune"])
            if has_work_ahead(result) and any(harm.damage is Damage.RESTART for harm in interruptions(handle.reviewed)):
                found.restarting.append(name)

    found.conflicts = _conflicts(claims)
    if is_ordered:
        found.too_early = _order_refusals(action, variables)
    if to_prune and "apply" not in action.playbooks_read:
        found.unpruned = _pruning_refusal(action, variables, to_prune, {claim.host for claim in claims})
    return found


def _result_in(variables: Variables) -> Mapping[str, Any]:
    result = variables.get("guest_result")
    return result if isinstance(result, Mapping) else {}


def _conflicts(claims: Collection[Claim]) -> dict[str, str]:
    """Return the refusal of each host that names another's guest, or else would get another's address."""
    sharing = hosts_sharing_a_guest(claims)
    twins = {name: same_guest_message(name, others[:NAMED_AT_MOST]) for name, others in sharing.items()}
    return {**address_clashes(claims), **twins}


def _pruning_refusal(action: Action, variables: Variables, to_prune: Mapping[str, str], selected: set[str]) -> str:
    left_out = (name for name in variables["groups"].get(GROUP, ()) if name not in selected)
    return pruning_refusal(to_prune, [read_identity(action, action.variables_of(name, variables)) for name in left_out])


def _order_refusals(action: Action, variables: Variables) -> dict[str, str]:
    """Return the refusal of each host of the batch whose guest_after forbids its work now."""
    in_play, batch = plain(variables["ansible_play_hosts_all"]), set(plain(variables["ansible_play_batch"]))
    later = set(in_play[max(index for index, name in enumerate(in_play) if name in batch) + 1 :])
    dropped = set(in_play) - set(variables["ansible_play_hosts"])
    hosts = {}
    for name in action.declared_hosts:
        theirs = action.variables_of(name, variables)
        result, state = _result_in(theirs), None
        with suppress(AnsibleError):  # that host's own plan reports it
            state = action.template(theirs.get("guest_state"), theirs)
        hosts[name] = Progress(
            after=read_identity(action, theirs).after,
            is_removed=is_absent(state),
            has_failed=name in dropped or bool(result.get("failed")),
            is_unfinished=name in later or (name in batch and has_work_ahead(result)),
        )
    return order_refusals(hosts, variables["groups"], batch & hosts.keys())
