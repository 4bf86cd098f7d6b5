"""Gives the collection's own code Python's bytecode cache, as its plugins have.

Ansible's loader would compile all of it anew on each start, which is a fifth of a short run.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

_OURS = (f"{__name__}.module_utils.", f"{__name__}.plugin_utils.")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Folders are left to Ansible."""
        if not (path and name.startswith(_OURS)):
            return None
        file = os.path.join(next(iter(path)), f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, file) if os.path.isfile(file) else None


sys.meta_path.insert(0, _Finder)
