"""The privileges for HA, which Proxmox checks only on /."""

from __future__ import annotations

from ..._engine.needs import Needs
from ..._model.guest_types import CT
from ..power.wish import State
from .lists import listed_vmids
from .wish import Ha


def need_ha(needs: Needs) -> None:
    wish, state, guest = needs.declaration.given(Ha), needs.declaration.wish(State), needs.guest
    if wish:
        with needs.of("ha"):
            needs.on("/", "Sys.Audit", "Sys.Console")
            if wish.nodes or wish.rules:  # HA then moves it, and the plan must see that it can
                needs.on_own_storages()
                needs.on_own_bridges("SDN.Audit")
    # Its own rule or group is removed with it, and a container is powered off past HA.
    leaves, is_forced = needs.declaration.absent and state.purge, guest.type is CT and state.force_stop
    if (leaves or is_forced) and guest.exists and guest.vmid in listed_vmids(needs.cluster):
        with needs.of("purge" if leaves else "force_stop"):
            needs.on("/", "Sys.Audit", "Sys.Console")
