"""What a storage can hold."""

from __future__ import annotations

from dataclasses import dataclass

from .sizes import MIB

COARSEST_ROUNDING = 4 * MIB  # an LVM extent


@dataclass(frozen=True)
class Storage:
    name: str
    type: str
    content: frozenset[str]
    shared: bool
    usable: bool
    formats: tuple[str, ...]
    default_format: str

    @property
    def holds_files(self) -> bool:
        return self.type in ("dir", "nfs", "cifs", "glusterfs")

    @property
    def takes_files(self) -> bool:
        """Whether it takes an upload or a download. An ESXi storage has the content import, but is only read."""
        return self.type != "esxi"

    @property
    def rounding(self) -> int:
        """The step that the storage rounds a volume up to, where that is more than the MiB we ask in."""
        return COARSEST_ROUNDING if self.type in ("lvm", "lvmthin") else MIB

    def format_for(self, wanted: str | None) -> str:
        """The format that a copy gets: Proxmox falls back without a word."""
        return wanted if wanted is not None and wanted in self.formats else self.default_format
