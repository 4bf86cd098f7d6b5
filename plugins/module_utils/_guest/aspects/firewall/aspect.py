"""The aspect firewall: a guest's own options, rules, IP sets and aliases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._api.errors import Forbidden
from ...._engine.options import MAPPING, SWITCH, ArgumentSpec, Options
from ...._model.changes import Change
from ...._model.guest import Guest
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...privilege_check import PrivilegeCheck
from ...shared.firewall.parts import ALIASES, COMMENTS, PREFIX, RULES, SWITCHES, differences, lines, set_part
from .export import export_firewall, set_lines
from .planner import INHERITED, plan_firewall
from .spec import ALLOW_INACTIVE, Firewall, read_firewall
from .switches import firewall_problems, plan_switches

_OPTIONS: ArgumentSpec = {"firewall": MAPPING, ALLOW_INACTIVE: SWITCH}


class FirewallAspect(Aspect):
    """The option `firewall` of a guest."""

    def read(self, declaration: Declaration, options: Options) -> Firewall | None:
        if declaration.absent:
            return None
        return read_firewall(options.get("firewall") or {}, bool(options.get(ALLOW_INACTIVE)))

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        inherited = sorted(before.related.get(INHERITED, {}).items())
        return [*differences(before, after), *(Change(f"{INHERITED}.{key}", None, text) for key, text in inherited)]

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        spec = declaration.given(Firewall)
        if spec is None:
            return {}
        sets = {set_part(name): entries for name, entries in spec.ipsets.items()}
        parts: dict[str, Any] = {SWITCHES: spec.options, RULES: spec.rules, ALIASES: spec.aliases, **sets}
        parts[COMMENTS] = spec.set_comments
        return dict(sorted(line for part, items in parts.items() for line in lines(part, items)))

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        """Return the parts of the guest's firewall that its declaration does not name."""
        spec = declaration.given(Firewall)
        named = {*self.requested(declaration), *([PREFIX + RULES] if spec and spec.rules is not None else [])}
        return [Change(key, text, None) for key, text in set_lines(cluster, guest).items() if key not in named]

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[str]:
        """Return the reasons why the declared firewall has no effect."""
        return firewall_problems(declaration, cluster, guest)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        """Require the privileges to write the firewall, and to see whether the cluster's is on."""
        spec = check.declaration.given(Firewall)
        if spec:
            with check.of("firewall"):
                check.on_guest("VM.Config.Network")
                if spec.protects and not spec.may_be_inactive:
                    check.on("/", "Sys.Audit")

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        try:
            return export_firewall(cluster, guest)
        except Forbidden:
            return {}


FIREWALL = Stage(
    "firewall", FirewallAspect(_OPTIONS, {"guest_firewall": Module(_OPTIONS)}), plan_firewall, independent=True
)
FIREWALL_SWITCHES = Stage("firewall_switches", None, plan_switches)  # once the NICs are as declared
