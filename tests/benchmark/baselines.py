"""community.proxmox, which the baseline playbooks need, kept apart from everything else."""

import json

from tests.support import bundled

PLACE = bundled.place("community.proxmox")


def install():
    """Returns its version."""
    manifest = bundled.unpack("community.proxmox") / "MANIFEST.json"
    return json.loads(manifest.read_text())["collection_info"]["version"]
