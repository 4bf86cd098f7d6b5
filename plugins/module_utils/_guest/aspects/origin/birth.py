"""What the rest of a declaration asks of the call that creates a guest, as Proxmox's own wizards would send it."""

from __future__ import annotations

from collections.abc import Mapping

from ...._model.drives import CDROM
from ...._model.errors import about
from ...._model.guest import windows_version
from ...._model.guest_types import VM, family, natural
from ...._model.special_values import BOOT
from ...draft import Draft
from ...shared.config.spec import Config
from ...shared.disks.spec import PRESENT, Disks

_BUSES = ("ide", "scsi", "virtio", "sata")  # in the order in which Proxmox looks for a first disk


def born_with(draft: Draft) -> Mapping[str, str]:
    """Return the parameters of the creating call that follow from the declared config and disks.

    A module that only creates gets them through the `guest` of an earlier guest_plan.
    """
    if draft.declaration.whole:
        config, disks = draft.spec(Config), draft.spec(Disks)
        if draft.guest.type is VM:
            draft.intend(born_with={**_windows(config), **_boot(config, disks)})
            _warn_without_tpm(draft, disks)
        else:
            draft.intend(born_with=_container(config, disks))
    return draft.intent.born_with


def _windows(config: Config) -> dict[str, str]:
    """Return `ostype` and `machine` for a Windows VM, so that its creation pins the machine's version.

    A later write pins none if it names the machine, or before release 8.4.
    """
    texts = {}
    for setting in filter(None, map(config.setting, ("ostype", "machine"))):
        with about(setting.key):
            texts[setting.key] = setting.applied_to(None)
    return {key: text for key, text in texts.items() if text} if windows_version(texts.get("ostype")) else {}


def _warn_without_tpm(draft: Draft, disks: Disks) -> None:
    if draft.intent.born_with.get("ostype") == "win11" and "tpmstate0" not in disks.named:
        draft.warnings.append(
            f"{draft.guest} gets no TPM, which Windows 11 needs. Add tpmstate0: {{storage: NAME}} to its disks."
        )


def _boot(config: Config, disks: Disks) -> dict[str, str]:
    """Return a boot order, unless one is declared.

    Only creation accepts devices that do not exist yet. Every CD-ROM is listed, as Proxmox would append each.
    """
    if config.setting("boot") or config.setting("bootdisk"):
        return {}
    entries = [entry for entry in disks.entries if entry.state == PRESENT and family(entry.slot) in _BUSES]
    entries.sort(key=lambda entry: (not entry.import_from, _BUSES.index(family(entry.slot))))  # blank ones cannot boot
    nics = [each.key for each in config.settings if family(each.key) == "net" and _adds_device(each.patch)]
    devices = [
        *[entry.slot for entry in entries if entry.kind != CDROM][:1],
        *(entry.slot for entry in entries if entry.kind == CDROM),
        *sorted(nics, key=natural)[:1],
    ]
    return {"boot": BOOT.order(devices)} if devices else {}


def _adds_device(patch: Mapping[str, str | None] | None) -> bool:
    return patch is not None and (not patch or any(patch.values()))


def _container(config: Config, disks: Disks) -> dict[str, str]:
    """Return the declared settings that a container needs at its creation."""
    root = next((entry for entry in disks.entries if entry.slot == "rootfs"), None)
    unprivileged, ostype = config.setting("unprivileged"), config.setting("ostype")
    wanted = {
        # Without an ostype, Proxmox detects one, and fails on a system that it does not know.
        "ostype": ostype.text if ostype else None,
        "storage": root.storage if root else None,
        "size": (0 if root.unlimited else root.size) if root else None,
        "unprivileged": (unprivileged.text or "0") if unprivileged else None,
    }
    return {name: str(value) for name, value in wanted.items() if value is not None}
