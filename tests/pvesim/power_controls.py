"""Controls for what befalls a guest's power without an API call."""

from __future__ import annotations

from . import ha_manager
from .controls import Controls
from .guest import Guest


class PowerControls(Controls):
    def _running_vm(self, vmid: int) -> Guest:
        guest = self.guest(vmid)
        if guest.kind != "qemu" or guest.qmpstatus != "running":
            raise ValueError(f"{vmid} is not a running VM")
        return guest

    def io_error(self, vmid: int) -> None:
        """The VM halts, and does so again after each resume or start, until `repair_storage`."""
        with self._monitor:
            guest = self._running_vm(vmid)
            guest.storage_fails, guest.halted = True, "io-error"

    def repair_storage(self, vmid: int) -> None:
        """The VM stays halted until it is resumed."""
        self.guest(vmid).storage_fails = False

    def guest_poweroff(self, vmid: int) -> None:
        """A shutdown from inside, which HA undoes."""
        with self._monitor:
            self.guest(vmid).power_off()
            ha_manager.notify(self.cluster, self.guest(vmid))

    def guest_sleep(self, vmid: int) -> None:
        with self._monitor:
            self._running_vm(vmid).asleep = True

    def begin_backup(self, vmid: int) -> None:
        with self._monitor:
            self.guest(vmid).begin_backup()

    def end_backup(self, vmid: int) -> None:
        with self._monitor:
            if self.guest(vmid).config.values.get("lock") != "backup":
                raise ValueError(f"{vmid} is not being backed up")
            self.guest(vmid).end_backup()
