"""Parses the options of the config aspect."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._engine.options import Options
from ...._model.errors import Refusal, Refusals
from ...._model.guest_types import CT, VM, GuestType
from ...._model.special_values import read_password
from ...declaration import Declaration
from ..user_data.spec import UserData, read_user_data
from .settings import Setting, read_settings


@dataclass(frozen=True)
class Config:
    """The declared settings, cloud-init password and user-data of a guest."""

    settings: tuple[Setting, ...] = ()
    cipassword: str | None = field(default=None, repr=False)
    user_data: UserData | None = None

    def setting(self, key: str) -> Setting | None:
        """Return the key's setting, or None if the key is not declared."""
        return next((setting for setting in self.settings if setting.key == key), None)

    @property
    def variables(self) -> list[str]:
        """Return a container's declared `env` as NAME=value entries."""
        env = self.setting("env")
        return env.text.split("\0") if env and env.text else []


def read_config(declaration: Declaration, options: Options) -> Config:
    """Parse the options into a `Config`, and record a declared new name in `declaration.new_name`."""
    guest_type = declaration.type or VM
    if declaration.absent:  # only the name matters, as the guest may already have been renamed to it
        named = {key: value for key, value in (options.get("config") or {}).items() if key == guest_type.name_key}
        config = Config(read_settings(guest_type, named))
    else:
        with Refusals() as refusals:
            with refusals.apart():
                settings = read_settings(guest_type, options.get("config"), options.get("extra_config"))
            with refusals.apart():
                password = _read_cipassword(guest_type, options.get("cipassword"))
            user_data = read_user_data(guest_type, options)
        config = Config(settings, password, user_data)
    if config.cipassword and config.setting("cipassword"):
        raise Refusal("cipassword is given, and config has it as absent. Keep one.")
    renaming = config.setting(guest_type.name_key)
    declaration.new_name = (renaming.text or "") if renaming else None
    return config


def _read_cipassword(guest_type: GuestType, given: str | None) -> str | None:
    if given and guest_type is CT:
        raise Refusal("cipassword: a container has no cloud-init. Its password can only be set when it is created.")
    return read_password("cipassword", given, shortest=1)
