"""Work that must be refused before any write."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import Skipped


def duplicate_address(trial: Trial) -> None:
    drive, nic = f"{trial.site.storage}:cloudinit", f"virtio,bridge={trial.site.bridge}"  # neither VM is started
    trial.vm(ide2=drive, net0=nic, ipconfig0="ip=192.0.2.13/24")
    second = trial.vm(ide2=drive, net0=nic)
    trial.expect_refusal(second.declared(config={"ipconfig0": {"ip": "192.0.2.13/24"}}), "already")


def restart_that_cannot_start(trial: Trial) -> None:
    cpus = next(row.get("maxcpu") for row in trial.api.get("nodes") if row["node"] == trial.site.node)
    if not cpus:
        raise Skipped("the login lacks Sys.Audit on the node")
    vm = trial.vm(running=True)
    trial.expect_refusal(vm.declared(config={"cores": cpus + 1}, restart="if_pending"), "CPUs")
