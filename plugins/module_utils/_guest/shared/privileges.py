"""Lists the privileges for what several aspects bring into a guest: devices, files, volumes and tags."""

from __future__ import annotations

from collections.abc import Mapping

from ..._model.downloads import Download
from ..._model.guest_types import family
from ..._model.mapped_devices import mapping_path
from ..._model.ownership import NOBODY, owner_by_name
from ..privilege_check import NODES, PrivilegeCheck


def need_device(check: PrivilegeCheck, key: str, parts: Mapping[str, str]) -> None:
    """Record the privileges for the mapping, bridge or custom CPU that a setting of a guest or its source uses."""
    if path := mapping_path(key, parts):
        check.on(path, "Mapping.Use")
    elif family(key) == "rng" and parts.get("source") == "/dev/hwrng":
        check.on("/mapping/hwrng", "Mapping.Use")
    elif family(key) == "net" and "bridge" in parts:
        check.on_bridge(parts)
    elif key == "cpu" and parts.get("cputype", "").startswith("custom-"):
        if check.cluster.version() >= (9, 2):
            check.on(f"/mapping/cpu/{parts['cputype'].removeprefix('custom-')}", "Mapping.Use")
        else:
            check.on(NODES, "Sys.Audit")


def need_file(check: PrivilegeCheck, volume: str, download: Download | None) -> None:
    """Record the privileges to use an ISO, OS template or image, and to download it if that is declared."""
    check.on_storage(volume.partition(":")[0], *(["Datastore.AllocateTemplate"] if download else ()))
    if download and (download.reference or not {"Sys.Audit", "Sys.Modify"} <= check.held("/")):
        check.on(f"{NODES}/{check.guest.node}" if check.guest.exists else NODES, "Sys.AccessNetwork")


def need_volume(check: PrivilegeCheck, volume: str, of_owner: str) -> None:
    """Record the privileges to use a volume that is not the guest's own.

    Another guest's volume requires the privilege `of_owner` on that guest. One without an owner requires
    Datastore.Allocate on its storage.
    """
    owner, storage = owner_by_name(volume), volume.partition(":")[0]
    is_file = volume.partition(":")[2].startswith(("iso/", "import/"))
    check.on_storage(storage, *(["Datastore.Allocate"] if owner in (None, NOBODY) and not is_file else ()))
    if owner and owner != NOBODY:
        check.on_other_guest(owner, None, of_owner)


def need_tags(check: PrivilegeCheck, written: set[str]) -> None:
    """Record the privileges to add or remove these tags (GuestHelpers.pm: assert_tag_permissions)."""
    if "Sys.Modify" not in check.held("/"):
        check.on("/", "Sys.Audit", benefit="this check sees whether the datacenter reserves some tags")
    options = check.cluster.read_lasting("cluster/options") or {}
    access: Mapping[str, str] = options.get("user-tag-access") or {}
    is_free = access.get("user-allow", "free") == "free"
    if written & set(options.get("registered-tags") or ()) or not (is_free or written <= set(options["allowed-tags"])):
        check.on("/", "Sys.Modify")
