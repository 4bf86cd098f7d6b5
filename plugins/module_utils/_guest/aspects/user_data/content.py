"""Builds a seed, the small disk from which a VM reads its user-data at boot.

A seed holds the user's data, and everything that Proxmox's own cloud-init drive would have held.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ...._model.guest import Guest, windows_version
from ...._model.seeds import Mark
from ...cluster import Cluster
from ...shared.user_data.libraries import library
from ...shared.user_data.payload import Payload, dump_yaml
from .cloud_config import login_document, login_settings, merge_cloud_config
from .network import effective_resolver, interfaces_file, interfaces_of, network_config, network_data, resolver_of

NOCLOUD, CONFIG_DRIVE = "nocloud", "configdrive2"
LABELS = {NOCLOUD: "cidata", CONFIG_DRIVE: "config-2"}  # the volume labels by which a guest finds its seed


def layout_of(guest: Guest) -> str:
    """Return the VM's citype, or Proxmox's default for it: a config drive for Windows, and otherwise NoCloud."""
    return guest.values.get("citype", CONFIG_DRIVE if windows_version(guest.values.get("ostype")) else NOCLOUD)


def mark_for(guest: Guest, payload: Payload, password: str | None, former_slot: str | None) -> Mark:
    """Return the mark that identifies a new seed. It is a digest of the inputs, as no two images are identical."""
    return _mark(guest, [payload.meaning, payload.is_cloud_config, layout_of(guest)], password, former_slot)


def legacy_mark_for(guest: Guest, payload: Payload, password: str | None) -> Mark | None:
    """Return the mark that release 1.0.0 gave a seed of these inputs, or None if it could not build one."""
    if payload.legacy_meaning is None or layout_of(guest) != NOCLOUD:
        return None
    return _mark(guest, [payload.legacy_meaning], password, None)


def _mark(guest: Guest, data: list[Any], password: str | None, former_slot: str | None) -> Mark:
    """Return the mark for these inputs. The node's resolver is left out, or a migration would change the mark."""
    inputs = [
        *data,
        login_settings(guest, None),
        "cipassword" in guest.values,
        interfaces_of(guest),
        resolver_of(guest),
    ]
    return Mark.compute(dump_yaml(inputs).encode(), password or "", guest.parts("smbios1").get("uuid", ""), former_slot)


def seed_image(cluster: Cluster, guest: Guest, payload: Payload, password: str | None, mark: Mark) -> bytes:
    """Return the seed as an ISO 9660 image, in the layout that the VM expects."""
    login, resolver = login_settings(guest, password), effective_resolver(cluster, guest)
    instance, name = f"iid-{mark.digest.lower()}", login["hostname"]
    # Only cloud-config is merged. Other formats stay as written, and the login goes into the vendor-data.
    # The SSH keys then also go into the meta-data, where they apply even if the user's text names other keys.
    user, vendor = (
        (merge_cloud_config(login, payload), "") if payload.is_cloud_config else (payload.text, login_document(login))
    )
    keys = login.get("ssh_authorized_keys", [])
    if layout_of(guest) == NOCLOUD:
        meta: dict[str, Any] = {"instance-id": instance, "local-hostname": name}
        files = {
            "user-data": user,
            "vendor-data": vendor,  # Afterburn fails without the file
            "meta-data": dump_yaml(
                meta if payload.is_cloud_config else {**meta, "hostname": name, "public-keys": keys}
            ),
            "network-config": network_config(guest, resolver),
        }
    else:
        meta = {
            "uuid": instance,
            "hostname": name,
            "public_keys": {f"key-{number}": key for number, key in enumerate(keys)},
            "network_config": {"content_path": "/content/0000"},
            **({"admin_pass": password} if password and windows_version(guest.values.get("ostype")) else {}),
        }
        files = {
            "openstack/latest/user_data": user,
            "openstack/latest/vendor_data.json": json.dumps({"cloud-init": vendor} if vendor else {}),
            "openstack/latest/meta_data.json": json.dumps(meta),
            "openstack/content/0000": interfaces_file(guest, resolver),
        }
        if not windows_version(guest.values.get("ostype")):
            files["openstack/latest/network_data.json"] = network_data(guest, resolver)
    return _image(LABELS[layout_of(guest)], files)


def _image(label: str, files: Mapping[str, str]) -> bytes:
    """Return an ISO 9660 image of the files. It is not padded, so that it passes a proxy's limit on uploads."""
    iso, image = library("pycdlib", "pycdlib").PyCdlib(), io.BytesIO()
    iso.new(interchange_level=3, vol_ident=label, joliet=3, rock_ridge="1.09")
    paths = {PurePosixPath(name): text.encode(errors="surrogateescape") for name, text in files.items()}
    for folder in sorted({parent for path in paths for parent in path.parents if parent.name}):
        iso.add_directory(_iso_path(folder), rr_name=folder.name, joliet_path=f"/{folder}")
    for path, data in paths.items():
        iso.add_fp(io.BytesIO(data), len(data), f"{_iso_path(path)}.;1", rr_name=path.name, joliet_path=f"/{path}")
    iso.write_fp(image)
    iso.close()
    return image.getvalue()


def _iso_path(path: PurePosixPath) -> str:
    return re.sub(r"[-.]", "_", f"/{path}").upper()
