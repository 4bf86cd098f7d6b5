"""The writes to a guest's firewall."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ..._api.tasks import Request
from ..._engine.draft import Draft
from ..._engine.operation import Effect, Operation
from ..._model.errors import listed
from ..._model.guest import Guest
from ..._model.power import HIBERNATION_LOCK
from .parts import ALIASES, PREFIX, RULES, SWITCHES, Parts, set_part
from .rules import Rule, show_rule
from .wish import Entry, member


@dataclass(frozen=True)
class FirewallWrite(Operation):
    passes_locks = (HIBERNATION_LOCK, "backup", "snapshot", "snapshot-delete")  # it is a file beside the config

    held: Mapping[str, Any] = field(compare=False, repr=False)  # its part, as read

    @property
    def part(self) -> str:
        raise NotImplementedError

    def applied(self, items: Any) -> Any:
        """The part's items afterwards."""
        raise NotImplementedError

    def predict(self, draft: Draft) -> Effect:
        return Effect(_holding(draft.guest, self.part, self.applied(self.held["items"])))

    def _post(self, guest: Guest, tail: str, params: Mapping[str, str]) -> Request:
        return Request("POST", f"{guest.path}/firewall/{tail}", params)

    def _guarded(self, method: str, guest: Guest, tail: str, params: Mapping[str, str | int]) -> Request:
        digest = {"digest": self.held["digest"]} if self.held["digest"] else {}
        return Request(method, f"{guest.path}/firewall/{self.part}{tail}", {**params, **digest})


def _holding(guest: Guest, part: str, items: Any) -> Guest:
    return guest.with_around(PREFIX + part, {"items": items, "digest": ""})


def _patch(values: Mapping[str, str | None]) -> dict[str, str]:
    removed = ",".join(key for key, text in values.items() if text is None)
    return {key: text for key, text in {**values, "delete": removed}.items() if text}


@dataclass(frozen=True)
class SetOptions(FirewallWrite):
    part = SWITCHES

    values: Mapping[str, str | None]

    @property
    def says(self) -> str:
        return f"set the firewall's {listed(self.values)}"

    def request(self, guest: Guest) -> Request:
        return self._guarded("PUT", guest, "", _patch(self.values))

    def applied(self, items: Any) -> Any:
        return {key: text for key, text in {**items, **self.values}.items() if text}


@dataclass(frozen=True)
class RuleWrite(FirewallWrite):
    part = RULES

    rule: Rule
    twins: int  # rules of the same effect in the list, which tells one write of a kind from the next

    def _says(self, verb: str) -> str:
        return f"{verb} the firewall rule '{show_rule(self.rule)}'"


@dataclass(frozen=True)
class AddRule(RuleWrite):
    """Proxmox puts it on top and heeds no digest, so a request that is repeated makes a twin for the next plan."""

    @property
    def says(self) -> str:
        return self._says("add")

    def request(self, guest: Guest) -> Request:
        return self._post(guest, RULES, self.rule)

    def applied(self, items: Any) -> Any:
        return [self.rule, *items]


@dataclass(frozen=True)
class MoveRule(RuleWrite):
    position: int
    before: int  # counted before the move

    @property
    def says(self) -> str:
        return self._says("move")

    def request(self, guest: Guest) -> Request:
        return self._guarded("PUT", guest, f"/{self.position}", {"moveto": self.before})

    def applied(self, items: Any) -> Any:
        rules = list(items)
        rules.insert(self.before - (self.before > self.position), rules.pop(self.position))
        return rules


@dataclass(frozen=True)
class EditRule(RuleWrite):
    position: int

    @property
    def says(self) -> str:
        return self._says("set")

    def request(self, guest: Guest) -> Request:
        former = dict.fromkeys(self.held["items"][self.position])
        return self._guarded("PUT", guest, f"/{self.position}", _patch({**former, **self.rule}))

    def applied(self, items: Any) -> Any:
        return [*items[: self.position], self.rule, *items[self.position + 1 :]]


@dataclass(frozen=True)
class DeleteRule(RuleWrite):
    position: int

    @property
    def says(self) -> str:
        return self._says("delete")

    def request(self, guest: Guest) -> Request:
        return self._guarded("DELETE", guest, f"/{self.position}", {})

    def applied(self, items: Any) -> Any:
        return [*items[: self.position], *items[self.position + 1 :]]


@dataclass(frozen=True)
class WriteAlias(FirewallWrite):
    part = ALIASES

    name: str
    alias: Entry | None  # None deletes it

    @property
    def says(self) -> str:
        return f"{'set' if self.alias else 'delete'} the firewall alias {self.name}"

    def request(self, guest: Guest) -> Request:
        former = self.held["items"].get(self.name)
        if former is None:
            return self._post(guest, ALIASES, {**(self.alias or {}), "name": self.name})
        return self._guarded("PUT" if self.alias else "DELETE", guest, f"/{former['name']}", self.alias or {})

    def applied(self, items: Any) -> Any:
        written = self.alias and {"name": self.name, **self.alias}
        return {name: alias for name, alias in {**items, self.name: written}.items() if alias}


@dataclass(frozen=True)
class SetWrite(FirewallWrite):
    name: str

    @property
    def part(self) -> str:
        return set_part(self.name)


@dataclass(frozen=True)
class CreateSet(SetWrite):
    @property
    def says(self) -> str:
        return f"create the IP set {self.name}"

    def request(self, guest: Guest) -> Request:
        return self._post(guest, "ipset", {"name": self.name})

    def applied(self, items: Any) -> Any:
        return []


@dataclass(frozen=True)
class RenameSet(SetWrite):
    to: str

    @property
    def says(self) -> str:
        return f"rename the IP set {self.name} to {self.to}"

    def request(self, guest: Guest) -> Request:
        return self._post(guest, "ipset", {"name": self.to, "rename": self.name})

    def predict(self, draft: Draft) -> Effect:
        entries = Parts(draft).ipset(self.name)
        return Effect(_holding(_holding(draft.guest, self.part, None), set_part(self.to), entries))


@dataclass(frozen=True)
class DeleteSet(SetWrite):
    @property
    def says(self) -> str:
        return f"delete the IP set {self.name}"

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"{guest.path}/firewall/{self.part}", {"force": 1})

    def applied(self, items: Any) -> Any:
        return None


@dataclass(frozen=True)
class WriteEntry(SetWrite):
    cidr: str  # as the server spells it, if it has it
    entry: Entry | None  # None deletes it

    @property
    def says(self) -> str:
        return f"{'set' if self.entry else 'delete'} {member(self.cidr)} in the IP set {self.name}"

    def request(self, guest: Guest) -> Request:
        if not any(entry["cidr"] == self.cidr for entry in self.held["items"]):
            return self._post(guest, self.part, self.entry or {})
        params = {key: text for key, text in (self.entry or {}).items() if key != "cidr"}
        return self._guarded("PUT" if self.entry else "DELETE", guest, f"/{quote(self.cidr, safe='')}", params)

    def applied(self, items: Any) -> Any:
        return [*(entry for entry in items if entry["cidr"] != self.cidr), *([self.entry] if self.entry else ())]
