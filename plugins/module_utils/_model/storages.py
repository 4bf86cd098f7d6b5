"""What a storage can hold."""

from __future__ import annotations

from dataclasses import dataclass

from .sizes import MIB

COARSEST_ROUNDING = 4 * MIB  # an LVM extent


@dataclass(frozen=True)
class Storage:
    """A storage as one node sees it."""

    name: str
    type: str
    content: frozenset[str]
    shared: bool
    usable: bool
    formats: tuple[str, ...]
    default_format: str

    @property
    def holds_files(self) -> bool:
        """Tell whether its volumes are ordinary files in a folder."""
        return self.type in ("dir", "nfs", "cifs", "glusterfs")

    @property
    def takes_files(self) -> bool:
        """Tell whether it accepts uploads and downloads. An ESXi storage has the content `import`, but is read-only."""
        return self.type != "esxi"

    @property
    def rounding(self) -> int:
        """Return the multiple, in bytes, that a volume's size is rounded up to. We never ask for less than a MiB."""
        return COARSEST_ROUNDING if self.type in ("lvm", "lvmthin") else MIB

    def format_for(self, wanted: str | None) -> str:
        """Return the format that a copy gets. Proxmox silently uses the default if `wanted` is not supported."""
        return wanted if wanted is not None and wanted in self.formats else self.default_format
