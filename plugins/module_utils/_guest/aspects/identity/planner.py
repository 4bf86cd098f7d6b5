"""Refuses a plan that gives a guest the static address or MAC address of another on the same network."""

from __future__ import annotations

from ...._api.guests import same_name
from ...._model.errors import Refusal, some
from ...._model.network_identity import Address, introduced
from ...aspect import Stage
from ...draft import Draft
from ...shared.config.spec import Config
from ..origin.inheritance import INHERITED
from .holders import Holder, Holders


def plan_identity(draft: Draft) -> None:
    """Refuse each address that the plan introduces and another guest has. Without a new one, read no other guest."""
    new = introduced(draft.found, draft.guest) if draft.steps and not _was_checked(draft) else []
    new = [each for each in new if each.value not in draft.intent.addresses.values()]  # those were chosen as free
    if not new:
        return
    holders = Holders(draft.cluster)
    if holders.unread:
        draft.warnings.append(
            f"{draft.guest}: the guests {some(holders.unread)} cannot be read, as when their node is offline, so "
            f"it is not known whether one of them has the {new[0]}."
        )
    for address in new:
        others = [holder.label for holder in holders.of(address) if _is_conflict(draft, holder)]
        if others:
            with draft.apart(address.key):
                raise Refusal(f"{some(others)} has the {_conflict_in_words(draft, address)}. {_advice(draft, address)}")


def _was_checked(draft: Draft) -> bool:
    """Tell whether the run carries out a plan that was checked already, and inherits no further address."""
    reviewed = draft.past.reviewed
    inherited = [change for step in draft.steps for change in step.effect.announced if change.root == INHERITED]
    return bool(reviewed.changes) and not reviewed.unforeseen(inherited)


def _is_conflict(draft: Draft, holder: Holder) -> bool:
    """Tell whether the holder is another guest, and no source that the same run turns into a template first."""
    guest, source = draft.found, draft.cluster.expected_source
    if source and source.template and source.vmid == holder.vmid:
        return False
    # Without a vmid, it may be the guest that another run has just created under this name.
    return holder.vmid != guest.vmid if guest.vmid else not same_name(holder.name, guest.name or "")


def _is_declared(draft: Draft, address: Address) -> bool:
    setting = draft.spec(Config).setting(address.key)
    return bool(setting and setting.patch and address.option in setting.patch)


def _conflict_in_words(draft: Draft, address: Address) -> str:
    if _is_declared(draft, address):
        return f"{address} already"
    return f"{address}, which this guest would {'have too' if draft.found.exists else 'take over from its source'}"


def _advice(draft: Draft, address: Address) -> str:
    """Return the sentence that tells how to resolve the conflict."""
    if _is_declared(draft, address):
        return "Choose another, or take it from that guest in an earlier run."
    if address.is_mac and not draft.found.exists:
        return "Set unique: true."
    line = f"{address.key}: {{{address.option}: {'ADDRESS' if address.is_mac else 'ADDRESS or dhcp'}}}"
    if draft.declaration.whole or draft.spec(Config).settings:
        return f"Give this guest its own with {line} in config."
    return f"Use the module guest, which takes {line} in config, and gives this guest its own before it can start."


IDENTITY = Stage("identity", None, plan_identity)
