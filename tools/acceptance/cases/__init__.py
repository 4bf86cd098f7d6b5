"""The cases by name, in the order in which they run. Each public function of these modules is one."""

from __future__ import annotations

from types import ModuleType

from ..suite import Case
from . import core, fleet, making, moving, protection, refusals, settings


def _cases_in(*modules: ModuleType) -> dict[str, Case]:
    return {
        name.replace("_", "-"): value
        for module in modules
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    }


CORE = _cases_in(core)
CASES = _cases_in(core, making, settings, moving, protection, refusals, fleet)
