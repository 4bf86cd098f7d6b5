"""What a case works with: guests that are made by hand, and playbook runs in the rhythm of the promises."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ansible_collections.steady.proxmox.plugins.module_utils._api.files import File

from .api import LONGEST_WAIT
from .guest import Guest, Hosts
from .playbooks import Ansible, Run
from .sandbox import Sandbox
from .site import Site
from .verdicts import Skipped, expect


class Trial:
    def __init__(self, site: Site, sandbox: Sandbox, ansible: Ansible, ids: Iterator[int]) -> None:
        self.site, self.api, self.ansible, self.sandbox = site, site.api, ansible, sandbox
        self._ids = ids
        # With its link down, a VM that finds no system on its disk cannot boot from the user's network.
        self.nic = f"bridge={site.bridge},link_down=1"
        self.span = f"{sandbox.ids[0]}-{sandbox.ids[-1]}"

    def unused(self, kind: str = "vm") -> Guest:
        return Guest(self.api, self.sandbox, next(self._ids), kind)

    def vm(self, template: bool = False, running: bool = False, **config: Any) -> Guest:
        """Create a VM without a system. It needs no KVM, so a virtual cluster runs it too. None leaves a key out."""
        guest = self.unused()
        usual = {"memory": 128, "kvm": 0, "ostype": "l26", "scsihw": "virtio-scsi-single"}
        devices = {"scsi0": self.site.disk(), "net0": f"virtio,{self.nic}", "boot": "order=scsi0"}
        return self._create(guest, "qemu", {"name": guest.name, **usual, **devices, **config}, template, running)

    def container(self, template: bool = False, running: bool = False, **config: Any) -> Guest:
        usual = {"ostemplate": self.site.require_os_template(), "memory": 256, "unprivileged": 1}
        devices = {"rootfs": f"{self.site.storage}:2", "net0": f"name=eth0,{self.nic}"}
        guest = self.unused("ct")
        return self._create(guest, "lxc", {"hostname": guest.name, **usual, **devices, **config}, template, running)

    def _create(self, guest: Guest, api: str, config: dict[str, Any], template: bool, running: bool) -> Guest:
        given = {key: value for key, value in config.items() if value is not None}
        self.api.write("POST", f"nodes/{self.site.node}/{api}", vmid=guest.vmid, pool=self.sandbox.pool, **given)
        if template or running:
            guest.post("template" if template else "status/start")
        return guest

    def upload_image(self) -> str:
        """Upload an empty disk image, and return its volume."""
        storage = self.site.require_files("import", "Datastore.AllocateTemplate", "Datastore.Allocate")
        image = File(f"{self.sandbox.pool}.raw", bytes(2**19))
        self.api.write("POST", f"nodes/{self.site.node}/storage/{storage}/upload", content="import", filename=image)
        return f"{storage}:import/{image.name}"

    def require_backups(self) -> str:
        self.site.require_on_guests("VM.Backup")
        return self.site.require_files("backup", "Datastore.AllocateSpace")

    def back_up(self, guest: Guest) -> None:
        marked = {"notes-template": self.sandbox.pool, "remove": 0}
        self.api.write("POST", f"nodes/{guest.node}/vzdump", vmid=guest.vmid, storage=self.require_backups(), **marked)

    def require_snapshots(self, guest: Guest) -> None:
        self.site.require_on_guests("VM.Snapshot")
        if not guest.has_feature("snapshot"):
            raise Skipped("the storage takes no snapshots")

    def volumes(self, guest: Guest, node: str | None = None, storage: str | None = None) -> dict[str, int]:
        """Return the size of each disk that the storage has for the guest, whatever its config says."""
        rows = self.site.content(node or self.site.node, storage or self.site.storage, vmid=guest.vmid)
        return {row["volid"]: int(row["size"]) for row in rows if row["content"] in ("images", "rootdir")}

    def inventory(self, hosts: Hosts) -> str:
        shared = {
            "guest_pool": self.sandbox.pool,
            "guest_vmid_range": self.span,
            "guest_node": self.site.node,
            "guest_wait_timeout": LONGEST_WAIT,
            "guest_force_stop": True,  # no system is there to answer a shutdown
            "guest_shutdown_timeout": 3,
        }
        return self.ansible.write("hosts.yml", {"proxmox_guests": {"hosts": hosts, "vars": shared}})

    def attempt(self, playbook: str, hosts: Hosts, /, check: bool = False, **extra_vars: Any) -> Run:
        """Run a playbook of the collection by its short name, or a file."""
        name = playbook if playbook.endswith(".yml") else f"steady.proxmox.{playbook}"
        extra = json.dumps({f"guest_{key}": value for key, value in extra_vars.items()})
        flags = ["--diff", "-e", extra, *(["--check"] if check else [])]
        return self.ansible.run("ansible-playbook", name, "-i", self.inventory(hosts), *flags)

    def play(self, playbook: str, hosts: Hosts, /, check: bool = False, **extra_vars: Any) -> Run:
        run = self.attempt(playbook, hosts, check, **extra_vars)
        expect(run.status == 0, f"{playbook} succeeds" + (" in check mode" if check else ""))
        return run

    def tasks(self, *tasks: dict[str, Any]) -> str:
        """Write a playbook with these tasks, and return its name."""
        return self.ansible.write("tasks.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])

    def converge(self, hosts: Hosts, playbook: str = "apply", /, **extra_vars: Any) -> None:
        """Check, apply and apply again. Only the middle run may change anything, and it must."""
        before = self.state()
        expect(self.play(playbook, hosts, check=True, **extra_vars).changed, "check mode reports a change")
        expect(self.state() == before, "check mode changes nothing")
        expect(self.play(playbook, hosts, **extra_vars).changed, "the first run reports a change")
        self.expect_settled(hosts, playbook, **extra_vars)

    def expect_settled(self, hosts: Hosts, playbook: str = "apply", /, **extra_vars: Any) -> None:
        before = self.state()
        expect(not self.play(playbook, hosts, **extra_vars).changed, "a run without work reports no change")
        expect(self.state() == before, "a run without work changes nothing")

    def expect_refusal(self, hosts: Hosts, words: str, playbook: str = "apply", /, **extra_vars: Any) -> None:
        before = self.state()
        run = self.attempt(playbook, hosts, **extra_vars)
        expect(run.status != 0 and words in run.output, f"{playbook} fails, with the words '{words}'")
        expect(self.state() == before, "a refused run changes nothing")

    def state(self) -> dict[str, Any]:
        """Return each guest's place, config digest, process and firewall rules."""
        state = {}
        for path in (member["path"] for member in self.sandbox.members().values()):
            status = self.api.get(f"{path}/status/current")
            power = [status.get(key) for key in ("status", "qmpstatus", "pid")]
            state[path] = self.api.get(f"{path}/config")["digest"], power, self.api.get(f"{path}/firewall/rules")
        return state
