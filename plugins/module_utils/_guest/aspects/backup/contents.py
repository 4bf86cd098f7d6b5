"""Reads the config inside a backup."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from ...._api.errors import Forbidden
from ...._api.guests import same_name
from ...._model.backups import Entry, type_and_id
from ...._model.guest import Guest
from ...._model.guest_types import GuestType
from ...cluster import Cluster
from .listing import Hidden, needed_to_see


@dataclass(frozen=True)
class Backup:
    """The config and the disks that a backup holds."""

    volume: str
    node: str  # one that reaches it
    guest: Guest  # as it was, with the id that it had
    saved: Mapping[str, tuple[str, str]]  # the storage and format of each of a VM's disks that it holds

    def is_of(self, guest: Guest) -> bool:
        """Return whether the backup has the guest's name. A guest declared without a name matches any."""
        exported_as = f"{self.guest.type.name}-{self.guest.vmid}"
        return not guest.name or same_name(self.guest.name or exported_as, guest.name)


def read_backup(cluster: Cluster, guest_type: GuestType, entry: Entry) -> Backup:
    """Return what the backup holds. Raise Hidden if the login may not read it."""
    node, vmid = entry.nodes[0], type_and_id(entry.volume)[1]
    try:
        text = cluster.client.get(f"nodes/{node}/vzdump/extractconfig", volume=entry.volume)
    except Forbidden:
        raise Hidden(needed_to_see(entry.storage, vmid)) from None
    saved = re.findall(r"^#qmdump#map:([^:]+):[^:]*:([^:]*):([^:]*):", text, re.MULTILINE)
    guest = Guest(guest_type, vmid, node, _config(text))
    return Backup(entry.volume, node, guest, {slot: (storage, kind) for slot, storage, kind in saved})


def _config(text: str) -> dict[str, str]:
    """Return the current section of a config file, with its comments as the description."""
    own = re.split(r"^\[", text, maxsplit=1, flags=re.MULTILINE)[0]
    config = dict(re.findall(r"^([a-z][\w-]*): *(.*?)\s*$", own, re.MULTILINE))
    comments = re.findall(r"^#(?!qmdump#|vzdump#)(.*)$", own, re.MULTILINE)
    return {**config, **({"description": unquote("\n".join(comments))} if comments else {})}
