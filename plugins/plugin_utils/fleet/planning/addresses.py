"""Gives the hosts of a run distinct addresses from their ranges, in an order that is the same in every run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._ansible.arguments import plain
from ....module_utils._guest.neighbours import AddressBook
from ....module_utils._model.address_claims import ANY_NETWORK, Taken, network_of
from ....module_utils._model.guest_types import family
from ....module_utils._model.network_identity import static_ip
from ...ansible_internals import Action, Variables
from ...role.appending import from_json
from ..inputs.hosts import Host

_SETTINGS = ("guest_config", "guest_extra_config")


class Addresses:
    """Tracks the addresses that a fleet's hosts declare or choose, so that no two plans choose the same."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.kept: Mapping[str, Mapping[str, str]] = {}  # by host and slot, as an approved plan has chosen them
        self.of_inventory: Callable[[], Iterable[str]] = tuple  # returns the fixed addresses, also of unselected hosts
        self.reserved: set[str] = set()  # declared or planned; filled only if a host chooses from a range
        self._hosts = hosts
        self._taken: dict[str, Taken] = {}  # by host

    def book_of(self, host: Host) -> AddressBook:
        """Return the addresses that the host's plan must avoid, and those that it must keep."""
        return AddressBook(self._taken.get(host.name, {}), self.kept.get(host.name, {}))

    def distribute(
        self, planned: Sequence[Host], cluster_of: Callable[[Host], object], plan_again: Callable[[Host], None]
    ) -> None:
        """Plan each host that has chosen from a range again, avoiding the fixed addresses and the earlier choices."""
        choosing = {host.name: host for host in planned if host.plan.handle.intent.addresses}
        if not choosing:
            return
        settled = [host for host in self._hosts if host.name not in choosing and host.plan.has_changes]
        by_cluster: dict[object, dict[str, tuple[str, ...]]] = defaultdict(self._declared.copy)
        for host in (*settled, *choosing.values()):
            taken = by_cluster[cluster_of(host)]
            if host.name in choosing:
                self._taken[host.name] = taken
                plan_again(host)
            networks = dict.fromkeys(host.plan.handle.intent.addresses.values(), ANY_NETWORK)
            for each in (each for each in host.plan.addresses if not each.is_mac):
                networks[each.value] = network_of({"bridge": each.bridge, "tag": str(each.vlan)})
            taken.update({address: (*taken.get(address, ()), network) for address, network in networks.items()})
        self.reserved.update(*by_cluster.values())

    @cached_property
    def _declared(self) -> dict[str, tuple[str, ...]]:
        selected = (address for host in self._hosts for address in fixed_addresses(host.options))
        return dict.fromkeys((*selected, *self.of_inventory()), (ANY_NETWORK,))


def fixed_addresses(options: Mapping[str, Any]) -> set[str]:
    """Return the fixed addresses and gateways in a declaration, even if the declaration is invalid."""
    configs = [options[name] for name in ("config", "extra_config") if isinstance(options.get(name), Mapping)]
    nics = [value for config in configs for key, value in config.items() if family(key) in ("ipconfig", "net")]
    words = (word for nic in nics for word in re.findall(r"[\w.:/-]+", re.sub(r"\s*-\s*", "-", str(nic))))
    return set(filter(None, map(static_ip, words)))


def declared_addresses(action: Action, variables: Variables) -> list[str]:
    """Return the fixed addresses of all hosts of the inventory, skipping variables that cannot be templated."""
    found: set[str] = set()
    for name in action.declared_hosts:
        theirs = action.variables_of(name, variables)
        for variable in (each for each in theirs if each.startswith(_SETTINGS)):
            with suppress(AnsibleError):  # that host's own plan reports it
                found |= fixed_addresses({"config": from_json(plain(action.template(theirs[variable], theirs)))})
    return sorted(found)
