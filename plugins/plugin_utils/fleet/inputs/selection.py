"""Decides which hosts a playbook is for, and refuses a selection that is ambiguous."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from itertools import chain
from pathlib import Path

from ansible.inventory.manager import split_host_pattern

from ....module_utils._model.errors import Refusal, suggestion
from ....module_utils._model.values import excerpt, is_blank
from ...inventory.observed_hosts import GROUP

ANY_HOST, NO_HOST = "all:localhost", "!all"
STRAYS = "proxmox_strays"  # the group of a host that the playbook destroy adds for a guest without one
NAMING = ("guest_hosts", "guest_name", "guest_vmid")

Given = Mapping[str, object]  # those of NAMING that the run sets, as extra vars or on its import_playbook
Groups = Mapping[str, Collection[str]]

_NO_DEFAULT = (
    "destroy has no default. Name the hosts to destroy, as in -e guest_hosts=web1,web2; or a guest that the inventory "
    "no longer has, as in -e guest_name=web1 -e guest_vmid=120. An inventory cannot set them: give it as an extra var."
)


def select(given: Given, groups: Groups, matches: Callable[[str], Collection[str]], destroys: bool) -> str:
    """Return the pattern of the run's hosts. Refuse one that matches none, unless guest_hosts is an empty list."""
    if given.get("guest_hosts") == []:
        return NO_HOST
    pattern = _to_destroy(given, groups) if destroys else pattern_of(given.get("guest_hosts", GROUP))
    known = {*groups, *groups["all"], "localhost"}
    for name in _plain_names(pattern) if "guest_hosts" in given else ():
        if name not in known:
            raise Refusal(
                f"guest_hosts: {excerpt(name)} selects no host, as the inventory has no such host or group."
                f"{suggestion(name, known) if len(known) < 5000 else ''} If that is expected, write it as {name}*."
            )
    if not matches(pattern):
        raise Refusal(f"The inventory has no host in {pattern}. Check it, and guest_hosts.")
    return pattern


def pattern_of(guest_hosts: object, group: str = GROUP) -> str:
    """Return guest_hosts as one pattern. A value that only narrows, such as !db, starts from the group."""
    terms = _terms(guest_hosts)
    if not terms:
        raise Refusal(f"guest_hosts is blank. Leave it out for all of {GROUP}, or give an empty list for no host.")
    return ",".join(terms if _names_hosts(terms) else [group, *terms])


def stray_name(given: Given, groups: Groups, undeclared: Collection[str] = ()) -> str | None:
    """Return the name of a guest that the run gives by name and vmid, or None if a host or group has that name.

    The hosts in `undeclared` do not count as having a name.
    """
    hosts, name, vmid = (str(given.get(each) or "").strip() for each in NAMING)
    name = name or hosts
    if not (vmid and hosts in ("", name) and re.fullmatch(r"[A-Za-z0-9.-]+", name)):
        return None
    taken = {*groups, *groups["all"], "localhost"} - {*undeclared, *groups.get(STRAYS, ())}
    return None if name.lower() in map(str.lower, taken) else name


def _to_destroy(given: Given, groups: Groups) -> str:
    """Return the pattern for the playbook destroy, which has no default."""
    stray, terms = stray_name(given, groups), _terms(given.get("guest_hosts"))
    if stray and stray in groups.get(STRAYS, ()):
        return stray
    if _names_hosts(terms):
        return ",".join(terms)
    name = str(given.get("guest_name") or "")
    if name.lower() in map(str.lower, groups["all"]):
        raise Refusal(
            f"The inventory still has the host {name}. To destroy its guest, give only -e guest_hosts={name}."
        )
    raise Refusal(_NO_DEFAULT)


def _terms(guest_hosts: object) -> list[str]:
    entries = guest_hosts if isinstance(guest_hosts, list) else [guest_hosts]
    if any(isinstance(entry, (Mapping, list, bool)) for entry in entries):
        raise Refusal(f"guest_hosts: {excerpt(guest_hosts)} is not a pattern, or a list of hosts and groups.")
    return list(split_host_pattern([str(entry) for entry in entries if not is_blank(entry)]))


def _names_hosts(terms: list[str]) -> bool:
    """Return whether any term adds hosts. If all terms only narrow, Ansible starts from the group all."""
    return any(not term.startswith(("!", "&")) for term in terms)


def _plain_names(pattern: str) -> list[str]:
    """Return the terms of a pattern that are names of hosts or groups, and not wildcards or regular expressions."""
    names = (re.sub(r"\[[-\d:]+\]$", "", term.lstrip("!&")) for term in split_host_pattern(pattern))
    return [name for name in names if not re.search(r"^~|[*?\[]", name)]


def limit_pattern(limit: str) -> str:
    """Return the value of --limit with each `@FILE` replaced by the hosts in that file."""
    parts = (Path(each[1:]).read_text().split() if each[0] == "@" else [each] for each in split_host_pattern(limit))
    return ",".join(chain.from_iterable(parts))
