"""Another client edits a guest before one request of a run, and the server's state tells what harm the run then did."""

import contextlib
from dataclasses import dataclass

from hypothesis import strategies as st

from tests.properties.trial import State
from tests.pvesim import ApiError
from tests.support.guests import add_ct, add_vm, edit

VMID = 101
SLOTS = {"vm": ("scsi1", "sata0"), "ct": ("mp0", "mp1")}
EDITS = (
    "attach",
    "replace",
    "remove",
    "remove by force",
    "move",
    "start",
    "stop",
    "make pending",
    "snapshot",
    "remake",
)


@dataclass(frozen=True)
class Meddling:
    kind: str
    running: bool
    filled: tuple
    declaration: dict
    edit: str
    slot: str


@st.composite
def meddlings(draw):
    kind = draw(st.sampled_from(["vm", "vm", "ct"]))
    slots = SLOTS[kind]
    mount = {"mp": "/new"} if kind == "ct" else {}
    entries = [
        {"state": "absent"},
        {"state": "detached"},
        {"size": 1, "storage": "local-lvm", **mount},
        {"size": 1, "storage": "shared", **mount},
    ]
    declaration = {
        "disks": draw(st.dictionaries(st.sampled_from(slots), st.sampled_from(entries))),
        "exclusive": draw(st.booleans()),
        "config": {"onboot": True, **draw(st.sampled_from([{}, {"cores": 2} if kind == "vm" else {"tty": 1}]))},
        "state": draw(st.sampled_from(["present", "started", "stopped", "stopped", "absent"])),
        "restart": draw(st.sampled_from(["never", "if_pending"])),
    }
    filled = tuple(slot for slot in slots if draw(st.booleans()))
    return Meddling(
        kind, draw(st.booleans()), filled, declaration, draw(st.sampled_from(EDITS)), draw(st.sampled_from(slots))
    )


def stage(sim, case):
    sim.reset()
    _add(sim, case, running=case.running, **{slot: _volume(case, slot, 1) for slot in case.filled})
    return {"type": case.kind, "vmid": VMID, "name": "web", "node": "pve1", **case.declaration}


def _add(sim, case, **config):
    if case.kind == "vm":
        add_vm(sim, VMID, "web", boot="order=scsi0", **config)
    else:
        add_ct(sim, VMID, "web", **config)


def _volume(case, slot, size):
    return f"local-lvm:{size}" + (f",mp=/{slot}" if case.kind == "ct" else "")


def meddle(sim, case):
    """What the server refuses at that moment is left undone."""
    if VMID not in sim.guests():
        return
    path, slot, force = sim.path(VMID), case.slot, {"force": 1} if case.kind == "vm" else {}
    with contextlib.suppress(ApiError):
        if case.edit in ("remove by force", "replace"):
            edit(sim, VMID, delete=slot, **force)
        if case.edit in ("attach", "replace") and slot not in sim.config(VMID):
            edit(sim, VMID, **{slot: _volume(case, slot, 500)})
        if case.edit == "remove":
            edit(sim, VMID, delete=slot)
        if case.edit == "move":
            call, name = ("move_disk", "disk") if case.kind == "vm" else ("move_volume", "volume")
            sim.call("root", "POST", f"{path}/{call}", storage="local", delete=1, **{name: slot})
        if case.edit == "start" or (case.edit in ("stop", "remake") and sim.guest(VMID).running):
            sim.call("root", "POST", f"{path}/status/{'start' if case.edit == 'start' else 'stop'}")
        if case.edit == "make pending":
            edit(sim, VMID, **({"sockets": 2} if case.kind == "vm" else {"nameserver": "192.0.2.1"}))
        if case.edit == "snapshot":
            sim.call("root", "POST", f"{path}/snapshot", snapname="mine")
        if case.edit == "remake":
            sim.call("root", "DELETE", path)
            _add(sim, case, **{slot: _volume(case, slot, 1) for slot in case.filled})


class Truth:
    """A guest by the identity of its data, which no client can see."""

    def __init__(self, sim):
        state = State(sim, VMID) if VMID in sim.guests() else None
        self.storages = {volume.content: volume.volid.partition(":")[0] for volume in sim.volumes(VMID)}
        self.attached = {
            slot: sim.volume(VMID, slot).content
            for slot in (state.in_force if state else ())
            if slot in ("scsi0", "rootfs", *SLOTS["vm"], *SLOTS["ct"])
        }
        self.running = bool(state and state.running)
        self.starts = sim.guest(VMID).starts if state else 0
        self.snapshots = set(sim.snapshots(VMID)) if state else set()

    def harm_until(self, later):
        lost = set(self.storages) - set(later.storages)
        return {
            *(("destroyed", content) for content in lost),
            *(("detached", content) for content in set(self.attached.values()) - set(later.attached.values()) - lost),
            *(
                ("moved", content)
                for content, home in self.storages.items()
                if later.storages.get(content, home) != home
            ),
            *(("destroyed", name) for name in self.snapshots - later.snapshots),
            *([("stopped", "")] if self.running and (not later.running or later.starts > self.starts) else []),
        }

    def harm_in(self, changes):
        """What a diff of this very guest tells its reader."""
        harm = set()
        for change in changes:
            slot, _, part = change["key"].partition(".")
            content = self.attached.get(slot)
            if content and change["after"] in ("(destroyed)", "(detached)"):
                harm |= {("detached", content), (change["after"].strip("()"), content)}
            if content and part == "storage":
                harm.add(("moved", content))
            if change["key"] == "guest" or (change["key"], change["before"]) == ("power", "running"):
                harm |= {("stopped", "")} if self.running else set()
        return harm
