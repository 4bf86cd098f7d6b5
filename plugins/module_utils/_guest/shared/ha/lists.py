"""The cluster's HA resources, its rules or groups, and the manager's status, as the API lists them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...._api.errors import ApiError, is_unavailable
from ...._model.guest import Guest
from ...._model.values import truth
from ...cluster import Cluster
from ...outlook import AWAITED, RULES
from .layout import APART, NODES, Layout, Rule, Service

RESOURCES, GROUPS = "cluster/ha/resources", "cluster/ha/groups"
STARTED, STOPPED, IGNORED, ERROR = "started", "stopped", "ignored", "error"
FROZEN = "freeze"  # the manager's state of a resource that it leaves as it is
_NOT_SETTINGS = ("sid", "type", "digest", "errors")


def sid_of(guest: Guest) -> str:
    """Return HA's id of the guest, such as `vm:100`, or `vm:new` while it has no vmid."""
    return f"{guest.type.name}:{guest.vmid or 'new'}"


def listed_state(cluster: Cluster, guest: Guest) -> str:
    """Return the guest's HA state, including `ignored`, or "" if it is not in HA. Any login can see this."""
    rows = cluster.listings.resources().with_vmid(guest.vmid) if guest.exists else ()
    return next((row.ha_state for row in rows), "")


def maintenance_nodes(cluster: Cluster) -> frozenset[str]:
    """Return the nodes in HA's maintenance mode. Any login can see this."""
    rows = cluster.read_lasting("cluster/resources", type="node") or ()
    return frozenset(row["node"] for row in rows if row.get("hastate") == "maintenance")


def scheduler_options(cluster: Cluster) -> Mapping[str, Any]:
    """Return the datacenter's `crs` options, which are empty for a login without Sys.Audit on /."""
    return (cluster.read_lasting("cluster/options") or {}).get("crs") or {}


class HaLists:
    """The cluster's HA listings, which need Sys.Audit on /. Each is read on first use, and then kept."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def _read(self, path: str) -> Any:
        """Return a listing, or None if the login may not read it or the release lacks it.

        All hosts share one answer until this host writes. From then on it is read once after each write.
        """
        if not self._cluster.has_written:
            return self._cluster.listing(path)
        try:
            return self._cluster.read(path)
        except ApiError as error:
            if is_unavailable(error, path):
                return None
            raise

    @cached_property
    def _resource_rows(self) -> list[dict[str, Any]] | None:
        return self._read(RESOURCES)

    @property
    def visible(self) -> bool:
        """Return whether this login may read HA."""
        return self._resource_rows is not None

    @property
    def digest(self) -> str:
        """Return the digest of the resources' config, which guards an edit against concurrent ones."""
        return next((row.get("digest", "") for row in self._resource_rows or ()), "")

    @cached_property
    def resources(self) -> Mapping[str, Mapping[str, str]]:
        """Return the settings of each HA resource, by sid."""
        return {row["sid"]: _settings(row) for row in self._resource_rows or ()}

    @cached_property
    def _rule_rows(self) -> list[dict[str, Any]] | None:
        """Return the rules, or None on Proxmox VE 8. A resource with a group proves that without a request."""
        return None if any("group" in each for each in self.resources.values()) else self._read(RULES)

    @property
    def has_groups(self) -> bool:
        """Return whether the cluster has HA groups (Proxmox VE 8) instead of rules."""
        return self._rule_rows is None

    @cached_property
    def rules(self) -> Mapping[str, Rule]:
        """Return the cluster's rules or groups, by name."""
        if self._rule_rows is not None:
            return {row["rule"]: self._rule(row) for row in self._rule_rows}
        return {row["group"]: self._group(row) for row in self._read(GROUPS) or ()}

    def _rule(self, row: Mapping[str, Any]) -> Rule:
        nodes, avoids = _nodes(row), row["type"] == NODES and row.get("affinity") == APART
        return Rule(
            row["rule"],
            NODES if row["type"] == NODES else row["affinity"],
            frozenset(filter(None, str(row.get("resources", "")).split(","))),
            {node: 0 for node in self._cluster.nodes() if node not in nodes} if avoids else nodes,
            strict=bool(truth(row.get("strict"))),
            disabled=bool(truth(row.get("disable"))),
            broken=bool(row.get("errors")),
            digest=row.get("digest", ""),
            avoids=avoids,
            roster=self._cluster.outlook.roster(RULES, row["rule"]),
            is_awaited=AWAITED in row,
        )

    def _group(self, row: Mapping[str, Any]) -> Rule:
        members = frozenset(sid for sid, each in self.resources.items() if each.get("group") == row["group"])
        strict, nofailback = bool(truth(row.get("restricted"))), bool(truth(row.get("nofailback")))
        return Rule(row["group"], NODES, members, _nodes(row), strict, nofailback, digest=row.get("digest", ""))

    @cached_property
    def _status(self) -> list[dict[str, Any]]:
        return self._read("cluster/ha/status/current") or []

    @property
    def disarmed(self) -> str:
        """Return the mode in which HA is disarmed, `freeze` or `ignore`, or "" while it is armed."""
        return next((row["resource_mode"] for row in self._status if row.get("resource_mode")), "")

    @cached_property
    def states(self) -> Mapping[str, str]:
        """Return the manager's state of each resource that it knows, by sid."""
        return {row["sid"]: row["crm_state"] for row in self._status if row.get("crm_state")}

    @cached_property
    def layout(self) -> Layout:
        """Return the cluster as the HA manager sees it now."""
        places = {row["sid"]: row.get("node", "") for row in self._status if row.get("type") == "service"}
        services = {
            sid: service(settings, places.get(sid, ""), self.states.get(sid) == ERROR)
            for sid, settings in self.resources.items()
            if settings["state"] != IGNORED
        }
        in_maintenance = maintenance_nodes(self._cluster)
        nodes = {node: online and node not in in_maintenance for node, online in self._cluster.nodes().items()}
        return Layout(self.rules, services, nodes, in_maintenance)


def service(settings: Mapping[str, str], node: str, is_down: bool) -> Service:
    """Return a resource with these settings as the manager sees it. One that `is_down` counts as not started."""
    return Service(node, settings["state"] == STARTED and not is_down, truth(settings.get("failback")) is not False)


def _settings(row: Mapping[str, Any]) -> dict[str, str]:
    settings = {key: str(value).strip() for key, value in row.items() if key not in _NOT_SETTINGS}
    state = settings.get("state", STARTED)
    return {**settings, "state": STARTED if state == "enabled" else state}


def _nodes(row: Mapping[str, Any]) -> dict[str, int]:
    entries = (entry.strip().partition(":") for entry in str(row.get("nodes", "")).split(","))
    return {node: int(rank or 0) for node, _, rank in entries if node}
