"""Addresses, and the names of sets and aliases that stand for them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

from ...._model.errors import Refusal
from ...._model.values import Text, excerpt, is_blank

IPSET, ALIAS = "ipset", "alias"
_NAME = r"[A-Za-z][A-Za-z0-9_-]+"
NAME = Text("a name: a letter, then one or more letters, digits, - or _", _NAME, 64)
GUEST, DATACENTER, SDN = "guest", "dc", "sdn"  # the scopes
_REFERENCE = re.compile(rf"(\+)?(?:(guest|dc|{SDN})/)?({_NAME})", re.IGNORECASE | re.ASCII)
LONGEST_LIST = 512
_WORDS = Text()


class Reference(NamedTuple):
    """The name of an IP set or alias, as a rule or a set's entry uses it."""

    kind: str
    name: str  # in lower case, except in the scope sdn, where a vnet's id keeps its case
    scope: str = ""  # guest, dc or sdn; without one, the guest's own hides the cluster's

    def within(self, scope: str) -> Reference | None:
        """Return the reference without its scope if it can mean something in that scope, and else None."""
        return Reference(self.kind, self.name) if self.scope in ("", scope) else None

    def spelled(self, name: str) -> str:
        """Return the reference as a rule has it, with this spelling of its name."""
        return f"{'+' * (self.kind == IPSET)}{self.scope and self.scope + '/'}{name}"


def reference(text: str | None) -> Reference | None:
    """Parse a text such as `+dc/admins` or `monitor`. Return None if it is not the name of a set or alias."""
    found = _REFERENCE.fullmatch(text or "")
    if not found:
        return None
    scope = (found[2] or "").lower()
    return Reference(IPSET if found[1] else ALIAS, found[3] if scope == SDN else found[3].lower(), scope)


def name_in(text: str) -> str:
    """Return the name of a set or alias as it is written, without its sign and scope."""
    return text.lstrip("+").rpartition("/")[2]


@lru_cache(maxsize=65536)
def network(text: str) -> Any:
    """Return the network of an address or CIDR, or None for any other text, such as a name or a range."""
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def show_network(net: Any) -> str:
    """Return a network as text, and a single address without its prefix length."""
    return str(net.network_address if net.num_addresses == 1 else net)


def read_word(given: object) -> str:
    """Return a declared word as text. A whole number is read as its digits."""
    return _WORDS.read(str(given) if type(given) is int else given)


def read_network(given: object) -> str:
    """Return a declared address or network as text, with its host bits, which an alias keeps. Raises Refusal."""
    text = read_word(given)
    if not (re.fullmatch(r"[0-9A-Fa-f.:]+(/[0-9]+)?", text) and network(text)):
        raise Refusal(f"{excerpt(given)} is not an address or a network, such as 192.0.2.1 or 192.0.2.0/24.")
    interface = ipaddress.ip_interface(text)
    return str(interface.ip if interface.network.num_addresses == 1 else interface)


def items_of(given: object) -> list[Any]:
    """Return the items of a list or of comma-separated text, without blank ones."""
    items = given.split(",") if isinstance(given, str) else given if isinstance(given, list) else [given]
    return [item for item in items if not is_blank(item)]


def read_addresses(given: object) -> str:
    """Return a rule's declared source or destination as text. `check_addresses` validates it later."""
    items = [re.sub(r"\s*-\s*", "-", read_word(item)) for item in items_of(given)]
    return ",".join(map(with_plain_scope, items))


def with_plain_scope(text: str) -> str:
    """Return the text, in which a set's or an alias's scope is in lower case."""
    named = reference(text)
    return named.spelled(name_in(text)) if named else text


def check_addresses(text: str) -> int:
    """Return the IP version of a list or range of addresses. Refuse one that Proxmox would not take."""
    items = text.split(",")
    if len(text) > LONGEST_LIST:
        raise Refusal(f"is longer than {LONGEST_LIST} characters. Put the addresses into a set.")
    if len(items) > 1 and any(reference(item) or "-" in item for item in items):
        raise Refusal(f"{excerpt(text)}: a range, set or alias cannot be in a list. Give it a rule of its own.")
    ends = [end for item in items for end in item.split("-", 1)]
    nets = [network(read_network(end)) for end in ends]
    if len({net.version for net in nets}) > 1:
        raise Refusal(f"{excerpt(text)} mixes IPv4 and IPv6. Write a rule for each.")
    if "-" in text and ("/" in text or nets[0] > nets[1]):
        raise Refusal(
            f"{excerpt(text)} is not a range. Write the first and the last address, as in 192.0.2.1-192.0.2.9."
        )
    for end, net in zip(ends, nets):
        if ipaddress.ip_interface(end).ip != net.network_address:
            raise Refusal(f"{end} has host bits. Write {net} for the network, or {end.partition('/')[0]} for the host.")
    return int(nets[0].version)


def addresses_meaning(text: str) -> Hashable:
    """Return a value that is equal for two spellings of the same source or destination."""
    return reference(text) or frozenset(tuple(map(_meaning, item.split("-"))) for item in text.split(","))


def _meaning(text: str) -> Hashable:
    return ipaddress.ip_interface(text) if network(text) else text
