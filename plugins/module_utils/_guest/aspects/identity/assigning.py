"""Gives a guest an address for each declared range. `_model/address_claims.py` explains the claims."""

from __future__ import annotations

from dataclasses import replace

from ...._model.address_claims import (
    CLAIMED,
    HELD,
    INHERITED,
    YIELDED,
    AddressClaim,
    claims_in,
    network_of,
    networks_overlap,
    with_claims,
)
from ...._model.address_ranges import AddressRange
from ...._model.errors import Refusal, about
from ...aspect import Stage
from ...draft import Draft
from ...shared.config.ranges import address_within, declared_ranges, nic_of, with_addresses
from ...shared.config.spec import Config
from ...shared.noting import WriteNotes, description_write, plans_notes
from ...shared.writing import add_write
from .choosing import Vacancy, first_choice, next_choice
from .usage import RESERVED, Use, fresh_uses, uses_of

_YIELD_SECONDS = 20  # the longest wait for another guest to give up its claim; its run may have been interrupted


def plan_addresses(draft: Draft) -> None:
    """Plan the claim of each address that the guest lacks. The later stages see addresses in place of the ranges."""
    config = draft.spec(Config)
    ranges = declared_ranges(config)
    if not ranges:
        return
    noted = claims_in(draft.guest.values.get("description"))
    present = {slot: _own_address(draft, slot, span) for slot, span in ranges.items() if slot not in noted}
    addresses = {slot: address for slot, address in present.items() if address}
    claims = []
    for slot in (slot for slot in ranges if slot not in addresses):
        vacancy = Vacancy(slot, ranges[slot], _network(draft, slot), list(addresses.values()))
        with about(f"config.{slot}"):
            claims.append(_next_claim(draft, vacancy, noted.get(slot)))
        addresses[slot] = claims[-1].address
    if claims:
        draft.intend(addresses={claim.slot: claim.address for claim in claims})
        # The run plans again after each write, so the claim has become HELD by the time that the config is written.
        _write_claims(draft, claims, "note its claim to an address")
    specs = {**draft.declaration.specs, Config: with_addresses(config, addresses)}
    draft.declaration = replace(draft.declaration, specs=specs)


def plan_end_of_claims(draft: Draft) -> None:
    """Plan to remove the claims from the description, once the config has the addresses."""
    is_due = draft.declaration.whole or draft.intent.addresses
    if is_due and claims_in(draft.guest.values.get("description")):
        _write_claims(draft, [], "remove its claim to an address")


def _own_address(draft: Draft, slot: str, span: AddressRange) -> str | None:
    """Return the slot's address if it lies in the range, and a clone has not inherited it from its source."""
    address = address_within(draft.guest, slot, span)
    return None if address == draft.intent.inherited_addresses.get(slot) else address


def _network(draft: Draft, slot: str) -> str:
    """Return the network that the slot's NIC will be on."""
    key = nic_of(slot)
    setting, found = draft.spec(Config).setting(key), draft.guest.values.get(key)
    with about(key):
        return network_of(draft.guest.type.record(key).parse(setting.applied_to(found) if setting else found))


def _next_claim(draft: Draft, vacancy: Vacancy, noted: AddressClaim | None) -> AddressClaim:
    """Return the claim to write next, given the one that the guest has: CLAIMED first, then HELD or YIELDED."""
    is_applying, slot = bool(draft.past.reviewed.changes), vacancy.slot
    planned = draft.intent.addresses.get(slot)
    if noted and not _still_counts(draft, vacancy, noted, planned if is_applying else None):
        noted = None
    if noted and noted.state == HELD:
        return noted
    if noted and noted.state == CLAIMED:
        if not _must_yield(draft, noted, _YIELD_SECONDS if is_applying else 0):
            return noted._replace(state=HELD)
        if is_applying:  # yielding is a write of its own, so that the other run can go on even if this one cannot
            return noted._replace(state=YIELDED)
    if not plans_notes(draft):
        raise Refusal("an address of a range is claimed in the guest's description. Give this login VM.Config.Options.")
    if noted and is_applying:
        if draft.past.reviewed.is_approved:
            raise Refusal(f"another guest has taken {noted.address} since the plan was approved. Save a new plan.")
        address = next_choice(draft, vacancy, noted.address)
    elif is_applying and planned and planned in vacancy.span:
        address = planned
    else:
        address = first_choice(draft, vacancy, planned)
    return AddressClaim(CLAIMED, address, slot, vacancy.network)


def _still_counts(draft: Draft, vacancy: Vacancy, noted: AddressClaim, planned: str | None) -> bool:
    """Tell whether a noted claim fits the declaration, and is no leftover that the current plan has replaced."""
    fits = noted.state != INHERITED and noted.address in vacancy.span and noted.network == vacancy.network
    is_overruled = planned and (noted.state == YIELDED or planned != noted.address)
    return fits and not (is_overruled and str(noted) in draft.past.reviewed.notes)


def _must_yield(draft: Draft, claim: AddressClaim, seconds: float) -> bool:
    """Read all other guests, and tell whether this one must yield the address.

    Of two claims, that of the lower vmid wins. The other run may not have seen the winning claim, so the winner waits
    up to `seconds` for it to yield, and otherwise yields itself.
    """
    cluster, vmid = draft.cluster, draft.guest.vmid or 0

    def is_conflict(use: Use) -> bool:
        is_other = use.vmid != vmid and use.state != RESERVED
        return is_other and use.address == claim.address and networks_overlap(claim.network, [use.network])

    conflicts = list(filter(is_conflict, fresh_uses(cluster)))
    wait = cluster.client.waiter.wait(seconds=min(seconds, cluster.client.waiter.seconds))
    while conflicts and all(use.state == CLAIMED and use.vmid > vmid for use in conflicts):
        if not wait.pause(f"waiting for {conflicts[0].label} to yield {claim.address}"):
            break
        conflicts = [
            use for other in conflicts for use in uses_of(cluster.guests.by_vmid(other.vmid)) if is_conflict(use)
        ]
    return bool(conflicts)


def _write_claims(draft: Draft, claims: list[AddressClaim], words: str) -> None:
    """Plan to write exactly these claims into the description, unless it has them."""
    description = draft.guest.values.get("description")
    if set(claims) != set(claims_in(description).values()):
        add_write(draft, WriteNotes(description_write(with_claims(description, claims)), words))


ADDRESSES = Stage("addresses", None, plan_addresses)
END_OF_CLAIMS = Stage("end_of_claims", None, plan_end_of_claims)
