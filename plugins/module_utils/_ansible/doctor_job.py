"""What the playbook doctor asks of guest_plan and guest_info, by private keys of the option `guest`."""

from __future__ import annotations

from typing import Any

from .._aspects.placement.privileges import need_evacuation
from .._aspects.power.privileges import need_rolling
from .._engine.cluster import Cluster
from .._engine.needs import Needs
from .._engine.options import Options
from .._engine.run import Run

DOCTOR = "doctor"


def examine_cluster(cluster: Cluster) -> dict[str, Any]:
    status = cluster.read_lasting("cluster/status") or ()
    return {
        "changed": False,
        "version": str(cluster.client.get("version")["version"]),
        "release": cluster.release(),
        "nodes": sorted(cluster.nodes()),
        "offline": sorted(node for node, online in cluster.nodes().items() if not online),
        "lacks_quorum": any(row["type"] == "cluster" and str(row.get("quorate")) != "1" for row in status),
    }


def examine_guest(run: Run, cluster: Cluster, options: Options) -> dict[str, Any]:
    needs = Needs(cluster, run.target, run.declaration)
    needs.expected_source = options["guest"].get("source")
    for aspect in run.declaration.aspects:
        aspect.needs(needs)
    if options["guest"].get("evacuated"):
        need_evacuation(needs, options["guest"]["evacuated"])
    if options["guest"].get("rolling") and not run.declaration.absent:
        need_rolling(needs)
    lacks = list(dict.fromkeys(needs.lacks))
    return {
        "changed": False,
        "lacks": [list(lack) for lack in lacks],
        "granted": [[path, dict(needs.granted(path))] for path in {lack.path for lack in lacks}],
        "root_only": list(dict.fromkeys(needs.root_only)),
        "notes": needs.notes,
        "is_known": needs.is_known,
        "fleet": {"as_source": {"pool": needs.pool} if needs.may_be_new else None},
    }
