"""Reads the role's variables, and merges them into the options of the module guest."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable, Optional

from ansible.errors import AnsibleError
from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._ansible.arguments import (
    masked,
    plain,
    refuse_unreadable,
    secrets_in,
    validated,
    without_blanks,
    without_omitted,
)
from ...module_utils._ansible.definitions import MODULES
from ...module_utils._guest.shared.disks.spec import by_slot
from ...module_utils._guest.shared.named import by_name, is_absent
from ...module_utils._guest.shared.origin.spec import TO_RESTORE
from ...module_utils._model.errors import Refusal, Refusals, about
from ...module_utils._model.guest_types import TYPES, VM, GuestType
from ...module_utils._model.mappings import refuse_yaml_typos
from ...module_utils._model.records import Record
from ...module_utils._model.special_values import TAGS
from ...module_utils._model.values import ABSENT, Text, is_blank, truth
from ..inventory.observed_hosts import is_misnamed
from ..masking import template_error_text
from .appending import Appender, from_json

Template = Callable[[Any, Optional[Mapping[str, Any]]], Any]

CLUSTER = "guest_cluster"

_PREFIX = "guest_"
_OPTIONS = MODULES["guest"].spec
_SETTINGS = ("config", "extra_config")
_BY_NAME = ("backup_jobs", "replication", "snapshots")
_SCALARS = ("guest", "node", "vmid_range", "wait_for_ip", "api_host", "api_fingerprint")
MERGED = [
    name
    for name, option in _OPTIONS.items()
    if option["type"] in ("raw", "dict") and "options" not in option and name not in _SCALARS
]
_VARIABLES = sorted(_PREFIX + name for name in _OPTIONS if name != "guest")
_LABELLED = tuple(f"{_PREFIX}{name}__" for name in MERGED)
_NESTED = [name for name, option in _OPTIONS.items() if "options" in option]


def read_variables(variables: Mapping[str, Any], template: Template) -> dict[str, Any]:
    """Return the options of the module guest, with the labelled variables merged and the blank ones left out."""
    if is_misnamed(variables):
        raise Refusal(
            f"The inventory plugin has made up the name {variables['inventory_hostname']}, which is not its guest's. "
            "Set guest_name and guest_vmid; its option compose can take them from guest_facts."
        )
    labelled = sorted(name for name in variables if name.startswith(_LABELLED))
    wanted = [*labelled, *(name for name in _VARIABLES if name in variables)]
    given: dict[str, Any] = {"name": plain(variables["inventory_hostname"])}
    with Refusals() as refusals:
        values = _templated(variables, wanted, template, refusals)
        guest_type = TYPES.get(str(values.get(f"{_PREFIX}type")).strip().lower(), VM)
        for variable in wanted:
            name, value = variable[len(_PREFIX) :].partition("__")[0], values.get(variable)
            if not is_blank(value):
                with refusals.apart(variable):
                    given[name] = _layered(guest_type, name, given, value)
        if refusals.reasons:
            _refuse_the_rest(given)
    return given


def read_cluster(variables: Mapping[str, Any], template: Template) -> dict[str, Any]:
    """Return guest_cluster on top of its labelled variables. It is empty if the host has none of them."""
    names = sorted((name for name in variables if name.partition("__")[0] == CLUSTER), key=lambda n: (n == CLUSTER, n))
    merged: dict[str, Any] = {}
    with Refusals() as refusals:
        values = _templated(variables, names, template, refusals) if names else {}
        for name in (name for name in names if not is_blank(values.get(name))):
            with refusals.apart(name):
                refuse_yaml_typos(values[name])
                merged = _merged(merged, _resolved(VM, "cluster", merged, _mapping(values[name])))
    return merged


def _templated(
    variables: Mapping[str, Any], names: list[str], template: Template, refusals: Refusals
) -> dict[str, Any]:
    """Return the values of those variables as plain data, without what is omitted. Refuse each whose template fails."""
    literal = {name: variables[name] for name in names if _is_literal(variables[name])}
    templated = {name: variables[name] for name in names if name not in literal}
    try:
        values = plain(template(templated, _with_own_address(variables))) if templated else {}
    except AnsibleError:  # which does not say whose template it was
        values = {}
        for name, value in templated.items():
            with refusals.apart(name):
                try:
                    values.update(plain(template({name: value}, _with_own_address(variables))))
                except AnsibleError as error:
                    raise Refusal(template_error_text(error)) from None
    return {**plain(without_omitted(literal)), **values}  # a loop's item is literal, and can hold omit


def _refuse_the_rest(given: Mapping[str, Any]) -> None:
    """Raise a Refusal for any error in the variables that did merge, so that one run reports all errors."""
    arguments = without_blanks(given, _OPTIONS)
    try:
        validated("guest", MODULES["guest"], arguments)
        refuse_unreadable(MODULES["guest"], arguments)
    except Refusal as refusal:
        raise Refusal(*masked(refusal.reasons, secrets_in(arguments, _OPTIONS))) from None


def _resolved(guest_type: GuestType, name: str, lower: Any, upper: Any) -> Any:
    """Return a variable's value without `KEY+`. User-data that is text, and has no mapping below it, stays text."""
    if name == "disks":
        upper = by_slot(upper)
    elif isinstance(upper, str) and '+"' in upper and (name != "user_data" or isinstance(from_json(lower), dict)):
        upper = from_json(upper)
    return Appender(guest_type).resolved((name,), from_json(lower), upper)


