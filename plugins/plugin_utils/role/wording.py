"""Rewords a module's message for people who wrote role variables: `guest_force_stop` for the option `force_stop`.

Messages are written once, in option names. A word counts as an option where a message uses it as one:

- as the subject, which opens a line: `vmid: ...`, `disks.scsi1: ...`, or a bare slot or setting such as `scsi1: ...`;
- with a value, as advice gives it: `set restart: if_pending`, `Declare pool: shop`;
- by a name that is no English word: `shutdown_timeout`;
- alone after a word that introduces it: `Give vmid or name.`, `goes in config.`

The aside `(or use the module NAME)` is for people who call modules, and is dropped.
Text in quotes or braces, and what Proxmox or cloud-init said, is someone else's and stays as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._ansible.definitions import MODULES
from ...module_utils._model.guest_types import CT, VM, row

_OPTIONS = [name for name in MODULES["guest"].spec if name != "guest"]
# The options that only one of clone, create and restore has, by the variable that holds them.
_NESTED = {
    **dict.fromkeys(("source", "full"), "clone"),
    **dict.fromkeys(("ostemplate", "url"), "create"),
    **dict.fromkeys(("backup", "backup_storage", "unique"), "restore"),
}


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(words)})"


_OPTION = _any_of(_OPTIONS)
_START = r"(?<![^\s(])"
_END = r"(?![\w/=-]|\.\w)"
_VERB = _any_of(["[Ss]et", "[Dd]eclare", "[Aa]pply", "[Gg]ive", "[Uu]se", "[Aa]dd", "[Ww]ith", "[Ww]ithout", "or"])
_LITERAL = _any_of(["true", "false", "absent", "never", "always", r"if_\w+", "vm", "ct", "rollback"]) + r"\b"
_POWER = _any_of(["started", "stopped", "paused", "hibernated", "template"]) + r"\b"
_OF_RESTORE = r"backup_storage|backup(?=:\ (?:latest|\S+:backup/))"  # a disk has an option backup too
_NOUN = _any_of(["vmid", "config", "disks", "clone", "create", "restore", "build", "cipassword"])

_LEAD = re.compile(r"(?:\S+: )?(?:vm|ct|guest) [^\s:]+(?: \(\d+\))?: |(?P<module>steady\.proxmox\.\w+: )|")
_SUBJECT = re.compile(r"(?P<key>[a-z][\w-]*)(?:\.\S+)?(?=: |, rule | \((?:or|for) )")
_FOREIGN = r"""
    (?<![\w)])'(?:\\.|[^'\\])*(?:'|\.\.\.$) | (?<!\w)"(?:\\.|[^"\\])*" | \{[^{}]*\}
    | (?:Proxmox\ said|End\ of\ the\ task's\ log|cloud-init\ failed):\ .*?(?:\.\ (?=[A-Z])|$)
"""
_MENTION = re.compile(
    rf"""(?P<foreign>{_FOREIGN})
    | \ \(or\ use\ the\ (?:module\ \w+|\w+\ modules)\)
    | {_START}(?:vm|ct)_(?P<module>config|disks|clone|create){_END}
    | state:\ (?P<state>\w+)\ of\ (?:the\ module\ )?guest_state
    | (?P<before>{_START}{_VERB}\ )(?P<advised>(?!state){_OPTION}|protection|full|unique|{_OF_RESTORE})(?=:\ )
    | (?P<give>{_START}(?:{_VERB}|in|to|from|place\ of|[Cc]orrect)\ )(?:the\ option\ |its\ )?(?P<noun>{_NOUN})
      (?:\ or\ (?P<other>name))?(?=[.,;:](?:\ |$)|\ or\ |\ \(or\ |\ in\ place\ of\ |$)
    | {_START}(?:the\ option\ )(?P<named>{_OPTION}){_END}
    | {_START}(?P<option>
        {_any_of(name for name in _OPTIONS if "_" in name)}{_END}
        | (?!state){_OPTION}(?=:\ {_LITERAL}) | state(?=:\ {_POWER}) | vmid(?=:\ \d)
        | (?<=option:\ ){_OPTION}{_END}
    )""",
    re.VERBOSE,
)


def in_role_terms(message: str) -> str:
    """Return the message with the role's variables in place of the modules' options. A second call changes nothing."""
    return "\n".join(map(_reworded_line, message.split("\n")))


def _reworded_line(line: str) -> str:
    lead = _LEAD.match(line)
    assert lead  # the pattern matches the empty text too
    rest = line[lead.end() :]
    subject = _SUBJECT.match(rest)
    head = _variable(subject["key"]) + subject[0][len(subject["key"]) :] if subject else ""
    tail = rest[subject.end() :] if subject else rest
    return ("" if lead["module"] else lead[0]) + head + _MENTION.sub(_replacement, tail)


def _replacement(mention: re.Match[str]) -> str:
    """Return the text that replaces one match of _MENTION."""
    if mention["foreign"]:
        return mention[0]
    if mention["state"]:
        return f"guest_state: {mention['state']}"
    names = [mention[group] for group in ("module", "advised", "noun", "other", "named", "option")]
    return (mention["before"] or mention["give"] or "") + " or ".join(map(_variable, filter(None, names)))


def _variable(key: str) -> str:
    """Return the path under which the role's variables declare an option, a slot or a setting; else the key itself."""
    if key in _OPTIONS:
        return f"guest_{key}"
    if key in _NESTED:
        return f"guest_{_NESTED[key]}.{key}"
    if key == "cloudinit" or VM.is_slot(key) or CT.is_slot(key):
        return f"guest_disks.{key}"
    return f"guest_config.{key}" if row(VM.settings, key) or row(CT.settings, key) else key
