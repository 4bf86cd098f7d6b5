"""Parses the options `config` and `extra_config` into one `Setting` for each key."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...._model.descriptions import keeping_marks
from ...._model.errors import Refusal, Refusals, about, one_line, suggestion, under, warn_about_input
from ...._model.guest_types import CT, VM, GuestType, family, natural, row, spans
from ...._model.mappings import comma_advice, unknown_key, value_split_at_commas
from ...._model.records import UNKNOWN, Field, Patch, Record, may_be_newer
from ...._model.special_values import TAGS
from ...._model.values import ABSENT, FLAG, Flag, Joined, is_blank, spellings, truth

_SYNONYMS = {
    "bootorder": "boot",
    "startonboot": "onboot",
    "startatnodeboot": "onboot",
    "onboot": "onboot",
    "notes": "description",
    "ram": "memory",
    "cpus": "cores",
    "cputype": "cpu",
    "nameservers": "nameserver",
    "dns": "nameserver",
    "searchdomains": "searchdomain",
    "sshkey": "sshkeys",
    "net": "net0",
    "netif": "net0",
    "network": "net0",
    "ipconfig": "ipconfig0",
    "name": "hostname",
    "hostname": "name",
}
_USE_DISKS = "Declare it in disks"
_REQUEST_PARAMETER = "is a parameter of the request, not a setting. To remove a key, write it as absent."
_CREATE_ONLY = "can only be given when a container is created, to ct_create."
REFUSED = {
    "lock": "is Proxmox's own. Clear a stuck lock with qm unlock or pct unlock.",
    "template": "is not set directly. Use state: template of guest_state.",
    "smp": "is an old name that can drop cores. Use sockets and cores.",
    "cdrom": f"is a disk. {_USE_DISKS}, as ide2: {{iso: ...}}.",
    "cloudinit": f"is a disk. {_USE_DISKS}.",
    "cipassword": "is a secret, so it is a VM's own option: cipassword.",
    "pool": "is not a setting. Give it as the option pool (or use the module guest_placement).",
    "node": "is not a setting. Give it as the option node (or use the module guest_placement).",
    "vmid": "is not a setting. Give it as the option vmid.",
    "lxc": "raw lxc.* lines cannot be written through Proxmox's API. Put them into the template.",
    **dict.fromkeys(("password", "ssh-public-keys", "ostemplate"), _CREATE_ONLY),
    **dict.fromkeys(("delete", "revert", "force", "digest", "skiplock", "background_delay"), _REQUEST_PARAMETER),
}


@dataclass(frozen=True)
class Setting:
    """The declaration of one key: a value (`text`), some sub-options (`patch`), or, with neither, its removal."""

    key: str
    field: Field
    text: str | None = None
    patch: Patch | None = None
    whole: bool = False  # the patch stands for the whole value
    members: bool = False  # the patch names items of a list, such as tags, and leaves the others alone

    def applied_to(self, found: str | None) -> str | None:
        """Return the value that the key should have, given the value it has. None means that it is removed."""
        record = self.field.kind
        if self.key == "description":
            return keeping_marks(found, self.text)
        if self.members and self.patch and isinstance(record, Joined):
            return _with_members(record, found, self.patch)
        if self.patch is None or not isinstance(record, Record):
            return self.text
        if not found and self.patch and not any(self.patch.values()):
            return None
        parts = record.parse(found)
        patched = record.patched(parts, self.patch, self.whole)
        if found and patched == parts:
            return found
        if not patched and not record.device:
            return None
        if record is CT.record("net0"):
            patched.setdefault("name", self.key.replace("net", "eth"))
        return record.print(record.completed(patched))


@dataclass(frozen=True)
class Variables(Setting):
    """A container's `env`, declared as a mapping. `text` has the variables to set, and `patch` those to remove."""

    def applied_to(self, found: str | None) -> str | None:
        entries = [entry for text in (found, self.text) for entry in (text or "").split("\0") if entry]
        by_name = {entry.partition("=")[0]: entry for entry in entries}
        return "\0".join(entry for name, entry in by_name.items() if name not in (self.patch or ())) or None


def _with_members(kind: Joined, found: str | None, patch: Patch) -> str | None:
    """Return the list with the patch's items added or removed, ignoring case as Proxmox does by default."""
    wanted = {name.lower(): text for name, text in patch.items()}
    kept = [item for item in kind.split(found or "") if wanted.get(item.lower(), item)]
    added = [text for name, text in wanted.items() if text and name not in map(str.lower, kept)]
    return kind.separator.join([*kept, *added]) or None


def read_settings(guest_type: GuestType, config: object, extra: object = None) -> tuple[Setting, ...]:
    """Parse `config` and `extra_config` into settings, sorted by key. Raise one refusal that lists every error."""
    settings: dict[str, Setting] = {}
    with Refusals() as refusals:
        for option, given, lenient in (("config", config, False), ("extra_config", extra, True)):
            if is_blank(given):
                continue
            if not isinstance(given, Mapping):
                raise Refusal(f"{option}: must be a mapping of keys to values.")
            for spelled, value in given.items():
                key = _known_spelling(guest_type, str(spelled).strip())
                if is_blank(value):
                    with refusals.apart(), under(option, [key]):
                        _check_blank(guest_type, given, spelled, key, lenient)
                    continue
                with refusals.apart(f"{option}.{key}"):
                    setting = _read_setting(guest_type, key, value, lenient)
                    if setting and settings.setdefault(key, setting) is not setting:
                        raise Refusal("is given twice. Keep one.")
    return tuple(settings[key] for key in sorted(settings, key=natural))


