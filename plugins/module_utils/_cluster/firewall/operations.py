"""The writes that only the cluster's firewall has, and those that are harm there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._api.tasks import Request
from ..._engine.plan import Step
from ..._guest.cluster import Cluster
from ..._guest.operation import Effect
from ..._guest.series import Series
from ..._guest.shared.firewall.lists import WriteAlias
from ..._guest.shared.firewall.operations import DeleteSet, FirewallWrite, SetOptions
from ..._guest.shared.firewall.parts import ALIASES, GROUP, GROUPS, FirewallDraft, Owner, holding, items_in
from ..._model.harm import Damage, Harm


@dataclass(frozen=True)
class Switch(SetOptions):
    """The write that turns the cluster's firewall on or off, which is harm."""

    @property
    def position(self) -> str:
        """Return `on` or `off`, as the firewall will be."""
        return "on" if self.values["enable"] == "1" else "off"

    @property
    def says(self) -> str:
        return f"switch the cluster's firewall {self.position}"

    def predict(self, draft: FirewallDraft) -> Effect:
        return replace(super().predict(draft), harms=(Harm(Damage.SWITCH_FIREWALL, self.position),))


@dataclass(frozen=True)
class GroupWrite(FirewallWrite):
    """A write that creates, describes or deletes a security group."""

    name: str

    @property
    def part(self) -> str:
        return GROUP + self.name


@dataclass(frozen=True)
class CreateGroup(GroupWrite):
    """The creation of an empty security group."""

    @property
    def says(self) -> str:
        return f"create the security group {self.name}"

    def request(self, owner: Owner) -> Request:
        return self._post(owner, GROUPS, {"group": self.name})

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(holding(draft.state, self.part, []))


@dataclass(frozen=True)
class DescribeGroup(GroupWrite):
    """The write that sets a group's comment. Proxmox does that when a group is renamed to itself."""

    comment: str

    @property
    def says(self) -> str:
        return f"set the comment of the security group {self.name}"

    def request(self, owner: Owner) -> Request:
        return self._post(owner, GROUPS, {"group": self.name, "rename": self.name, "comment": self.comment})

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(holding(draft.state, GROUPS, {**items_in(draft.state, GROUPS), self.name: self.comment}))


@dataclass(frozen=True)
class DeleteGroup(GroupWrite):
    """The deletion of a security group. Proxmox accepts it only for a group without rules."""

    @property
    def says(self) -> str:
        return f"delete the security group {self.name}"

    def request(self, owner: Owner) -> Request:
        return Request("DELETE", f"{owner.path}/firewall/{self.part}", {})


@dataclass(frozen=True)
class Deletions(Series):
    """The deletions of groups, sets and aliases, each a harm. They are one step, so their users are searched once."""

    writes: Sequence[Any]  # DeleteGroup, DeleteSet and WriteAlias

    def prepared(self, cluster: Cluster, owner: Owner, index: int) -> FirewallWrite | None:
        """Return one deletion with a current digest, or None if its alias has changed since the plan."""
        write = self.writes[index]
        digest = write.current_digest(cluster, owner) if index and isinstance(write, WriteAlias) else write.digest
        return None if digest is None else replace(write, digest=digest)

    def after(self, owner: Owner, count: int) -> Owner:
        """Return the objects after the first `count` deletions."""
        aliases = {write.name for write in self.writes[:count] if isinstance(write, WriteAlias)}
        if aliases:
            rest = {name: alias for name, alias in items_in(owner, ALIASES).items() if name not in aliases}
            owner = holding(owner, ALIASES, rest)
        for write in (write for write in self.writes[:count] if not isinstance(write, WriteAlias)):
            owner = holding(owner, write.part, None)
        return owner

    def predict(self, draft: FirewallDraft) -> Effect:
        nouns = {DeleteGroup: "security group", DeleteSet: "IP set", WriteAlias: "firewall alias"}
        harms = (Harm(Damage.DELETE_OBJECT, f"the {nouns[type(write)]} {write.name}") for write in self.writes)
        return Effect(self.after(draft.state, len(self.writes)), tuple(harms))

    def step_of_member(self, step: Step, index: int, cluster: Any, state: Owner) -> Step | None:
        """Return the step of one deletion, with only its own harm."""
        return super().step_of_member(_with_harms(step, slice(index, index + 1)), index, cluster, state)

    def step_so_far(self, step: Step, count: int) -> Step:
        """Return the step of the first `count` deletions, with only their harm."""
        return super().step_so_far(_with_harms(step, slice(count)), count)


def _with_harms(step: Any, which: slice) -> Step:
    """Return the step with the harm of some writes only, as that of the others is not used up yet."""
    return replace(step, effect=replace(step.effect, harms=step.effect.harms[which]))
