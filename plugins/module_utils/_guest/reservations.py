"""Keeps the hosts of one module task from giving two guests one address, as neither sees the other's before it writes.

The role and the playbooks need none of this: they compare all their plans before the first write.
"""

from __future__ import annotations

from .._model.errors import Refusal
from .._model.network_identity import introduced
from .cluster import Cluster
from .locate import Target
from .plan import Plan


def reserve_addresses(cluster: Cluster, target: Target, plan: Plan) -> None:
    """Reserve the addresses that the plan introduces, or raise a Refusal for those that another guest has reserved."""
    addresses = introduced(plan.before, plan.guest)
    if not addresses:
        return
    own = [str(target), target.vmid]
    with cluster.shared.ledger("new addresses") as ledger:
        taken = [
            f"{address.key}: this task also gives the {address} to {ledger[str(address)][0]}. Give each its own."
            for address in addresses
            if ledger.get(str(address), own) != own
        ]
        ledger.update({} if taken else dict.fromkeys(map(str, addresses), own))
    if taken:
        raise Refusal(*taken)
