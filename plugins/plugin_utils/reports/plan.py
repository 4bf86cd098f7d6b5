"""The report of a fleet's plans, from which the text, the page, the comment and the gate are all built."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from typing import Any

from ...module_utils._ansible.arguments import masked
from ...module_utils._ansible.diff import signed_lines
from ...module_utils._guest.shared.snapshots.listing import SAFEGUARD
from ...module_utils._model.changes import Change
from ...module_utils._model.guest_types import family
from ...module_utils._model.harm import INTERRUPTIONS, Damage, Harm
from ...module_utils._model.sizes import GIB, show_size
from ..fleet.inputs.hosts import Host
from ..fleet.objects.cluster_objects import ClusterObjects
from ..fleet.planning.planner import Fleet

# In the order of the summary line.
TITLES = {
    "create": "to create",
    "change": "to change",
    "destroy": "to destroy",
    "none": "as declared",
    "refused": "refused",
}
UNDECLARED = "Undeclared, and left alone"


class HarmKind(Enum):
    """What a harm puts at stake, the worst first. The values are the titles in a report."""

    DATA = "Harm to data"
    SERVICE = "Harm to service"
    SAFEGUARD = "Harm of the safeguard"


def kind_of(harm: Harm) -> HarmKind:
    """Return what the harm puts at stake. Whatever is not known to spare data counts as harm to data."""
    if harm.if_failed or (harm.damage, harm.subject) == (Damage.DESTROY_SNAPSHOT, SAFEGUARD):
        return HarmKind.SAFEGUARD
    return HarmKind.SERVICE if harm.damage in INTERRUPTIONS else HarmKind.DATA


def harm_line(harm: Harm) -> str:
    """Return the harm as a report words it, not yet masked."""
    return f"{harm}{', at its next restart' if harm.later else ''}"


@dataclass(frozen=True)
class Entry:
    """The plan for one guest, or for one cluster's objects."""

    host: str
    action: str
    guest: dict[str, Any] = field(default_factory=dict)  # type, vmid and node
    changes: list[dict[str, Any]] = field(default_factory=list)
    subject: str = ""  # such as "vm web1"
    harms: tuple[Harm, ...] = ()
    harm_lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    reason: str = ""
    is_pruned: bool = False  # then `host` is the label of a guest that has none
    objects: Counter[str] | None = None  # if it is for a cluster's objects: how many it creates, changes and deletes

    @property
    def diff(self) -> tuple[str, ...]:
        """Return the changes as lines that start with - or +."""
        return tuple(signed_lines([Change(**each) for each in self.changes]))

    def harm_of(self, kind: HarmKind) -> list[str]:
        """Return the lines of its harm of that kind."""
        return [line for harm, line in zip(self.harms, self.harm_lines) if kind_of(harm) is kind]

    @property
    def worst_harm(self) -> HarmKind | None:
        """Return the worst kind of harm in the entry, or None if it has none."""
        return next((kind for kind in HarmKind if self.harm_of(kind)), None)


