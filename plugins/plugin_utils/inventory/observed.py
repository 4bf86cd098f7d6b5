"""Reads a cluster's guests for the inventory plugin. It keeps no description or setting, and so no secret."""

from __future__ import annotations

import ipaddress
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ...module_utils._api.client import Client
from ...module_utils._api.connection import Connection
from ...module_utils._api.errors import Forbidden, Missing
from ...module_utils._api.guests import CREATION_LOCKS
from ...module_utils._api.listings import Row
from ...module_utils._api.names import require_vm_audit
from ...module_utils._api.waiting import Waiter
from ...module_utils._guest.aspects.power.addresses import reported_addresses
from ...module_utils._guest.cluster import Cluster
from ...module_utils._model.errors import Failure, some
from ...module_utils._model.guest import Guest
from ...module_utils._model.guest_types import TYPES, VM, family, natural
from ...module_utils._model.special_values import TAGS
from ...module_utils._model.values import truth

Facts = dict[str, Any]
_WORKERS = 8  # most of the time goes into waiting for agents, on several nodes
_LISTING_TIMEOUT = 10  # seconds to retry the list of guests; other requests are sent only once
_NO_PRIVILEGE = "grant this login VM.GuestAgent.Audit (on Proxmox VE 8, VM.Monitor), or set read_addresses: false."


class Observation(NamedTuple):
    """The facts of a cluster's guests, with warnings about what could not be read."""

    guests: list[Facts]
    warnings: list[str]
    is_whole: bool  # no node was out of reach


class Observer:
    """A reader of one cluster's guests, which sends its requests from several threads."""

    def __init__(self, connection: Connection, run_folder: str | None = None, adapter: Any = None) -> None:
        self._new_client = partial(Client, connection, adapter=adapter, run_folder=run_folder)
        self._clusters: dict[int, Cluster] = {}  # by thread
        self._unread: dict[str, list[Row]] = {}  # by reason

    def observe(self, with_addresses: bool) -> Observation:
        """Return the facts of each guest, except templates and guests that are still being created.

        Raise a Failure if the guests cannot be listed. A node or agent that does not answer only adds a warning.
        """
        try:
            with ThreadPoolExecutor(_WORKERS) as pool:
                rows = [row for row in self._rows(pool) if not row.template and row.lock not in CREATION_LOCKS]
                guests = list(pool.map(self._with_addresses if with_addresses else _facts, rows))
        finally:
            for cluster in self._clusters.values():
                cluster.client.close()
        lost = sorted({row.node for row in rows if not row.live})
        warnings = [text for cluster in self._clusters.values() for text in cluster.client.warnings]
        warnings += [f"Node {node} does not answer, so its guests have no address and no power state." for node in lost]
        warnings += [
            f"No address is reported for {some(row.name for row in sorted(unread))}: {reason}"
            for reason, unread in sorted(self._unread.items())
        ]
        return Observation(guests, list(dict.fromkeys(warnings)), not lost)

    def _cluster(self, timeout: float = 0) -> Cluster:
        """Return this thread's own connection to the cluster."""
        thread, waiter = threading.get_ident(), Waiter(timeout, "", lambda _: None)
        if thread not in self._clusters:
            self._clusters[thread] = Cluster(self._new_client(waiter), None)
        self._clusters[thread].begin(waiter)
        return self._clusters[thread]

    def _rows(self, pool: ThreadPoolExecutor) -> list[Row]:
        """Return all guests. Ask each node too, since the cluster's list lags behind in names and power states."""
        cluster = self._cluster(_LISTING_TIMEOUT)
        rows, online = {row.vmid: row for row in cluster.listings.resources()}, cluster.nodes()
        if not rows:
            require_vm_audit(cluster.client)
        places = sorted({(row.node, row.type) for row in rows.values() if online.get(row.node)})
        live = dict(zip(places, pool.map(self._on_node, places)))
        fresh = {row.vmid: row for found in live.values() for row in found if row.vmid in rows}
        return [fresh[vmid]._replace(pool=row.pool) if vmid in fresh else row for vmid, row in sorted(rows.items())]

    def _on_node(self, place: tuple[str, str]) -> list[Row]:
        try:
            return self._cluster().listings.on_node(*place, since=0)
        except Failure:
            return []

    def _with_addresses(self, row: Row) -> Facts:
        """Return a guest's facts with the addresses that it reports, or else with its static ones."""
        static, reported = [], []
        try:
            if row.live:
                cluster = self._cluster()
                guest = cluster.guests.read(TYPES[row.type], row.vmid, row.node)
                static = list(_static_addresses(guest))
                if row.running and (guest.type is not VM or truth(guest.parts("agent", in_force=True).get("enabled"))):
                    reported = reported_addresses(cluster.client, guest, None)
        except Missing:
            self._unread.setdefault("it has just left its node.", []).append(row)
        except Forbidden:
            self._unread.setdefault(_NO_PRIVILEGE, []).append(row)
        except (Failure, ValueError, KeyError, TypeError, AttributeError):  # an agent may say anything
            self._unread.setdefault("the guest agent does not answer. Check that it runs.", []).append(row)
        return _facts(row, reported or static)


def _facts(row: Row, addresses: list[str] | None = None) -> Facts:
    return {
        "vmid": row.vmid,
        "name": row.name or None,
        "type": TYPES[row.type].name,
        "node": row.node,
        "pool": row.pool or None,
        "tags": TAGS.split(row.tags),
        "running": row.running if row.live else None,
        "addresses": addresses or [],
        "address": addresses[0] if addresses else None,
    }


def _static_addresses(guest: Guest) -> Iterator[str]:
    for key in sorted(guest.config, key=natural):
        parts: Mapping[str, str] = guest.parts(key, in_force=True)
        for name in ("ip", "ip6") if family(key) == ("ipconfig" if guest.type is VM else "net") else ():
            with suppress(ValueError):  # such as dhcp
                yield str(ipaddress.ip_interface(parts.get(name, "")).ip)
