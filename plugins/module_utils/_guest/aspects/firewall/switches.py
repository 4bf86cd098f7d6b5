"""Finds what leaves a declared firewall without effect. A run that writes it is refused, and drift counts the rest."""

from __future__ import annotations

from collections.abc import Iterator

from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...shared.firewall.lists import ListWrites
from ...shared.firewall.operations import FirewallWrite
from ...shared.firewall.parts import SWITCHES, of_cluster
from ...shared.firewall.rules import is_live
from .address_filters import outages
from .nics import filter_new_nics, is_new, unfiltered
from .parts import GuestParts, read_part
from .spec import ALLOW_INACTIVE, Firewall

_ACCEPT = f"To accept that, set {ALLOW_INACTIVE}: true."
_SWITCH_ON = "Switch it on with enable: true under guest_cluster.firewall."
_UNSEEN = (
    "firewall: this login cannot see whether the cluster's firewall is on, without which the guest's has no effect. "
    f"Grant it Sys.Audit on /, or set {ALLOW_INACTIVE}: true."
)


def plan_switches(draft: Draft) -> None:
    """Turn on a new guest's NICs, and then refuse or warn of what is still off."""
    filter_new_nics(draft)
    declaration, cluster, guest = draft.declaration, draft.cluster, draft.guest
    spec = declaration.given(Firewall)
    if not (spec and spec.protects):
        return
    is_written = _is_written(draft)
    # A guest that needs no write pays for no read of its options, unless they are declared.
    is_enabled = "enable" in spec.options or not (is_written or spec.options) or GuestParts(draft).is_enabled
    inactive = list(_inactive(declaration, cluster, guest, is_enabled))
    if is_written and (reasons := [*inactive, *(outages(draft, spec) if is_enabled else ())]):
        with draft.apart():  # no later stage rests on this
            raise Refusal(*reasons)
    if not declaration.audit:
        texts = [text for text in (*inactive, *_lost_groups(spec, cluster)) if text != _UNSEEN]
        draft.warnings += [f"{guest.type.name} {guest.name or guest.vmid}: {text}" for text in texts]


def firewall_problems(declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterator[str]:
    """Yield why the declared firewall does not work on the guest as it is, except what applying would change."""
    spec = declaration.given(Firewall)
    if spec and spec.protects:
        is_settled = spec.may_be_inactive or "enable" in spec.options
        is_enabled = is_settled or read_part(cluster, guest, SWITCHES)["items"].get("enable", "0") != "0"
        yield from _inactive(declaration, cluster, guest, is_enabled)
        yield from _lost_groups(spec, cluster)


def _is_written(draft: Draft) -> bool:
    """Return whether the plan creates the guest, writes its firewall, or gives it a NIC that is not filtered."""
    if is_new(draft) or any(isinstance(step.operation, (FirewallWrite, ListWrites)) for step in draft.steps):
        return True
    return not set(unfiltered(draft.declaration, draft.guest)) <= set(unfiltered(draft.declaration, draft.found))


def _inactive(declaration: Declaration, cluster: Cluster, guest: Guest, is_enabled: bool) -> Iterator[str]:
    spec = declaration.given(Firewall)
    if spec is None or spec.may_be_inactive:
        return
    if not is_enabled:
        yield "firewall: is not enabled, so it has no effect. Add enable: true, or enable: false if that is meant."
    nics = unfiltered(declaration, guest)
    if nics:
        line = f"{nics[0]}: {{firewall: true}}"
        advice = f"Declare {line} in config, or false if that is meant." if declaration.whole else f"Set {line} first."
        yield f"firewall: has no effect on {listed(nics)}, where the NIC's own switch is off. {advice} {_ACCEPT}"
    options = of_cluster(cluster, "options")
    if options is None:
        yield _UNSEEN
    elif not int(options.get("enable", 0)):
        yield f"firewall: has no effect, as the cluster's is off. {_SWITCH_ON} {_ACCEPT}"


def _lost_groups(spec: Firewall, cluster: Cluster) -> Iterator[str]:
    groups = {rule["action"] for rule in spec.rules or () if rule["type"] == "group" and is_live(rule)}
    rows = of_cluster(cluster, "groups") if groups else None
    for group in sorted(groups - {row["group"].lower() for row in rows}) if rows is not None else ():
        yield f"firewall: the security group {group} no longer exists. Create it again, or remove its rule."