def _known_spelling(guest_type: GuestType, key: str) -> str:
    return next((each for each in spellings(key) if row(guest_type.settings, each) or each in REFUSED), key)


def _check_blank(guest_type: GuestType, given: Mapping, spelled: str, key: str, lenient: bool) -> None:
    """Check a key without a value. It counts as not declared, unless it looks like a typo."""
    if key == "cipassword" and guest_type is VM:
        return
    # One mapping may serve VMs and containers, with empty strings for the other's keys. A typo gives null instead.
    other = CT if guest_type is VM else VM
    if given[spelled] is not None and (row(other.settings, key) or key == "cipassword"):
        return
    try:
        field = _field(guest_type, key, lenient)
    except Refusal as refusal:
        raise unknown_key(given, spelled, f"{one_line(key)}: {refusal}") from None
    split_value = value_split_at_commas(given, spelled)
    # A word after a comma may happen to be a key too, as in {hotplug: disk,memory}.
    if (
        split_value
        and split_value[0] != "env"
        and (field is UNKNOWN or isinstance(guest_type.field(split_value[0]).kind, Joined))
    ):
        warn_about_input(f"{key} has no value. {comma_advice(*split_value)}")


def _read_setting(guest_type: GuestType, key: str, value: object, lenient: bool) -> Setting | None:
    if key == "cipassword" and value == ABSENT and guest_type is VM:
        return Setting(key, UNKNOWN)
    field = _field(guest_type, key, lenient)
    if value == ABSENT:
        return Setting(key, field)
    try:
        return _read_value(key, field, value, lenient=False)
    except Refusal:
        # These three are always strict: memory is used in calculations, and env and sshkeys may hold secrets.
        if not lenient or not may_be_newer(field.kind, value) or key in ("memory", "env", "sshkeys"):
            raise
    return _read_value(key, field, value, lenient=True)


def _read_value(key: str, field: Field, value: object, lenient: bool) -> Setting | None:
    kind = field.kind
    if key == "tags" and isinstance(value, Mapping):
        return _read_tags(field, value)
    if key == "env" and isinstance(value, Mapping):
        removed: Patch = {str(name): None for name, each in value.items() if each == ABSENT}
        entries = kind.read({name: each for name, each in value.items() if each != ABSENT})
        return Variables(key, field, entries or None, removed, members=True) if value else None
    if not isinstance(kind, Record):
        text = (UNKNOWN.kind if lenient else kind).read(value)
        # Proxmox prints 0 as the default of vcpus, but takes it only as a removal.
        return Setting(key, field, None if (key, text) == ("vcpus", "0") else text or None)
    if value == {} and kind.device:
        return Setting(key, field, patch={})
    if value == []:
        return Setting(key, field)
    patch = kind.read_patch(value, lenient)
    lone_switch = isinstance(kind.field(kind.bare or "").kind, Flag) and truth(value) is not None
    whole = not isinstance(value, Mapping) and not lone_switch
    return Setting(key, field, patch=patch, whole=whole) if patch else None


def _read_tags(field: Field, given: Mapping[object, object]) -> Setting | None:
    patch: Patch = {}
    for name, value in given.items():
        if value is None:  # as YAML reads {web, prod}, and {web:true}
            raise Refusal(f"{one_line(str(name))} has no value. Write {{web: true}}, or the whole list as [web, prod].")
        tag = TAGS.item.read(name)
        with about(tag):
            wanted = None if is_blank(value) else value != ABSENT and FLAG.read(value) == "1"
        if tag.lower() in map(str.lower, patch):
            raise Refusal(f"{tag} is given twice. Keep one.")
        patch.update({} if wanted is None else {tag: tag if wanted else None})
    return Setting("tags", field, patch=patch, members=True) if patch else None


def _field(guest_type: GuestType, key: str, lenient: bool) -> Field:
    """Return the key's definition, or refuse with a hint.

    With `lenient`, for extra_config, unknown keys are accepted.
    """
    field = row(guest_type.settings, key)
    if field:
        return field
    if key.partition(".")[0] in REFUSED:
        raise Refusal(REFUSED[key.partition(".")[0]])
    if guest_type.is_slot(key) or f"{family(key)}[n]" in guest_type.slots:
        raise Refusal(f"is a disk slot. Use {guest_type.name}_disks.")
    if lenient and re.fullmatch(r"[a-z][a-z0-9_-]*", key):
        return UNKNOWN
    span = spans(guest_type.settings).get(f"{family(key)}[n]")
    if span and key != family(key):
        raise Refusal(f"a {guest_type.noun} has {span}.")
    other = CT if guest_type is VM else VM
    names = [name.replace("[n]", "0") for name in guest_type.settings]
    hint = suggestion(key, names, _SYNONYMS)
    if row(other.settings, key) and key not in ("name", "hostname"):
        hint = f" Only a {other.noun} has it."
    raise Refusal(
        f"is not a setting of a {guest_type.noun}.{hint} A key newer than this collection goes in extra_config."
    )
