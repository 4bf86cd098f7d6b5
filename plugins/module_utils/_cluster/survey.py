"""The cluster's objects for the playbooks export and doctor."""

from __future__ import annotations

from typing import Any

from .._guest.cluster import Cluster
from .._guest.privilege_check import MissingPrivilege
from .._model.errors import Refusal, collecting_input_warnings
from .kind import Declared
from .kinds import KINDS


def export_objects(cluster: Cluster) -> tuple[dict[str, Any], list[str]]:
    """Return a declaration of the objects that exist, and warnings about what it leaves out."""
    declaration: dict[str, Any] = {}
    warnings: list[str] = []
    for kind in KINDS:
        try:
            with collecting_input_warnings(warnings):
                found = kind.export(cluster)
        except Refusal as refusal:
            warnings.append(f"{kind.key} is left out: {refusal}")
            continue
        if found:
            option, _, below = kind.key.partition(".")
            declaration[option] = {**declaration.get(option, {}), below: found} if below else found
    return declaration, warnings


def lacking_privileges(cluster: Cluster, declared: Declared) -> list[MissingPrivilege]:
    """Return the privileges that the declaration takes and this login lacks."""
    return [
        MissingPrivilege(path, privilege, f"cluster.{kind.key}")
        for kind in KINDS
        if kind.key in declared
        for path, privilege in dict.fromkeys(kind.privileges(cluster, declared[kind.key]))
        if not cluster.has_privilege(path, privilege)
    ]
