"""The writes to a guest's firewall as a whole: its options, and which sets it has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...._api.tasks import Request
from ...._model.errors import listed
from ...._model.guest import Guest
from ...._model.power import HIBERNATION_LOCK
from ...draft import Draft
from ...operation import Effect, Operation
from .parts import COMMENTS, PREFIX, SWITCHES, Parts, set_part


@dataclass(frozen=True)
class FirewallWrite(Operation):
    passes_locks = (HIBERNATION_LOCK, "backup", "snapshot", "snapshot-delete")  # it is a file beside the config

    digest: str = field(compare=False, repr=False)  # of its part; empty for none

    @property
    def part(self) -> str:
        raise NotImplementedError

    def _post(self, guest: Guest, tail: str, params: Mapping[str, str]) -> Request:
        return Request("POST", f"{guest.path}/firewall/{tail}", params)

    def _guarded(self, method: str, guest: Guest, tail: str, params: Mapping[str, str | int]) -> Request:
        digest = {"digest": self.digest} if self.digest else {}
        return Request(method, f"{guest.path}/firewall/{self.part}{tail}", {**params, **digest})


def holding(guest: Guest, part: str, items: Any) -> Guest:
    """Return the guest with the predicted `items` as a part of its firewall."""
    return guest.with_related(PREFIX + part, {"items": items, "digest": ""})


def patch(values: Mapping[str, str | None]) -> dict[str, str]:
    """Return the parameters that set `values`, where None removes a key."""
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
        return self._guarded("PUT", guest, "", patch(self.values))

    def predict(self, draft: Draft) -> Effect:
        options = {key: text for key, text in {**Parts(draft).options, **self.values}.items() if text}
        return Effect(holding(draft.guest, SWITCHES, options))


@dataclass(frozen=True)
class SetWrite(FirewallWrite):
    """A write that creates, renames, describes or deletes a set, and takes no digest."""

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

    def predict(self, draft: Draft) -> Effect:
        return Effect(holding(draft.guest, self.part, []))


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
        return Effect(holding(holding(draft.guest, self.part, None), set_part(self.to), entries))


@dataclass(frozen=True)
class DescribeSet(SetWrite):
    comment: str

    @property
    def says(self) -> str:
        return f"set the comment of the IP set {self.name}"

    def request(self, guest: Guest) -> Request:
        return self._post(guest, "ipset", {"name": self.name, "rename": self.name, "comment": self.comment})

    def predict(self, draft: Draft) -> Effect:
        return Effect(holding(draft.guest, COMMENTS, {**Parts(draft).set_comments, self.name: self.comment}))


@dataclass(frozen=True)
class DeleteSet(SetWrite):
    @property
    def says(self) -> str:
        return f"delete the IP set {self.name}"

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"{guest.path}/firewall/{self.part}", {"force": 1})

    def predict(self, draft: Draft) -> Effect:
        return Effect(holding(draft.guest, self.part, None))
