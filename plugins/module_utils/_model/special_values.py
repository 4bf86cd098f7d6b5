"""Kinds of value that belong to one key each."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Hashable, Mapping
from urllib.parse import quote, unquote

from .descriptions import own_text
from .errors import Refusal, about, warn_about_input
from .values import HIDDEN, RANGE, Caseless, Choice, Joined, Kind, Text, check_text, is_blank, truth

UUID = r"[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}"


class Description(Kind):
    """A guest's description. The lines in which we record state are neither compared nor shown."""

    LONGEST = 8192
    description = f"text of up to {LONGEST} characters, on any number of lines"

    def read(self, given: object) -> str:
        text = given.rstrip() if isinstance(given, str) else Text().read(given)
        if len(text) > self.LONGEST:
            raise Refusal(f"is {len(text)} characters long, and Proxmox takes {self.LONGEST}. Shorten it.")
        if re.search(r"[\ud800-\udfff]", text):
            raise Refusal("is not valid Unicode. Save the file as UTF-8.")
        if text == "0":
            raise Refusal("Proxmox takes a lone 0 for no description. Write more, or absent.")
        return text

    def meaning(self, text: str) -> Hashable:
        own = own_text(text)
        return own and own.rstrip()

    def show(self, text: str) -> str:
        return own_text(text) or ""


class Boot(Joined):
    """The boot order: `order=scsi0;net0`, or the letters of the legacy syntax, such as `cdn`."""

    LETTERS = re.compile(r"(?:legacy=)?([acdn]{1,4})")

    def __init__(self) -> None:
        device = Text("a disk slot, netN, usbN or hostpciN", r"(ide|sata|scsi|virtio|net|usb|hostpci)\d+")
        super().__init__(device, ";", ordered=True)

    def letters(self, text: str) -> str | None:
        """Return the letters of a value in the legacy syntax, or None for any other."""
        match = self.LETTERS.fullmatch(text.strip())
        return match[1] if match else None

    def split(self, text: str) -> list[str]:
        """Return the devices, with or without `order=` before them."""
        return super().split(text.rpartition("order=")[2])

    def read(self, given: object) -> str:
        if isinstance(given, Mapping) and set(given) in ({"order"}, {"legacy"}):
            (given,) = given.values()
        letters = self.letters(given) if isinstance(given, str) else None
        return letters or self.order(self.split(super().read(given)))

    def order(self, devices: list[str]) -> str:
        """Return the value that boots from these devices, or empty text if there are none."""
        return f"order={';'.join(devices)}" if devices else ""

    def meaning(self, text: str) -> Hashable:
        return self.letters(text) or super().meaning(text)

    def plain(self, text: str) -> object:
        return self.letters(text) or self.split(text)


class Hotplug(Joined):
    """The hotplug features of a VM: a list, true for Proxmox's default set, or false for none."""

    def __init__(self) -> None:
        super().__init__(Choice("network disk usb cpu memory cloudinit"), ",")

    def split(self, text: str) -> list[str]:
        """Return the features, including those that `1` stands for."""
        return super().split({"1": "network,disk,usb", "0": ""}.get(text, text))

    def read(self, given: object) -> str:
        switch = truth(given)
        return (super().read(given) or "0") if switch is None else str(int(switch))

    def show(self, text: str) -> str:
        return super().show(text) or "none"


class SshKeys(Joined):
    """Public SSH keys, one on each line. Proxmox stores them percent-encoded."""

    _KEY = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)\s+([A-Za-z0-9+/]+=*)(?:\s+(.*))?$")
    _START = re.compile(r"(?:ssh|ecdsa|sk)-[\w@.-]+\s+AAAA")

    def __init__(self) -> None:
        super().__init__(Kind(), "\n")
        self.description = "public keys as plain text or a list"

    def split(self, text: str) -> list[str]:
        """Return the decoded keys."""
        return [line.strip() for line in unquote(text).split("\n") if line.strip()]

    def lines(self, given: object) -> list[str]:
        """Return the distinct keys in a user's text or list. Refuse a line that is not exactly one public key."""
        entries = given if isinstance(given, (list, tuple)) else [given]
        texts = [str(entry).lstrip("\ufeff") for entry in entries if not is_blank(entry)]
        texts = [text if " " in text else unquote(text) for text in texts]  # as `qm config` prints them
        lines = [line.strip() for text in texts for line in text.splitlines()]
        keys = list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))
        for number, key in enumerate(keys, 1):
            if not self._is_key(key):  # never quote it: it may be a private key
                raise Refusal(f"key {number} is not an OpenSSH public key. Give the whole line of a .pub file.")
            if len(self._START.findall(key)) > 1:
                raise Refusal(f"key {number} is several keys run together. Give each its own line or item of a list.")
        return keys

    def read(self, given: object) -> str:
        return quote("".join(f"{key}\n" for key in self.lines(given)), safe="")

    def _is_key(self, line: str) -> bool:
        match = self._KEY.search(line)
        if not match:
            return False
        try:
            return base64.b64decode(match[2])[4:].startswith(match[1].encode())
        except binascii.Error:
            return False

    def show(self, text: str) -> str:
        """Return the keys sorted, each shortened to its last characters."""
        return "\n".join(re.sub(r"AAAA\S{20,}(\S{12})", r"...\1", key) for key in sorted(self.split(text)))


