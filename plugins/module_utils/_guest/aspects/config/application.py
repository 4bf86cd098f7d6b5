"""Plans the settings of an application container, which override those that Proxmox takes from its OCI image."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._model.applications import HOST_MANAGED, IMAGE_KEYS, OF_THE_IMAGE, is_application, may_be_image
from ...._model.changes import REMOVED, Change
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, family
from ...._model.prediction import Write
from ...._model.values import NEW, truth
from ...declaration import Declaration
from ...draft import Draft
from ...operation import Effect
from ...shared.config.settings import Setting
from ...shared.config.spec import Config
from ...shared.origin.spec import Create, Origin
from ...shared.writing import WriteConfig, add_write


@dataclass(frozen=True)
class OverrideImage(WriteConfig):
    """A write that overrides the image's settings.

    Its diff shows the declared values, so the plan reads the same before and after the image is known.
    """

    announced: tuple[Change, ...] = field(compare=False)

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=self.announced)


def is_from_image(declaration: Declaration) -> bool:
    """Return whether the declaration creates a container from what may be an OCI image."""
    origin = declaration.given(Origin)
    return bool(origin and isinstance(origin.way, Create) and may_be_image(origin.way.ostemplate))


def override_image(draft: Draft) -> None:
    """Plan the declared entry point, console and variables of a container that this run creates from an image."""
    has_image = is_from_image(draft.declaration) or is_application(draft.guest.values.get("entrypoint"))
    if not (draft.intent.is_new and has_image):
        return
    wanted, announced = {}, []
    for setting in filter(None, map(draft.spec(Config).setting, IMAGE_KEYS)):
        found = draft.guest.values.get(setting.key)
        text = setting.applied_to(None if found == NEW else found)
        if found == NEW or not setting.field.same(text, found):
            wanted[setting.key] = text
            announced.append(Change(setting.key, OF_THE_IMAGE, describe_override(setting)))
    if wanted:
        sets = {key: text for key, text in wanted.items() if text}
        add_write(draft, OverrideImage(Write(sets, tuple(key for key in wanted if key not in sets)), tuple(announced)))


def describe_override(setting: Setting) -> str:
    """Return how a diff describes a declared setting that replaces or extends the image's value."""
    declared = setting.field.kind.show(setting.text) if setting.text else None
    if not setting.members:
        return declared or REMOVED
    without = f" without {', '.join(setting.patch)}" if setting.patch else ""
    return f"{OF_THE_IMAGE}{without}" + (f", and {declared}" if declared else "")


def with_managed_nics(draft: Draft, settings: list[Setting]) -> list[Setting]:
    """Return the settings with `host-managed` on each new NIC of an application, unless that is declared.

    Proxmox sets it only on the NICs in the call that creates the container.
    """
    guest, declared = draft.guest, draft.spec(Config).setting("entrypoint")
    if guest.type is not CT or not is_application(declared.text if declared else guest.values.get("entrypoint")):
        return settings
    return [
        replace(each, patch={**(each.patch or {}), HOST_MANAGED: "1"}) if _gets_host_managed(guest, each) else each
        for each in settings
    ]


def _gets_host_managed(guest: Guest, setting: Setting) -> bool:
    if family(setting.key) != "net" or setting.patch is None or HOST_MANAGED in setting.patch:
        return False
    only_removes_options = setting.patch and not any(setting.patch.values())
    if only_removes_options:
        return False
    return setting.key not in guest.values or bool(truth(guest.parts(setting.key).get(HOST_MANAGED)))


def refuse_slaac(nic: dict[str, str]) -> None:
    """Refuse `ip6: auto` on a host-managed NIC that is connected."""
    if truth(nic.get(HOST_MANAGED)) and nic.get("ip6") == "auto" and not truth(nic.get("link_down")):
        raise Refusal(
            "Proxmox takes no ip6: auto for a NIC that the node sets up. Declare ip6: dhcp or an address, or "
            f"{HOST_MANAGED}: false if the container sets its network up itself."
        )
