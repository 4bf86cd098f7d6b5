"""Refuses the variables that begin with `guest_` and that nothing reads."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, TemplateSyntaxError

from ...module_utils._ansible.definitions import MODULES
from ...module_utils._model.errors import Refusal
from ...module_utils._model.guest_types import CT, VM, row
from .variables import MERGED

OWN = "guest_own_variables"

_PREFIX = "guest_"
_PLAYBOOK_INPUTS = """
    hosts after serial pre_tasks post_tasks plan_file plan_html plan_markdown plan_fail_on approved approved_only
    drift_html drift_markdown drift_metrics drift_undeclared drift_allow_pending drift_strict drift_ignore
    export_dir export_overwrite export_node export_pool export_tags export_type
    cluster prune inventory_source
    from evacuate_strict
"""
# The variables that our own tasks set, and the artifacts that a workflow passes on as extra vars.
_OUTPUTS = """
    result facts fleet step turn
    drift doctor evacuation new applied
"""
_INPUTS = {_PREFIX + name for name in (*MODULES["guest"].spec, *_PLAYBOOK_INPUTS.split()) if name != "guest"} | {OWN}
_KNOWN = _INPUTS | {_PREFIX + name for name in _OUTPUTS.split()}
_LABELLED = (*(f"{_PREFIX}{name}__" for name in (*MERGED, "cluster")), f"{OWN}__")
_KNOWN_STARTS = (*_LABELLED, "guest_approved__", "guest_step_")
# These are as large as the inventory, and hold no template of this host's.
_LARGE_MAGIC_VARIABLES = re.compile(r"hostvars|vars|groups|play_hosts|ansible_play_\w+|ansible_facts")
_SYNONYMS = {"guest_status": "guest_state", "guest_id": "guest_vmid", "guest_template": "guest_clone"}
_JINJA = Environment(autoescape=True)


def refuse_unknown(variables: Mapping[str, Any]) -> None:
    """Raise one Refusal, with a line for each of a host's `guest_` variables that is neither ours nor the user's.

    The user's are those in guest_own_variables, registered results, and those that a declaration uses in a template.
    `variables` are as written, not templated.
    """
    unknown = {name for name in variables if _is_unknown(name) and not _is_registered(variables[name])}
    users = _users_names(variables)
    while unknown and (name := next(users, None)):
        unknown.discard(name)
    if unknown:
        raise Refusal("\n".join(map(_unknown_message, sorted(unknown))))


def is_input(name: str) -> bool:
    """Tell whether the role or a playbook reads a variable of that name."""
    return name in _INPUTS or name.startswith(_LABELLED)


def _is_unknown(name: str) -> bool:
    if not name.startswith(_PREFIX) or name in _KNOWN:
        return False
    return name.endswith("+") or not name.startswith(_KNOWN_STARTS)


def _is_registered(value: object) -> bool:
    return isinstance(value, Mapping) and isinstance(value.get("changed"), bool)


def _users_names(variables: Mapping[str, Any]) -> Iterator[str]:
    """Yield the names in guest_own_variables, then those in the templates of our variables and of what these use."""
    inputs = [name for name in variables if is_input(name)]
    for text in _texts([variables[name] for name in inputs if name.startswith(OWN)]):
        yield from re.findall(r"\w+", text)
    if variables.get("ansible_loop_var"):
        yield variables["ansible_loop_var"]
    seen = set(inputs)
    folders = (*map(variables.get, ("playbook_dir", "inventory_dir")), *variables.get("ansible_parent_role_paths", ()))
    for name in inputs:  # the loop appends to this list
        for used in (word for text in _texts(variables[name]) if "{" in text for word in _words_in(text, folders)):
            yield used
            if used not in seen and used in variables and not _LARGE_MAGIC_VARIABLES.fullmatch(used):
                seen.add(used)
                inputs.append(used)


def _texts(value: object) -> Iterator[str]:
    """Yield each string in a value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


@lru_cache(maxsize=1024)
def _words_in(text: str, folders: tuple[str | None, ...]) -> list[str]:
    """Return the names in a text's expressions, and their strings too, as in lookup('vars', 'guest_cores').

    Those of the files that it renders with lookup('template', ...) count as well.
    """
    words, texts = [], [text]
    seen: set[Path] = set()
    for each in texts:  # the loop appends to this list
        tokens = _tokens(each)
        words += [word for token in tokens for word in re.findall(r"\w+", token)]
        if {"template", "ansible.builtin.template", "include"}.intersection(tokens):
            files = {file for token in tokens for file in _files_named(token, folders)} - seen
            texts += [file.read_text(errors="replace") for file in files]
            seen |= files
    return words


def _tokens(text: str) -> list[str]:
    try:
        return [token.strip("'\"") for _line, kind, token in _JINJA.lex(text) if kind in ("name", "string")]
    except TemplateSyntaxError:  # the code that reads the variable reports the error
        return []


def _files_named(path: str, folders: Iterable[str | None]) -> list[Path]:
    """Return the files that a path may mean, also if an expression puts a folder before it."""
    places = [Path(folder, inner, path.lstrip("/")) for folder in folders if folder for inner in ("", "templates")]
    return [file for file in (Path(path), *places) if os.path.isfile(file) and os.access(file, os.R_OK)]


@lru_cache(maxsize=1024)
def _unknown_message(name: str) -> str:
    return f"{name}: nothing reads this variable.{_advice(name)} If it is your own, list it in {OWN}."


def _advice(name: str) -> str:
    """Return a sentence that suggests what was meant, or empty text."""
    stem, _, label = name.partition("__")
    word = stem[len(_PREFIX) :].lower()
    if name == "guest_host":
        return " Every host would be affected: write guest_hosts, or use --limit."
    if name.endswith("+"):
        return " A + goes behind the key of a list inside a variable, not behind its name."
    if stem in _KNOWN:
        return f" {stem} takes no label."
    if VM.is_slot(word) or CT.is_slot(word):
        return f" Write it as {word} in guest_disks."
    if _PREFIX + word not in {*_INPUTS, *_SYNONYMS} and (row(VM.settings, word) or row(CT.settings, word)):
        return f" Write it as {word} in guest_config."
    close = difflib.get_close_matches(word, sorted(each[len(_PREFIX) :] for each in _INPUTS), n=1, cutoff=0.75)
    meant = _SYNONYMS.get(stem) or next((_PREFIX + each for each in close), None)
    if meant:
        return f" Did you mean {meant}{'__' + label if label and meant + '__' in _LABELLED else ''}?"
    start = next((each for each in _LABELLED if name.startswith(each[:-1])), None)
    return f" Did you mean {start}{name[len(start) - 1 :]}?" if start else ""
