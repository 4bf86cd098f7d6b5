"""Works out what a new image changes in an application container besides its root, from the spare guest's config."""

from __future__ import annotations

from ...._model.applications import HOST_MANAGED, OF_THE_IMAGE, SYSTEM_KEYS, is_application
from ...._model.changes import Change
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT, family
from ...._model.values import NEW
from ...cluster import Cluster, real_path
from ...draft import Draft
from ...shared.config.settings import Setting, Variables
from ...shared.config.spec import Config
from ..config.application import describe_override

_INIT_DEFAULTS = {"lxc.init.cwd": "/", "lxc.init.uid": "0", "lxc.init.gid": "0", "lxc.init.groups": ""}


def settings_from(draft: Draft, spare: Guest) -> dict[str, str | None]:
    """Return the settings to change: the new image's, overridden by the declared ones. None removes a key."""
    guest, config = draft.guest, draft.spec(Config)
    was_application = is_application(guest.values.get("entrypoint"))
    if not (was_application or "entrypoint" in spare.values or "env" in spare.values):  # a plain archive after all
        return {}
    wanted = {key: spare.values.get(key) for key in SYSTEM_KEYS}
    if not draft.declaration.whole:  # the module cannot tell which variables another task has declared
        wanted["env"] = Variables("env", CT.field("env"), wanted["env"]).applied_to(guest.values.get("env"))
    for setting in filter(None, map(config.setting, SYSTEM_KEYS)):
        wanted[setting.key] = setting.applied_to(None if wanted[setting.key] == NEW else wanted[setting.key])
    if is_application(wanted["entrypoint"]) and not was_application:
        wanted.update(_managed_nics(guest, config))
    return {key: text for key, text in wanted.items() if text != guest.values.get(key)}


def _managed_nics(guest: Guest, config: Config) -> dict[str, str]:
    nics = {key: guest.parts(key) for key in guest.values if family(key) == "net"}
    return {
        key: CT.record(key).print({HOST_MANAGED: "1", **nic})
        for key, nic in nics.items()
        if nic.get("ip6") != "auto" and not _declares_host_managed(config.setting(key))
    }


def _declares_host_managed(nic: Setting | None) -> bool:
    return nic is not None and HOST_MANAGED in (nic.patch or ())


def announced_settings(draft: Draft) -> tuple[Change, ...]:
    """Return the changes for the diff, worded so that they read the same before and after the image is known."""
    declared = {key: draft.spec(Config).setting(key) for key in SYSTEM_KEYS}
    return tuple(
        Change(key, "as it is", describe_override(setting) if setting else OF_THE_IMAGE)
        for key, setting in declared.items()
        if setting is None or setting.members
    )


def require_same_start(draft: Draft, spare: Guest) -> None:
    """Refuse an image with another user or working directory than the guest's, as the API cannot set those."""
    if not (spare.exists or spare.source):  # the plan after the spare's creation checks again
        return
    guest = draft.guest
    old, new = (_init_settings(draft.cluster, each) for each in (guest, spare))
    lines = [f"'{key}: {new[key]}'" if new[key] else f"no {key}" for key in new if old[key] != new[key]]
    if lines:
        raise Refusal(
            "the new image has another user or working directory, which Proxmox's API cannot write. "
            f"Put {listed(lines)} into /etc/pve/lxc/{guest.vmid}.conf on {guest.node}, and run again."
        )


def _init_settings(cluster: Cluster, guest: Guest) -> dict[str, str]:
    lines = dict(cluster.read(f"{real_path(guest)}/config").get("lxc") or ())
    return {key: str(lines.get(key) or default) for key, default in _INIT_DEFAULTS.items()}
