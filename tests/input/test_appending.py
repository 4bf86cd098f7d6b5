"""A key that ends in + appends to the list of the layers below."""

import copy

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.unknown_variables import refuse_unknown
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_cluster
from tests.docs.pages import as_options, declared
from tests.support.guests import add_vm
from tests.support.outcomes import converges, refusal

SSH, WEB = ({"type": "in", "action": "ACCEPT", "macro": macro} for macro in ("SSH", "HTTPS"))
KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letter * 43} {letter}@example.com" for letter in "AB"]
ONE, TWO = "192.0.2.1", "192.0.2.2"


def merged(name, *layers):
    variables = {f"guest_{name}__{number}": layer for number, layer in enumerate(layers[:-1])}
    variables[f"guest_{name}"] = layers[-1]
    written = copy.deepcopy(variables)
    options = as_options(variables)
    assert variables == written  # other hosts share them
    return options.get(name)


@pytest.mark.parametrize(
    ("name", "layers", "expected"),
    [
        ("firewall", [{"rules": [SSH]}, {"rules+": [WEB]}, {"rules+": [SSH]}], {"rules": [SSH, WEB, SSH]}),
        ("firewall", [{"rules+": [WEB]}], {"rules": [WEB]}),
        ("firewall", [{"rules": "absent"}, {"rules+": [WEB]}], {"rules": [WEB]}),
        ("firewall", [{"rules+": [SSH]}, {"rules": [WEB]}], {"rules": [WEB]}),
        ("firewall", [{"rules": [WEB]}, {"rules+": [WEB], "rules": [SSH]}], {"rules": [SSH, WEB]}),
        ("firewall", [{"enable": True}, {"rules+": []}], {"enable": True}),
        ("firewall", [{"rules": [SSH]}, {"rules+": ""}], {"rules": [SSH]}),
        ("firewall", ['{"rules": [1]}', '{"rules+": [2]}'], {"rules": [1, 2]}),
        ("firewall", [{"ipsets": {"a": f"{ONE}, {TWO}"}}, {"ipsets": {"a+": ONE}}], {"ipsets": {"a": [ONE, TWO, ONE]}}),
        (
            "firewall",
            [{"ipsets": {"a": {"entries": [ONE], "comment": "c"}}}, {"ipsets": {"a+": [TWO]}}],
            {"ipsets": {"a": {"entries": [ONE, TWO], "comment": "c"}}},
        ),
        (
            "firewall",
            [{"ipsets": {"a": [ONE]}}, {"ipsets": {"a": {"entries+": [TWO]}}}],
            {"ipsets": {"a": {"entries": [ONE, TWO]}}},
        ),
        ("config", [{"tags": "a;b"}, {"tags+": "c, d"}], {"tags": ["a", "b", "c", "d"]}),
        ("config", [{"tags": {"a": "absent"}}, {"tags+": ["b"]}], {"tags": {"a": "absent", "b": True}}),
        ("config", [{"tags": {"c+": True}}], {"tags": {"c+": True}}),
        ("config", [{"sshkeys": f"{KEYS[0]}\n"}, {"sshkeys+": KEYS[1]}], {"sshkeys": KEYS}),
        ("config", [{"boot": "order=scsi0"}, {"boot+": ["net0"]}], {"boot": ["scsi0", "net0"]}),
        (
            "config",
            [{"cpu": "host,flags=+aes"}, {"cpu": {"flags+": ["-pcid"]}}],
            {"cpu": {"cputype": "host", "flags": ["+aes", "-pcid"]}},
        ),
        ("ha", [{"nodes": "pve1:2,pve2"}, {"nodes+": "pve3"}], {"nodes": ["pve1:2", "pve2", "pve3"]}),
        ("ha", [{"rules": {"a": "absent"}}, {"rules+": ["b"]}], {"rules": {"a": "absent", "b": True}}),
        ("user_data", [{"packages": ["git"]}, {"packages+": ["g++"]}], {"packages": ["git", "g++"]}),
        ("user_data", [{"ntp": {"pools": ["a"]}}, {"ntp": {"pools+": ["b"]}}], {"ntp": {"pools": ["a", "b"]}}),
        ("user_data", [{"users+": [{"groups+": ["adm"]}]}], {"users": [{"groups": ["adm"]}]}),
        ("user_data", [{"runcmd": ['a+: "b+"'], "x": {"g++": [1]}}], {"runcmd": ['a+: "b+"'], "x": {"g++": [1]}}),
        ("user_data", ['{"ignition": {}, "a+": [1]}'], '{"ignition": {}, "a+": [1]}'),
        ("backup_jobs", [["nightly"], ["weekly"]], {"nightly": True, "weekly": True}),
    ],
)
def test_layers_append(name, layers, expected):
    assert merged(name, *layers) == expected


