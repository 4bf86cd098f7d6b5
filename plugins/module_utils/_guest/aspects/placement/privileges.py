"""The privileges for a guest's pool and node."""

from __future__ import annotations

from ...._model.errors import Refusal
from ...._model.mapped_devices import mapping_path
from ...._model.values import ABSENT
from ...privilege_check import NODES, POOLS, PrivilegeCheck
from ...shared.cluster_checks import require_known_node
from ...shared.placement.spec import Place


def need_place(check: PrivilegeCheck, place: Place) -> None:
    """Record the privileges for the declared pool, the choice of a node, and a migration."""
    if place.pool:
        with check.of("pool"):
            _need_pool(check, None if place.pool == ABSENT else place.pool)
    for node in place.nodes.names if place.nodes else ():
        try:
            require_known_node(check.cluster, node)
        except Refusal as refusal:
            check.notes.append(str(refusal))
    if place.nodes and not place.node and (check.may_be_new or place.migrate):
        with check.of("node"):
            check.on(NODES, "Sys.Audit", benefit="a node is chosen by its free memory")
    if place.nodes and place.migrate:
        with check.of("migrate"):
            _need_migration(check)


def need_evacuation(check: PrivilegeCheck, node: str) -> None:
    """Record the privileges to move the guest off `node`, if it is there or may be."""
    if check.guest.node == node if check.guest.exists else check.may_exist:
        with check.of("the evacuation"):
            _need_migration(check)
            check.on(NODES, "Sys.Audit", benefit="a node is chosen by its free memory")
            check.on("/", "Sys.Audit", benefit="an evacuation knows the HA rules")


def _need_migration(check: PrivilegeCheck) -> None:
    """Record the privileges to migrate, and to see that the target has the storages, bridges and devices."""
    check.on_guest("VM.Migrate")
    check.on_own_storages()
    check.on_own_bridges("SDN.Audit")
    for path in filter(None, (mapping_path(key, check.guest.parts(key)) for key in check.guest.values)):
        check.on(path, "Mapping.Audit", unless=["Mapping.Use", "Mapping.Modify"])


def _need_pool(check: PrivilegeCheck, wanted: str | None) -> None:
    found = check.pool if check.guest.exists else None
    check.on(f"{POOLS}/{wanted}" if wanted else POOLS, "Pool.Audit")
    is_hidden = not (check.guest.exists and (found or "Pool.Audit" in check.held(POOLS)))
    if not check.may_exist or (found == wanted and not is_hidden):
        return
    check.on_guest("VM.Allocate")
    if is_hidden:  # the guest's pool is unknown, so it may have to leave any
        check.on(POOLS, "Pool.Audit", "Pool.Allocate")
    for pool in filter(None, (wanted, found)):
        check.on(f"{POOLS}/{pool}", "Pool.Allocate")
