"""The limits that docs/help/limits.md states: taken at the limit, and refused beyond it before any write."""

import re

import pytest

from tests.support.ansible import ROOT
from tests.support.guests import add_ct, add_vm

PAGE = (ROOT / "docs/help/limits.md").read_text()
SLOTS = [
    ("vm" if guest == "VM" else "ct", part, family, int(last))
    for guest, part, spans in re.findall(r"^\| (VM|Container), (disks|config) \|(.*)", PAGE, re.MULTILINE)
    for family, last in re.findall(r"to `([a-z]+)(\d+)`", spans)
]
VALUES = {
    "net": {"bridge": "vmbr0"},
    "ipconfig": {"ip": "dhcp"},
    "hostpci": "0000:01:00.0",
    "usb": "spice",
    "serial": "socket",
    "parallel": "/dev/parport0",
    "numa": "cpus=0",
    "virtiofs": "dirid=share",
    "dev": "/dev/fuse",
    "mp": {"size": "1G", "storage": "local-lvm", "mp": "/data"},
}


@pytest.fixture(autouse=True)
def guests(sim):
    add_vm(sim, name="vm", ide0="local-lvm:1")
    add_ct(sim, name="ct")


def refused(sim, run, module, **options):
    message = run.error(module, **options)
    assert run.error(module, check=True, **options) == message
    assert len(message) < 600
    assert sim.writes == []
    return message


def hostname(length):
    return ("x" * 49 + ".") * 5 + "x" * (length - 250)


@pytest.mark.parametrize(
    ("row", "module", "key", "declare"),
    [
        ("`description`", "vm_config", "description", lambda length: "ä" * length),
        ("`description`", "ct_config", "description", lambda length: "x" * length),
        ("`hostname`", "ct_config", "hostname", hostname),
        (
            "`smbios1`",
            "vm_config",
            "smbios1",
            lambda length: "uuid=" + "0" * 8 + "-0000" * 3 + "-" + "0" * 12 + ",base64=1,sku=" + "A" * (length - 55),
        ),
        ("`serial`", "vm_disks", "scsi0", lambda length: {"serial": "x" * length}),
        ("`model`", "vm_disks", "ide0", lambda length: {"model": "x" * length}),
    ],
)
def test_text_lengths(sim, run, row, module, key, declare):
    limit = int(re.search(rf"{row}[^|\n]*\| (\d+) \|", PAGE)[1])
    vmid, option = 101 if module.startswith("vm") else 201, module.partition("_")[2]
    for length in (limit + 1, 2_000_000):
        message = refused(sim, run, module, vmid=vmid, **{option: {key: declare(length)}})
        assert key in message
        assert str(limit) in message or length > limit + 1
    run(module, vmid=vmid, **{option: {key: declare(limit)}})
    assert len(sim.config(vmid)[key]) >= limit


def test_the_page_lists_slots():
    assert len(SLOTS) == 15


@pytest.mark.parametrize(("kind", "part", "family", "last"), SLOTS)
def test_slots(sim, run, kind, part, family, last):
    value = VALUES.get(family, {"size": "1G", "storage": "local-lvm"})
    beyond = {part: {f"{family}{last + 1}": value}}
    assert f"{family}{last}" in refused(sim, run, f"{kind}_{part}", name=kind, **beyond).replace(
        f"{family}{last + 1}", ""
    )
    result = run(f"{kind}_{part}", name=kind, who="root", **{part: {f"{family}{last}": value}})
    assert f"{family}{last}" in sim.config(result["guest"]["vmid"])


@pytest.mark.parametrize("vmid", [99, 1_000_000_000, -1, 0])
def test_vmids_out_of_range(sim, run, vmid):
    assert "100 to 999999999" in refused(sim, run, "vm_create", vmid=vmid, name="new", node="pve1")
    assert sim.requests == []


def test_the_highest_vmid(sim, run):
    run("vm_create", vmid=999_999_999, node="pve1")
    assert 999_999_999 in sim.guests()


def test_a_request_that_is_too_large_is_refused_before_the_first_write(sim, run):
    declaration = {
        "vmid": 101,
        "disks": {"scsi0": {"size": "20G"}},
        "extra_config": {f"future{number}": "x" * 8000 for number in range(70)},
    }
    assert "512 KiB" in refused(sim, run, "guest_plan", **declaration)


def test_an_older_servers_smaller_limit_is_explained(sim, run):
    sim.intercept("POST", status=501, reason="for data too large", body="")
    assert "64 KiB" in run.error("vm_config", vmid=101, config={"description": "€" * 8000})
    assert len(sim.writes) == 1
