"""Which hosts a playbook is for."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

from ..module_utils._ansible.arguments import plain
from ..module_utils._model.values import is_blank
from .inventory_files import GROUP

ANY_HOST, NO_HOST = "all:localhost", "!all"
STRAYS = "proxmox_strays"  # the group of a host that the playbook destroy adds for a guest without one

Setting = Callable[[str], object]  # a variable of the run, by name


def pattern_of(guest_hosts: object, default: str = GROUP) -> str:
    given = plain(guest_hosts)
    if is_blank(given) or given == []:
        return default
    return ",".join(map(str, given)) if isinstance(given, list) else str(given)


def stray_name(setting: Setting) -> str | None:
    """The name of a guest that the run's variables give by name and vmid, and so need no host for."""
    hosts, name, vmid = (str(plain(setting(f"guest_{each}")) or "").strip() for each in ("hosts", "name", "vmid"))
    name = name or hosts
    return name if vmid and hosts in ("", name) and re.fullmatch(r"[A-Za-z0-9.-]+", name) else None


def destroy_pattern(setting: Setting, groups: Mapping[str, Collection[str]]) -> str | None:
    """No default: Ansible takes a pattern that names nothing, such as "," or "!web1", to start from all hosts."""
    stray = stray_name(setting)
    pattern = stray if stray and stray in groups.get(STRAYS, ()) else pattern_of(setting("guest_hosts"), "")
    return pattern if re.search(r"(^|[,:])\s*[^,:!&\s]", re.sub(r"\[.*?\]", "", pattern)) else None
