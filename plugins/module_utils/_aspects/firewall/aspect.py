"""The aspect firewall: a guest's own options, rules, IP sets and aliases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._api.errors import Forbidden
from ..._engine.aspect import Aspect, Module, Stage
from ..._engine.cluster import Cluster
from ..._engine.declaration import Declaration
from ..._engine.needs import Needs
from ..._engine.options import MAPPING, Options, Spec
from ..._model.changes import Change
from ..._model.guest import Guest
from ..origin.wish import Origin, Restore
from .export import export_firewall, set_lines
from .parts import ALIASES, PREFIX, RULES, SWITCHES, known_lines, lines, set_part
from .planner import INHERITED, plan_firewall
from .switches import warn_of_switches
from .wish import Firewall, read_firewall

_OPTIONS: Spec = {"firewall": MAPPING}


class FirewallAspect(Aspect):
    def read(self, declaration: Declaration, options: Options) -> Firewall | None:
        return None if declaration.absent else read_firewall(options.get("firewall") or {})

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        written = [name for name, held in before.around.items() if after.around.get(name, held) is not held]
        old, new = known_lines(before, written), known_lines(after, written)
        new.update({f"{INHERITED}.{key}": text for key, text in before.around.get(INHERITED, {}).items()})
        return [Change(key, old.get(key), new.get(key)) for key in sorted({*old, *new}) if old.get(key) != new.get(key)]

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        wish = declaration.given(Firewall)
        if wish is None:
            return {}
        sets = {set_part(name): entries for name, entries in wish.ipsets.items()}
        parts: dict[str, Any] = {SWITCHES: wish.options, RULES: wish.rules, ALIASES: wish.aliases, **sets}
        return dict(sorted(line for part, items in parts.items() for line in lines(part, items)))

    def watches(self, declaration: Declaration) -> bool:
        """A backup brings a firewall that no plan can read."""
        origin = declaration.given(Origin)
        return bool(declaration.given(Firewall) and origin and isinstance(origin.way, Restore))

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        wish = declaration.given(Firewall)
        named = {*self.requested(declaration), *([PREFIX + RULES] if wish and wish.rules is not None else [])}
        return [Change(key, text, None) for key, text in set_lines(cluster, guest).items() if key not in named]

    def needs(self, needs: Needs) -> None:
        if needs.declaration.given(Firewall):
            with needs.of("firewall"):
                needs.on_guest("VM.Config.Network")
                needs.on("/", "Sys.Audit", benefit="a run warns when the datacenter's firewall is off")

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        try:
            firewall = export_firewall(cluster, guest)
        except Forbidden:
            return {}
        return {"firewall": firewall} if firewall else {}


FIREWALL = Stage(
    "firewall", FirewallAspect(_OPTIONS, {"guest_firewall": Module(_OPTIONS)}), plan_firewall, stands_alone=True
)
FIREWALL_SWITCHES = Stage("firewall_switches", None, warn_of_switches)  # once the NICs are as declared
