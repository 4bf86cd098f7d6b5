"""Chooses a free address of a range."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from ...._model.address_claims import ANY_NETWORK, Taken, networks_overlap
from ...._model.address_ranges import AddressRange
from ...._model.errors import Refusal
from ...._model.network_identity import static_ip
from ...draft import Draft
from ...shared.config.ranges import ADDRESS_OPTIONS, declared_parts
from ...shared.config.spec import Config
from ..placement.choice import FleetLoad
from .usage import GATEWAYS, Use, cached_uses, fresh_uses, uses_of


class Vacancy(NamedTuple):
    """A slot that needs an address."""

    slot: str
    span: AddressRange
    network: str
    excluded: Collection[str]  # the addresses of the guest's other slots, and one that it has yielded


def first_choice(draft: Draft, vacancy: Vacancy, kept: str | None) -> str:
    """Return a free address that no other host of the run has chosen. Prefer `kept`, an earlier plan's choice."""
    taken = _taken(draft, vacancy, cached_uses(draft.cluster))
    if fleet_load := draft.declaration.given(FleetLoad):
        book = fleet_load.addresses
        return _free_address(vacancy, _merged(taken, book.taken), book.kept.get(vacancy.slot))
    return _choice_in_play(draft, vacancy, taken, kept)


def _choice_in_play(draft: Draft, vacancy: Vacancy, taken: Taken, kept: str | None) -> str:
    """Choose for the role or a module, and record the choice for the play's other hosts.

    A task's hosts run in any order. To keep the choice stable, each skips one free address for each host before it.
    """
    own, place = f"{draft.found} {vacancy.slot}", draft.cluster.neighbours.place()
    free = list(islice((each for each in vacancy.span.starting_at(0) if each not in taken), place + 1))
    preferred = kept or (free[place % len(free)] if free else None)
    with draft.cluster.shared.ledger("chosen addresses") as ledger:
        others: dict[str, list[str]] = {}
        for address, network in (entry for owner, entry in ledger.items() if owner != own):
            others.setdefault(address, []).append(network)
        chosen = _free_address(vacancy, _merged(taken, others), preferred)
        ledger[own] = [chosen, vacancy.network]
    return chosen


def next_choice(draft: Draft, vacancy: Vacancy, yielded: str) -> str:
    """Return a free address for a guest that has yielded one. The search starts at an offset by its vmid."""
    offset = int.from_bytes(hashlib.sha256(f"{draft.found.vmid} {yielded}".encode()).digest()[:16], "big")
    taken = _taken(draft, vacancy, fresh_uses(draft.cluster))
    return _free_address(
        vacancy, taken, next((each for each in vacancy.span.starting_at(offset) if each not in taken), None)
    )


def _free_address(vacancy: Vacancy, taken: Taken, preferred: str | None) -> str:
    """Return `preferred` if it is free, or else the lowest free address. Refuse if the range is full.

    Two bridges may be one network, so an address that is in use on another bridge is the last resort.
    """
    if preferred and preferred in vacancy.span and not networks_overlap(vacancy.network, taken.get(preferred, ())):
        return preferred
    unused = (each for each in vacancy.span.starting_at(0) if each not in taken)
    elsewhere = (each for each in vacancy.span.starting_at(0) if not networks_overlap(vacancy.network, taken[each]))
    chosen = next(unused, None) or next(elsewhere, None)
    if chosen is None:
        raise Refusal(
            f"the range {vacancy.span} is full: each address is a guest's, a host's, a gateway or the network's own. "
            "Widen the range."
        )
    return chosen


def _taken(draft: Draft, vacancy: Vacancy, uses: Iterable[Use]) -> Taken:
    """Return the addresses of other guests and hosts, and those that this guest has or declares elsewhere."""
    taken: dict[str, list[str]] = {}
    for use in (use for use in uses if use.vmid != draft.found.vmid):
        taken.setdefault(use.address, []).append(use.network)
    declared = declared_parts(draft.spec(Config), (*ADDRESS_OPTIONS, *GATEWAYS)).values()
    own = [*filter(None, map(static_ip, declared)), *(use.address for use in uses_of(draft.guest)), *vacancy.excluded]
    return {**taken, **dict.fromkeys([*own, *draft.cluster.neighbours.addresses()], (ANY_NETWORK,))}


def _merged(one: Taken, other: Taken) -> Taken:
    return {address: (*one.get(address, ()), *other.get(address, ())) for address in {*one, *other}}
