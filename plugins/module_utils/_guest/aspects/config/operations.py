"""The calls that change a guest's settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._model.errors import about
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.hotplug import CLOUDINIT_KEYS
from ...draft import Draft
from ...operation import Effect
from ...shared.writing import WriteConfig
from .node_checks import require_next_start, require_node_takes


@dataclass(frozen=True)
class ChangeSettings(WriteConfig):
    def cloudinit_keys(self, guest: Guest) -> list[str]:
        return [key for key in self.keys if family(key) in CLOUDINIT_KEYS and guest.type is VM]

    def predict(self, draft: Draft) -> Effect:
        """Proxmox counts a cloud-init key as applied at once, although a running VM has read it at its start."""
        for key, text in self.write.sets.items():
            with about(key):
                require_node_takes(draft, key, text)
        effect, edited = super().predict(draft), self.cloudinit_keys(draft.guest)
        require_next_start(draft, effect.guest, self.write.sets)
        if not (edited and draft.running and effect.guest.cloudinit(in_force=True)):
            return effect
        guest = replace(effect.guest, stale=tuple(sorted({*effect.guest.stale, *edited})))
        return replace(effect, guest=guest, waits=effect.waits.union(edited))
