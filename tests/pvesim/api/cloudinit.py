"""The cloud-init image: what goes into it, and when it is built."""

from __future__ import annotations

import hashlib
import re
from typing import Any
from urllib.parse import unquote

from passlib.hash import sha256_crypt

from ..call import Call
from ..guest import Config, Guest, family, volume_of
from ..router import VM, on_guest, route
from ..schema.fields import needed, one_of, split_list
from . import vm_drives
from .guest_reads import HIDDEN_PASSWORD

OPTIONS = ("cicustom", "cipassword", "citype", "ciupgrade", "ciuser", "nameserver", "searchdomain", "sshkeys")
KEYS = frozenset([*OPTIONS, *(f"ipconfig{index}" for index in range(32))])
CRYPT = sha256_crypt.using(rounds=5000, salt_size=8)  # the one count that the hash does not spell out


def hashed(password: str) -> str:
    """`$y$` and `$2b$` hashes are not recognised, so they get hashed again."""
    return password if re.match(r"\$([156]|2[ay])(\$.+){2}", password) else CRYPT.hash(password.partition("\0")[0])


def note_change(config: Config, key: str, value: str | None) -> None:
    if key in KEYS or key == "name" or family(key) == "net":
        built_with = config.in_cloudinit_image.setdefault(key, config.values.get(key))
        if built_with == value or not vm_drives.cloudinit_slot(config.values):
            del config.in_cloudinit_image[key]


def rebuild(call: Call, guest: Guest) -> None:
    if not (slot := vm_drives.cloudinit_slot(guest.config.values)):
        return
    volid = volume_of(guest.config.values[slot])
    if not call.storages.find(guest.node, volid):
        call.storages.put(guest.node, volid, vm_drives.CLOUDINIT_SIZE)
    guest.cloudinit_builds += 1
    guest.config.in_cloudinit_image.clear()


@route("PUT", f"{VM}/cloudinit", guard=on_guest("VM.Config.Cloudinit"))
def regenerate(call: Call) -> None:
    with call.guest_lock():
        rebuild(call, call.unlocked_guest())


@route("GET", f"{VM}/cloudinit", guard=on_guest("VM.Audit"))
def against_image(call: Call) -> Any:
    """Incomplete like the real one: modified addresses, NICs and names are left out."""
    config = call.guest().config
    rows: list[dict[str, Any]] = []
    for key in dict.fromkeys([*OPTIONS, *config.in_cloudinit_image]):
        now = config.values.get(key)
        then = config.in_cloudinit_image.get(key, now)
        if key == "cipassword":
            now, then = now and HIDDEN_PASSWORD, then and HIDDEN_PASSWORD
        if now is None:
            rows += [{"key": key, "delete": 1}] if then else []
        elif then is None:
            rows.append({"key": key, "pending": now})
        elif key in OPTIONS and now != "0":
            rows.append({"key": key, "value": then, **({"pending": now} if now != then else {})})
    return rows


@route("GET", f"{VM}/cloudinit/dump", {"type": needed(one_of("user network meta"))}, on_guest("VM.Audit"))
def dump(call: Call) -> str:
    """Both releases mask the password (vm-cloud-init.txt; API2/Qemu.pm: cloudinit_generated_config_dump)."""
    guest = call.guest()
    if call.params["type"] == "user":
        return _user_data(guest, masked=not call.may(f"/vms/{guest.vmid}", "VM.Config.Cloudinit"))
    if call.params["type"] == "network":
        return _network_data(guest)
    everything = _user_data(guest, masked=False) + _network_data(guest)
    return f"instance-id: {hashlib.sha1(everything.encode()).hexdigest()}\n"


def _user_data(guest: Guest, masked: bool) -> str:
    values = guest.config.values
    name, user = values.get("name", f"VM{guest.vmid}"), values.get("ciuser")
    fqdn = f"{name}.{values['searchdomain']}" if "." not in name and "searchdomain" in values else name
    lines = ["#cloud-config", f"hostname: {name.partition('.')[0]}", "manage_etc_hosts: true", f"fqdn: {fqdn}"]
    if user is not None:
        lines += [f"user: {user}", *(["disable_root: False"] if user == "root" else [])]
    if "cipassword" in values:
        lines.append(f"password: {HIDDEN_PASSWORD if masked else values['cipassword']}")
    if "sshkeys" in values:
        lines += [
            "ssh_authorized_keys:",
            *(f"  - {key}" for key in unquote(values["sshkeys"]).split("\n") if key.strip()),
        ]
    lines += ["chpasswd:", "  expire: False", *(["users:", "  - default"] if user != "root" else [])]
    if values.get("ciupgrade") != "0":
        lines.append("package_upgrade: true")
    return "\n".join(lines) + "\n"


def _network_data(guest: Guest) -> str:
    """Holds the right facts, though not in the real layout."""
    values, lines = guest.config.values, ["version: 1", "config:"]
    for index in range(32):
        if f"net{index}" in values and f"ipconfig{index}" in values:
            mac = guest.parse("net0", values[f"net{index}"])["macaddr"].lower()
            subnets = guest.parse("ipconfig0", values[f"ipconfig{index}"])
            lines.append(f"    - {{type: physical, name: eth{index}, mac_address: '{mac}', subnets: [{subnets}]}}")
    servers, domains = (split_list(values.get(key, "")) for key in ("nameserver", "searchdomain"))
    return "\n".join([*lines, f"    - {{type: nameserver, address: {servers}, search: {domains}}}", ""])
