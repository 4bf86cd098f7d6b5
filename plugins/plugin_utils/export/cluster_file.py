"""Exports the cluster's objects to a file in the inventory's group_vars."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from ...module_utils._ansible.execute import Result
from ...module_utils._cluster.survey import export_objects
from ...module_utils._engine.options import Options
from ...module_utils._guest.cluster import Cluster
from ...module_utils._model.errors import Refusal
from ..fleet.engine import Engine
from ..inventory.observed_hosts import GROUP
from ..masking import is_masked
from ..role.variables import CLUSTER
from .inventory_files import HEADER, dump


def read_cluster_objects(engine: Engine, connection: Options) -> tuple[dict[str, Any], list[str]]:
    """Return the guest_cluster that declares what exists, and a sentence for each part that it leaves out.

    Raise a Refusal if the cluster cannot be read.
    """

    def read(cluster: Cluster) -> Result:
        objects, gaps = export_objects(cluster)
        return {"objects": objects, "gaps": gaps}

    answer = engine.ask(connection, read)
    if answer.get("failed"):
        raise Refusal(f"Nothing was written: could not read the cluster's objects. {answer['msg']}")
    masked = [kind for kind, found in answer["objects"].items() if is_masked(str(found))]
    gaps = [*answer["gaps"], *(f"{kind} is left out: it contains the secret of the login." for kind in masked)]
    return {kind: found for kind, found in answer["objects"].items() if kind not in masked}, gaps


def cluster_file(folder: Path, objects: dict[str, Any]) -> dict[Path, bytes]:
    """Return the content of the file that declares the objects for all guests, by its path.

    The result is empty if there are no objects and no earlier export to overwrite. Ansible reads only one file or
    folder for each group, so raise a Refusal if the group already has a file with the user's own variables.
    """
    group = folder / "group_vars" / GROUP
    if group.is_dir():  # export the lowest layer, so that a guest_cluster in the folder's other files overrides it
        path, variable = group / "exported_cluster.yml", f"{CLUSTER}__00_exported"
    else:
        path, variable = group.with_suffix(".yml"), CLUSTER
        for other in map(group.with_suffix, ("", ".yml", ".yaml", ".json")):
            if objects and other.exists() and not (other == path and _is_exported(path)):
                raise Refusal(
                    f"{other} has variables of yours. Move it into a folder {GROUP} beside it, and run again."
                )
    must_write = objects or (path.is_file() and _is_exported(path))
    return {path: f"---\n{HEADER}{dump({variable: objects})}".encode()} if must_write else {}


def _is_exported(path: Path) -> bool:
    """Return whether an export wrote the file, and nobody has added a variable since."""
    try:
        text = path.read_text(encoding="utf-8")
        root = yaml.compose(text)
    except (OSError, UnicodeDecodeError, yaml.YAMLError):
        return False
    return HEADER in text and isinstance(root, yaml.MappingNode) and len(root.value) == 1
