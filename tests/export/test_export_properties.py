"""An export creates the same guest again. PROPERTY_EXAMPLES sets how many are generated: one for every 20."""

import math
import re
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace

import yaml
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files
from tests.firewall.test_firewall_properties import some
from tests.properties.promises import InventoryLoader
from tests.properties.scenarios import scenarios
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.properties.trial import VMID, VOLUME_KEY, State, parts_of, prepare_cluster, stage
from tests.properties.vocabulary import BORROWED
from tests.pvesim import ApiError, Simulator
from tests.support.modules import Modules
from tests.support.outcomes import is_settled

COMMENTS = ["plain", "absent", "{{ x }}", "é: [a] # b", "1.50", "no", '"quoted"']
ADDRESSES = ["192.0.2.1", "192.0.2.0/25", "192.0.2.1-192.0.2.9", "192.0.2.1,192.0.2.7/32", "2001:DB8::/32"]
NAMES = ["+one", "+guest/one", "+dc/office", "+office", "+sdn/DMZ-all", "+DMZ-dhcp", "Gate", "guest/gate", "dc/dns"]
SERVICES = [
    {},
    {"macro": "ssh"},
    {"macro": "SSH", "proto": "tcp", "dport": "22"},
    {"macro": "Web", "proto": "tcp", "sport": "1024:65535"},
    {"macro": "GRE", "proto": "47"},
    {"macro": "Ping", "proto": "icmpv6"},
    {"proto": "6", "dport": "0:1023,https"},
    {"proto": "udp", "sport": "0,53", "dport": "1342"},
    {"proto": "ip"},
    {"proto": "icmp", "dport": "echo-request"},
    {"proto": "icmp", "dport": "8"},
    {"proto": "icmp", "icmp-type": "TOS-host-redirect"},
]
FLAGS = dict.fromkeys(("dhcp", "ipfilter", "macfilter", "ndp", "radv"), (0, 1))
EXTENT = 4 * 2**20
OF_PROXMOX = ("meta", "vmgenid", "parent")  # made for each guest, as is the UUID
# What Proxmox takes for a key or sub-option that is missing.
DEFAULTS = {
    "both": "onboot=0 cpulimit=0 cpuunits=100 protection=0 firewall=0 link_down=0 replicate=1 memory=512",
    "vm": """backup=1 ssd=0 iothread=0 discard=ignore cache=none bios=seabios scsihw=lsi cores=1 sockets=1
        numa=0 ciupgrade=1 boot=cdn current=512 cputype=kvm64 usb3=0 type=pc type=std
        ostype=other hotplug=1 enabled=0 fstrim_cloned_disks=0 freeze-fs-on-backup=1 model=i6300esb""",
    "ct": "backup=0 ro=0 tty=2 console=1 cmode=tty swap=512 nesting=0 keyctl=0 unprivileged=0",
}


def furnish(sim, cluster_filters):
    sim.set_firewall(
        None, enable=int(cluster_filters), ipsets={"office": ["192.0.2.0/24"]}, aliases={"dns": "192.0.2.53"}
    )
    sim.add_security_group("web", {"type": "in", "action": "ACCEPT", "macro": "HTTP"})
    sim.add_sdn_sets("DMZ")


def plant_firewall(sim, chance):
    """Send whatever the server takes, as the web interface or pvesh might."""

    def write(method, tail, **params):
        with suppress(ApiError):
            sim.call("root", method, f"{sim.path(VMID)}/firewall/{tail}", **params)

    write(
        "POST",
        "aliases",
        name="Gate",
        cidr=chance.choice(["192.0.2.1", "192.0.2.5/24"]),
        **some(chance, comment=COMMENTS),
    )
    for name in chance.sample(["one", "one", "Two", "ipfilter-net0"], 2):
        write("POST", "ipset", name=name, **some(chance, comment=COMMENTS))
        for cidr in chance.sample(["192.0.2.9/24", "2001:db8::1", "Gate", "dc/dns"], chance.randint(0, 3)):
            write("POST", f"ipset/{name.lower()}", cidr=cidr, **some(chance, comment=COMMENTS, nomatch=[0, 1]))
    for _ in range(chance.randint(0, 6)):
        common = some(chance, enable=[1, 1, 0], comment=COMMENTS, iface=["net0", "net7"])
        sides = some(chance, source=ADDRESSES + NAMES, dest=ADDRESSES + NAMES, log=["info", "nolog"])
        rule = {"type": chance.choice(["in", "out"]), "action": "DROP", **chance.choice(SERVICES), **sides}
        write("POST", "rules", **common, **({"type": "group", "action": "web"} if chance.random() < 0.1 else rule))
    policies = some(chance, policy_in=["ACCEPT", "REJECT"], log_level_out=["info", "nolog"])
    write(
        "PUT",
        "options",
        **some(chance, **FLAGS),
        **policies,
        **chance.choice([{}, {"enable": 0}, *[{"enable": 1}] * 3]),
    )


