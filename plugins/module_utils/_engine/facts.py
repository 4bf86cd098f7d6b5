"""What a planner may ask about the cluster. It asks only once it has found work, which keeps a converged run cheap."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from .._model.guest import Guest, Power
from .._model.guest_types import GuestType
from .._model.storages import Storage


class Facts(Protocol):
    """An empty collection or None means that the login cannot see it, never that it is not there."""

    def release(self) -> int:
        """The major release of Proxmox VE."""

    def nodes(self) -> Mapping[str, bool]:
        """Whether each node is online."""

    def storages(self, node: str) -> Mapping[str, Storage]: ...

    def bridges(self, node: str) -> frozenset[str]: ...

    def pools(self) -> frozenset[str]: ...

    def tags_keep_case(self) -> bool: ...

    def has_file(self, node: str, volume: str) -> bool | None:
        """Whether an ISO, OS template or image to import is on its storage."""

    def volume_size(self, node: str, volume: str) -> int | None: ...

    def power(self, guest: Guest) -> Power: ...

    def pool(self, guest: Guest, likely: str) -> str: ...

    def may(self, guest: Guest, privilege: str) -> bool: ...

    def stored_password(self, guest: Guest) -> str | None:
        """The cloud-init password as the server keeps it."""

    def snapshots(self, guest: Guest) -> Mapping[str, Guest]: ...

    def replicated(self, guest: Guest) -> bool: ...

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest: ...

    def can_link(self, source: Guest, snapshot: str | None) -> bool: ...