def _layered(guest_type: GuestType, name: str, given: Mapping[str, Any], value: Any) -> Any:
    """Return an option's value with one more of its variables on top."""
    if name in MERGED:  # check before merging, which could hide a typo and loses the name of its variable
        refuse_yaml_typos(value, secret=_OPTIONS[name].get("no_log", False))
        value = _resolved(guest_type, name, given.get(name), value)
    if name == "disks":
        return _merged_disks(given.get(name, {}), value)
    if name in _SETTINGS:
        return _merged_settings(guest_type, given.get(name, {}), _mapping(value))
    if name in MERGED and name in given:
        return _merged_members(name, given[name], value)
    if name == "restore":
        return _mapping(value, f" {TO_RESTORE}")
    return _mapping(value) if name in _NESTED else value


def _is_literal(value: Any) -> bool:
    """Tell whether a value is plain data without a template. Ansible takes far longer to find that out."""
    if isinstance(value, dict):
        return all(map(_is_literal, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return "{" not in value if isinstance(value, str) else value is None or isinstance(value, (int, float))


def _with_own_address(variables: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Return the variables with the host's own ansible_host, or None if they need no correction.

    While a task is delegated, a host without an ansible_host gets that of localhost.
    """
    if variables.get("ansible_host") not in ("localhost", "127.0.0.1"):
        return None
    host = variables["inventory_hostname"]
    return {**variables, "ansible_host": variables["hostvars"][host].get("ansible_host", host)}


def _mapping(value: Any, advice: str = "") -> dict[str, Any]:
    """Return the value as a mapping, or refuse it. JSON text counts, as a survey or `-e key=value` gives only text."""
    try:
        return dict(check_type_dict(value))
    except TypeError:
        raise Refusal(f"must be a mapping of keys to values.{advice}") from None


def _merged(under: Any, over: Any) -> Any:
    """Return `over` merged into `under`, at any depth. A blank value keeps the one below it."""
    if is_blank(over):
        return under
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    # Keep the order of `over`: it shows which value an unquoted comma has split into two keys.
    rest = {key: value for key, value in under.items() if key not in over}
    return {**rest, **{key: _merged(under.get(key), value) for key, value in over.items()}}


def _merged_settings(guest_type: GuestType, under: dict[str, Any], over: dict[str, Any]) -> Any:
    """Merge two layers of settings. Below a mapping, a short form such as `cpu: host` is spelled out first."""
    spelled_out: dict[str, Any] = {}
    for key, lower in under.items():
        record = guest_type.field(key).kind
        is_short = not (isinstance(lower, dict) or is_blank(lower) or lower == ABSENT)
        if is_short and isinstance(over.get(key), dict) and key == "tags":
            with about(key):
                spelled_out[key] = dict.fromkeys(TAGS.split(TAGS.read(lower)), True)
        elif is_short and isinstance(over.get(key), dict) and isinstance(record, Record):
            with about(key):
                spelled_out[key] = record.read_patch(lower)
    return _merged({**under, **spelled_out}, over)


def _merged_members(name: str, under: Any, over: Any) -> Any:
    """Merge two layers of an option. A list of names, JSON text and `true` count as the mappings they stand for."""

    def spelled_out(value: Any) -> Any:
        if name in _BY_NAME and not is_absent(value):
            return by_name(value, Text(), "{name: true}")
        is_json = isinstance(value, str) and value.lstrip().startswith("{")
        return _mapping(value) if is_json else {} if truth(value) else value

    pair = [spelled_out(under), spelled_out(over)]
    if not any(map(is_absent, pair)) and any(isinstance(each, str) and truth(each) is None for each in pair):
        raise Refusal(f"cannot be merged with the other {_PREFIX}{name}, as one is text. Write both as mappings.")
    return _merged(*pair) or over


def _merged_disks(under: dict[str, Any], over: dict[str, Any]) -> Any:
    """Merge two layers of disks.

    An entry that describes a disk replaces one that removes it, or the disk would inherit `state: absent`.
    """

    def is_overruled(slot: str) -> bool:
        lower, upper = under[slot], over.get(slot)
        removes = isinstance(lower, dict) and str(lower.get("state") or "present").strip().lower() != "present"
        return removes and isinstance(upper, dict) and not is_blank(list(upper.values()))

    return _merged({slot: entry for slot, entry in under.items() if not is_overruled(slot)}, over)
