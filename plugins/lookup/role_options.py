# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_options
short_description: The options that the role guest passes to a module
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
  - Reads the role's variables, merges the labelled ones, and leaves out what is not given.
options:
  _terms:
    description: The name of a module of this collection.
    type: list
    elements: str
    required: true
  stage:
    description: The stage of the plan that the module is to carry out.
    type: str
  guest:
    description: With O(stage), the guest of the result before it.
    type: dict
"""

EXAMPLES = """
- name: Show what the role would pass to vm_config
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_options', 'vm_config').config }}"
"""

RETURN = """
_raw:
  description: The module's options.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.validation import check_type_dict
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.lookup import LookupBase

from ..module_utils._ansible.arguments import plain
from ..module_utils._ansible.jobs import EARLY_PARTS, JOBS
from ..module_utils._aspects.disks.wish import by_slot
from ..module_utils._model.errors import Refusal, about
from ..module_utils._model.guest_types import TYPES, VM, GuestType
from ..module_utils._model.records import Record
from ..module_utils._model.values import ABSENT, is_blank

_PREFIX = "guest_"
_MERGED = ("config", "extra_config", "disks")
_WAYS = ("clone", "create")
_WHICH_GUEST = ("vmid", "name", "guest")  # after the plan, its result says which guest


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        stage = kwargs.get("stage")
        own = {**EARLY_PARTS.get(stage, {}), "guest": plain(kwargs["guest"])} if stage else {}
        try:
            return [{**self._for_module(module, variables), **own} for module in terms]
        except Refusal as refusal:
            raise AnsibleError(str(refusal)) from None

    def _for_module(self, module: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        job = JOBS[module]
        names = {name for name in job.spec if name not in _WHICH_GUEST or (job.whole and name != "guest")}
        if job.way:
            names = (names & set(JOBS["guest_plan"].spec)) | {job.way}
        if job.migrates:
            names.add("migrate")
        given = self._read({*names, "state", "type"}, variables)
        options = {name: value for name, value in given.items() if name in names}
        if str(given.get("state")).strip().lower() == "template":
            options["allow_template"] = True
        if job.whole:
            options.setdefault("name", plain(variables["inventory_hostname"]))
        if job.way:
            own = options.pop(job.way, {})
            options.update({name: value for name, value in own.items() if not is_blank(value)})
        if job.migrates and not boolean(options.pop("migrate", False), strict=False):
            options["node"] = None  # not left out, or a node in the play's module_defaults would move the guest
        return options

    def _read(self, names: set[str], variables: Mapping[str, Any]) -> dict[str, Any]:
        starts = tuple(f"{_PREFIX}{name}__" for name in _MERGED if name in names)
        labelled = sorted(name for name in variables if name.startswith(starts)) if starts else []
        wanted = [*labelled, *(_PREFIX + name for name in names if _PREFIX + name in variables)]
        values = plain(self._guests_templar(variables).template({name: variables[name] for name in wanted}))
        # Before ansible-core 2.19, `omit` is a text that only a task's own arguments are cleared of.
        values = _without(values, variables.get("omit"))
        guest_type = TYPES.get(str(values.get(f"{_PREFIX}type")).strip().lower(), VM)
        given: dict[str, Any] = {}
        for variable in wanted:
            name, value = variable[len(_PREFIX) :].partition("__")[0], values.get(variable)
            if is_blank(value):
                continue
            with about(variable):
                if name == "disks":
                    value = _merged_disks(given.get(name, {}), by_slot(value))
                elif name in _MERGED:
                    value = _merged_settings(guest_type, given.get(name, {}), _mapping(value))
                elif name in _WAYS:
                    value = _mapping(value)
            given[name] = value
        return given

    def _guests_templar(self, variables: Mapping[str, Any]) -> Any:
        """A host without an ansible_host is lent that of localhost while its task is delegated."""
        if "guest_own_address" not in variables or variables.get("ansible_host") not in ("localhost", "127.0.0.1"):
            return self._templar
        own = {**variables, "ansible_host": variables["guest_own_address"]}
        return self._templar.copy_with_new_env(available_variables=own)


def _mapping(value: Any) -> dict[str, Any]:
    """Takes JSON text too, as a module's option does: a survey or `-e key=value` can only give text."""
    try:
        return dict(check_type_dict(value))
    except TypeError:
        raise Refusal("must be a mapping of keys to values.") from None


def _merged(under: Any, over: Any) -> Any:
    if is_blank(over):
        return under
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: _merged(under.get(key), value) for key, value in over.items()}}


def _merged_settings(guest_type: GuestType, under: dict[str, Any], over: dict[str, Any]) -> Any:
    """Below a mapping, a short form such as `cpu: host` counts as the sub-options that it stands for."""
    spelled_out = {}
    for key, lower in under.items():
        record = guest_type.field(key).kind
        is_short = not (isinstance(lower, dict) or is_blank(lower) or lower == ABSENT)
        if is_short and isinstance(over.get(key), dict) and isinstance(record, Record):
            with about(key):
                spelled_out[key] = record.read_patch(lower)
    return _merged({**under, **spelled_out}, over)


def _merged_disks(under: dict[str, Any], over: dict[str, Any]) -> Any:
    """An entry that describes a disk replaces one that removes it, or the disk would inherit `state: absent`."""

    def is_overruled(slot: str) -> bool:
        lower, upper = under[slot], over.get(slot)
        removes = isinstance(lower, dict) and str(lower.get("state") or "present").strip().lower() != "present"
        return removes and isinstance(upper, dict) and not is_blank(list(upper.values()))

    return _merged({slot: entry for slot, entry in under.items() if not is_overruled(slot)}, over)


def _without(value: Any, omit: object) -> Any:
    if isinstance(value, dict) and isinstance(omit, str):
        return {key: _without(item, omit) for key, item in value.items() if item != omit}
    return [_without(item, omit) for item in value] if isinstance(value, list) else value
