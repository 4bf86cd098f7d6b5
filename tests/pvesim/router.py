"""Finds a call's handler and checks, in Proxmox's order: rights, the way to the node, parameters."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar, Union

from .call import Call
from .cluster import Cluster
from .errors import ApiError, bad_parameters
from .schema import formats
from .schema.fields import Field, for_release, validate

Handler = TypeVar("Handler", bound=Callable[[Call], Any])
Parameters = Union[Mapping[str, Field], Callable[[int], Mapping[str, Field]]]
Guard = Callable[[Call], None]

GUEST = "/nodes/{node}/{kind}/{vmid}"
VM = "/nodes/{node}/{qemu}/{vmid}"
CT = "/nodes/{node}/{lxc}/{vmid}"
SEGMENTS = {
    "kind": "(?P<kind>qemu|lxc)",
    "qemu": "(?P<kind>qemu)",
    "lxc": "(?P<kind>lxc)",
    "volume": "(?P<volume>.+)",
    "cidr": "(?P<cidr>.+)",
}
PATH_FIELDS = {"node": formats.NODE, "vmid": formats.VMID, "storage": formats.STORAGE, "snapname": formats.SNAPSHOT}


@dataclass
class Route:
    pattern: re.Pattern[str]
    handler: Callable[[Call], Any]
    parameters: Parameters
    guard: Guard | None
    proxied: bool
    only: int | None
    _by_release: dict[int, dict[str, Field]] = field(default_factory=dict)

    def fields(self, major: int) -> dict[str, Field]:
        if major not in self._by_release:
            own = self.parameters(major) if callable(self.parameters) else self.parameters
            in_path = {name: PATH_FIELDS[name] for name in self.pattern.groupindex if name in PATH_FIELDS}
            self._by_release[major] = {**for_release(own, major), **in_path}
        return self._by_release[major]

    def run(self, call: Call) -> Any:
        fields = self.fields(call.cluster.major)
        in_path = {name: value for name, value in call.where.items() if name in fields}
        for name, value in in_path.items():
            if call.params.pop(name, value) != value:
                raise bad_parameters({name: "duplicate parameter (already defined in URI) with conflicting values!"})
        if self.guard:
            self.guard(call)
        if "node" in call.where and self.proxied:
            call.where["node"] = "pve1" if call.node == "localhost" else call.node
            reach(call.cluster, call.node)
        sent: dict[str, Any] = call.params
        for name, repeated in sent.items():
            if isinstance(repeated, list) and name in fields and fields[name].is_list:
                sent[name] = ",".join(repeated)
            elif isinstance(repeated, str) and name in fields and fields[name].is_array:
                sent[name] = [repeated]
        if errors := validate(fields, {**sent, **in_path}, call.cluster.major):
            raise bad_parameters(errors)
        return self.handler(call)


ROUTES: dict[str, list[Route]] = {}


def route(
    method: str,
    path: str,
    parameters: Parameters | None = None,
    guard: Guard | None = None,
    *,
    proxied: bool = True,
    only: int | None = None,
) -> Callable[[Handler], Handler]:
    """`proxied` says whether the path's node must be reached; `only` names the one major release that has the call."""
    pattern = re.compile(re.sub(r"\{(\w+)\}", lambda name: SEGMENTS.get(name[1], f"(?P<{name[1]}>[^/]+)"), path))

    def register(handler: Handler) -> Handler:
        ROUTES.setdefault(method, []).append(Route(pattern, handler, parameters or {}, guard, proxied, only))
        return handler

    return register


def on_guest(*alternatives: str) -> Guard:
    return lambda call: call.require(f"/vms/{call.where['vmid']}", *alternatives)


def on_cluster(*alternatives: str) -> Guard:
    return lambda call: call.require("/", *alternatives)


def resolve(method: str, path: str, major: int) -> tuple[Route, dict[str, str]]:
    tidy = "/" + "/".join(filter(None, path.split("/")))
    for candidate in ROUTES.get(method, []):
        if candidate.only in (None, major) and (found := candidate.pattern.fullmatch(tidy)):
            return candidate, found.groupdict()
    raise ApiError(f"Method '{method} {path}' not implemented", 501)


def reach(cluster: Cluster, name: str) -> None:
    """Fail as the proxy does if the node is unknown or cannot be reached."""
    node = cluster.nodes.get(name)
    if node is None:
        cause = f"failed to get address info for: {name}: Name or service not known"
        raise ApiError(f"hostname lookup '{name}' failed - {cause}")
    if not node.reachable:
        cluster.scheduler.dawdle(cluster.switches.unreachable_seconds)
        raise ApiError("Connection timed out" if node.listed_online else "No route to host", 595)
