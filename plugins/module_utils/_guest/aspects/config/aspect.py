"""The config aspect, which manages a guest's settings: every key of its config except the disks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...._engine.options import MAPPING, SECRET, ArgumentSpec, Options
from ...._model.changes import REMOVED, Change, patch_as_lines
from ...._model.errors import about
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...._model.owners import without_own_tag
from ...._model.seeds import SWEEP
from ...._model.values import HIDDEN
from ...aftermath import Aftermath
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.config.ranges import assigned_addresses
from ...shared.config.settings import Setting
from ...shared.config.spec import Config, read_config
from ...shared.power.spec import State
from ...shared.user_data.spec import USER_DATA_OPTIONS
from ..user_data.planner import intend_user_data
from ..user_data.privileges import need_user_data
from ..user_data.protection import recover_protection
from .application import is_from_image
from .auditing import undeclared_settings
from .export import export_settings
from .planner import plan_config, plan_former_seeds, plan_settings_before_restart, plan_unprotect
from .privileges import need_config

_CT_OPTIONS: ArgumentSpec = {"config": MAPPING, "extra_config": MAPPING}
_VM_OPTIONS: ArgumentSpec = {**_CT_OPTIONS, "cipassword": SECRET, **USER_DATA_OPTIONS}


class ConfigAspect(Aspect):
    """The aspect behind `config`, `extra_config`, `cipassword` and `user_data`."""

    def read(self, declaration: Declaration, options: Options) -> Config:
        return read_config(declaration, options)

    def intend(self, draft: Draft) -> None:
        """Tell the other aspects the coming boot order, and which pending device removals to cancel."""
        guest, config, earlier = draft.guest, draft.spec(Config), draft.intent
        kept = {
            (key, force)
            for key, force in guest.deletes.items()
            if _wants_the_device(config.setting(key), guest.config.get(key))
        }
        boot = {setting.key: setting.text or "" for setting in config.settings if setting.key in ("boot", "bootdisk")}
        if boot:
            deletes = {key: force for key, force in guest.deletes.items() if key not in boot}
            guest = replace(guest, pending={**guest.pending, **boot}, deletes=deletes)
        restarts = draft.spec(State).restart != "never"
        takes_effect = boot or (earlier.boot is None and restarts and "boot" in guest.waiting)
        draft.intend(boot=tuple(guest.boot_devices()) if takes_effect else earlier.boot, keeps=earlier.keeps | kept)
        if config.user_data:
            intend_user_data(draft, config.user_data)

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        config = declaration.spec(Config)
        wanted: dict[str, str | None] = {}
        for setting in config.settings:
            if setting.patch and not setting.text:
                wanted.update(patch_as_lines(setting.key, (declaration.type or VM).record(setting.key), setting.patch))
            else:
                wanted[setting.key] = setting.field.kind.show(setting.text) if setting.text else REMOVED
        if config.user_data:
            wanted["user_data"] = REMOVED if config.user_data.content is None else HIDDEN
        return {**wanted, **({"cipassword": HIDDEN} if config.cipassword else {})}

    def results(self, declaration: Declaration, cluster: Cluster, guest: Guest, settled: bool) -> Mapping[str, Any]:
        return assigned_addresses(declaration.spec(Config), guest)

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        return undeclared_settings(without_own_tag(guest), declaration.spec(Config), is_from_image(declaration))

    def recover(self, aftermath: Aftermath) -> str:
        return recover_protection(aftermath)

    def check_privileges(self, check: PrivilegeCheck) -> None:
        config = check.declaration.spec(Config)
        need_config(check, config)
        if config.user_data:
            need_user_data(check, config.user_data)

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        config, extra_config = export_settings(without_own_tag(guest))
        return {"config": config, "extra_config": extra_config}


def _wants_the_device(setting: Setting | None, in_force: str | None) -> bool:
    """Return whether the setting declares a device, which contradicts a pending removal of it."""
    if not setting or setting.patch is None or (setting.patch and not any(setting.patch.values())):
        return False
    with about(setting.key):
        return setting.applied_to(in_force) is not None


SETTINGS = ConfigAspect(_VM_OPTIONS, {"vm_config": Module(_VM_OPTIONS, VM), "ct_config": Module(_CT_OPTIONS, CT)})
UNPROTECT = Stage("unprotect", SETTINGS, plan_unprotect, whole_only=True)
CONFIG_BEFORE_RESTART = Stage(
    "config_before_restart", SETTINGS, plan_settings_before_restart, work="config", whole_only=True
)
CONFIG = Stage("config", SETTINGS, plan_config)
FORMER_SEEDS = Stage(SWEEP, None, plan_former_seeds)
