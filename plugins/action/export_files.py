# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook export: writes guest_info's result as an inventory, all of it or nothing."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..module_utils._ansible.execute import Context
from ..module_utils._model.errors import Refusal, about, listed
from ..module_utils._model.values import is_blank
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.export.cluster_file import cluster_file, read_cluster_objects
from ..plugin_utils.export.existing_inventory import vmids_by_host, without_secrets
from ..plugin_utils.export.hosts_file import HostsFile
from ..plugin_utils.export.inventory_files import inventory_files, masked_parts, unclaimed_volumes
from ..plugin_utils.fleet.engine import Engine
from ..plugin_utils.fleet.inputs.hosts import read_host
from ..plugin_utils.module_action import in_environment

_NAMED_AT_MOST = 5


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Write the inventory's files, or return a failure that says why they cannot be written."""
        try:
            return self._export(variables, **self.arguments)
        except (Refusal, OSError) as error:
            return {"failed": True, "msg": str(error)}

    def _export(
        self,
        variables: dict[str, Any],
        guests: list[dict[str, Any]],
        unreadable: list[dict[str, Any]],
        filters: list[Any],
        dest: str,
        overwrite: bool,
    ) -> dict[str, Any]:
        left_out = [f"{each['type']} {each['vmid']}, which cannot be read: {each['reason']}" for each in unreadable]
        left_out += [
            f"{part}, because it contains the secret of the login, which Ansible masks. Export with a token instead."
            for part in masked_parts(guests)
        ]
        left_out += [
            f"of {each['type']} {each['vmid']}, {part}." for each in guests for part in unclaimed_volumes(each)
        ]
        for part in left_out:
            Display().warning(f"Not exported: {part}")
        folder = Path(str(dest).strip()).expanduser().absolute()
        seen = {guest["vmid"] for guest in (*guests, *unreadable)} if is_blank(filters) else None
        files = {_file_path(folder, name): text.encode() for name, text in _merged_files(folder, guests, seen).items()}
        count = len(files) - 1
        if not count:
            raise Refusal("There is no guest to export. Check the filters, and that the login has VM.Audit.")
        if is_blank(filters):
            files.update(self._objects(variables, folder, left_out))
        changed = {path: data for path, data in files.items() if not (path.is_file() and path.read_bytes() == data)}
        _refuse_obstacles(folder, list(changed), boolean(overwrite))
        diff = {"diff": [_diff(path, data) for path, data in changed.items()]} if self.shows_diff else {}
        if not self.check_mode:
            for parent in {path.parent for path in changed}:
                parent.mkdir(parents=True, exist_ok=True)
            # hosts.yml last: after an interruption, no host is listed without its variables.
            for path in reversed(changed):
                _write(path, changed[path])
        verb = "would be written to" if self.check_mode else "are in"
        self.say(f"{count} guest(s) {verb} {folder}: {len(changed)} new or changed file(s).")
        return {"changed": bool(changed), "files": [str(path) for path in changed], "left_out": left_out, **diff}

    def _objects(self, variables: dict[str, Any], folder: Path, left_out: list[str]) -> dict[Path, bytes]:
        """Return the file of the cluster's objects. Warn of what it lacks, and add that to `left_out`."""
        engine = Engine(Context(True, os.environ, self.say))
        with in_environment(self.environment):
            objects, gaps = read_cluster_objects(engine, read_host(self, variables).connection)
        try:
            files = cluster_file(folder, objects)
        except Refusal as refusal:
            files, gaps = {}, [str(refusal)]
        if gaps:
            left_out.append(f"{'some of ' if files else ''}the cluster's objects. {' '.join(gaps)}")
            Display().warning(f"Not exported: {left_out[-1]}")
        return files


def _merged_files(folder: Path, guests: list[dict[str, Any]], seen: set[int] | None) -> dict[str, str]:
    """Return the text of each file, with the new hosts added to an existing hosts.yml.

    `seen` has the vmids of all guests, or is None if a filter has left some out.
    """
    path = folder / "hosts.yml"
    if not path.is_file():
        return inventory_files(guests)
    with about(f"Nothing was written: hosts.yml in {folder.name}"):
        try:
            earlier = HostsFile(path.read_bytes().decode())
        except UnicodeDecodeError:
            raise Refusal("is not UTF-8. Save it as that.") from None
        vmids = vmids_by_host(folder, earlier)
        gone = [host for host, vmid in vmids.items() if seen is not None and vmid not in seen]
        # A guest that was created again under the same name gets its old host back.
        files = inventory_files(guests, earlier, {host: vmid for host, vmid in vmids.items() if host not in gone})
    stale = [host for host in gone if f"host_vars/{host}.yml" not in files]
    if stale:
        Display().warning(f"{path} keeps hosts whose guests this login does not see: {listed(stale)}.")
    return files


def _diff(path: Path, data: bytes) -> dict[str, str]:
    before = without_secrets(path.read_bytes()) if path.is_file() else ""
    return {"before_header": str(path), "after_header": str(path), "before": before, "after": without_secrets(data)}


def _file_path(folder: Path, name: str) -> Path:
    """Return where to write a file so that Ansible reads it, or refuse if it would conflict with another.

    Of NAME, NAME.yml, NAME.yaml and NAME.json in host_vars, Ansible reads only the first that exists.
    """
    path = folder / name
    if path.parent == folder:
        return path
    if path.with_suffix("").is_dir():
        return path.with_suffix("") / "guest.yml"
    for other in map(path.with_suffix, ("", ".yaml", ".json")):
        if other.exists():
            raise Refusal(
                f"Nothing was written: Ansible would read only one of {other} and {path.name}. "
                f"Move that file into a folder {path.stem} beside it, or choose another guest_export_dir."
            )
    return path


def _refuse_obstacles(folder: Path, paths: list[Path], overwrite: bool) -> None:
    """Raise a Refusal if a path cannot be written, or if it exists and `overwrite` is off."""
    for parent in (folder / "host_vars", folder, *folder.parents):
        if os.path.lexists(parent) and not parent.is_dir():
            raise Refusal(f"Nothing was written: {parent} is not a folder. Choose another guest_export_dir.")
    for path in paths:
        if path.is_dir():
            raise Refusal(f"Nothing was written: {path} is a folder. Choose another guest_export_dir.")
    existing = [str(path.relative_to(folder)) for path in paths if os.path.lexists(path)]
    if existing and not overwrite:
        more = f" and {len(existing) - _NAMED_AT_MOST} more" if len(existing) > _NAMED_AT_MOST else ""
        raise Refusal(
            f"Nothing was written: {folder} already has {', '.join(existing[:_NAMED_AT_MOST])}{more}, with other "
            "content. Choose another guest_export_dir, or set guest_export_overwrite=true."
        )


def _write(path: Path, data: bytes) -> None:
    """Replace a file atomically, and keep its permissions."""
    path = path.resolve()  # write through a symbolic link, and keep the link
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    if path.exists():
        shutil.copymode(path, partial)
    partial.replace(path)
