"""Each row of the permissions page's "What needs more": its privileges are enough, and none of them is spare."""

import re

import pytest

from tests.permissions.test_permissions_resilience import PAGE, both_releases, privileges
from tests.support.disturbances import names
from tests.support.guests import add_vm

SECTION = PAGE.partition("## What needs more")[2].partition("\n## ")[0]
URL = "https://images.example.com/new.iso"
PLACES = {"STORAGE": "local", "NODE": "pve1", "NAME": "thing", "ID": "101"}
CONTAINER = {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm", "unprivileged": False}
BOTH = ("8.4", "9.2")
CLONE = {"vmid": 105, "name": "copy", "clone": {"source": "101"}}
# The start of a row, the releases that it is for, a declaration, and whether a clone needs the same.
ROWS = [
    ("A VM's `startup`", BOTH, {"config": {"startup": {"order": 1}}}, False),
    ("Registered tags", BOTH, {"config": {"tags": ["billing"]}}, False),
    ("Creating a privileged", ["9.2"], {"type": "ct", "vmid": 201, "node": "pve1", "create": CONTAINER}, False),
    ("A download", BOTH, {"disks": {"ide2": {"iso": "local:iso/new.iso", "url": URL, "checksum": "none"}}}, False),
    ("The node's own CD drive", BOTH, {"disks": {"ide2": {"iso": "cdrom"}}}, True),
    ("A mapped PCI", BOTH, {"config": {"hostpci0": {"mapping": "thing"}}}, True),
    ("A mapped USB", BOTH, {"config": {"usb0": {"mapping": "thing"}}}, True),
    ("`virtiofsN`", BOTH, {"config": {"virtiofs0": {"dirid": "thing"}}}, True),
    ("`rng0`", BOTH, {"config": {"rng0": {"source": "/dev/hwrng"}}}, True),
    ("A custom CPU model on 9", ["9.2"], {"config": {"cpu": "custom-thing"}}, True),
    ("A custom CPU model on 8", ["8.4"], {"config": {"cpu": "custom-thing"}}, False),
]


def granted(row):
    """The row's (privilege, path) pairs."""
    (line,) = [line for line in SECTION.splitlines() if line.startswith(f"| {row}")]
    pairs = re.findall(r"`([A-Z][\w.]+)` on `(/[^`]*)`", line)
    assert pairs
    return [(name, re.sub("[A-Z]{2,}", lambda word: PLACES[word[0]], path)) for name, path in pairs]


def token(sim, name, pairs, role="SteadyManage"):
    """An entry on a deeper path replaces the inherited one, so each has the role too."""
    own = privileges(role, sim.release)
    acl = {path: [*own, *(each for each, on in pairs if on == path)] for path in {"/", *(on for _, on in pairs)}}
    sim.add_token(name, acl)
    return name


@pytest.mark.parametrize(
    ("sim", "row", "declaration", "to_clone"),
    [(release, row, *rest) for row, releases, *rest in ROWS for release in releases],
    indirect=["sim"],
)
def test_a_row_names_exactly_what_is_needed(sim, run, row, declaration, to_clone):
    add_vm(sim)
    sim.add_cpu_model("thing")
    sim.add_download(URL, b"data")
    sim.call("root", "PUT", "/cluster/options", **{"registered-tags": "billing"})
    pairs, declaration = granted(row), {"vmid": 101, **declaration}
    assert run("guest", **declaration, check=True, who=token(sim, "read", [], "SteadyRead"))["changed"]
    lacking = [token(sim, f"less{n}", [each for each in pairs if each != pair]) for n, pair in enumerate(pairs)]
    enough = token(sim, "enough", pairs)
    for work in (declaration, CLONE) if to_clone else (declaration,):
        for who in lacking:
            assert "Permission check failed" in run.error("guest", **work, who=who)
        assert run("guest", **work, who=enough)["changed"]
        assert not run("guest", **work, who=enough)["changed"]


@both_releases
def test_the_managing_role_imports_an_ova_and_another_guests_disk(sim, run):
    add_vm(sim)
    add_vm(sim, 102, "other")
    sim.add_ova("local:import/app.ova", {"one.vmdk": 2**30})
    sim.call("root", "PUT", "/storage/local", content="import")
    sources = {"scsi1": "local:import/app.ova", "scsi2": "local-lvm:vm-102-disk-0"}
    disks = {slot: {"import_from": source, "storage": "local-lvm"} for slot, source in sources.items()}
    run("guest", vmid=101, disks=disks, who=token(sim, "manage", []))
    assert len(sim.volumes(101)) == 3


@both_releases
def test_the_managing_role_makes_a_windows_vm_and_withdraws_a_duplicate(sim, run):
    sim.intercept("POST", "*/qemu", before=lambda _: add_vm(sim, 100, "one"))
    declaration = {"node": "pve1", "create": {}, "config": {"ostype": "win10", "machine": "q35", "net0": {}}}
    run("guest", name="one", **declaration, who=token(sim, "manage", []))
    assert names(sim) == {100: "one"}


def test_the_row_for_new_ids_shows_the_datacenters_range(sim, run, clock):
    sim.call("root", "PUT", "/cluster/options", **{"next-id": "lower=700,upper=706"})
    sim.intercept("POST", "*/qemu", times=5, before=lambda sent: add_vm(sim, int(sent.params["vmid"]), "winner"))
    with clock.hurried():
        result = run("vm_create", name="mine", node="pve1", who=token(sim, "manage", granted("Finding new ids")))
    assert (sorted(names(sim)), "warnings" in result) == (list(range(700, 706)), False)
