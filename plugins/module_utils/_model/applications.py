"""An application container: one that runs its image's entry point in place of an init system."""

from __future__ import annotations

from .guest_types import CT

IMAGE_KEYS = ("cmode", "entrypoint", "env")  # Proxmox fills them from an OCI image
SYSTEM_KEYS = (*IMAGE_KEYS, "ostype")  # they belong to the root volume, and change with it
HOST_MANAGED = "host-managed"  # a NIC option: the node sets the NIC up, as nothing in the container would
OF_THE_IMAGE = "the image's"


def is_application(entrypoint: str | None) -> bool:
    """Tell whether a container with this `entrypoint` runs something other than /sbin/init."""
    return CT.field("entrypoint").meaning(entrypoint) is not None


def may_be_image(ostemplate: str | None) -> bool:
    """Tell whether a template may be an OCI image. Proxmox looks for one only in an uncompressed archive."""
    return bool(ostemplate and ostemplate.endswith(".tar"))
