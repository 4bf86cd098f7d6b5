"""The writes to a firewall as a whole: its options, and which sets it has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...._api.tasks import Request
from ...._model.errors import listed
from ...._model.power import HIBERNATION_LOCK
from ...operation import Effect, Operation
from .parts import COMMENTS, SWITCHES, FirewallDraft, Owner, holding, items_in, set_part


@dataclass(frozen=True)
class FirewallWrite(Operation):
    """A write to one part of a guest's or the cluster's firewall."""

    passes_locks = (HIBERNATION_LOCK, "backup", "snapshot", "snapshot-delete")  # it is a file beside the config

    digest: str = field(compare=False, repr=False)  # of its part; empty for none

    @property
    def part(self) -> str:
        """Return the name of the part that it changes."""
        raise NotImplementedError

    def _post(self, owner: Owner, tail: str, params: Mapping[str, str]) -> Request:
        return Request("POST", f"{owner.path}/firewall/{tail}", params)

    def _guarded(self, method: str, owner: Owner, tail: str, params: Mapping[str, str | int]) -> Request:
        digest = {"digest": self.digest} if self.digest else {}
        return Request(method, f"{owner.path}/firewall/{self.part}{tail}", {**params, **digest})


def patch(values: Mapping[str, str | None]) -> dict[str, str]:
    """Return the parameters that set `values`, where None removes a key."""
    removed = ",".join(key for key, text in values.items() if text is None)
    return {key: text for key, text in {**values, "delete": removed}.items() if text}


@dataclass(frozen=True)
class SetOptions(FirewallWrite):
    """The write that sets or removes some of the firewall's options."""

    part = SWITCHES

    values: Mapping[str, str | None]

    @property
    def says(self) -> str:
        return f"set the firewall's {listed(self.values)}"

    def request(self, owner: Owner) -> Request:
        return self._guarded("PUT", owner, "", patch(self.values))

    def predict(self, draft: FirewallDraft) -> Effect:
        options = {key: text for key, text in {**items_in(draft.state, SWITCHES), **self.values}.items() if text}
        return Effect(holding(draft.state, SWITCHES, options))


@dataclass(frozen=True)
class SetWrite(FirewallWrite):
    """A write that creates, renames, describes or deletes a set, and takes no digest."""

    name: str

    @property
    def part(self) -> str:
        return set_part(self.name)


@dataclass(frozen=True)
class CreateSet(SetWrite):
    """The creation of an empty IP set."""

    @property
    def says(self) -> str:
        return f"create the IP set {self.name}"

    def request(self, owner: Owner) -> Request:
        return self._post(owner, "ipset", {"name": self.name})

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(holding(draft.state, self.part, []))


@dataclass(frozen=True)
class RenameSet(SetWrite):
    """The renaming of an IP set. Proxmox rewrites no rule that names it."""

    to: str

    @property
    def says(self) -> str:
        return f"rename the IP set {self.name} to {self.to}"

    def request(self, owner: Owner) -> Request:
        return self._post(owner, "ipset", {"name": self.to, "rename": self.name})

    def predict(self, draft: FirewallDraft) -> Effect:
        entries = items_in(draft.state, self.part)
        return Effect(holding(holding(draft.state, self.part, None), set_part(self.to), entries))


@dataclass(frozen=True)
class DescribeSet(SetWrite):
    """The write that sets an IP set's comment. Proxmox does that when a set is renamed to itself."""

    comment: str

    @property
    def says(self) -> str:
        return f"set the comment of the IP set {self.name}"

    def request(self, owner: Owner) -> Request:
        return self._post(owner, "ipset", {"name": self.name, "rename": self.name, "comment": self.comment})

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(holding(draft.state, COMMENTS, {**items_in(draft.state, COMMENTS), self.name: self.comment}))


@dataclass(frozen=True)
class DeleteSet(SetWrite):
    """The deletion of an IP set with its entries."""

    @property
    def says(self) -> str:
        return f"delete the IP set {self.name}"

    def request(self, owner: Owner) -> Request:
        return Request("DELETE", f"{owner.path}/firewall/{self.part}", {"force": 1})

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(holding(draft.state, self.part, None))