@pytest.mark.parametrize(
    ("name", "layers", "words"),
    [
        ("config", [{"memory+": 1024}], "guest_config: memory+: memory is no list"),
        ("config", [{"description": "a"}, {"description+": ["hunter2"]}], "description is no list"),
        ("firewall", [{"rules+": "absent"}], "write rules: absent"),
        ("firewall", [{"rules+": SSH}], "takes a list, as in rules+: [ITEM]"),
        ("user_data", [{"password": "hunter2"}, {"password+": ["x"]}], "the password below it, which is no list"),
        ("user_data", [{"password+": "hunter2"}], "leave the + out"),
        ("user_data", ["#!/bin/sh\nhunter2", {"packages+": ["git"]}], "Write both as mappings"),
    ],
)
def test_what_cannot_be_appended_is_refused(name, layers, words):
    with pytest.raises(Refusal) as refused:
        merged(name, *layers)
    assert words in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("name", ["guest_backup_jobs+", "guest_rebuild_disks__db+"])
def test_a_plus_behind_a_variables_name_is_refused(name):
    with pytest.raises(Refusal, match="not behind its name"):
        refuse_unknown({name: ["scsi1"]})


def test_the_clusters_lists_append():
    lower = {
        "firewall": {"groups": {"web": {"rules": [SSH]}}, "ipsets": {"admins": ONE}},
        "backup_jobs": {"nightly": {"mailto": "a@example.com", "exclude-path": "/a,b"}},
        "ha_rules": {"near": {"nodes": {"pve1": 2}}},
    }
    upper = {
        "firewall": {"groups": {"web": {"rules+": [WEB]}}, "ipsets": {"admins+": [TWO]}},
        "backup_jobs": {"nightly": {"mailto+": "b@example.com", "exclude_path+": ["/c"]}},
        "ha_rules": {"near": {"nodes+": ["pve2:1"]}},
    }
    cluster = read_cluster({"guest_cluster__site": lower, "guest_cluster": upper}, lambda values, _: values)
    assert cluster["firewall"] == {"groups": {"web": {"rules": [SSH, WEB]}}, "ipsets": {"admins": [ONE, TWO]}}
    assert cluster["backup_jobs"]["nightly"]["mailto"] == ["a@example.com", "b@example.com"]
    assert cluster["backup_jobs"]["nightly"]["exclude-path"] == ["/a,b", "/c"]
    assert cluster["ha_rules"]["near"]["nodes"] == {"pve1": 2, "pve2": "1"}


def test_the_manuals_tier_keeps_the_shared_rule(run, sim):
    add_vm(sim, 100)
    converges(
        run, "guest", vmid=100, allow_inactive_firewall=True, **declared("docs/start/sharing-values.md", "rules+:")
    )
    assert [rule["macro"] for rule in sim.call("root", "GET", f"{sim.path(100)}/firewall/rules")] == ["SSH", "HTTPS"]


@pytest.mark.parametrize("user_data", [{"ntp": {"pools+": ["a"]}}, "#cloud-config\npackages+: [git]\n"])
def test_a_plus_never_reaches_cloud_init(run, sim, user_data):
    add_vm(sim, 100)
    assert "has a key that ends in +" in refusal(run, "guest", vmid=100, user_data=user_data)
