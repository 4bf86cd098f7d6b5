"""Controls that set up OCI images."""

from __future__ import annotations

from typing import Any

from .controls import Controls
from .oci import OciImage
from .schema.formats import MIB


class OciControls(Controls):
    def add_oci_image(self, name: str, node: str = "pve1", **image: Any) -> None:
        """Put an image on a storage if `name` is a volume, or else into the registry. `image` is an `OciImage`."""
        with self._monitor:
            if ":vztmpl/" in name:
                self.cluster.storages.put(node, name, MIB).image = OciImage(**image)
            else:
                self.cluster.storages.registry[name] = OciImage(**image)
