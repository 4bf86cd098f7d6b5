"""Cluster-wide calls: login, version, listings, ids and options."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..cluster import VNET_ZONE, Cluster
from ..errors import ApiError, bad_parameters
from ..guest import Guest
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, Field, each, integer, needed, one_of, parse, split_list
from ..schema.formats import GIB
from . import updates

OPTIONS = {
    "tag-style": Field(
        options={"case-sensitive": BOOL, "ordering": one_of("config alphabetical"), **each("color-map shape", TEXT)}
    ),
    "next-id": Field(options=each("lower upper", integer(100, 1000000000))),
    "user-tag-access": Field(options={"user-allow": one_of("none list existing free"), "user-allow-list": TEXT}),
    "registered-tags": formats.TAGS,
    "mac_prefix": TEXT,
    "crs": Field(
        options={"ha": one_of("basic static dynamic"), **each("ha-rebalance-on-start ha-auto-rebalance", BOOL)}
    ),
}
LOGIN = {**each("username password", needed(TEXT)), **each("realm otp tfa-challenge", TEXT), "new-format": BOOL}


@route("POST", "/access/ticket", LOGIN)
def login(call: Call) -> Any:
    return call.cluster.access.login(call.params)


@route("GET", "/access/permissions", {"path": TEXT})
def permissions(call: Call) -> Any:
    """Each privilege maps to whether it propagates; a pool's do not (RPCEnvironment.pm: permissions)."""
    acl = [path for identity in call.cluster.access.identities.values() for path in identity.acl]
    pools = {**call.cluster.pooled_ids, **{guest.vmid: guest.pool for guest in call.cluster.guests.values()}}
    members = [f"/vms/{vmid}" for vmid, pool in pools.items() if pool]
    paths = ["/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms", *acl, *members]
    answer = {}
    for path in [call.params["path"]] if "path" in call.params else paths:
        inherited = call.identity.privileges(f"{path.rstrip('/')}/*")
        privileges = {name: int(name in inherited) for name in sorted(call.cluster.privileges(call.identity, path))}
        if privileges or "path" in call.params:
            answer[path] = privileges
    return answer


@route("GET", "/version")
@route("GET", "/nodes/{node}/version")
def version(call: Call) -> Any:
    return {"release": call.cluster.release, "version": call.cluster.version, "repoid": "0123456789abcdef"}


@route("GET", "/nodes")
def nodes(call: Call) -> list[dict[str, Any]]:
    rows = []
    for node in call.cluster.nodes.values():
        row: dict[str, Any] = {"id": f"node/{node.name}", "type": "node", "node": node.name}
        row["status"] = "online" if node.listed_online else "offline"
        row["ssl_fingerprint"] = node.fingerprint  # for every login (API2/Nodes.pm: index)
        if node.listed_online and call.may(f"/nodes/{node.name}", "Sys.Audit"):
            row.update(cpu=0, maxcpu=node.cpus, mem=GIB, maxmem=64 * GIB, disk=GIB, maxdisk=100 * GIB, uptime=86400)
        rows.append(row)
    return rows


@route("GET", "/cluster/status", guard=lambda call: call.require("/", "Sys.Audit"))
def status(call: Call) -> Any:
    members = call.cluster.nodes.values()
    rows = [{"id": "cluster", "type": "cluster", "name": "lab", "nodes": len(members), "quorate": 1, "version": 2}]
    for number, node in enumerate(members, 1):
        row = {"id": f"node/{node.name}", "type": "node", "name": node.name, "nodeid": number, "level": ""}
        address = call.cluster.cidr_of(node.name).partition("/")[0]
        rows.append({**row, "ip": address, "local": int(number == 1), "online": int(node.listed_online)})
    return rows


@route("GET", "/cluster/resources", {"type": one_of("vm storage node sdn")})
def resources(call: Call) -> Any:
    cluster, wanted = call.cluster, call.params.get("type")
    rows = []
    if wanted in (None, "vm"):
        if not cluster.switches.listing_seconds:
            cluster.refresh_listing()
        guests = (guest for _, guest in sorted(cluster.guests.items()))
        rows += [resource_row(call, guest) for guest in guests if call.may(f"/vms/{guest.vmid}", "VM.Audit")]
    if wanted in (None, "node"):
        serviced = {"hastate": "maintenance"}  # for every login (API2/Cluster.pm: resources)
        rows += [{**row, **serviced} if cluster.nodes[row["node"]].in_maintenance else row for row in nodes(call)]
    if wanted in (None, "storage"):
        rows += [row for row in storage_rows(cluster) if call.may(f"/storage/{row['storage']}", "Datastore.Audit")]
    if wanted is None:
        paths = {name: f"/pool/{name}" for name in sorted(cluster.pools)}
        rows += [
            {"id": path, "pool": name, "type": "pool"} for name, path in paths.items() if call.may(path, "Pool.Audit")
        ]
    return rows


