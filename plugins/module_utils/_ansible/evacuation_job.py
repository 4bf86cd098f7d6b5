"""What the playbook evacuate asks of guest_info, guest_plan and guest, by private keys of the option `guest`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .._aspects.ha.watching import await_arrival
from .._aspects.placement.evacuation import EVACUATION, Evacuation
from .._engine.cluster import Cluster
from .._engine.locate import locate
from .._engine.options import Options
from .._engine.run import Run
from .._engine.tracking import Tracker
from .fleet_job import CENSUS, plan_in_fleet, read_cluster
from .results import result_of

EVACUATE = "evacuate"  # the step, and the key that holds the fields of an Evacuation


def evacuate(run: Run | None, cluster: Cluster, options: Options, secrets: Collection[str]) -> dict[str, Any]:
    if run is None:
        return {**read_cluster(cluster, CENSUS), "nodes": dict(cluster.nodes()), "sees_all": cluster.sees_all_guests()}
    run.declaration.stages = EVACUATION
    run.declaration.wishes[Evacuation] = Evacuation(**options["guest"][EVACUATE])
    if not run.target.handle.shown:
        return plan_in_fleet(run, cluster, options, secrets)
    guest = locate(cluster, run.target, run.declaration, check_mode=False, writes=True)
    if guest:
        await_arrival(Tracker(cluster, guest))
    return result_of(run.go(cluster), run.declaration, secrets)
