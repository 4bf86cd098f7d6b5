"""Harm: what a run may do only if its plan showed it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from .drives import Drive
from .sizes import show_size
from .storages import COARSEST_ROUNDING


class Damage(str, Enum):
    """The kinds of harm. Saved plans store the values, so they must not change."""

    DESTROY_VOLUME = "destroy volume"
    DETACH_VOLUME = "detach volume"
    MOVE_VOLUME = "move volume"
    DESTROY_GUEST = "destroy guest"
    DESTROY_SNAPSHOT = "destroy snapshot"
    DESTROY_REPLICA = "destroy replica on"
    ROLL_BACK = "roll guest back to"
    STOP = "stop guest"
    PAUSE = "pause guest"
    HIBERNATE = "hibernate guest"
    RESTART = "restart guest"
    KILL = "kill guest"  # only in saved plans of format 1
    MIGRATE = "migrate guest to"
    MIGRATE_PARTNER = "migrate partner"  # another guest, which HA moves because of this one
    MIGRATE_MEMBER = "migrate member"  # a guest in an HA rule that is edited
    DELETE_OBJECT = "delete"  # an object of the cluster, such as a pool
    SWITCH_FIREWALL = "switch firewall"  # turn the cluster's firewall on or off
    SHORTEN_RETENTION = "shorten retention of"


# These kinds cost uptime or settings. All others put data at risk.
INTERRUPTIONS = {
    Damage.STOP,
    Damage.PAUSE,
    Damage.HIBERNATE,
    Damage.RESTART,
    Damage.KILL,
    Damage.MIGRATE,
    Damage.MIGRATE_PARTNER,
    Damage.MIGRATE_MEMBER,
    Damage.DELETE_OBJECT,
    Damage.SWITCH_FIREWALL,
}
# Approving the first of a pair also approves the second, which often happens on the way.
_INCLUDES = {(Damage.DESTROY_VOLUME, Damage.DETACH_VOLUME)}


@dataclass(frozen=True)
class Harm:
    """One piece of damage that a step does, such as destroying a certain volume."""

    damage: Damage
    subject: str = ""  # a volume, a snapshot, a node or an object; empty for the guest itself
    slot: str = ""  # this and the next two are for a volume
    size: int | None = None
    node: str = ""  # the node on which the volume has that name; empty while the guest does not exist
    later: bool = False  # it is left pending, and happens at the next stop or start
    if_failed: bool = False  # it happens only if the run fails

    @classmethod
    def to_volume(cls, damage: Damage, drive: Drive, node: str, later: bool = False) -> Harm:
        """Return the harm of doing this damage to the drive's volume."""
        return cls(damage, drive.volume, drive.slot, drive.size, node, later)

    def covers(self, other: Harm) -> bool:
        """Tell whether approving this harm also approves `other`.

        Proxmox knows a volume only by its name, which it reuses, so the size has to agree too.
        """
        same_size = not (self.size and other.size) or abs(self.size - other.size) < COARSEST_ROUNDING
        same_damage = self.damage is other.damage or (self.damage, other.damage) in _INCLUDES
        return same_damage and self.subject == other.subject and same_size and self.if_failed <= other.if_failed

    def __str__(self) -> str:
        words = self.damage.value.replace(" ", " the ", 1)
        if self.slot:
            size = f", {show_size(self.size)}" if self.size else ""
            return f"{words} {Drive.named(self.subject)} ({self.slot}{size})"
        return f"{words} {self.subject}".strip() + (" if the run fails" if self.if_failed else "")
