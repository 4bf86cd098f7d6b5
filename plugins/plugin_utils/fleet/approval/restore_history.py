"""Finds out whether a guest has been restored from a backup.

A restored guest has the marks and volume names of the former one, and lacks the notes that were written after the
backup. Only the nodes' lists of tasks tell it from the guest that an approver saw.
"""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from ....module_utils._ansible.execute import Result
from ....module_utils._api.history import restores_on
from ....module_utils._guest.cluster import Cluster
from ....module_utils._model.errors import Refusal
from ....module_utils._model.guest_types import TYPES
from ..engine import Engine
from ..inputs.hosts import Host


class KnownRestores(NamedTuple):
    """The restores to one vmid that the login can see."""

    digests: list[str]  # one for each restore
    is_all: bool  # else the login sees only its own tasks


class Restores:
    """The restores in the nodes' lists of tasks. A cluster is asked once for each type of guest."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._answers: dict[tuple[str, str], Result] = {}

    def of(self, host: Host) -> KnownRestores:
        """Return the restores to the vmid of a planned host. Raise a Refusal if the nodes cannot be asked."""
        api = TYPES[host.plan.handle.type or host.type].api
        if (host.address, api) not in self._answers:
            self._answers[host.address, api] = self._engine.ask(
                host.connection, lambda cluster: _list_restores(cluster, api)
            )
        answer = self._answers[host.address, api]
        if answer.get("failed"):
            raise Refusal(f"Could not find out whether {host.name} has been restored: {answer['msg']}")
        digests = [digest for vmid, digest in answer["restores"] if vmid == host.plan.handle.vmid]
        return KnownRestores(sorted(digests), answer["is_all"])


def _list_restores(cluster: Cluster, api: str) -> Result:
    nodes = [node for node, online in cluster.nodes().items() if online]
    tasks = [task for node in nodes for task in restores_on(cluster.client, node, api)]
    return {
        "restores": [(vmid, hashlib.sha256(upid.encode()).hexdigest()[:12]) for vmid, upid in tasks],
        "is_all": cluster.has_privilege("/nodes", "Sys.Audit"),
    }