@dataclass(frozen=True)
class Report:
    """The entries of a plan, with its warnings and its gate."""

    entries: list[Entry]
    warnings: list[str]  # about the fleet as a whole
    lists: dict[str, list[str]] = field(default_factory=dict)  # by title, guests that the plan names and leaves alone
    fail_on: str | None = None  # the value of guest_plan_fail_on

    @property
    def all_warnings(self) -> list[str]:
        """Return the warnings about the fleet, and then those about each guest."""
        return [*self.warnings, *(text for entry in self.entries for text in entry.warnings)]

    @property
    def gated(self) -> list[Entry]:
        """Return the entries that hold what guest_plan_fail_on names."""
        holding = {
            "changes": [entry for entry in self.entries if entry.action not in ("none", "refused")],
            "harm": [entry for entry in self.entries if entry.harms],
            "data_loss": [entry for entry in self.entries if entry.harm_of(HarmKind.DATA)],
        }
        return holding[self.fail_on] if self.fail_on else []

    @property
    def verdict(self) -> str:
        """Return why the gate fails the plan, or empty text."""
        held = "harm to data" if self.fail_on == "data_loss" else self.fail_on
        return f"The plan fails, as it holds {held} and guest_plan_fail_on is {self.fail_on}." if self.gated else ""

    @property
    def guests(self) -> list[Entry]:
        """Return the entries for guests, without those for a cluster's objects."""
        return [entry for entry in self.entries if entry.objects is None]

    def with_action(self, action: str) -> list[Entry]:
        """Return the entries with that action, which is a key of TITLES."""
        return [entry for entry in self.entries if entry.action == action]

    @property
    def summary(self) -> str:
        """Return the line that counts the plan's actions, restarts and destroyed volumes."""
        harms = [harm for entry in self.entries for harm in entry.harms if not harm.if_failed]
        restarts = sum(harm.damage is Damage.RESTART for harm in harms)
        destroyed = [harm for harm in harms if harm.damage is Damage.DESTROY_VOLUME]
        sizes = [harm.size or 0 for harm in destroyed]
        actions = Counter(entry.action for entry in self.guests)
        counts = ", ".join(f"{actions[action]} {title}" for action, title in TITLES.items())
        # The config has no size for an unused volume.
        knows_all_sizes = all(harm.size or family(harm.slot or "") != "unused" for harm in destroyed)
        total = f" ({'' if knows_all_sizes else 'at least '}{_rounded(sum(sizes))})" if any(sizes) else ""
        losses = f"{counted(restarts, 'restart')}; {counted(len(sizes), 'volume')}{total} destroyed"
        return f"Plan: {counts}. {losses}.{self._objects_summary}"

    @property
    def _objects_summary(self) -> str:
        counts = [entry.objects for entry in self.entries if entry.objects is not None]
        todo = ", ".join(f"{sum(each[verb] for each in counts)} to {verb}" for verb in ("create", "change", "delete"))
        return f" Cluster objects: {todo}." if counts else ""


def plan_report(fleet: Fleet) -> Report:
    """Return the report of a planned fleet: the cluster's objects, the hosts by name, then the guests to prune."""
    entries = [_objects_entry(each) for each in fleet.objects if each.has_changes and not each.refusal]
    entries += [_entry(host) for host in sorted(fleet.hosts, key=lambda host: host.name)]
    entries += [replace(_entry(guest), is_pruned=True) for guest in fleet.pruned]
    lists = {
        UNDECLARED: list(map(str, fleet.undeclared)),
        "Not compared or changed, as they exist": sorted(host.name for host in fleet.hosts if host.plan.is_left_alone),
    }
    return Report(entries, fleet.warnings, {title: lines for title, lines in lists.items() if lines})


def _objects_entry(objects: ClusterObjects) -> Entry:
    changes, harms = list(map(asdict, objects.reviewed.changes)), objects.reviewed.harms
    lines = tuple(map(harm_line, harms))
    return Entry(objects.label, "change", changes=changes, harms=harms, harm_lines=lines, objects=objects.actions)


def _entry(host: Host) -> Entry:
    result, action = host.plan.result, host.plan.action
    warnings = tuple(result.get("warnings", ()))
    if action == "refused":
        return Entry(host.name, action, warnings=warnings, reason=str(result.get("msg")))
    guest = {key: result["guest"][key] for key in ("type", "vmid", "node")}
    harms = () if action == "none" else host.plan.reviewed.harms
    if action == "create":  # a missing guest has nothing to lose but backups, and its HA partners may move
        harms = tuple(harm for harm in harms if harm.damage in (Damage.MIGRATE_PARTNER, Damage.SHORTEN_RETENTION))
    lines = tuple(masked(list(map(harm_line, harms)), host.secrets))
    return Entry(host.name, action, guest, result["changes"], result["diff"]["after_header"], harms, lines, warnings)


def _rounded(size: int) -> str:
    """Return a size rounded to a tenth of a gibibyte, so that a small EFI disk does not turn it into kibibytes."""
    return show_size(size) if size < GIB or size % GIB == 0 else f"{size / GIB:.1f}".removesuffix(".0") + "G"


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as "2 volumes"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
