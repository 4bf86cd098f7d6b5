"""Variables that look meant for the role, and that it would pass over."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from ..module_utils._ansible.jobs import JOBS
from ..module_utils._engine.handle import read_handle
from ..module_utils._model.errors import Refusal, listed
from ..module_utils._model.guest_types import CT, VM, row

_OPTIONS = [f"guest_{name}" for name in JOBS["guest"].spec if name != "guest"]
_OF_PLAYBOOKS = [
    f"guest_{name}"
    for name in [
        "hosts",
        "serial",
        "plan_file",
        "plan_html",
        "approved",
        "approved_only",
        "drift",
        "drift_html",
        "drift_undeclared",
        "drift_allow_pending",
        "drift_strict",
        "drift_ignore",
        "export_dir",
        "export_overwrite",
        "export_node",
        "export_pool",
        "export_tags",
        "export_type",
        "evacuate_strict",
        "evacuation",
        "from",
        "new",
        "result",
    ]
]
_OURS = (*_OPTIONS, *_OF_PLAYBOOKS)
_PRIVATE = re.compile(r"guest_(step(_\w+)?|fleet|from_fleet|census|preview|answers|stray|doctor|facts)")
_SHORTEST = 4  # below that, every word is near another


def refuse_guest_host(extra_vars: Collection[str]) -> None:
    if "guest_host" in extra_vars:
        raise Refusal("guest_host is not read, so every host would be affected. Write guest_hosts, or use --limit.")


def find_slips(variables: Mapping[str, Any]) -> list[str]:
    slips = []
    for name in variables:
        meant, is_setting = _meant(name)
        if not meant or (meant in variables and not is_setting) or _is_used(name, variables):
            continue
        key = name.partition("_")[2]
        advice = f"Write it as {key} in {meant}." if is_setting else f"Did you mean {meant}?"
        slips.append(f"the variable {name} is not read. {advice} If it is your own, give it another name.")
    return sorted(slips)


def heeding_slips(result: dict[str, Any], slips: list[str], host: str) -> dict[str, Any]:
    """guest_plan's result with the slips as warnings, or a failure if the plan holds harm."""
    if not slips:
        return result
    warnings = [*result.get("warnings", ()), *(f"{host}: {slip}" for slip in slips)]
    shown = read_handle(result.get("guest")).shown
    if not (shown and shown.exists and shown.harms):
        return {**result, "warnings": warnings}
    message = f"{host}: {' '.join(slips)} Nothing was changed, as the plan would {listed(shown.harms)}."
    return {"failed": True, "changed": False, "msg": message, "warnings": warnings}


def _is_used(name: str, variables: Mapping[str, Any]) -> bool:
    """As in guest_config: {cores: "{{ guest_cores }}"}."""
    written = " ".join(str(variables[each]) for each in variables if each.partition("__")[0] in _OPTIONS)
    return bool(re.search(rf"\{{[{{%][^}}]*\b{re.escape(name)}\b", written))


@cache
def _meant(name: str) -> tuple[str | None, bool]:
    """The variable of ours that was probably meant, and whether `name` is a key that belongs inside it."""
    stem, _, label = name.partition("__")
    prefix, _, word = stem.lower().replace("-", "_").partition("_")
    if stem in _OURS or _PRIVATE.fullmatch(stem) or not word:
        return None, False
    labelled = f"__{label}" if label else ""
    if prefix != "guest":
        return (f"guest_{word}{labelled}" if _is_near(prefix, "guest") and f"guest_{word}" in _OURS else None), False
    for guest_type in (VM, CT):
        if guest_type.is_slot(word) or row(guest_type.settings, word):
            return "guest_disks" if guest_type.is_slot(word) else "guest_config", True
    near = [ours for ours in _OURS if _is_near(word, ours.partition("_")[2])]
    if near:
        return difflib.get_close_matches(stem.lower(), near, n=1, cutoff=0)[0] + labelled, False
    merged = re.fullmatch(r"(config|extra_config|disks)_(\w+)", word)
    return (f"guest_{merged[1]}__{merged[2]}" if merged else None), False


def _is_near(one: str, other: str) -> bool:
    """But for a letter or two, or with two of them swapped."""
    if one == other or max(len(one), len(other)) < _SHORTEST:
        return one == other
    differing = [pair for pair in zip(one, other) if pair[0] != pair[1]]
    mistyped = len(one) == len(other) and (
        len(differing) == 1 or (len(differing) == 2 and sorted(one) == sorted(other))
    )
    return mistyped or difflib.SequenceMatcher(None, one, other).ratio() >= 0.82
