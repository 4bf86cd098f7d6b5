"""An operation is a write to some resource, such as a guest: it knows its request, its effect and its harm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from .._api.client import Client
from .._api.tasks import Request, carry_out
from .._model.changes import Change
from .._model.harm import Harm

if TYPE_CHECKING:
    from .comparing import ReviewedPlan
    from .plan import Plan, Step

State = TypeVar("State")  # of a resource, as read or predicted


class View(Protocol):
    """The part of a task's view of the cluster that the engine uses."""

    client: Client
    has_written: bool  # once true, earlier reads may be outdated


class Effect(Protocol):
    """The predicted result of an operation."""

    @property
    def after(self) -> Any:
        """Return the state that the operation leaves."""

    @property
    def harms(self) -> tuple[Harm, ...]:
        """Return the harm that it does."""

    @property
    def passing(self) -> tuple[Change, ...]:
        """Return intermediate changes, which no diff shows, but which a resumed run may find."""


class Identity(NamedTuple):
    """The part of an operation that a journal keeps, so that a later task can recognise it. It holds no secret."""

    types: tuple[str, ...] = ()  # the names of its class and base classes
    values: str = ""  # its text and number fields, except those with compare=False or repr=False

    @classmethod
    def of_any(cls, kind: type) -> Identity:
        """Return an identity that has only the type, and no field values."""
        return cls(tuple(base.__name__ for base in kind.__mro__[:-3]))  # all end in Operation, Generic and object

    def is_a(self, kind: type) -> bool:
        """Return whether the operation was of that type."""
        return kind.__name__ in self.types


@dataclass(frozen=True)
class Operation(Generic[State]):
    """The base class of all writes.

    Two operations are equal if they do the same. The loop relies on that: one that is planned again right after it
    succeeded has not taken effect.
    """

    @property
    def says(self) -> str:
        """Return the words that complete "Could not ..."."""
        raise NotImplementedError

    @property
    def identity(self) -> Identity:
        """Return its type and plain fields. A field that may hold a secret must have `repr=False`."""
        values = (getattr(self, each.name) for each in fields(self) if each.compare and each.repr)
        plain = [value for value in values if isinstance(value, (str, int))]
        return Identity(Identity.of_any(type(self)).types, repr(plain))

    def request(self, state: State, /) -> Request:
        """Return the request for the resource as last read."""
        raise NotImplementedError

    def predict(self, draft: Any) -> Effect:
        """Return its effect on the resource as the draft's earlier operations leave it."""
        raise NotImplementedError

    def send(self, cluster: Any, state: State, request: Request, /) -> list[str]:
        """Send the request once, and return its warnings. Override it to check or hold something meanwhile."""
        return carry_out(cluster.client, request, self.says)

    # The loop treats every operation as a sequence of writes. These defaults suit a single write; see Series.

    @property
    def members(self) -> Sequence[Operation[State]]:
        """Return the single writes that it consists of."""
        return (self,)

    def step_of_member(self, step: Step, index: int, cluster: Any, state: State) -> Step | None:
        """Return the step that sends one of its members, or None if that no longer fits `state`."""
        return step

    def step_so_far(self, step: Step, count: int) -> Step:
        """Return the part of its step that its first `count` members have done."""
        return step

    def unapproved(self, reviewed: ReviewedPlan, plan: Plan, changes: Sequence[Change]) -> list[Change]:
        """Return what goes beyond an approved plan if it is sent now. `changes` are its own, in the fresh `plan`."""
        return reviewed.unapproved(changes)
