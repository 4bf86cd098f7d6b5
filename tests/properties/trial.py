"""Plays a scenario on the simulator, and records what the properties judge."""

import contextlib
import json
import re

from tests.properties.vocabulary import ADDED_STORAGES, BORROWED
from tests.pvesim import ApiError, Simulator
from tests.support.modules import Modules

VMID, TEMPLATE = 101, 9000
VOLUME_KEY = re.compile(r"(ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+|rootfs")
_NO_VOLUME = "local:101/vm-101-disk-9.raw"
_BARE = {"agent": "enabled", "cpu": "cputype", "machine": "type", "vga": "type", "memory": "current", "dev0": "path"}
_BARE.update({"startup": "order", "usb0": "host", "watchdog": "model"})


def parts_of(key, text):
    """A value by sub-option; the tests' own reading, so that it can disagree with the collection's."""
    bare = "volume" if VOLUME_KEY.fullmatch(key) else _BARE.get(key)
    if not bare and not re.fullmatch(r"(net|ipconfig)\d+|features|smbios1", key):
        return {"": str(text).rstrip()}
    pairs = [piece.partition("=") for piece in str(text).split(",")]
    parts = {name if equals else bare: value if equals else name for name, equals, value in pairs}
    for model in ("virtio", "e1000"):
        if model in parts:
            parts.update(model=model, macaddr=parts.pop(model))
    return parts


def others_volumes(sim):
    return {volume.volid: (volume.content, volume.size) for volume in sim.volumes() if volume.volid in BORROWED["vm"]}


def without_waiting_note(config):
    """Return the config without the note of a pending cloud-init edit, the only one that outlasts a run."""
    found = config.get("description", "")
    text = re.sub(r"\s*\[steady\.proxmox: waiting for a restart of .*\]", "", found)
    others = {key: value for key, value in config.items() if key != "description"}
    return config if text == found else {**others, **({"description": text} if text else {})}


class State:
    """A guest on the server at one moment."""

    def __init__(self, sim, vmid):
        guest = sim.guest(vmid)
        self.running = guest.running
        config = {key: str(value) for key, value in sim.config(vmid).items() if key != "digest"}
        self.in_force = without_waiting_note(config)
        self.pending = sim.pending(vmid)
        merged = {**self.in_force, **self.pending}
        self.values = {key: str(value) for key, value in merged.items() if value is not None and str(value).strip()}
        self.volumes = {volume.volid: (volume.content, volume.size) for volume in sim.volumes(vmid)}

    def volume(self, slot, in_force=False):
        text = (self.in_force if in_force else self.values).get(slot)
        return parts_of(slot, text)["volume"] if text else None


class Trial:
    def __init__(self, scenario):
        self.scenario = scenario
        self.sim = sim = Simulator(release=scenario.release, task_seconds=0, listing_seconds=0)
        self.run = Modules(sim, who="root", wait_timeout=2)
        self.before = stage(sim, scenario)
        self.lent = others_volumes(sim)
        self.declaration = self._completed(scenario.declaration)
        self.respelled = self._completed(scenario.respelled)
        self.check, self.check_writes = self.play(self.declaration, check=True)
        self.respelled_check, _ = self.play(self.respelled, check=True)
        self.real, self.real_writes = self.play(self.declaration)
        self.refused = bool(self.check.get("failed"))
        self.after = State(sim, VMID) if VMID in sim.guests() else None

    def play(self, declaration, check=False):
        self.sim.clear_requests()
        # The read-only token must see the same plan, but for a password's hash and which volumes exist.
        who = "auditor" if check and "cipassword" not in declaration and _NO_VOLUME not in str(declaration) else "root"
        result = self.run.attempt("guest", check, who, **declaration)
        return result, list(self.sim.writes)

    @property
    def has_lost_a_volume(self):
        """Edits by hand can free a cloud-init drive that is still in force. No plan can see that Proxmox will balk."""
        named = (
            self.before.volume(slot, in_force=True) or "" for slot in self.before.pending if VOLUME_KEY.fullmatch(slot)
        )
        lost = [volume for volume in named if "cloudinit" in volume and volume not in self.before.volumes]
        return any(f"'{volume}' does not exist" in self.real.get("msg", "") for volume in lost)

    def close(self):
        crashes = list(self.sim.cluster.scheduler.crashes)
        self.sim.reset()
        assert not crashes

    def _volume_once_in(self, slot):
        return self.before.volume(slot, in_force=True) or self.before.volume("unused0") or _NO_VOLUME

    def _completed(self, declaration):
        """`$scsi0` stands for the volume in that slot, whose name only the server knows."""
        text = re.sub(
            r'"\$(\w+)"',
            lambda match: json.dumps(self._volume_once_in(match[1])),
            json.dumps(declaration),
        )
        clone = {} if self.scenario.cloned is None else {"clone": {"source": TEMPLATE, **self.scenario.cloned}}
        return {"type": self.scenario.kind, "vmid": VMID, "name": "web", "node": "pve1", **clone, **json.loads(text)}


def prepare_cluster(sim, scenario):
    for name, storage_type in ADDED_STORAGES.items():
        sim.add_storage(name, storage_type, shared=storage_type == "rbd", opaque=storage_type == "opaque")
    for volume in BORROWED["vm"]:
        sim.add_volume(volume, 2**30)
    sim.set_tag_style(case_sensitive=scenario.case_sensitive_tags)


def stage(sim, scenario):
    prepare_cluster(sim, scenario)
    vmid = VMID if scenario.cloned is None else TEMPLATE
    name = "web" if scenario.cloned is None else "tpl"
    if scenario.kind == "vm":
        sim.call("root", "POST", "/nodes/pve1/qemu", vmid=vmid, name=name, **scenario.made_with)
    else:
        ostemplate = "local:vztmpl/debian-12.tar.gz"
        sim.call(
            "root", "POST", "/nodes/pve1/lxc", vmid=vmid, hostname=name, ostemplate=ostemplate, **scenario.made_with
        )
    if scenario.running or scenario.cloned is not None:
        sim.call("root", "POST", f"{sim.path(vmid)}/{'status/start' if scenario.running else 'template'}")
        sim.settle()
    for edit in scenario.edits:
        state = State(sim, vmid)
        params = {
            key: str(value).replace("$held", state.volume(key) or "") if "$held" in str(value) else value
            for key, value in edit.items()
        }
        holds_disk = all("cdrom" not in state.values.get(key, "cdrom") for key in edit if "$held" in str(edit[key]))
        with contextlib.suppress(ApiError):  # a refused edit may leave pending entries too, which is welcome
            if holds_disk:
                sim.call("root", "PUT", f"{sim.path(vmid)}/config", **params)
    if scenario.crashed:
        sim.guest(vmid).running = False
    return State(sim, vmid)
