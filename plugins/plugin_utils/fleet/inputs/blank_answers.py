"""Ignores blank extra vars. A survey's blank answer means "not given", so it must not hide the inventory's value."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ....module_utils._ansible.arguments import plain
from ....module_utils._model.values import is_blank
from ...ansible_internals import Action, Variables
from .settings import NEVER_BLANK


def drop_blank_answers(action: Action, variables: dict[str, Any]) -> dict[str, Any]:
    """Drop the task's blank `guest_` extra vars, except NEVER_BLANK, and return its variables without them."""
    extra_vars = action.extra_vars
    ours = [name for name in extra_vars if name.startswith("guest_") and name not in NEVER_BLANK]
    blank = [name for name in ours if _is_blank(action, extra_vars[name], variables)]
    if not blank:
        return variables
    for name in blank:
        del extra_vars[name]
    uncovered = action.variables_of(variables["inventory_hostname"], variables)
    kept = {name: value for name, value in variables.items() if name not in blank}
    return {**kept, **{name: uncovered[name] for name in blank if name in uncovered}}


def _is_blank(action: Action, value: Any, variables: Variables) -> bool:
    is_template = isinstance(value, str) and "{" in value
    try:
        return is_blank(plain(action.template(value, variables)) if is_template else value)
    except AnsibleError:  # the code that reads the variable reports the error
        return False
