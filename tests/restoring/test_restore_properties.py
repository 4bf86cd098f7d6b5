"""The promises, for generated backups and declarations."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.pvesim import Simulator
from tests.restoring.test_restore import lose
from tests.support.guests import add_ct, add_vm
from tests.support.modules import Modules, changes
from tests.support.outcomes import converges, is_settled

SAVED = {
    "vm": {
        "scsi1": ["local-lvm:2,backup=0", "shared:1,format=qcow2", "local-lvm:1,discard=on"],
        "ide2": ["local-lvm:cloudinit", "none,media=cdrom"],
        "efidisk0": ["local-lvm:1"],
    },
    "ct": {"mp0": ["local-lvm:1,mp=/a,backup=1", "shared:1,mp=/a"], "mp1": ["local-lvm:2,mp=/b"]},
}
SETTINGS = {"cores": [1, 2], "onboot": [0, 1], "tags": ["a;b"], "description": ["é: 100%\nsecond # line", "x"]}


def some(choices):
    return st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in choices.items()})


@st.composite
def cases(draw):
    kind = draw(st.sampled_from(["vm", "ct"]))
    saved = {**draw(some(SAVED[kind])), **draw(some(SETTINGS))}
    disks = {"scsi0" if kind == "vm" else "rootfs": {"size": "10G"}}
    declared = draw(some({"disks": [disks], "state": ["started"], "pool": ["team"], "node": ["pve1"]}))
    restore = draw(some({"storage": ["local-lvm", "shared"], "unique": [True]}))
    config = draw(some({**SETTINGS, "net0": [{"tag": 7}]}))
    return kind, saved, {**declared, "config": config, "type": kind, "vmid": 101, "name": "web"}, restore


def holds_for(sim, kind, saved, declared, restore):
    run = Modules(sim)
    {"vm": add_vm, "ct": add_ct}[kind](sim, 101, "web", **saved, bios="ovmf" if "efidisk0" in saved else None)
    volume, before = sim.add_backup(101), sim.config(101)
    lose(sim, 101)
    result = converges(run, "guest", checker="operator", **declared, restore={**restore, "backup": " Latest"})
    assert [warning for warning in result.get("warnings", ()) if " lacks " not in warning] == []
    lacking = {slot for slot, text in saved.items() if "backup=0" in str(text) or "mp=" in str(text)}
    lacking -= {slot for slot, text in saved.items() if "backup=1" in str(text)}
    assert {key.removeprefix("backup.") for key in changes(result) if key.startswith("backup.")} == lacking
    unnamed = {"cores", "onboot", "tags", *(() if restore.get("unique") else ["net0"])} - set(declared["config"])
    assert {key: sim.config(101).get(key) for key in unnamed} == {key: before.get(key) for key in unnamed}
    assert sim.backups(101) == [volume]
    assert is_settled(run, "guest", **declared, restore={"backup": volume})
    (info,) = run("guest_info", vmid=101, who="auditor")["guests"]
    assert is_settled(run, "guest", type=kind, vmid=101, config=info["config"], disks=info["disks"])


def test_every_promise_holds_for_a_restore():
    @seed(1)
    @settings(SEEDED, max_examples=max(EXAMPLES // 15, 20))
    @given(st.sampled_from(["8.4", "9.2"]), cases())
    def holds(release, case):
        sim = Simulator(release=release, task_seconds=0)
        try:
            holds_for(sim, *case)
        finally:
            sim.reset()

    holds()
