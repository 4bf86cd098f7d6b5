"""Builds the cloud-config that Proxmox's own drive would hold, and merges the user's cloud-config with it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._model.guest import Guest
from ...._model.special_values import SSH_KEYS
from ...._model.values import truth
from ...shared.user_data.libraries import library
from ...shared.user_data.payload import CLOUD_CONFIG, Payload, dump_yaml
from .network import resolver_of


def login_settings(guest: Guest, password: str | None) -> dict[str, Any]:
    """Return the keys that cloudinit_userdata in Proxmox's Cloudinit.pm writes."""
    values = guest.values
    name, user, domains = guest.name or f"VM{guest.vmid}", values.get("ciuser"), resolver_of(guest).get("search")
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


def login_document(login: Mapping[str, Any]) -> str:
    """Return the result of `login_settings` as a cloud-config document."""
    return f"{CLOUD_CONFIG}\n{dump_yaml(login)}"


def merge_cloud_config(login: Mapping[str, Any], payload: Payload) -> str:
    """Return the user's cloud-config with the login's keys added.

    The merge works on YAML nodes, so that each value keeps its spelling: readers differ on 0644, 1.10 or `no`.
    """
    yaml = library("yaml", "PyYAML")
    root = yaml.compose(payload.text if payload.meaning else "{}", yaml.SafeLoader)
    yaml.SafeLoader("").flatten_mapping(root)
    entries = {key.value: (key, value) for key, value in root.value}
    for key, ours in yaml.compose(dump_yaml(_additions(login, payload.meaning)), yaml.SafeLoader).value:
        if key.value in entries:
            own = entries[key.value][1]
            ours.value += [own] if isinstance(own, yaml.ScalarNode) else own.value
        entries[key.value] = (key, ours)
    root.value = list(entries.values())
    _write_as_blocks(root, set())
    return f"{CLOUD_CONFIG}\n{yaml.serialize(root, Dumper=yaml.SafeDumper, width=2**20)}"


def _additions(login: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return the login's keys that the user lacks, and the members to put before theirs where both have a key.

    The user's values win, except that their own users and SSH keys are added to the VM's, so nobody is locked out.
    """
    added = {key: value for key, value in login.items() if key not in own}
    if "hostname" in own:  # some distributions prefer the fqdn
        added.pop("fqdn", None)
    if isinstance(own.get("chpasswd"), Mapping) and "expire" not in own["chpasswd"]:
        added["chpasswd"] = login["chpasswd"]
    has_login = not {"user", "password", "ssh_authorized_keys"}.isdisjoint(login)
    for key in ("users", "ssh_authorized_keys"):
        if has_login and key in login and isinstance(own.get(key), (list, str)):
            theirs = own[key] if isinstance(own[key], list) else [own[key]]
            added[key] = [each for each in login[key] if each not in theirs]
    return added


def _write_as_blocks(node: Any, seen: set[int]) -> None:
    """Switch all collections to block style. In flow style, PyYAML would quote and tag a value such as 12:30."""
    if isinstance(node.value, list) and id(node) not in seen:
        seen.add(id(node))
        node.flow_style = False
        for member in node.value:
            _write_as_blocks(member[1] if isinstance(member, tuple) else member, seen)
