"""A fleet's plans, sorted for the person who approves them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._ansible.arguments import masked
from ...module_utils._ansible.diff import signed_lines
from ...module_utils._model.changes import Change
from ...module_utils._model.guest_types import family
from ...module_utils._model.harm import Damage, Harm
from ...module_utils._model.sizes import GIB, show_size
from ..fleet.hosts import Host
from ..fleet.planner import Fleet

# In the order of the summary line.
TITLES = {
    "create": "to create",
    "change": "to change",
    "destroy": "to destroy",
    "none": "as declared",
    "refused": "refused",
}


@dataclass(frozen=True)
class Entry:
    host: str
    action: str
    guest: dict[str, Any] = field(default_factory=dict)  # type, vmid and node
    changes: list[dict[str, Any]] = field(default_factory=list)
    subject: str = ""  # such as "vm web1"
    harms: tuple[Harm, ...] = ()
    harm_lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    reason: str = ""

    @property
    def diff(self) -> tuple[str, ...]:
        return tuple(signed_lines([Change(**each) for each in self.changes]))


@dataclass(frozen=True)
class Report:
    entries: list[Entry]
    warnings: list[str]  # about the fleet as a whole

    def having(self, action: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.action == action]

    @property
    def summary(self) -> str:
        harms = [harm for entry in self.entries for harm in entry.harms if not harm.if_failed]
        restarts = sum(harm.damage is Damage.RESTART for harm in harms)
        destroyed = [harm for harm in harms if harm.damage is Damage.DESTROY_VOLUME]
        sizes = [harm.size or 0 for harm in destroyed]
        counts = ", ".join(f"{len(self.having(action))} {title}" for action, title in TITLES.items())
        # The config has no size for an unused volume.
        is_whole = all(harm.size or family(harm.slot or "") != "unused" for harm in destroyed)
        total = f" ({'' if is_whole else 'at least '}{_rounded(sum(sizes))})" if any(sizes) else ""
        return f"Plan: {counts}. {_counted(restarts, 'restart')}; {_counted(len(sizes), 'volume')}{total} destroyed."


def plan_report(fleet: Fleet) -> Report:
    return Report([_entry(host) for host in sorted(fleet.hosts, key=lambda host: host.name)], fleet.warnings)


def _entry(host: Host) -> Entry:
    result, action = host.plan.result, host.plan.action
    warnings = tuple(result.get("warnings", ()))
    if action == "refused":
        return Entry(host.name, action, warnings=warnings, reason=str(result.get("msg")))
    guest = {key: result["guest"][key] for key in ("type", "vmid", "node")}
    harms = () if action == "none" else host.plan.shown.harms
    if action == "create":  # a guest that is yet to be made has nothing to lose, but others have
        harms = tuple(harm for harm in harms if harm.damage is Damage.MIGRATE_PARTNER)
    lines = tuple(masked([f"{harm}{', at its next restart' if harm.later else ''}" for harm in harms], host.secrets))
    return Entry(host.name, action, guest, result["changes"], result["diff"]["after_header"], harms, lines, warnings)


def _rounded(size: int) -> str:
    """An EFI disk among them must not turn gibibytes into a long number of kibibytes."""
    return show_size(size) if size < GIB or size % GIB == 0 else f"{size / GIB:.1f}".removesuffix(".0") + "G"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
