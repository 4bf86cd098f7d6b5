"""A range of addresses, as in `192.0.2.100-192.0.2.199/24`, of which a guest gets any free one."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Union

from .errors import Refusal
from .values import Address, excerpt

Interface = Union[ipaddress.IPv4Interface, ipaddress.IPv6Interface]


@dataclass(frozen=True)
class AddressRange:
    """A range that includes both ends. Its methods take and return addresses without a prefix length."""

    first: Interface
    last: Interface

    def __str__(self) -> str:
        return f"{self.first.ip}-{self.last}"

    def __contains__(self, address: str | None) -> bool:
        found = ipaddress.ip_address(address) if address else None
        return found is not None and found.version == self.first.version and int(found) in self._numbers

    def with_prefix(self, address: str) -> str:
        """Return the address with the range's prefix length, as a setting holds it."""
        return f"{address}/{self.first.network.prefixlen}"

    def starting_at(self, offset: int) -> Iterator[str]:
        """Yield each address that a guest may get, from that offset on and then from the start."""
        numbers, network = self._numbers, self.first.network
        reserved = [network.network_address, *([network.broadcast_address] if network.version == 4 else ())]
        middle = offset % (numbers.stop - numbers.start)  # len() overflows for IPv6
        for address in map(type(self.first.ip), chain(numbers[middle:], numbers[:middle])):
            if network.num_addresses <= 2 or address not in reserved:
                yield str(address)

    @property
    def _numbers(self) -> range:
        return range(int(self.first.ip), int(self.last.ip) + 1)


@lru_cache(maxsize=64)
def range_in(text: str | None) -> AddressRange | None:
    """Return the range in a text that `AddressOrRange` has read, or None if it holds anything else."""
    first, dash, last = (text or "").partition("-")
    if not dash:
        return None
    try:
        end = ipaddress.ip_interface(last)
        return AddressRange(ipaddress.ip_interface(f"{first}/{end.network.prefixlen}"), end)
    except ValueError:  # extra_config passes any text on
        return None


class AddressOrRange(Address):
    """The kind of `ip` and `ip6`: an address with its prefix length, a word such as dhcp, or a range."""

    def __init__(self, version: int, words: str) -> None:
        super().__init__(version, prefix=True, words=words)
        self._example = "2001:db8::100-2001:db8::1ff/64" if version == 6 else "192.0.2.100-192.0.2.199/24"
        self.description += f", or a range such as {self._example}"

    def read(self, given: object) -> str:
        """Return the address, the word or the range in one spelling. The range's start may have the prefix too."""
        if not (isinstance(given, str) and "-" in given):
            return super().read(given)
        first, _, last = (part.strip() for part in given.partition("-"))
        try:
            end = ipaddress.ip_interface(super().read(last))
            start = ipaddress.ip_interface(super().read(first if "/" in first else f"{first}/{end.network.prefixlen}"))
        except (Refusal, ValueError):
            raise Refusal(
                f"{excerpt(given)} is not a range of IPv{self.version} addresses. Write both ends in full, and then "
                f"the prefix length, as in {self._example}."
            ) from None
        if start.network != end.network:
            raise Refusal(f"the ends of {excerpt(given)} lie in different networks. Correct one, or the prefix length.")
        if int(start.ip) > int(end.ip):
            raise Refusal(f"{excerpt(given)} ends before it starts. Write {AddressRange(end, start)}.")
        return str(AddressRange(start, end))
