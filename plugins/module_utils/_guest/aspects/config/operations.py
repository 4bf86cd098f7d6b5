"""The operation that changes a guest's settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._model.errors import about
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.hotplug import CLOUDINIT_KEYS
from ...draft import Draft
from ...operation import Effect
from ...shared.writing import WriteConfig
from .node_checks import require_next_start, require_node_supports


@dataclass(frozen=True)
class ChangeSettings(WriteConfig):
    """A config write of settings, which is checked against the guest's node when it is planned."""

    def cloudinit_keys(self, guest: Guest) -> list[str]:
        """Return the cloud-init keys that this write changes. A container has none."""
        return [key for key in self.keys if family(key) in CLOUDINIT_KEYS and guest.type is VM]

    def predict(self, draft: Draft) -> Effect:
        """Return the effect, with cloud-init keys waiting for a restart if the VM is running.

        Proxmox counts such a key as applied at once, but a VM reads it only when it boots.
        """
        for key, text in self.write.sets.items():
            with about(key):
                require_node_supports(draft, key, text)
        effect, edited = super().predict(draft), self.cloudinit_keys(draft.guest)
        require_next_start(draft, effect.guest, self.write.sets)
        if not (edited and draft.running and effect.guest.cloudinit(in_force=True)):
            return effect
        guest = replace(effect.guest, stale=tuple(sorted({*effect.guest.stale, *edited})))
        return replace(effect, guest=guest, waits=effect.waits.union(edited))
