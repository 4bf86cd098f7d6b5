"""Defines the modules: the options of each, and the part of a declaration that they stand for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._cluster.declaration import options_under
from .._engine.options import FREE, MAPPING, NUMBER, OFF, SECRET, SWITCH, TEXT, TYPE, ArgumentSpec, Options
from .._guest.aspect import Module
from .._guest.declaration import aspects_of
from .._guest.order import STAGES
from .._guest.shared.power.spec import State
from .._model.guest_types import TYPES, GuestType

CONNECTION: ArgumentSpec = {
    "api_host": FREE,
    "api_port": NUMBER,
    "api_user": TEXT,
    "api_password": SECRET,
    "api_totp_secret": SECRET,
    "api_token_id": {"type": "str", "no_log": False},
    "api_token_secret": SECRET,
    "validate_certs": SWITCH,
    "ca_path": {"type": "path"},
    "api_fingerprint": FREE,
    "api_headers": {**FREE, "no_log": True},
    "api_timeout": NUMBER,
    "wait_timeout": {"type": "int", "default": State.longest_wait},
}
_IDENTIFIERS: ArgumentSpec = {"vmid": NUMBER, "name": TEXT, "node": FREE, "guest": MAPPING}
_GUEST: ArgumentSpec = {**CONNECTION, **_IDENTIFIERS, "allow_template": OFF}
_WHOLE: ArgumentSpec = {
    **_GUEST,
    "type": TYPE,
    **{name: option for aspect in aspects_of(STAGES) for name, option in aspect.options.items()},
}
_FILTERS: ArgumentSpec = {
    "node": TEXT,
    "type": {"type": "str", "choices": TYPE["choices"]},
    "pool": TEXT,
    "tags": {"type": "list", "elements": "str"},
}


@dataclass(frozen=True)
class ModuleDefinition:
    """The argument spec of one module, and what the module does with it."""

    spec: ArgumentSpec
    module: Module | None = None  # set if the module applies a single aspect
    whole: bool = False  # it takes a guest's entire declaration
    writes: bool = True

    def guest_type(self, options: Options) -> GuestType | None:
        """Return the type of guest that the options or the module name, or None if it may be either."""
        if "type" in self.spec:
            return TYPES[options["type"]]
        return self.module.type if self.module else None

    def whole_name(self, option: str) -> str:
        """Return what a whole declaration calls one of its options."""
        return self.module.whole_names.get(option, option) if self.module else option

    def as_whole(self, options: Options) -> dict[str, Any]:
        """Return the module's options, named and nested as in a whole declaration."""
        if self.module is None:
            return dict(options)
        shaped = {**{self.whole_name(name): value for name, value in options.items()}, **self.module.implies}
        if self.module.nested_under:
            shaped[self.module.nested_under] = {name: shaped.pop(name) for name in self.spec if name not in _GUEST}
        return shaped


MODULES = {
    **{
        name: ModuleDefinition({**_GUEST, **module.options}, module)
        for aspect in aspects_of(STAGES)
        for name, module in aspect.modules.items()
    },
    "guest": ModuleDefinition(_WHOLE, whole=True),
    "guest_plan": ModuleDefinition(_WHOLE, whole=True, writes=False),
    "cluster": ModuleDefinition({**CONNECTION, **dict.fromkeys(options_under(), FREE)}),
    "guest_info": ModuleDefinition({**CONNECTION, **_IDENTIFIERS, **_FILTERS}, writes=False),
}