def storage_rows(cluster: Cluster) -> list[dict[str, Any]]:
    return [
        {
            "id": f"storage/{node.name}/{storage.name}",
            "type": "storage",
            "node": node.name,
            "storage": storage.name,
            "plugintype": storage.type,
            "content": ",".join(storage.content),
            "shared": int(storage.shared),
            "status": "available" if node.listed_online else "unknown",
        }
        for storage in cluster.storages.by_name.values()
        for node in cluster.nodes.values()
        if storage.enabled and storage.is_on(node.name)
    ]


def resource_row(call: Call, guest: Guest) -> dict[str, Any]:
    row = {"id": f"{guest.kind}/{guest.vmid}", "vmid": guest.vmid, "node": guest.node, "type": guest.kind}
    row.update(call.cluster.listing.row(guest, call.cluster.nodes[guest.node].reachable))
    row.update({key: guest.config.values[key] for key in ("lock", "tags") if key in guest.config.values})
    if guest.pool and call.may(f"/pool/{guest.pool}", "Pool.Audit"):
        row["pool"] = guest.pool
    if guest.ha:
        row["hastate"] = guest.ha.state or guest.ha.settings.get("state")
    return row


@route("GET", "/cluster/nextid", {"vmid": formats.VMID})
def next_id(call: Call) -> str:
    """cluster.txt, vm-power.txt."""
    if "vmid" in call.params:
        if int(call.params["vmid"]) in call.cluster.guests:
            raise bad_parameters({"vmid": f"VM {call.params['vmid']} already exists"})
        return call.params["vmid"]
    limits = call.cluster.options.get("next-id", {})
    lower, upper = int(limits.get("lower", 100)), int(limits.get("upper", 1000000))
    for vmid in range(lower, upper):
        if vmid not in call.cluster.guests:
            return str(vmid)
    raise ApiError(f"unable to get any free VMID in range [{lower}, {upper}]")


@route("GET", "/cluster/options")
def options(call: Call) -> Any:
    """Without Sys.Audit the rest is silently missing (vm-power.txt)."""
    stored = {"description": "", "mac_prefix": "BC:24:11", **call.cluster.options}
    shown = {key: value for key, value in stored.items() if key == "tag-style" or call.may("/", "Sys.Audit")}
    return {**shown, "allowed-tags": updates.allowed_tags(call)}


@route("PUT", "/cluster/options", {**OPTIONS, "delete": TEXT}, lambda call: call.require("/", "Sys.Modify"))
def set_options(call: Call) -> None:
    stored = call.cluster.options
    for key in split_list(call.params.pop("delete", "")):
        stored.pop(key, None)
    for key, text in call.params.items():
        if known := OPTIONS[key].options:
            parts = parse(OPTIONS[key], text).items()
            stored[key] = {name: int(value) if known[name] == BOOL else value for name, value in parts}
        else:
            stored[key] = split_list(text) if OPTIONS[key].is_list else text


@route("GET", "/cluster/sdn/vnets")
def vnet_index(call: Call) -> Any:
    """SDN.Use does not show a vnet here (API2/Network/SDN/Vnets.pm: index)."""
    names = sorted({name for node in call.cluster.nodes.values() for name in node.vnets})
    return [
        {"vnet": name, "zone": VNET_ZONE, "type": "vnet"}
        for name in names
        if call.may(f"/sdn/zones/{VNET_ZONE}/{name}", "SDN.Audit", "SDN.Allocate")
    ]


def _address_of(call: Call) -> dict[str, str]:
    """INotify.pm: __read_etc_network_interfaces."""
    cidr = call.cluster.cidr_of(call.node)
    (address, _, bits), family = cidr.partition("/"), "6" if ":" in cidr else ""
    return {f"cidr{family}": cidr, f"address{family}": address, f"netmask{family}": bits}


@route("GET", "/nodes/{node}/network", {"type": TEXT})
def network(call: Call) -> Any:
    """Bridges that the caller has no SDN right on are silently left out (cluster.txt)."""
    if call.params.get("type", "bridge") not in ("bridge", "any_bridge", "any_local_bridge"):
        return []
    vnets = call.cluster.nodes[call.node].vnets if call.params.get("type") == "any_bridge" else {}
    return [
        {"iface": name, "type": "vnet", "active": "1", "vlanaware": int(is_aware)}  # SDN.pm: get_local_vnets
        for name, is_aware in vnets.items()
        if any(
            call.may(path, "SDN.Audit", "SDN.Use")
            for vnet in [f"/sdn/zones/{VNET_ZONE}/{name}"]
            for path in (vnet, *(tagged for tagged in call.identity.acl if tagged.startswith(f"{vnet}/")))
        )
    ] + [
        {"iface": name, "type": "bridge", "active": 1, "autostart": 1, **({"mtu": str(mtu)} if mtu != 1500 else {})}
        | (_address_of(call) if name == "vmbr0" else {})
        for name, mtu in call.cluster.nodes[call.node].bridges.items()
        if any(
            call.may(path, "SDN.Audit", "SDN.Use", "SDN.Allocate")
            for bridge in [f"/sdn/zones/localnetwork/{name}"]
            for path in (bridge, *(tagged for tagged in call.identity.acl if tagged.startswith(f"{bridge}/")))
        )
    ]
