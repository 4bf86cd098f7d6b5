"""What goes into a seed: the user's data, and all that Proxmox's own drive would have told cloud-init."""

from __future__ import annotations

import io
import ipaddress
from collections.abc import Mapping
from typing import Any

from ..._engine.cluster import Cluster
from ..._model.guest import Guest
from ..._model.guest_types import family, natural
from ..._model.seeds import Mark
from ..._model.sizes import MIB, round_up
from ..._model.special_values import SSH_KEYS
from ..._model.values import truth
from .libraries import library
from .wish import CLOUD_CONFIG

Content = Any  # a mapping of cloud-config, or text in another format
_AUTOMATIC = {("ip", "dhcp"): "dhcp4", ("ip6", "dhcp"): "dhcp6", ("ip6", "auto"): "ipv6_slaac"}


def mark_for(guest: Guest, content: Content, password: str | None, former_slot: str | None) -> Mark:
    """Of the inputs, as two images of one seed differ. The node's resolver is none, or a migration would change it."""
    inputs = [content, _login(guest, None), "cipassword" in guest.values, _interfaces(guest), _resolver(guest)]
    return Mark.made(_dump(inputs).encode(), password or "", guest.parts("smbios1").get("uuid", ""), former_slot)


def seed_files(cluster: Cluster, guest: Guest, content: Content, password: str | None, mark: Mark) -> dict[str, str]:
    login = _login(guest, password)
    meta = {"instance-id": f"iid-{mark.digest.lower()}", "local-hostname": login["hostname"]}
    resolver = _resolver(guest)
    if len(resolver) < 2:
        resolver = {**_resolver_of_node(cluster, guest), **resolver}
    network = [*_interfaces(guest), *([{"type": "nameserver", **resolver}] if resolver.get("address") else [])]
    files = {"network-config": _dump({"version": 1, "config": network})}
    if isinstance(content, Mapping):
        return {**files, "meta-data": _dump(meta), "user-data": _cloud_config(_joined(login, content))}
    # Nothing can be added to a script. Keys in the meta-data hold even where a part of the text names others.
    meta["public-keys"] = login.get("ssh_authorized_keys", [])
    return {**files, "meta-data": _dump(meta), "user-data": content, "vendor-data": _cloud_config(login)}


def image_of(files: Mapping[str, str]) -> bytes:
    """ISO 9660 with the label that NoCloud looks for, padded to a size that every storage takes."""
    iso, image = library("pycdlib", "pycdlib").PyCdlib(), io.BytesIO()
    iso.new(interchange_level=3, vol_ident="cidata", joliet=3, rock_ridge="1.09")
    for name, text in files.items():
        data, short = text.encode(errors="surrogateescape"), name.replace("-", "_").upper()
        iso.add_fp(io.BytesIO(data), len(data), f"/{short}.;1", rr_name=name, joliet_path=f"/{name}")
    iso.write_fp(image)
    iso.close()
    return image.getvalue().ljust(round_up(len(image.getvalue()), MIB), b"\0")


def _dump(data: object) -> str:
    return str(library("yaml", "PyYAML").safe_dump(data, width=2**20))


def _cloud_config(data: Mapping[str, Any]) -> str:
    return f"{CLOUD_CONFIG}\n{_dump(data)}"


def _login(guest: Guest, password: str | None) -> dict[str, Any]:
    """The facts of cloudinit_userdata in Proxmox's Cloudinit.pm."""
    values = guest.values
    name, user, domains = guest.name or f"VM{guest.vmid}", values.get("ciuser"), _resolver(guest).get("search")
    entries = {
        "hostname": name.partition(".")[0],
        "fqdn": f"{name}.{domains[0]}" if domains and "." not in name else name,
        "manage_etc_hosts": True,
        "user": user,
        "users": None if user == "root" else ["default"],
        "disable_root": False if user == "root" else None,
        "password": password,
        "chpasswd": {"expire": False},
        "ssh_authorized_keys": sorted(SSH_KEYS.split(values.get("sshkeys", ""))) or None,
        "package_upgrade": truth(values.get("ciupgrade", "1")) or None,
    }
    return {key: value for key, value in entries.items() if value is not None}


def _joined(login: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The user's word wins, but users and keys of their own do not lock the VM's user out."""
    joined = {**login, **own}
    if "hostname" in own and "fqdn" not in own:  # some distributions prefer the fqdn
        del joined["fqdn"]
    if isinstance(own.get("chpasswd"), Mapping):
        joined["chpasswd"] = {**login["chpasswd"], **own["chpasswd"]}
    has_login = not {"user", "password", "ssh_authorized_keys"}.isdisjoint(login)
    for key in ("users", "ssh_authorized_keys"):
        if has_login and key in login and isinstance(own.get(key), (list, str)):
            added = own[key] if isinstance(own[key], list) else [own[key]]
            joined[key] = [*(each for each in login[key] if each not in added), *added]
    return joined


def _interfaces(guest: Guest) -> list[dict[str, Any]]:
    interfaces = []
    for key in sorted((key for key in guest.values if family(key) == "net"), key=natural):
        number = key.removeprefix("net")
        if addresses := guest.parts(f"ipconfig{number}"):
            subnets = [_subnet(addresses, name) for name in ("ip", "ip6") if name in addresses]
            mac = guest.parts(key).get(guest.type.mac_option, "").lower()
            interfaces.append({"type": "physical", "name": f"eth{number}", "mac_address": mac, "subnets": subnets})
    return interfaces


def _subnet(addresses: Mapping[str, str], name: str) -> dict[str, str]:
    if automatic := _AUTOMATIC.get((name, addresses[name])):
        return {"type": automatic}
    if addresses[name] == "manual":
        return {"type": "manual"}
    gateway = addresses.get(name.replace("ip", "gw"))
    if name == "ip":
        address = ipaddress.IPv4Interface(addresses[name])
        subnet = {"type": "static", "address": str(address.ip), "netmask": str(address.netmask)}
    else:
        subnet = {"type": "static6", "address": addresses[name]}
    return {**subnet, **({"gateway": gateway} if gateway else {})}


def _resolver(guest: Guest) -> dict[str, list[str]]:
    texts = {"address": guest.values.get("nameserver"), "search": guest.values.get("searchdomain")}
    return {name: text.replace(",", " ").replace(";", " ").split() for name, text in texts.items() if text}


def _resolver_of_node(cluster: Cluster, guest: Guest) -> dict[str, list[str]]:
    """What Proxmox falls back on. Its dump shows that to a login that may not read the node's settings."""
    dump = library("yaml", "PyYAML").safe_load(cluster.client.get(f"{guest.path}/cloudinit/dump", type="network"))
    entries = [entry for entry in (dump or {}).get("config") or () if entry.get("type") == "nameserver"]
    return {name: entry[name] for entry in entries for name in ("address", "search") if entry.get(name)}
