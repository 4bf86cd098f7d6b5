"""Everything that one task asks for, read from the options of any module."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._aspects.config.settings import Setting, read_settings
from .._aspects.disks.wish import FORMATS, Disks, read_disk_size, read_disks
from .downloads import Download, read_download
from .errors import Refusal, about
from .guest_types import CT, VM, GuestType
from .special_values import SSH_KEYS
from .values import ABSENT, CONFIG_ID, STORAGE_ID, VMID, VOLUME_ID, Kind, Text, is_blank

NODE = Text("a node name", r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?")
_POOL = Text("a pool name", r"[\w.-]+(/[\w.-]+){0,2}")
_OS_TEMPLATE = Text(
    "a volume such as local:vztmpl/debian-12.tar.zst (a download goes in url and checksum beside it)",
    rf"(?!https?://){VOLUME_ID.pattern}",
    255,
)


@dataclass(frozen=True)
class Clone:
    source: str
    full: bool | None = None
    storage: str | None = None
    format: str | None = None
    snapshot: str | None = None


@dataclass(frozen=True)
class Create:
    """All of these are a container's; a VM is created empty."""

    ostemplate: str | None = None
    download: Download | None = None
    storage: str | None = None
    size: int | None = None
    unprivileged: bool = True
    password: str | None = field(default=None, repr=False)
    ssh_public_keys: str | None = None


@dataclass(frozen=True)
class Origin:
    """How a guest is made when it does not exist."""

    way: Clone | Create
    node: str | None = None
    pool: str | None = None
    vmid_range: tuple[int, int] | None = None


@dataclass(frozen=True)
class State:
    name: str = "present"
    restart: bool = False  # may be restarted, as a container must be to migrate
    applies_pending: bool = False  # is restarted when anything is pending
    force_stop: bool = False
    purge: bool = False
    wait_for_ip: bool = False
    shutdown_timeout: int | None = None
    longest_wait: int = 1800


@dataclass(frozen=True)
class Wish:
    origin: Origin | None = None
    pool: str | None = None  # `absent` takes the guest out of its pool
    node: str | None = None  # where the guest must be
    disks: Disks = field(default_factory=Disks)
    settings: tuple[Setting, ...] = ()
    cipassword: str | None = field(default=None, repr=False)
    state: State = field(default_factory=State)
    allow_template: bool = False
    whole: bool = False  # the guest's entire declaration, not one module's part of it

    def setting(self, key: str) -> Setting | None:
        return next((setting for setting in self.settings if setting.key == key), None)


def optional(options: Mapping[str, Any], name: str, kind: Kind) -> str | None:
    with about(name):
        return None if is_blank(options.get(name)) else kind.read(options[name])


def read_wish(guest_type: GuestType | None, options: Mapping[str, Any], whole: bool = False) -> Wish:
    """`options` has the shape of guest_plan's. The other modules give a part of them."""
    state = _read_state(options)
    allow_template = bool(options.get("allow_template")) or state.name == "template"
    if state.name == ABSENT:
        name_key = (guest_type or VM).name_key
        new_name = {key: value for key, value in (options.get("config") or {}).items() if key == name_key}
        settings = read_settings(guest_type or VM, new_name)  # the guest may have it by now
        return Wish(settings=settings, state=state, allow_template=allow_template, whole=whole)
    node = optional(options, "node", NODE)
    if options.get("cipassword") and guest_type is CT:
        raise Refusal("cipassword: a container has no cloud-init. Its password can only be set when it is created.")
    wish = Wish(
        origin=_read_origin(guest_type or VM, options),
        pool=optional(options, "pool", _POOL),
        node=node if options.get("migrate") else None,
        disks=read_disks(guest_type or VM, options.get("disks"), bool(options.get("exclusive"))),
        settings=read_settings(guest_type or VM, options.get("config"), options.get("extra_config")),
        cipassword=_read_password("cipassword", options.get("cipassword"), shortest=1),
        state=state,
        allow_template=allow_template,
        whole=whole,
    )
    if wish.cipassword and wish.setting("cipassword"):
        raise Refusal("cipassword is given, and config has it as absent. Keep one.")
    return wish