def firewall_of(sim):
    """Return every answer that the API has about it."""

    def read(tail):
        rows = sim.call("root", "GET", f"{sim.path(VMID)}/firewall/{tail}")
        return [{**row, "digest": None} for row in (rows if isinstance(rows, list) else [rows])]

    tails = ["options", "rules", "aliases", "ipset", *(f"ipset/{row['name']}" for row in read("ipset"))]
    return {tail: read(tail) for tail in tails}


def settings_of(sim, kind):
    """Return each sub-option that is not at its default, as after a restart, in one spelling."""
    state, found = State(sim, VMID), {}
    citype = "configdrive2" if state.values.get("ostype") == "win11" else "nocloud"
    tablet = int(not re.search("qxl|serial", state.values.get("vga", "")))
    defaults = f"{DEFAULTS['both']} {DEFAULTS[kind]} citype={citype} tablet={tablet}".split()
    for key, text in state.values.items():
        if key in OF_PROXMOX or key.startswith("unused"):
            continue
        if key == "boot" and text.startswith("order="):  # a start skips the devices that the VM lacks
            devices = [device for device in text.removeprefix("order=").split(";") if device in state.values]
            found.update({"boot.order": devices} if devices else {})
            continue
        parts = {name: spelled(value) for name, value in parts_of(key, text).items() if name != "uuid"}
        if parts.pop("base64", None) == "1" and "serial" in parts:
            parts["serial"] = b64decode(parts["serial"]).decode()
        if VOLUME_KEY.fullmatch(key):
            parts = {name: value for name, value in parts.items() if name not in ("size", "format")}
            parts["volume"] = volume_of(state, parts["volume"])
        found.update(
            {f"{key}.{name}": value for name, value in parts.items() if f"{name or key}={value}" not in defaults}
        )
    return found


def spelled(text):
    return f"{float(text):g}" if re.fullmatch(r"\d+\.\d+", text) else text.removesuffix("%0A")


def volume_of(state, volume):
    """Return the storage, format and size in LVM's extents of an own volume, whose name is the server's choice."""
    storage, _, name = volume.partition(":")
    if re.fullmatch(r"[\d.]+", name):  # pending, so it has only its size in GiB
        return storage, False, math.ceil(float(name) * 2**30 / EXTENT)
    if volume not in state.volumes or volume in BORROWED["vm"]:
        return volume
    size = "cloudinit" if "cloudinit" in name else math.ceil(state.volumes[volume][1] / EXTENT)
    return storage, size != "cloudinit" and name.endswith(".qcow2"), size


def exported(run):
    files = inventory_files(run("guest_info", vmid=VMID, node="pve1")["guests"])
    variables = yaml.load(files["host_vars/web.yml"], InventoryLoader)
    return {"name": "web", **{name.removeprefix("guest_"): value for name, value in variables.items()}}


def holds_for(sim, scenario, chance):
    run, cluster_filters = Modules(sim, who="root", wait_timeout=2), chance.random() < 0.8
    stage(sim, replace(scenario, cloned=None))
    furnish(sim, cluster_filters)
    if chance.random() < 0.8:
        plant_firewall(sim, chance)
    declaration = exported(run)
    settings_before, firewall_before = settings_of(sim, scenario.kind), firewall_of(sim)
    assert is_settled(run, "guest", **declaration)

    sim.reset(task_seconds=0, listing_seconds=0)
    prepare_cluster(sim, scenario)
    furnish(sim, cluster_filters)
    create = {"ostemplate": "local:vztmpl/debian-12.tar.gz"} if scenario.kind == "ct" else {}
    run("guest", **declaration, create=create)
    assert firewall_of(sim) == firewall_before
    assert settings_of(sim, scenario.kind) == settings_before
    assert is_settled(run, "guest", **declaration)


def test_an_export_creates_the_same_guest_again():
    @seed(1)
    @settings(SEEDED, max_examples=max(EXAMPLES // 20, 20), phases=[Phase.generate])
    @given(scenarios(), st.randoms(use_true_random=True))
    def holds(scenario, chance):
        sim = Simulator(release=scenario.release, task_seconds=0, listing_seconds=0)
        try:
            holds_for(sim, scenario, chance)
        finally:
            sim.reset()

    holds()