class Environment(Joined):
    """A container's variables. Their values are often secrets, so they are never shown."""

    def __init__(self) -> None:
        super().__init__(Kind(), "\0")
        self.description = "a mapping, or a list of NAME=value"

    def split(self, text: str) -> list[str]:
        """Return each `NAME=value`. Proxmox separates them with null characters."""
        return [part for part in text.split("\0") if part]

    def read(self, given: object) -> str:
        named = isinstance(given, Mapping)
        if isinstance(given, Mapping):
            for name, value in given.items():
                if isinstance(value, (bool, float, list, Mapping)):
                    raise Refusal(f"the value of {name} is not text. Put it in quotes.")
                with about(str(name)):
                    check_text(value, secret=True)
            if None in given.values():
                warn_about_input(
                    "a variable has no value. Write NAME: '' for an empty one, and put a value with a comma in quotes."
                )
            given = [f"{name}={'' if value is None else value}" for name, value in sorted(given.items())]
        entries = [str(entry) for entry in given] if isinstance(given, (list, tuple)) else self.split(str(given))
        for number, entry in enumerate(entries, 1):
            if not re.fullmatch(r"\w+=[^\x00-\x08\x0a-\x1f\x7f]*", entry, re.ASCII):
                raise Refusal(f"entry {number} is not NAME=value on one line.")
            if not named and re.search(r"[\s,]['\"]?[A-Z_][A-Z0-9_]*=[^=]", entry):
                warn_about_input(
                    f"entry {number} may be several variables run together. Write a mapping of NAME: value."
                )
        return self.separator.join(entry.rstrip() for entry in entries)

    def show(self, text: str) -> str:
        return ", ".join(f"{entry.partition('=')[0]}={HIDDEN}" for entry in sorted(self.split(text)))


class Vlans(Joined):
    """A list of VLAN ids and ranges of them."""

    def __init__(self) -> None:
        super().__init__(RANGE, ";")

    def read(self, given: object) -> str:
        if isinstance(given, int) and given > 4094:
            raise Refusal(f"{given} is no VLAN. YAML makes one number of 10:20:30; write [10, 20, 30].")
        return super().read(given)


class GenerationId(Caseless):
    """A VM's `vmgenid`: a UUID, true to have one generated, or false for none."""

    def __init__(self) -> None:
        super().__init__("a UUID, true for any, or false", UUID)

    def read(self, given: object) -> str:
        switch = truth(given)
        return super().read(given) if switch is None else str(int(switch))


class CpuType(Choice):
    """The name of a CPU model."""

    def __init__(self, choices: str) -> None:
        super().__init__(choices)
        self.description = "a CPU model such as host, x86-64-v2-AES or custom-NAME"

    def read(self, given: object) -> str:
        """Return a known model in Proxmox's spelling, and any other name as it is, for the node's list to judge."""
        text = Text(self.description, r"\w[\w.-]*", numeric=True).read(given)
        return next((model for model in self.choices if model.lower() == text.lower()), text)


def read_password(name: str, given: str | None, shortest: int) -> str | None:
    """Return the option's password without a final line break, or None if empty. Refuse one that cannot be set."""
    password = (given or "").rstrip("\r\n")  # a file or a YAML block ends with a line break
    if password and (len(password) < shortest or len(password) > 1024 or re.search(r"[\r\n\0]", password)):
        raise Refusal(f"{name}: must be one line of {shortest} to 1024 characters.")
    return password or None


BOOT = Boot()
HOTPLUG = Hotplug()
SSH_KEYS = SshKeys()
DESCRIPTION = Description()
TAGS = Joined(Text("a tag (letters, digits and _; after the first character also - + .)", r"\w[\w+.-]*"), ";")
