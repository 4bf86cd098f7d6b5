"""Plans every host of a fleet in one process, and looks at the plans together."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache
from typing import Any, Callable

from ..module_utils._ansible.fleet_job import CENSUS, IDENTITY
from ..module_utils._engine.claims import Claim, hosts_sharing_a_guest
from ..module_utils._engine.fleet import depths
from ..module_utils._engine.handle import STEP, read_handle
from ..module_utils._model.errors import listed, some
from .fleet_hosts import Host
from .fleet_nodes import arrival_of, spread

Call = Callable[[str, Mapping[str, Any]], dict[str, Any]]
PlanOne = Callable[[Host, Mapping[str, Any]], dict[str, Any]]

_PROGRESS_EVERY = 2.0
_NAMED_AT_MOST = 5


class Fleet:
    def __init__(self, hosts: Sequence[Host], others: Sequence[Host], call: Call, workers: int) -> None:
        """`others` are declared too, but are not to be worked on."""
        self.hosts, self.others = hosts, others
        self.warnings: list[str] = []
        self.depth: dict[str, int] = {}  # of the clones whose source the run makes or changes first
        self.sources: dict[str, str] = {}  # the host that each is cloned from; a source comes before its clones
        self.kept_nodes: Mapping[str, str | None] = {}  # by host, as an approved plan has chosen them
        self.call, self._workers = call, workers
        self._clusters: dict[tuple[str, str], dict[str, Any]] = {}

    def plan(self, plan_one: PlanOne, progress: Callable[[str], None]) -> None:
        """`plan_one` gets a host, and what to add to its private options."""
        by_name, needs = {host.name: host for host in self.hosts}, self._sources()
        sources, depth = set(needs.values()), depths(needs)
        self.sources = {name: needs[name] for name in sorted(needs, key=depth.__getitem__) if depth[name]}

        def plan_host(host: Host, company: Mapping[str, Any] | None = None) -> None:
            made = by_name[needs[host.name]].result.get("fleet", {}) if depth.get(host.name) else {}
            asked = {"is_source": host.name in sources, "source": made.get("as_source")}
            asked.update(company or {"node": self.kept_nodes.get(host.name)})
            host.result = {"failed": True, "changed": False, "msg": host.error} if host.error else plan_one(host, asked)
            if asked["source"] and any(map(host.result.get("work", {}).get, ("make", "rebuild"))):
                self.depth[host.name] = depth[host.name]

        done, last = 0, time.monotonic()
        with ThreadPoolExecutor(self._workers) as pool:
            for level in range(max(depth.values(), default=0) + 1):
                hosts = [host for host in self.hosts if depth.get(host.name, 0) == level]
                for _ in pool.map(plan_host, hosts):
                    done += 1
                    if time.monotonic() - last >= _PROGRESS_EVERY:
                        last = time.monotonic()
                        progress(f"Planned {done} of {len(self.hosts)} guests")
                if choosing := [host for host in hosts if self._is_choosing(host)]:
                    spread(self.hosts, choosing, lambda host: self.certificates_of(host) or host.address, plan_host)
        self.refuse_twins()
        self.warnings += self._duplicates()

    def narrowed(self, hosts: Sequence[Host]) -> Fleet:
        """Some of its hosts, which share what it has learned and its warnings."""
        part = copy(self)
        part.hosts = hosts
        return part

    def cluster_of(self, host: Host, step: str = IDENTITY) -> dict[str, Any]:
        """guest_info's answer for that step, asked once for each address, with a login that has worked if any has."""
        known = self._clusters.get((host.address, CENSUS)) or self._clusters.get((host.address, step))
        if known is None:
            peers = [each for each in self.hosts if each.address == host.address and "guest" in each.result]
            known = self.call("guest_info", {**(peers or [host])[0].connection, "guest": {STEP: step}})
            self._clusters[host.address, step] = known
        return known

    def certificates_of(self, host: Host) -> tuple[str, ...]:
        """They tell one cluster from another. Hashed, as the real ones key the digests of a saved plan."""
        found = self.cluster_of(host).get("certificates", ())
        return tuple(hashlib.sha256(f"node {each}".encode()).hexdigest()[:16] for each in found)

    def _is_choosing(self, host: Host) -> bool:
        return arrival_of(host).get("chosen") not in (None, self.kept_nodes.get(host.name))

    def _sources(self) -> dict[str, str]:
        """For each host that is cloned from another host's guest, that host."""
        declaring: dict[str, list[Host]] = {}
        for host in self.hosts:
            for key in {host.text("vmid"), (host.text("name") or host.name).lower()} - {""}:
                declaring.setdefault(key, []).append(host)
        needs, by_name = {}, any(not host.text("vmid") for host in self.hosts)
        name_of = cache(self._name_of)
        for host in self.hosts:
            found = declaring.get(host.source, [])
            if not found and by_name and host.source.isdecimal():
                name = name_of(json.dumps(host.connection, sort_keys=True), int(host.source))
                found = [each for each in declaring.get(name, ()) if not each.text("vmid")]
            found = [each for each in found if each is not host and _type(each) == _type(host)]
            found = [each for each in found if self._is_near(each, host)]
            # As a source is looked for: a template, and on the clone's node.
            found.sort(key=lambda each: _preference(each, host))
            if found:
                needs[host.name] = found[0].name
        return needs

    def _name_of(self, connection: str, vmid: int) -> str:
        guests = self.call("guest_info", {**json.loads(connection), "guest": {STEP: CENSUS}}).get("guests", ())
        return next((str(guest["name"]).lower() for guest in guests if guest["vmid"] == vmid), "")

    def _is_near(self, one: Host, other: Host) -> bool:
        return one.address == other.address or not set(self.certificates_of(one)).isdisjoint(
            self.certificates_of(other)
        )

    def refuse_twins(self) -> None:
        claims = {host.name: _claim(host) for host in self.hosts if "guest" in host.result}
        taken = {key for claim in claims.values() for key in (claim.vmid, *claim.names)} - {""}
        # A host whose own plan has failed still declares its guest.
        unplanned = [*self.others, *(host for host in self.hosts if host.name not in claims)]
        suspects = [host for host in unplanned if not taken.isdisjoint((host.text("vmid"), *host.declared_claim.names))]
        claims.update({host.name: host.declared_claim for host in suspects})
        everyone = {host.name: host for host in (*self.hosts, *suspects)}
        if len({everyone[name].address for name in claims}) > 1:
            nodes = {
                host.address: self.certificates_of(host)
                for host in {everyone[n].address: everyone[n] for n in claims}.values()
            }
            claims = {
                name: claim._replace(certificates=nodes[everyone[name].address]) for name, claim in claims.items()
            }
        sharing = hosts_sharing_a_guest(claims.values())
        for host in (host for host in self.hosts if host.name in sharing and "guest" in host.result):
            host.twins = sharing[host.name][:_NAMED_AT_MOST]
            host.result = {"failed": True, "changed": False, "msg": same_guest_message(host.name, host.twins)}

    def _duplicates(self) -> Iterator[str]:
        users: dict[str, list[str]] = {}
        for host in self.hosts:
            for text in host.result.get("fleet", {}).get("unique", ()):
                users.setdefault(text, []).append(host.name)
        for text, hosts in users.items():
            if len(set(hosts)) > 1:
                yield f"{some(hosts, _NAMED_AT_MOST)} declare the same {text}."


def same_guest_message(host: str, twins: Collection[str]) -> str:
    return (
        f"{host} and {listed(twins)} name the same guest, so this host changed nothing. Give each host its own "
        "guest_name and guest_vmid. An extra var or a group var sets them for every host; with one, use --limit."
    )


def _claim(host: Host) -> Claim:
    return Claim.planned(host.name, read_handle(host.result["guest"]), host.address)


def _type(host: Host) -> str:
    return host.text("type").lower() or "vm"


def _preference(source: Host, clone: Host) -> tuple[bool, ...]:
    return source.text("state").lower() != "template", source.text("node") != clone.text("node")
