"""The kinds of plain value: how each is read from a user, compared, shown and exported."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Hashable, Mapping
from decimal import Decimal
from functools import lru_cache
from urllib.parse import quote, unquote

from .errors import Refusal, listed, suggestion, warn_about_input
from .sizes import MIB, read_size, round_up

ABSENT = "absent"
NEW = "(new)"
HIDDEN = "(hidden)"

_TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "on", "y"), True),
    **dict.fromkeys(("0", "false", "no", "off", "n"), False),
}
_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][+-]?\d{1,2})?", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_LIST_AS_TEXT = re.compile(r"""^\s*\[.*\]\s*$|["']\s*,|,\s*["']|(^|\s)-\s""", re.DOTALL)
_QUOTED = re.compile(r'^"(.*)"$')
_SEPARATORS = re.compile(r"[\s,;]+")
_QUOTE_IT = "YAML read it as a number or a boolean; put it in quotes."
_IN_A_URL = re.compile(r"(https?://)(?:\S*@)?([^\s?'\"]*)(?:\?[^\s'\"]*)?")


class Retyped(str):
    """Text that was a number or a boolean before Ansible converted it for an option of type str."""


def check_text(given: object, secret: bool = False) -> None:
    """Refuse a boolean or a float where text is expected, and warn about a whole number.

    YAML does not keep how `no`, `1.10` or `012345` was typed. Only a whole number is likely to be unchanged. With
    `secret`, no message quotes the value.
    """
    if not isinstance(given, (bool, int, float, Retyped)):
        return
    shown = "the value" if secret else str(given)
    if not str(given).lstrip("-").isdecimal():
        raise Refusal(f"{shown} is not text. {_QUOTE_IT}")
    warn_about_input(
        f"YAML read {shown} as a number, which may not be what was typed: "
        "leading zeros, 0x, colons and underscores are lost. Put it in quotes."
    )


def spellings(name: str) -> tuple[str, ...]:
    """Return the name as given, with hyphens, and with underscores. Proxmox mixes both, so either is accepted."""
    return name, name.replace("_", "-"), name.replace("-", "_")


def is_blank(given: object) -> bool:
    """Tell whether a value means 'not given': null or empty text, which is how a blank survey answer arrives."""
    if isinstance(given, list):  # an empty list means 'none', but ["{{ answer }}"] can be blank
        return bool(given) and all(map(is_blank, given))
    return given is None or (isinstance(given, str) and not given.strip())


def truth(given: object) -> bool | None:
    """Return the boolean that a value such as `yes`, `0` or True spells, or None if it spells none."""
    return _TRUTH.get(str(given).strip().lower())


def excerpt(given: object) -> str:
    """Quote a value briefly for a message, without the login and query of any URL in it."""
    text = _IN_A_URL.sub(r"\1\2", repr(given))
    return text if len(text) <= 80 else f"{text[:77]}..."


def _scalar(given: object) -> str:
    if isinstance(given, (Mapping, list, tuple)):
        raise Refusal(f"takes a single value, not {excerpt(given)}.")
    return str(given).strip()


class Kind:
    """The base of all kinds of value, which passes text on as it is.

    `read` validates what a user wrote. `meaning`, `show` and `plain` accept whatever a server holds.
    """

    description = "text"
    takes_commas = False  # a user may write commas in it, even as a sub-option
    numeric = False  # a whole number is one of its ordinary forms

    def read(self, given: object) -> str:
        """Return the text to send for what a user wrote. Raise Refusal if it is not valid."""
        text = str(int(given)) if isinstance(given, bool) else _scalar(given)
        if _CONTROL.search(text):
            raise Refusal(f"{excerpt(given)} holds a line break or control character. Write it on one line.")
        return text

    def meaning(self, text: str) -> Hashable:
        """Return a value that is equal for two texts that mean the same."""
        return text

    def show(self, text: str) -> str:
        """Return the text to show in a diff."""
        return text

    def plain(self, text: str) -> object:
        """Return the value as a user would write it in YAML."""
        return f"{text} " if text == ABSENT else text  # the space keeps it from reading as a removal


class Flag(Kind):
    """A boolean, which Proxmox stores as 0 or 1."""

    description = "boolean"

    def read(self, given: object) -> str:
        value = truth(given)
        if value is None:
            raise Refusal(f"{excerpt(given)} is not a boolean. Write true or false.")
        return str(int(value))

    def meaning(self, text: str) -> Hashable:
        return bool(truth(text))

    def show(self, text: str) -> str:
        return str(self.meaning(text)).lower()

    def plain(self, text: str) -> object:
        return self.meaning(text)


class Number(Kind):
    """A decimal number, with optional bounds that are inclusive."""

    noun = "number"
    numeric = True

    def __init__(self, least: int | None = None, most: int | None = None) -> None:
        self.least, self.most = least, most
        span = f" from {least} to {most}" if most is not None else f" of {least} or more" if least is not None else ""
        self.description = self.noun + span

    def read(self, given: object) -> str:
        text = _scalar(given)
        if not _NUMBER.fullmatch(text) or not self._fits(Decimal(text)):
            raise Refusal(f"{excerpt(given)} is not a {self.description}.")
        return format(Decimal(text).normalize(), "f")

    def _fits(self, number: Decimal) -> bool:
        return (self.least is None or number >= self.least) and (self.most is None or number <= self.most)

    def meaning(self, text: str) -> Hashable:
        return Decimal(text) if _NUMBER.fullmatch(text) else text

    def plain(self, text: str) -> object:
        number = self.meaning(text)
        if not isinstance(number, Decimal):
            return text
        return int(number) if number == int(number) else float(number)


class Whole(Number):
    """A whole number."""

    noun = "whole number"

    def _fits(self, number: Decimal) -> bool:
        return number == int(number) and super()._fits(number)


class Mebibytes(Whole):
    """A size that Proxmox stores in MiB. A user may also write a unit, as in `4G`."""

    noun = "size in MiB (or with a unit)"

    def read(self, given: object) -> str:
        size = read_size(_scalar(given), MIB)
        if _NUMBER.fullmatch(_scalar(given)) or not self._fits(Decimal(round_up(size, MIB) // MIB)):
            return super().read(given)
        return str(round_up(size, MIB) // MIB)


class CpuWeight(Whole):
    """A CPU weight. Proxmox silently clamps it to the kernel's range, so it is compared that way."""

    def meaning(self, text: str) -> Hashable:
        return max(1, min(int(text), 10000)) if text.isdecimal() else text

    def show(self, text: str) -> str:
        return str(self.meaning(text))


class Choice(Kind):
    """One of a fixed set of words, in any letter case. `choices` separates them with spaces."""

    def __init__(self, choices: str) -> None:
        self.choices = choices.split()
        self.description = f"one of {listed(self.choices)}"

    def read(self, given: object) -> str:
        text = _scalar(given).lower()
        # YAML turns on, off and no (a keyboard layout) into booleans, and v2.0 is often written 2.0.
        as_word = {True: ("on",), False: ("off", "no", "ignore"), None: ()}[truth(given)]
        for spelling in (text, f"v{text}", *as_word):
            for choice in self.choices:
                if choice.lower() == spelling:
                    return choice
        raise Refusal(f"{excerpt(given)} is not {self.description}.{suggestion(text, self.choices)}")

    def meaning(self, text: str) -> Hashable:
        return text.lower()


class Text(Kind):
    """One line of text that matches a pattern."""

    def __init__(
        self, description: str = "text", pattern: str = ".*", longest: int = 8192, numeric: bool = False
    ) -> None:
        self.description, self.pattern, self.longest = description, pattern, longest
        self.numeric = numeric
        self._compiled = re.compile(pattern, re.ASCII)  # compiled on import, not in each of Ansible's workers

    def read(self, given: object) -> str:
        if not (self.numeric and str(given).isdecimal()):
            check_text(given)
        text = super().read(given)
        if len(text) > self.longest:
            raise Refusal(f"is {len(text)} characters long, and the limit is {self.longest}. Shorten it.")
        if not self._compiled.fullmatch(text):
            advice = "" if isinstance(given, str) else f" {_QUOTE_IT}"
            raise Refusal(f"{excerpt(given)} is not {self.description}.{advice}")
        return text

    def meaning(self, text: str) -> Hashable:
        return _QUOTED.sub(r"\1", text)  # the server drops enclosing quotes


class Caseless(Text):
    """Text that is compared without regard to letter case."""

    def meaning(self, text: str) -> Hashable:
        return text.lower()


class Mac(Caseless):
    """A unicast MAC address, written with colons or hyphens."""

    def __init__(self) -> None:
        super().__init__("a unicast MAC address such as BC:24:11:00:00:01", r"(?i)[0-9a-f][02468ace](:[0-9a-f]{2}){5}")

    def read(self, given: object) -> str:
        return super().read(given.replace("-", ":") if isinstance(given, str) else given)


class Encoded(Text):
    """Text that Proxmox keeps percent-encoded; either form is accepted."""

    def read(self, given: object) -> str:
        return super().read(quote(unquote(super().read(given)), safe=""))

    def meaning(self, text: str) -> Hashable:
        return unquote(text)


class Address(Kind):
    """An IP address, with a prefix length if `prefix` is true, or one of the `words`, such as dhcp."""

    def __init__(self, version: int | None = None, prefix: bool = False, words: str = "") -> None:
        self.version, self.prefix, self.words = version, prefix, words.split()
        example = "2001:db8::1" if version == 6 else "192.0.2.1"
        shape = f" with a prefix length, such as {example}/{64 if version == 6 else 24}" if prefix else ""
        family = f"IPv{version}" if version else "IP"
        self.description = f"an {family} address{shape}" + "".join(f", or {word}" for word in self.words)

    def read(self, given: object) -> str:
        text = super().read(given)
        if text.lower() in self.words:
            return text.lower()
        address = self._parsed(text)
        if address is None or ("/" in text) != self.prefix or self.version not in (None, address.version):
            raise Refusal(f"{excerpt(given)} is not {self.description}.")
        if self.prefix and address.network.prefixlen < 8:
            raise Refusal(f"{excerpt(given)} has a prefix length below 8, which Proxmox does not take.")
        if "%" in text and (self.version or not address.is_link_local):  # only a name server may be on one link
            raise Refusal(
                f"{excerpt(given)} names an interface, which Proxmox does not take here. Remove the % and all after it."
            )
        return str(address) if self.prefix else text  # a netmask becomes a length

    def meaning(self, text: str) -> Hashable:
        return self._parsed(text) or text

    @staticmethod
    @lru_cache(maxsize=256)
    def _parsed(text: str) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface | None:
        try:
            return ipaddress.ip_interface(text)
        except ValueError:
            return None


class Host(Kind):
    """An IP address or a DNS name."""

    description = "an address or host name, without a port"

    def read(self, given: object) -> str:
        text = Text().read(given)
        try:
            return (Address(6) if ":" in text else DNS_NAME).read(text)
        except Refusal:
            raise Refusal(f"{excerpt(given)} is not {self.description}.") from None


class Joined(Kind):
    """Several items in one text. A user gives a list, or text with any of Proxmox's separators."""

    takes_commas = True

    def __init__(self, item: Kind, separator: str, ordered: bool = False) -> None:
        self.item, self.separator, self.ordered = item, separator, ordered
        self.description = f"a list, each {item.description}"

    def split(self, text: str) -> list[str]:
        """Return the items in a text."""
        return [part for part in _SEPARATORS.split(text) if part]

    def read(self, given: object) -> str:
        entries = given if isinstance(given, (list, tuple)) else [given]
        parts: list[object] = []
        for entry in entries:
            if not is_blank(entry):
                parts += self.split(entry) if isinstance(entry, str) else [entry]
            if isinstance(entry, str) and _LIST_AS_TEXT.search(entry):
                raise Refusal(
                    f"{excerpt(entry)} is a list that quotes or an indent have run together. "
                    "Write [one, two], with any quotes around each item alone."
                )
        text = self.separator.join(dict.fromkeys(self.item.read(part) for part in parts))
        if type(given) is int and given >= 60 and self.item.numeric:
            first, second = divmod(given, 60)
            warn_about_input(
                f"YAML reads {first}:{second:02} as {given} too. Write [{given}], or [{first}, {second}] for both."
            )
        return text

    def meaning(self, text: str) -> Hashable:
        items = [self.item.meaning(part) for part in self.split(text)]
        return tuple(dict.fromkeys(items)) if self.ordered else frozenset(items)

    def show(self, text: str) -> str:
        return ", ".join(self.split(text) if self.ordered else sorted(self.split(text)))

    def plain(self, text: str) -> object:
        return self.split(text)


FLAG = Flag()
DNS_NAME = Text(
    "a DNS name (letters, digits, hyphens and dots; no underscore)",
    r"([a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?\.)*[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?",
    255,
)
STORAGE_ID = Text("a storage name", r"[a-zA-Z][\w.-]*[a-zA-Z0-9]")
VOLUME_ID = Text("a volume such as local:iso/install.iso", r"[a-zA-Z][\w.-]*[a-zA-Z0-9]:[^,]+")
CONFIG_ID = Text("a name of letters, digits, hyphens and underscores", r"[a-zA-Z][\w-]+")
PATH = Text("an absolute path without . or .. parts", r"(?!.*/\.\.?(/|$))/[^,]*")
RANGE = Text("a number or a range such as 2-5", r"\d+(-\d+)?", numeric=True)
NODE = Text("a node name", r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?")
POOL = Text("a pool name", r"[\w.-]+(/[\w.-]+){0,2}")
VMID = Whole(100, 999_999_999)
