"""Finds the files beside the user's own playbook, where Ansible does not look on behalf of an imported playbook."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError

from ....module_utils._model.errors import Refusal, some
from ...role.unknown_variables import is_input


def playbook_folders() -> list[Path]:
    """Return the folder of each playbook that the command line names by its path."""
    return [file.parent for file in _playbook_files()]


def has_other_plays(read: Callable[[Path], Any]) -> bool:
    """Return whether the playbook files on the command line hold anything but a single import of one of ours."""
    entries = [entry for file in _playbook_files() for entry in read(file)]
    imported = (each.get("import_playbook") or each.get("ansible.builtin.import_playbook") for each in entries)
    return len(entries) > 1 or not all(str(name).startswith("steady.proxmox.") for name in imported)


def _playbook_files() -> list[Path]:
    return [Path(each) for each in context.CLIARGS.get("args", ()) if Path(each).is_file()]


class UnreadVariables:
    """Our variables in the group_vars and host_vars beside the user's playbook, which Ansible will not read for us.

    A folder that also holds the inventory is left out, as Ansible does read that.
    """

    def __init__(self, inventory_sources: Collection[str], read: Callable[[Path], Any]) -> None:
        sources = [Path(each) for each in inventory_sources if "," not in each]
        inventories = {(each if each.is_dir() else each.parent).resolve() for each in sources}
        self._found: dict[tuple[str, str], dict[Path, list[str]]] = {}  # by folder and group or host, then by file
        for folder in {each.resolve() for each in playbook_folders()} - inventories:
            for kind in ("group_vars", "host_vars"):
                for owner, file in _files(folder / kind):
                    with suppress(AnsibleError):  # the user's own plays report that
                        content = read(file)
                        names = [each for each in content if is_input(str(each))] if isinstance(content, dict) else []
                        self._found.setdefault((kind, owner), {})[file] = names

    def refuse(self, variables: Mapping[str, Any]) -> None:
        """Raise a Refusal if such a file sets a variable for this host that the host's `variables` lack."""
        groups = ("all", *variables["group_names"]) if self._found else ()
        for key in (("host_vars", variables["inventory_hostname"]), *(("group_vars", group) for group in groups)):
            for file, names in self._found.get(key, {}).items():
                if missing := [name for name in names if name not in variables]:
                    raise Refusal(
                        f"{file} sets {some(missing)}, but Ansible does not read it for an imported playbook. "
                        f"Move that to the {key[0]} beside the inventory."
                    )


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield each file of variables, with the group or host that it is for."""
    endings = constants.YAML_FILENAME_EXTENSIONS
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir():
            files = (file for file in sorted(entry.rglob("[!.]*")) if file.is_file() and file.suffix in ("", *endings))
            yield from ((entry.name, file) for file in files)
        else:
            yield entry.stem if entry.suffix in endings else entry.name, entry
