"""Which hosts a playbook is for."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..module_utils._ansible.arguments import plain
from ..module_utils._model.values import is_blank
from .inventory_files import GROUP

ANY_HOST, NO_HOST = "all:localhost", "!all"
STRAYS = "proxmox_strays"  # the group of a host that the playbook destroy adds for a guest without one


def pattern_of(guest_hosts: object, default: str = GROUP) -> str:
    given = plain(guest_hosts)
    if is_blank(given) or given == []:
        return default
    return ",".join(map(str, given)) if isinstance(given, list) else str(given)


def destroy_pattern(guest_hosts: object, groups: Mapping[str, object]) -> str | None:
    """No default: Ansible takes a pattern that names nothing, such as "," or "!web1", to start from all hosts."""
    pattern = STRAYS if groups.get(STRAYS) else pattern_of(guest_hosts, "")
    return pattern if re.search(r"(^|[,:])\s*[^,:!&\s]", re.sub(r"\[.*?\]", "", pattern)) else None
