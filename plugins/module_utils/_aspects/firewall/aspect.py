"""The aspect firewall: a guest's own options, rules, IP sets and aliases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._api.errors import Forbidden
from ..._engine.aspect import Aspect, Module, Stage
from ..._engine.cluster import Cluster
from ..._engine.declaration import Declaration
from ..._engine.needs import Needs
from ..._engine.options import MAPPING, SWITCH, Options, Spec
from ..._model.changes import Change
from ..._model.guest import Guest
from .export import export_firewall, set_lines
from .parts import ALIASES, COMMENTS, PREFIX, RULES, SWITCHES, known_lines, lines, set_part
from .planner import INHERITED, plan_firewall
from .switches import firewall_problems, plan_switches
from .wish import ALLOW_INACTIVE, Firewall, read_firewall

_OPTIONS: Spec = {"firewall": MAPPING, ALLOW_INACTIVE: SWITCH}


class FirewallAspect(Aspect):
    def read(self, declaration: Declaration, options: Options) -> Firewall | None:
        if declaration.absent:
            return None
        return read_firewall(options.get("firewall") or {}, bool(options.get(ALLOW_INACTIVE)))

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
        parts[COMMENTS] = wish.set_comments
        return dict(sorted(line for part, items in parts.items() for line in lines(part, items)))

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        wish = declaration.given(Firewall)
        named = {*self.requested(declaration), *([PREFIX + RULES] if wish and wish.rules is not None else [])}
        return [Change(key, text, None) for key, text in set_lines(cluster, guest).items() if key not in named]

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[str]:
        return firewall_problems(declaration, cluster, guest)

    def needs(self, needs: Needs) -> None:
        wish = needs.declaration.given(Firewall)
        if wish:
            with needs.of("firewall"):
                needs.on_guest("VM.Config.Network")
                if wish.protects and not wish.may_be_inactive:
                    needs.on("/", "Sys.Audit")

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        try:
            return export_firewall(cluster, guest)
        except Forbidden:
            return {}


FIREWALL = Stage(
    "firewall", FirewallAspect(_OPTIONS, {"guest_firewall": Module(_OPTIONS)}), plan_firewall, stands_alone=True
)
FIREWALL_SWITCHES = Stage("firewall_switches", None, plan_switches)  # once the NICs are as declared
