"""Exporting a guest's HA as a declaration, and finding the HA settings that a declaration does not name."""

from __future__ import annotations

from typing import Any

from ...._model.changes import Change
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...cluster import Cluster
from ...shared.ha.layout import OWN
from ...shared.ha.lists import IGNORED, HaLists, sid_of
from ...shared.ha.spec import RESOURCE_KEYS, Ha
from ...shared.ha.view import (
    MEMBER,
    MEMBERSHIPS,
    OWN_RULE,
    RESOURCE,
    is_in_force,
    is_suspended,
    memberships_of,
    own_rule_of,
)

_ALWAYS = ("max_restart", "max_relocate")  # an empty mapping would not be exported


def exported(cluster: Cluster, guest: Guest) -> dict[str, Any] | None:
    """Return the value of `ha` that would change nothing.

    Return None if HA does not manage the guest, or the login may not read HA.
    """
    lists, sid, known = HaLists(cluster), sid_of(guest), guest.related
    settings = known[RESOURCE] if RESOURCE in known else lists.resources.get(sid)
    if settings is None or (settings["state"] == IGNORED and not is_suspended(guest)) or guest.template:
        return None
    options: dict[str, Any] = {}
    for key, field in RESOURCE_KEYS.items():
        text = settings.get(key) or (field.default if key in _ALWAYS else None)
        if text and _can_be_declared(key, text):
            options[key] = field.kind.plain(text)
    own = known[OWN_RULE] if OWN_RULE in known else own_rule_of(lists, sid)
    if own and is_in_force(own, settings):
        nodes = dict(sorted(own["nodes"].items()))
        options["nodes"] = nodes if any(nodes.values()) else list(nodes)
        if own["strict"]:
            options["strict"] = True
        if own["nofailback"]:
            options["failback"] = False
    names = known[MEMBERSHIPS] if MEMBERSHIPS in known else memberships_of(lists, sid)
    rules = {name: True for name in names if not OWN.fullmatch(name)}
    return {**options, "rules": rules} if rules else options


def undeclared(cluster: Cluster, guest: Guest, spec: Ha | None) -> list[Change]:
    """Return the guest's HA settings that `spec` does not name, except for those at their default."""
    found = exported(cluster, guest)
    if found is None or (spec and spec.absent):
        return []
    if spec is None:
        return [Change("ha", "managed", None)]
    lines = {}
    for key, field in RESOURCE_KEYS.items():
        text = field.kind.read(found[key]) if key in found and key not in spec.settings else None
        if text and field.meaning(text) is not None:
            lines[key] = field.kind.show(text)
    nodes = [node for node in found.get("nodes", ()) if not (spec.nodes and spec.nodes.names(node))]
    if nodes:
        lines["nodes"] = ",".join(nodes)
    if "strict" in found and spec.strict is None:
        lines["strict"] = "true"
    lines.update({f"rules.{name}": MEMBER for name in found.get("rules", ()) if name not in spec.rules})
    return [Change(f"ha.{key}", text, None) for key, text in lines.items()]


def _can_be_declared(key: str, text: str) -> bool:
    try:
        RESOURCE_KEYS[key].kind.read(text)
    except Refusal:
        return False
    return not (key == "group" and OWN.fullmatch(text))
