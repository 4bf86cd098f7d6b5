"""Reads the extra vars of an AWX job as they were given.

AWX writes each text, also a key, as `!unsafe '010'`. From 2.19 on, ansible-core ignores those quotes and makes that the
number 8, `'on'` true and `''` null. The text cannot be told from the result, so it is read again from the file.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.yaml import SafeLoader

_TAG = "!unsafe"
_OUR_PREFIXES = ("guest_", "new_guest_")


class _Loader(SafeLoader):
    """A YAML loader that reads a value tagged !unsafe as text."""


_Loader.add_constructor(_TAG, SafeLoader.construct_yaml_str)


def as_given(sources: Sequence[str]) -> dict[str, Any]:
    """Return those of the collection's variables that AWX has marked in its file, with each text as text.

    `sources` are the values of the option -e. AWX's file is the last, so these variables beat all others.
    """
    is_from_awx = sources and sources[-1].startswith("@") and sources[-1].endswith("env/extravars")
    return dict(_marked_variables(sources[-1][1:])) if is_from_awx else {}


@cache
def _marked_variables(path: str) -> dict[str, Any]:
    loader = _Loader(Path(path).read_text(encoding="utf-8"))
    document = loader.get_single_node()
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    ours = [(key.value, value) for key, value in pairs if key.tag == _TAG and key.value.startswith(_OUR_PREFIXES)]
    return {name: loader.construct_object(value, deep=True) for name, value in ours}
