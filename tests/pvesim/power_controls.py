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
        """A stopped VM gets a QEMU process whose CPUs never ran."""
        with self._monitor:
            guest = self.guest(vmid)
            guest.check_unlocked()
            guest.set("lock", "backup")
            if guest.kind == "qemu" and not guest.running:
                guest.running, guest.halted = True, "prelaunch"

    def end_backup(self, vmid: int) -> None:
        """A VM that was started meanwhile stays up (VZDump/QemuServer.pm: restore_vm_power_state)."""
        with self._monitor:
            guest = self.guest(vmid)
            if guest.config.values.get("lock") != "backup":
                raise ValueError(f"{vmid} is not being backed up")
            guest.set("lock", None)
            if guest.halted == "prelaunch":
                guest.power_off()
