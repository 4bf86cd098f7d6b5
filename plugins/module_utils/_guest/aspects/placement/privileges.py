"""The privileges for a guest's pool and node."""

from __future__ import annotations

from ...._model.errors import Refusal
from ...._model.values import ABSENT
from ...needs import NODES, POOLS, Needs
from ...shared.cluster_checks import require_known_node
from ...shared.placement.spec import Place
from ...shared.privileges import mapping_path


def need_place(needs: Needs, place: Place) -> None:
    """Record the privileges for the declared pool, the choice of a node, and a migration."""
    if place.pool:
        with needs.of("pool"):
            _need_pool(needs, None if place.pool == ABSENT else place.pool)
    for node in place.nodes.names if place.nodes else ():
        try:
            require_known_node(needs.cluster, node)
        except Refusal as refusal:
            needs.notes.append(str(refusal))
    if place.nodes and not place.node and (needs.may_be_new or place.migrate):
        with needs.of("node"):
            needs.on(NODES, "Sys.Audit", benefit="a node is chosen by its free memory")
    if place.nodes and place.migrate:
        with needs.of("migrate"):
            _need_migration(needs)


def need_evacuation(needs: Needs, node: str) -> None:
    """Record the privileges to move the guest off `node`, if it is there or may be."""
    if needs.guest.node == node if needs.guest.exists else needs.may_exist:
        with needs.of("the evacuation"):
            _need_migration(needs)
            needs.on(NODES, "Sys.Audit", benefit="a node is chosen by its free memory")
            needs.on("/", "Sys.Audit", benefit="an evacuation knows the HA rules")


def _need_migration(needs: Needs) -> None:
    """Record the privileges to migrate, and to see that the target has the storages, bridges and devices."""
    needs.on_guest("VM.Migrate")
    needs.on_own_storages()
    needs.on_own_bridges("SDN.Audit")
    for path in filter(None, (mapping_path(key, needs.guest.parts(key)) for key in needs.guest.values)):
        needs.on(path, "Mapping.Audit", unless=["Mapping.Use", "Mapping.Modify"])


def _need_pool(needs: Needs, wanted: str | None) -> None:
    found = needs.pool if needs.guest.exists else None
    needs.on(f"{POOLS}/{wanted}" if wanted else POOLS, "Pool.Audit")
    is_hidden = not (needs.guest.exists and (found or "Pool.Audit" in needs.held(POOLS)))
    if not needs.may_exist or (found == wanted and not is_hidden):
        return
    needs.on_guest("VM.Allocate")
    if is_hidden:  # the guest's pool is unknown, so it may have to leave any
        needs.on(POOLS, "Pool.Audit", "Pool.Allocate")
    for pool in filter(None, (wanted, found)):
        needs.on(f"{POOLS}/{pool}", "Pool.Allocate")
