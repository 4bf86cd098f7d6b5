"""Read access to AWX's API, through the lookup of the collection awx.awx."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader

from ...module_utils._model.errors import Refusal
from .site import PREFIX, TOKEN

Object = dict[str, Any]
Query = Callable[[str, Mapping[str, Any]], list[Any]]


def query(host: str, endpoint: str, filters: Mapping[str, Any]) -> list[Any]:
    """Return the objects that the endpoint lists, or its one answer. With the filter `page`, return only that page."""
    lookup = lookup_loader.get("awx.awx.controller_api")
    if lookup is None:
        raise Refusal("The collection awx.awx is not installed. Run: ansible-galaxy collection install awx.awx")
    try:
        return list(lookup.run([endpoint], host=host, query_params=dict(filters), return_all="page" not in filters))
    except AnsibleError as error:
        raise Refusal(f"AWX at {host} could not be read. Check {PREFIX}awx_host and {TOKEN}. {error}") from None
