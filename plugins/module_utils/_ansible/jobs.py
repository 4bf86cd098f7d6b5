"""The modules: the options of each, and the part of a declaration that they stand for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._model.guest_types import CT, TYPES, VM, GuestType
from .._model.wish import State

Spec = dict[str, dict[str, Any]]

_TEXT = {"type": "str"}
_NUMBER = {"type": "int"}
_SWITCH = {"type": "bool"}
_OFF = {"type": "bool", "default": False}
_FREE = {"type": "raw"}
_SECRET = {"type": "str", "no_log": True}

CONNECTION: Spec = {
    "api_host": _TEXT,
    "api_port": _NUMBER,
    "api_user": _TEXT,
    "api_password": _SECRET,
    "api_token_id": {"type": "str", "no_log": False},
    "api_token_secret": _SECRET,
    "validate_certs": _SWITCH,
    "ca_path": {"type": "path"},
    "api_fingerprint": _TEXT,
    "api_timeout": _NUMBER,
    "wait_timeout": {"type": "int", "default": State.longest_wait},
}
_WHICH: Spec = {"vmid": _NUMBER, "name": _TEXT, "node": _TEXT, "guest": {"type": "dict"}}
_GUEST: Spec = {**CONNECTION, **_WHICH, "allow_template": _OFF}
_NEW: Spec = {"node": _TEXT, "pool": _TEXT, "vmid_range": _FREE}
_CT_CLONE: Spec = {
    **_NEW,
    "source": {"type": "str", "required": True},
    "full": _SWITCH,
    "storage": _TEXT,
    "snapshot": _TEXT,
}
_VM_CLONE: Spec = {**_CT_CLONE, "format": {"type": "str", "choices": ["raw", "qcow2", "vmdk"]}}
_CT_CREATE: Spec = {
    **_NEW,
    "ostemplate": _TEXT,
    "url": _TEXT,
    "checksum": _TEXT,
    "storage": _TEXT,
    "size": _TEXT,
    "unprivileged": _SWITCH,
    "password": _SECRET,
    "ssh_public_keys": {"type": "raw", "no_log": False},
}
_CT_CONFIG: Spec = {"config": {"type": "dict"}, "extra_config": {"type": "dict"}}
_VM_CONFIG: Spec = {**_CT_CONFIG, "cipassword": _SECRET}
_DISKS: Spec = {"disks": _FREE, "exclusive": _OFF}
_RESTART: Spec = {
    "restart": {"type": "str", "choices": ["never", "if_pending"], "default": "never"},
    "shutdown_timeout": _NUMBER,
}
_STATE: Spec = {
    **_RESTART,
    "state": {"type": "str", "choices": ["present", "started", "stopped", "template", "absent"], "default": "present"},
    "force_stop": _OFF,
    "purge": _OFF,
    "wait_for_ip": _OFF,
}
_TYPE = {"type": "str", "choices": ["vm", "ct"]}
_PLAN: Spec = {
    **_NEW,
    **_DISKS,
    **_VM_CONFIG,
    **_STATE,
    "type": {**_TYPE, "default": "vm"},
    "clone": {"type": "dict", "options": _VM_CLONE},
    "create": {"type": "dict", "options": _CT_CREATE},
    "migrate": _OFF,
}


@dataclass(frozen=True)
class Job:
    spec: Spec
    type: GuestType | None = None
    way: str | None = None  # `clone` or `create`, under which guest_plan takes this module's own options
    migrates: bool = False
    whole: bool = False
    reads_only: bool = False

    def guest_type(self, options: Mapping[str, Any]) -> GuestType | None:
        return TYPES[options["type"]] if self.whole else self.type

    def declaration(self, options: Mapping[str, Any]) -> dict[str, Any]:
        declaration = {**options, "migrate": True} if self.migrates else dict(options)
        if self.way:
            declaration[self.way] = {name: declaration.pop(name) for name in self.spec if name not in _GUEST}
        return declaration


JOBS = {
    "vm_clone": Job({**_GUEST, **_VM_CLONE}, VM, way="clone"),
    "ct_clone": Job({**_GUEST, **_CT_CLONE}, CT, way="clone"),
    "vm_create": Job({**_GUEST, **_NEW}, VM, way="create"),
    "ct_create": Job({**_GUEST, **_CT_CREATE}, CT, way="create"),
    "vm_config": Job({**_GUEST, **_VM_CONFIG}, VM),
    "ct_config": Job({**_GUEST, **_CT_CONFIG}, CT),
    "vm_disks": Job({**_GUEST, **_DISKS}, VM),
    "ct_disks": Job({**_GUEST, **_DISKS}, CT),
    "guest_placement": Job({**_GUEST, **_RESTART, "pool": _TEXT}, migrates=True),
    "guest_state": Job({**_GUEST, **_STATE}),
    "guest_plan": Job({**_GUEST, **_PLAN}, whole=True),
    "guest_info": Job(
        {**CONNECTION, **_WHICH, "type": _TYPE, "pool": _TEXT, "tags": {"type": "list", "elements": "str"}},
        reads_only=True,
    ),
}

# The stages that do one part of a module's work ahead of the disks.
EARLY_PARTS: dict[str, dict[str, Any]] = {
    "stop": {"state": "stopped"},
    "unprotect": {"config": {"protection": False}, "extra_config": None, "cipassword": None},
}


def module_for(stage: str, declaration: Mapping[str, Any]) -> str:
    """The module that carries out a stage of guest_plan's plan."""
    way = "clone" if declaration.get("create") is None else "create"
    own = {"make": way, "unprotect": "config", "disks": "disks", "config": "config"}.get(stage)
    if own:
        return f"{declaration.get('type', 'vm')}_{own}"
    return "guest_placement" if stage == "placement" else "guest_state"
