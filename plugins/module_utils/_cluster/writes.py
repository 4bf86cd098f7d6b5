"""The operations that create, change and delete an object of a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._api.errors import PASSING, ApiError, Stale
from .._api.tasks import Request
from .._engine.operation import Operation
from .._guest.cluster import Cluster
from .._model.errors import listed
from .._model.harm import Damage, Harm
from .draft import ClusterDraft, Effect, Objects

if TYPE_CHECKING:
    from .table import Table, Values


@dataclass(frozen=True)
class ObjectWrite(Operation[Objects]):
    """A write to one object of a table."""

    table: Table = field(repr=False)
    name: str

    def send(self, cluster: Cluster, state: Objects, request: Request) -> list[str]:
        """Send the request. Raise Stale if it fails because someone has just created or deleted the object."""
        try:
            return super().send(cluster, state, request)
        except ApiError as error:
            existed = self.name in state.related[self.table.path]
            if not isinstance(error, PASSING) and existed != (self.name in self.table.listed(cluster)):
                raise Stale(str(error)) from None
            raise

    def _with_object(self, state: Objects, values: Values | None) -> Objects:
        """Return the state with this object set to `values`, or without it for None."""
        others = {name: each for name, each in state.related[self.table.path].items() if name != self.name}
        return state.with_related(self.table.path, others if values is None else {**others, self.name: values})


@dataclass(frozen=True)
class Create(ObjectWrite):
    """The creation of an object."""

    values: Mapping[str, str]

    @property
    def says(self) -> str:
        return f"create {self.table.named(self.name)}"

    def request(self, state: Objects) -> Request:
        params = {key: text for key, text in self.values.items() if key in self.table.fields}
        return Request("POST", self.table.path, {self.table.id_key: self.name, **self.table.parameters(params)})

    def predict(self, draft: ClusterDraft) -> Effect:
        harms = self.table.harms_of_creating(draft, self.name, self.values)
        return Effect(self._with_object(draft.objects, self.values), tuple(harms))


@dataclass(frozen=True)
class CreateWithMembers(Create):
    """The creation of a job or rule, which the plan shows and the first guest to join it carries out."""

    def predict(self, draft: ClusterDraft) -> Effect:
        created = super().predict(draft)
        return Effect(draft.objects, created.harms, tuple(self.table.changes(draft.objects, created.after)))


@dataclass(frozen=True)
class Update(ObjectWrite):
    """A change to some keys of an object."""

    edits: Mapping[str, str | None]  # None unsets a key
    values: Mapping[str, str] = field(compare=False)  # all that the object then has

    @property
    def says(self) -> str:
        return f"change {listed(self.edits)} of {self.table.named(self.name)}"

    def request(self, state: Objects) -> Request:
        params: dict[str, Any] = self.table.update_parameters(self.edits, self.values)
        return self.table.addressed("PUT", self.name).with_params(**params)

    def predict(self, draft: ClusterDraft) -> Effect:
        harms, announced = self.table.consequences(draft, self.name, self.values)
        return Effect(self._with_object(draft.objects, self.values), tuple(harms), tuple(announced))


@dataclass(frozen=True)
class Delete(ObjectWrite):
    """The deletion of an object, which is harm."""

    @property
    def says(self) -> str:
        return f"delete {self.table.named(self.name)}"

    def request(self, state: Objects) -> Request:
        return self.table.addressed("DELETE", self.name)

    def predict(self, draft: ClusterDraft) -> Effect:
        return Effect(
            self._with_object(draft.objects, None), (Harm(Damage.DELETE_OBJECT, self.table.named(self.name)),)
        )