def _read_state(options: Mapping[str, Any]) -> State:
    state = State(
        name=options.get("state") or "present",
        restart=options.get("restart") == "if_pending",
        applies_pending=options.get("restart") == "if_pending" and "state" in options,  # not for guest_placement
        force_stop=bool(options.get("force_stop")),
        purge=bool(options.get("purge")),
        wait_for_ip=bool(options.get("wait_for_ip")) and options.get("state") in (None, "present", "started"),
        shutdown_timeout=options.get("shutdown_timeout"),
        longest_wait=options.get("wait_timeout") or State.longest_wait,
    )
    if state.shutdown_timeout is not None and state.shutdown_timeout < 1:
        raise Refusal(f"shutdown_timeout: {state.shutdown_timeout} is not a number of seconds of 1 or more.")
    return state


def _read_origin(guest_type: GuestType, options: Mapping[str, Any]) -> Origin | None:
    clone, create = options.get("clone"), options.get("create")
    if clone is not None and create is not None:
        raise Refusal("clone and create are both given. Keep one, and set the other to null.")
    if clone is None and create is None:
        return None
    own = {name: value for name, value in (clone or create or {}).items() if not is_blank(value)}
    given = {**options, **own}
    pool = optional(given, "pool", _POOL)
    return Origin(
        _read_clone(guest_type, own) if clone is not None else _read_create(guest_type, own),
        optional(given, "node", NODE),
        None if pool == ABSENT else pool,
        _read_range(given.get("vmid_range")),
    )


def _read_clone(guest_type: GuestType, options: Mapping[str, Any]) -> Clone:
    clone = Clone(
        optional(options, "source", Text()) or "",
        options.get("full"),
        optional(options, "storage", STORAGE_ID),
        optional(options, "format", FORMATS),
        optional(options, "snapshot", CONFIG_ID),
    )
    if clone.format and guest_type is CT:
        raise Refusal("format: a container's volumes have none to choose. Leave it out.")
    return clone


def _read_create(guest_type: GuestType, options: Mapping[str, Any]) -> Create:
    container_only = sorted(set(options) - {"node", "pool", "vmid_range"})
    if guest_type is VM and container_only:
        raise Refusal(f"{container_only[0]}: only a container is created with it. A VM gets its volumes from disks.")
    with about("size"):
        size = read_disk_size(options["size"]) if "size" in options else None
    with about("ssh_public_keys"):
        keys = "\n".join(SSH_KEYS.lines(options.get("ssh_public_keys")))
    return Create(
        optional(options, "ostemplate", _OS_TEMPLATE),
        read_download(options.get("url"), options.get("checksum")),
        optional(options, "storage", STORAGE_ID),
        size,
        options.get("unprivileged", True),
        _read_password("password", options.get("password"), shortest=5),
        keys or None,
    )


def _read_password(name: str, given: str | None, shortest: int) -> str | None:
    password = (given or "").rstrip("\r\n")  # as a file or a YAML block leaves it
    if password and (len(password) < shortest or len(password) > 1024 or re.search(r"[\r\n\0]", password)):
        raise Refusal(f"{name}: must be one line of {shortest} to 1024 characters.")
    return password or None


def _read_range(given: object) -> tuple[int, int] | None:
    if is_blank(given) or given == []:
        return None
    with about("vmid_range"):
        ends = given if isinstance(given, (list, tuple)) else re.split(r"\s*(?:-|\.\.|,)\s*", str(given).strip())
        bounds = [int(VMID.read(end)) for end in ends]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise Refusal(f"{given!r} is not a range. Write the first and the last id, as in 200-299 or [200, 299].")
    return bounds[0], bounds[1]
