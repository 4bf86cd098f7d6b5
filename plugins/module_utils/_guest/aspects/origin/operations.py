"""The calls that create a guest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._model.changes import Change
from ...._model.errors import listed
from ...._model.guest import Guest
from ...._model.root_only import passes_host_device
from ...._model.values import NEW
from ...draft import Draft
from ...operation import Effect, GuestCreation
from ...shared.writing import WriteConfig


@dataclass(frozen=True)
class NewGuest(GuestCreation):
    """The base of the calls that create, clone or restore a guest."""

    params: Mapping[str, str | int] = field(repr=False)
    announced: tuple[Change, ...]  # what it is created from

    def predict(self, draft: Draft) -> Effect:
        guest = replace(draft.guest, node=self.node, config=self.born, pool=self.pool or "")
        where = (Change("vmid", None, str(guest.vmid or NEW)), Change("node", None, self.node))
        return Effect(
            guest, announced=(*self.announced, *where, *([Change("pool", None, self.pool)] if self.pool else ()))
        )


@dataclass(frozen=True)
class CreateGuest(NewGuest):
    """The call that creates an empty VM, or a container from an OS template."""

    says = "create it"

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"nodes/{self.node}/{guest.type.api}", {**self.params, "vmid": guest.vmid or 0})


@dataclass(frozen=True)
class CloneGuest(NewGuest):
    """The call that clones `source`."""

    source: Guest = field(compare=False)

    @property
    def says(self) -> str:
        return f"clone {self.source}"

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"{self.source.path}/clone", {**self.params, "newid": guest.vmid or 0})

    def sent_to(self, guest: Guest) -> Guest:
        """Return the source, since its lock is the one that can hold a clone up."""
        return self.source

    def predict(self, draft: Draft) -> Effect:
        effect = super().predict(draft)
        source = self.source  # one that another host's plan has yet to create can only be asked about at its own source
        asked = (source.node, source.vmid or 0) if source.exists and not source.source else source.source
        return replace(effect, guest=replace(effect.guest, source=asked))

    def root_only(self, guest: Guest) -> str | None:
        source = self.source
        devices = [key for key, text in source.config.items() if passes_host_device(key, text, source)]
        return f"a clone of {source}, which has the host device {listed(devices)}" if devices else None


@dataclass(frozen=True)
class MarkCloneFinished(WriteConfig):
    """The write that removes the note of an unfinished clone."""

    says = "mark the clone as finished"
