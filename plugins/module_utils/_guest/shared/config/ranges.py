"""Handles the address ranges in a guest's settings.

Here a slot is the sub-option that holds an address, such as `ipconfig0.ip`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...._model.address_claims import INHERITED, AddressClaim, claims_in, network_of, with_claims
from ...._model.address_ranges import AddressRange, range_in
from ...._model.guest import Guest
from ...._model.guest_types import CT, family
from ...._model.network_identity import static_ip
from ...draft import Draft
from .spec import Config

ADDRESS_OPTIONS = ("ip", "ip6")


def declared_parts(config: Config, options: Iterable[str]) -> dict[str, str]:
    """Return what is declared of these sub-options, by slot and in the order of the NICs."""
    nics = (each for each in config.settings if each.patch and family(each.key) in ("ipconfig", "net"))
    return {f"{nic.key}.{name}": text for nic in nics for name in options if (text := (nic.patch or {}).get(name))}


def declared_ranges(config: Config) -> dict[str, AddressRange]:
    """Return the ranges, by slot."""
    texts = declared_parts(config, ADDRESS_OPTIONS)
    return {slot: found for slot, text in texts.items() if (found := range_in(text))}


def with_addresses(config: Config, addresses: Mapping[str, str]) -> Config:
    """Return the spec with an address in the place of each range. `addresses` has them by slot."""
    patches: dict[str, dict[str, str]] = {}
    for slot, span in declared_ranges(config).items():
        key, _, option = slot.partition(".")
        patches.setdefault(key, {})[option] = span.with_prefix(addresses[slot])
    settings = (
        replace(each, patch={**(each.patch or {}), **patches[each.key]}) if each.key in patches else each
        for each in config.settings
    )
    return replace(config, settings=tuple(settings))


def address_within(guest: Guest, slot: str, span: AddressRange) -> str | None:
    """Return the slot's address if it lies in the range: the pending one, or else the one in force."""
    key, _, option = slot.partition(".")
    found = (static_ip(guest.parts(key, in_force).get(option)) for in_force in (False, True))
    return next((address for address in found if address in span), None)


def static_parts(guest: Guest, options: Iterable[str], in_force: bool = False) -> dict[str, str]:
    """Return the addresses in these sub-options of all NICs by slot, whether or not a NIC is connected."""
    holder = "net" if guest.type is CT else "ipconfig"
    keys = [key for key in (guest.config if in_force else guest.values) if family(key) == holder]
    found = ((f"{key}.{name}", static_ip(guest.parts(key, in_force).get(name))) for key in keys for name in options)
    return {slot: address for slot, address in found if address}


def nic_of(slot: str) -> str:
    """Return the key of the NIC that a slot's address is for."""
    return slot.partition(".")[0].replace("ipconfig", "net")


def with_inherited_addresses(draft: Draft, clone: Guest, description: str | None) -> str | None:
    """Return the description for a new clone, with a note of each inherited address that it must not keep.

    A module that only clones does not know the ranges, so it passes the addresses to later tasks in the intent.
    """
    if not draft.declaration.whole:
        draft.intend(inherited_addresses=static_parts(clone, ADDRESS_OPTIONS))
    claims = [
        AddressClaim(INHERITED, address, slot, network_of(clone.parts(nic_of(slot))))
        for slot, span in declared_ranges(draft.spec(Config)).items()
        if (address := address_within(clone, slot, span))
    ]
    return with_claims(description, claims) if claims else description


def assigned_addresses(config: Config, guest: Guest) -> dict[str, list[str]]:
    """Return the result `assigned_addresses`, or nothing if no range is declared."""
    ranges = declared_ranges(config)
    unsettled = claims_in(guest.values.get("description")) if ranges else {}
    found = (address_within(guest, slot, span) for slot, span in ranges.items() if slot not in unsettled)
    return {"assigned_addresses": list(filter(None, found))} if ranges else {}
