"""Reads the settings of a whole run. Each may be set anywhere, as long as all hosts of the run see the same value."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._ansible.arguments import plain
from ....module_utils._model.errors import Refusal, about, suggestion
from ....module_utils._model.values import FLAG, NODE, excerpt, is_blank
from ...masking import template_error_text

APPROVAL = ("guest_plan_file", "guest_approved", "guest_approved_only")
NEVER_BLANK = ("guest_hosts", "guest_plan_file", "guest_approved")  # blank would widen the run, or skip its approval

Given = dict[str, Any]

_SLICE = "guest_approved__"  # the start of the name of each job slice's part of the plan


@dataclass(frozen=True)
class Settings:
    """The validated settings of a run. `_READERS` maps the variables to these fields."""

    serial: tuple[str, ...] = ()  # the sizes of the batches of a rolling run
    plan_file: Path | None = None
    plan_html: Path | None = None
    plan_markdown: Path | None = None
    plan_fail_on: str | None = None
    approved: tuple[tuple[str, Any], ...] = ()  # each variable that holds a part of the plan, with its value
    approved_only: bool = False
    restores: bool = False  # the playbook is restore, whose saved plans no other playbook may apply
    source_node: str | None = None
    evacuate_strict: bool | None = None  # if None, only an undeclared guest that is running fails the run
    drift_undeclared: str = "report"
    drift_html: Path | None = None
    drift_markdown: Path | None = None
    drift_metrics: Path | None = None


def given_settings(names: Collection[str], variables: Mapping[str, Any], template: Callable[[Any], Any]) -> Given:
    """Return those of the named variables that one host has, templated.

    An approved plan is not templated, as its text may quote a template.
    """
    slices = [name for name in variables if name.startswith(_SLICE)] if "guest_approved" in names else []
    given = {name: variables[name] for name in (*names, *slices) if name in variables}
    for name, value in given.items():
        is_template = isinstance(value, str) and value.lstrip().startswith(("{{", "{%"))
        if is_template or name not in ("guest_approved", *slices):
            try:
                given[name] = plain(template(value))
            except AnsibleError as error:
                raise Refusal(f"{name}: {template_error_text(error)}") from None
    return given


def read_settings(by_host: Mapping[str, Given]) -> Settings:
    """Return the settings that all hosts agree on. Refuse an invalid one, or one that differs between hosts."""
    (first, given), *others = by_host.items()
    values = _values(given)
    for host, own in ((host, _values(each)) for host, each in others if each != given):
        for name, field in {"guest_approved": "approved", **{name: each[0] for name, each in _READERS.items()}}.items():
            if own.get(field) != values.get(field):
                raise Refusal(
                    f"{name} differs between hosts, as between {first} and {host}, but it is a setting of the whole "
                    f"run. Give it as an extra var, or for all hosts alike."
                )
    return _with_distinct_files(Settings(**values))


def _with_distinct_files(settings: Settings) -> Settings:
    """Refuse two variables that name one file, as one report would replace the other."""
    names: dict[Path, str] = {}
    for name, (field, read) in _READERS.items():
        path = getattr(settings, field)
        if read is _path and path and names.setdefault(path.resolve(), name) != name:
            raise Refusal(f"{names[path.resolve()]} and {name} are both {path}. Give each a file of its own.")
    return settings


def readable_settings(names: Collection[str], variables: Mapping[str, Any], template: Callable[[Any], Any]) -> Settings:
    """Return those of one host's settings that are valid, so that even a refused run knows its files."""
    values = {}
    for name in names:
        with suppress(Refusal):
            values.update(_values(given_settings([name], variables, template)))
    return Settings(**values)


def _values(given: Given) -> dict[str, Any]:
    """Return the fields of Settings that differ from their defaults."""
    values = {}
    for name, value in given.items():
        if name in NEVER_BLANK and is_blank(value):
            raise Refusal(f"{name} is blank, as from a variable that is not set. Give it a value, or leave it out.")
        if name in _READERS and not is_blank(value):
            field, read = _READERS[name]
            with about(name):
                values[field] = read(value)
    parts = [name for name in given if name == "guest_approved" or name.startswith(_SLICE)]
    values["approved"] = tuple((name, given[name]) for name in sorted(parts, key=lambda name: (len(name), name)))
    return {field: value for field, value in values.items() if value != getattr(Settings, field)}


def is_on(given: object) -> bool:
    """Return whether a yes-or-no variable is on. A blank one is off, and any other value raises a Refusal."""
    return not is_blank(given) and FLAG.read(given) == "1"


def _serial(given: object) -> tuple[str, ...]:
    sizes = [str(each or "").strip() for each in (given if isinstance(given, list) else [given])]
    if not all(re.fullmatch(r"0?|[1-9]\d*%?", size) for size in sizes):
        raise Refusal(f"{excerpt(given)} must be a number or a percentage, or a list of them, as in guest_serial=2.")
    return tuple(size for size in sizes if size not in ("", "0"))


def _path(given: object) -> Path:
    if not isinstance(given, str):
        raise Refusal(f"{excerpt(given)} is not the path of a file.")
    return Path(given.strip()).expanduser()


def _node(given: object) -> str:
    if isinstance(given, (list, dict)) or "," in str(given):
        raise Refusal(f"{excerpt(given)} is not the name of one node. Empty one node in each run.")
    return NODE.read(given)


def _one_of(*words: str) -> Callable[[object], str]:
    def read(given: object) -> str:
        word = str(given).strip().lower()
        if word not in words:
            raise Refusal(f"{excerpt(given)} must be {', '.join(words[:-1])} or {words[-1]}.{suggestion(word, words)}")
        return word

    return read


_READERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "guest_serial": ("serial", _serial),
    "guest_plan_file": ("plan_file", _path),
    "guest_plan_html": ("plan_html", _path),
    "guest_plan_markdown": ("plan_markdown", _path),
    "guest_plan_fail_on": ("plan_fail_on", _one_of("changes", "harm", "data_loss")),
    "guest_approved_only": ("approved_only", is_on),
    "guest_from": ("source_node", _node),
    "guest_evacuate_strict": ("evacuate_strict", is_on),
    "guest_drift_undeclared": ("drift_undeclared", _one_of("report", "fail", "ignore")),
    "guest_drift_html": ("drift_html", _path),
    "guest_drift_markdown": ("drift_markdown", _path),
    "guest_drift_metrics": ("drift_metrics", _path),
}
