"""What YAML makes of a typo. The declarations are YAML, since the typo is in how that is read."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest
import yaml

from tests.support.guests import SSH_KEY, add_ct, add_vm
from tests.support.outcomes import converges, is_settled, refusal

VOLUME = "local-lvm:vm-101-disk-9"


@pytest.fixture(autouse=True)
def guests(sim):
    add_vm(sim, scsi1="local-lvm:1")
    add_ct(sim)


def declared(text):
    options = yaml.safe_load(text)
    return {"vmid": 201 if options.get("type") == "ct" else 101, **options}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("config: {cores:4}", "Write cores: 4 "),
        ("backup_jobs: {nightly true}", "Write nightly: true "),
        ("backup_jobs: {no: true}", "a key as the boolean false"),
        ("config: {description: Hello, big world}", 'write description: "Hello,big world"'),
        ("config: {cores=4}", "Write cores: 4 "),
        ("config: {net0: virtio,bridge=vmbr1,tag=20}", 'write net0: "virtio,bridge=vmbr1,tag=20"'),
        ("config: {tags: web,prod,eu}", 'write tags: "web,prod,eu"'),
        ("config: {net0: {tag:20}}", "net0: YAML has read tag:20"),
        ("config: {net0: {trunks: 10,20}}", 'write trunks: "10,20"'),
        ("config: {net0: {brigde: }}", "Did you mean bridge?"),
        ("config: {coers: ''}", "Did you mean cores?"),
        ("extra_config: {newer:1}", "Write newer: 1 "),
        ("clone: {source: x, full:true}", "Write full: true "),
        ("clone: {source: x, ful: }", "clone.ful. Did you mean full?"),
        ("clone: {sorce: }", "Did you mean source?"),
        ("{type: ct, create: {unprivileged:false}}", "Write unprivileged: false "),
        ("{state:absent}", "Write state: absent "),
        ("{exclusve: ''}", "Did you mean exclusive?"),
        (f"disks: {{scsi1: {{state: absent, volume:{VOLUME}}}}}", f"Write volume: {VOLUME} "),
        (f"disks: [{{slot: scsi1, state: absent, volume:{VOLUME}}}]", f"Write volume: {VOLUME} "),
        ("disks: [{slot: scsi1, state: absent, volme: }]", "Did you mean volume?"),
        ("disks: {scsi1: {sise: }}", "Did you mean size?"),
        ("{exclusive: true, disks: {scsi0: {}, scis1: }}", "scis1: is not a slot"),
        ("disks: {cloudinit: {storge: }}", "not storge"),
        ("disks: {scsi1: {state: absent, volume: ''}}", "volume is blank"),
        ("disks: {scsi1: {state: detached, volume: }}", "volume is blank"),
        ("disks: [{slot: scsi1, state: Absent, volume: ' '}]", "volume is blank"),
        ("disks: {scsi1: {state: absent, borrow: ''}}", "borrow is blank"),
        ("cipassword: no", "cipassword: the value is not text"),
        ("cipassword: 1.10", "cipassword: the value is not text"),
        ("cipassword: [secret]", "takes a single value"),
        ("{type: ct, create: {password: false}}", "create: password: the value is not text"),
        ("api_password: yes", "api_password: the value is not text"),
        ("name: no", "name: False is not text"),
        ("pool: 1.10", "pool: 1.1 is not text"),
        ("extra_config: {ciuser: no}", "ciuser: False is not text"),
        ("config: {net0: {trunks: 10:20:30}}", "write [10, 20, 30]"),
        ("config: {searchdomain: '[a.example, b.example]'}", "run together"),
        ("config: {searchdomain: [a.example - b.example]}", "run together"),
        (f"config: {{sshkeys: ['{SSH_KEY}, {SSH_KEY}']}}", "run together"),
    ],
)
def test_refused_with_the_way_to_write_it(run, text, said):
    assert said in refusal(run, "guest", **declared(text))


def test_the_options_of_a_single_module(run):
    assert "Write full: true " in refusal(run, "vm_clone", **yaml.safe_load("{source: web, name: b, full:true}"))


@pytest.mark.parametrize(
    "text",
    [
        "{cipassword:hunter2}",
        "{cipassword: abc,hunter2}",
        "{cipassword: abc,hunter2=x}",
        "{type: ct, create: {password: abcde,hunter2}}",
        "{type: ct, config: {env: {TOKEN:hunter2}}}",
        "{type: ct, config: {env: A=1,hunter2}}",
        "disks: {scsi1: {storage: local-lvm, import_from: 'https://me:hunter2@example.com/a.qcow2'}}",
        "disks: {scsi1: {storage: local-lvm, import_from: {url: 'https://example.com/a.qcow2?key=hunter2'}}}",
        "disks: {ide2: {iso: 'https://me:hunter2@example.com/a.iso'}}",
        "disks: {ide2: 'https://example.com/a.iso?key=hunter2'}",
        "{type: ct, create: {ostemplate: 'https://me:hunter2@example.com/a.tar.gz'}}",
    ],
)
def test_a_typo_does_not_give_a_secret_away(run, text):
    assert "hunter2" not in refusal(run, "guest", **declared(text))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("cipassword: 012345", "cipassword: YAML read the value as a number"),
        ("disks: {scsi1: {serial: 0012345}}", "scsi1: serial: YAML read 5349 as a number"),
        ("config: {smbios1: {serial: 0012345}}", "smbios1: serial: YAML read 5349"),
        ("config: {tags: [007]}", "tags: YAML read 7"),
        ("config: {net0: {trunks: 10:20}}", "Write [620], or [10, 20]"),
        ("{type: ct, config: {net0: {trunks: 10:20}}}", "Write [620], or [10, 20]"),
        ("{type: ct, config: {env: {PIN: 0123}}}", "env: PIN: YAML read the value"),
        ("{type: ct, config: {env: ['A=1, B=2']}}", "run together"),
        ("firewall: {rules: [{type: in, action: DROP, proto: tcp, dport: 20:21}]}", "or '20:21' for the range"),
        ("snapshots: {new, old: absent}", "nothing is done for new."),
        ("ha: {nodes: {pve2, pve1: 1}, strict: true}", "nothing is done for pve2."),
        ("ha: {rules: {db-aprt: absent}, nodes: pve1, strict: true}", "the cluster has no HA rule 'db-aprt'"),
        ("config: {hotplug: disk,memory}", 'write hotplug: "disk,memory"'),
        ("extra_config: {newer: a,b}", 'write newer: "a,b"'),
    ],
)
def test_warned_of_where_it_may_be_what_was_typed(run, text, said):
    assert said in " ".join(run("guest", check=True, allow_inactive_firewall=True, **declared(text))["warnings"])


@pytest.mark.parametrize(("key", "blank"), [("source", ""), ("dest", None), ("dport", [""]), ("macro", " ")])
def test_an_empty_variable_does_not_open_a_rule_to_all(run, key, blank):
    def opening(**limit):
        rule = {"type": "in", "action": "ACCEPT", "proto": "tcp", **limit}
        return {"vmid": 101, "firewall": {"rules": [rule]}, "allow_inactive_firewall": True}

    assert f"rule 1: {key} is blank, so the rule would match any" in refusal(run, "guest", **opening(**{key: blank}))
    assert run("guest", **opening(**{key: "absent"}))["changed"]
    assert not run("guest", **opening(**{key: blank}))["changed"]


def test_a_rule_may_leave_its_macro_blank_if_it_has_a_port(run):
    rule = {"type": "in", "action": "ACCEPT", "macro": "", "proto": "tcp", "dport": 22}
    assert run("guest", vmid=101, firewall={"rules": [rule]}, allow_inactive_firewall=True)["changed"]


@pytest.mark.parametrize("text", ["firewall: absent", "firewall: true", "config: absent"])
def test_a_word_in_the_place_of_a_mapping_is_refused_in_plain_words(run, text):
    assert "takes a mapping, in which each key" in refusal(run, "guest", **declared(text))


def test_numbers_that_are_meant_and_blanks_that_are_known_pass_in_silence(run, sim):
    text = """
    pool:
    clone: {source: 9000, full: , storage: ''}
    disks: {scsi0: {size: , volume: ''}, scsi2: , cloudinit: {state: absent, storage: }}
    config: {cores: 2, memory: , cipassword: , cpu: {cputype: host, phys-bits: 46}, net0: {trunks: [100, 200], tag: }}
    """
    result = converges(run, "guest", **declared(text))
    assert (sorted(result["sent"][0][1]), result.get("warnings")) == (["cores", "cpu", "net0"], None)


def test_one_mapping_serves_vms_and_containers_where_the_others_answers_are_blank(run, sim):
    for vmid, kind, others in ((101, "vm", {"swap": ""}), (201, "ct", {"ciuser": "", "cipassword": ""})):
        result = converges(run, "guest", vmid=vmid, type=kind, config={"cores": 3, **others})
        assert ([list(sent) for _, sent in result["sent"]], int(sim.config(vmid)["cores"])) == ([["cores"]], 3)
    assert "Only a container has it" in refusal(run, "guest", vmid=101, config={"swap": None})


@pytest.mark.parametrize("value", ["first\n" + "more\n" * 50, "x" * 5000], ids=["lines", "long"])
@pytest.mark.parametrize(
    "place",
    [
        "state: V",
        "vmid: V",
        "config: V",
        "pool: V",
        "{V: 1}",
        "config: {V: 1}",
        "config: {memory: V}",
        "config: {net0: V}",
        "config: {net0: {bridge: V}}",
        "disks: {V: {}}",
        "disks: {scsi2: {size: V}}",
        "disks: {scsi2: {size: [V, V, V]}}",
        "disks: {scsi2: {size: 1, storage: V}}",
        "disks: {cloudinit: {V: 1}}",
        "{clone: {source: web}, vmid_range: V}",
    ],
)
def test_an_error_quotes_at_most_a_line(run, place, value):
    options = declared(place.replace("V:", "? V :").replace("V", json.dumps(value)))
    message = refusal(run, "guest", **options)
    assert len(message) < 1000
    assert "\n" not in message


@pytest.mark.parametrize(
    "encode",
    [str, quote, quote_plus, json.dumps, lambda text: base64.b64encode(text.encode()).decode()],
    ids=["plain", "percent", "form", "json", "base64"],
)
@pytest.mark.parametrize("where", ["cipassword", "env"])
def test_a_secret_that_the_server_echoes_is_masked(run, sim, where, encode):
    secret = 'hunter2 &/"é+swordfish'
    sim.intercept(path="*/config", where=lambda request: request.is_write, status=400, reason=f"bad {encode(secret)}!")
    options = {"cipassword": secret} if where == "cipassword" else {"type": "ct", "config": {"env": {"KEY": secret}}}
    message = run.error("guest", **declared(json.dumps(options)))
    assert "********" in message
    assert [part for part in ("hunter2", "swordfish", "aHVudGVy") if part in message] == []


def smbios(sim):
    return {name: text for name, _, text in (part.partition("=") for part in sim.config(102)["smbios1"].split(","))}


@pytest.mark.parametrize("found", ["base64=1,manufacturer=QUNNRQ==", "manufacturer=ACME"])
def test_smbios_takes_plain_text_and_ends_encoded(run, sim, found):
    add_vm(sim, 102, "db", smbios1=found)
    assert is_settled(run, "vm_config", vmid=102, config={"smbios1": {"manufacturer": "ACME"}})
    result = converges(run, "vm_config", vmid=102, config={"smbios1": {"serial": "SN123456", "product": "Böx, Inc."}})
    stored = smbios(sim)
    assert stored.pop("base64") == "1"
    texts = {name: base64.b64decode(text).decode() for name, text in stored.items()}
    assert texts == {"manufacturer": "ACME", "serial": "SN123456", "product": "Böx, Inc."}
    shown = {change["key"]: change["after"] for change in result["changes"] if change["key"] != "smbios1.base64"}
    assert shown == {"smbios1.serial": "SN123456", "smbios1.product": "Böx, Inc."}


@pytest.mark.parametrize(
    ("spec", "stored"),
    [
        ({"serial": "QUJD", "base64": True}, {"base64": "1", "serial": "QUJD", "sku": "WA=="}),
        ("serial=QUJD,base64=0", {"base64": "0", "serial": "QUJD"}),
        ("serial=ABC", {"base64": "1", "serial": "QUJD"}),
        ({"sku": "absent"}, {"base64": "1"}),
    ],
)
def test_smbios_as_stored_and_as_a_whole(run, sim, spec, stored):
    add_vm(sim, 102, "db", smbios1="base64=1,sku=WA==")
    converges(run, "vm_config", vmid=102, config={"smbios1": spec})
    assert smbios(sim) == stored
