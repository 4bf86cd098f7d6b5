"""The survey for a new guest, and the playbook new_guest behind it."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.awx.extra_vars import as_given
from ansible_collections.steady.proxmox.plugins.plugin_utils.awx.new_guest import declaration, host_name, read_answers
from tests.docs.pages import as_options
from tests.support.awx.jobs import TEMPLATES, Jobs
from tests.support.awx.rules import answered, extra_vars_file
from tests.support.guests import SSH_KEY, add_ct, add_vm

TEMPLATE = "Proxmox new guest"
EVERY_ANSWER = {"name": "010", "template": "9000", "vmid": 130, "node": "pve1", "storage": "shared", "state": "stopped"}
EVERY_ANSWER.update(cores=4, memory="2048", disk_size="12G", bridge="vmbr2", vlan=10)
EVERY_ANSWER.update(ip="192.0.2.20/24", gateway="192.0.2.1")


def survey(**answers):
    return answered(TEMPLATES[TEMPLATE], **{f"new_guest_{name}": value for name, value in answers.items()})


def create(run, variables):
    answers = read_answers(variables)
    run("guest", **as_options({"guest_name": host_name(answers, []), **declaration(answers)}))


def assert_has_every_answer(sim, slot):
    config, disk = sim.config(130), sim.volume(130, slot)
    assert sim.guest(130).name == "010"
    assert not sim.guest(130).running
    assert config["cores"] == 4
    assert int(config["memory"]) == 2048
    assert disk.size == 12 * 2**30
    assert disk.volid.startswith("shared:")
    network = {*config["net0"].split(","), *config.get("ipconfig0", "").split(",")}
    assert {"bridge=vmbr2", "tag=10", "ip=192.0.2.20/24", "gw=192.0.2.1"} <= network


def test_a_survey_of_blanks_keeps_the_template(sim, run):
    add_vm(sim, 9000, "tpl", template=True, cores=3, net0="virtio,bridge=vmbr1,tag=7")
    create(run, survey(name=" app1 ", template="tpl", memory=" "))
    assert sim.guest(100).name == "app1"
    assert sim.guest(100).started_with["cores"] == 3
    assert sim.config(100)["net0"].endswith("bridge=vmbr1,tag=7")


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"name": "web:22"}, "letters, digits, hyphens and dots"),
        ({"template": " "}, "and new_guest_template"),
        *(({"name": name}, "inventory already has") for name in ("web", "localhost")),
    ],
)
def test_a_name_that_is_bad_or_taken_is_refused(answers, message):
    with pytest.raises(Refusal, match=message):
        host_name(read_answers(survey(**{"name": "app1", "template": "tpl", **answers})), ["Web"])


def test_every_answer_reaches_a_container(sim, run):
    add_ct(sim, 9000, "tpl", template=True)
    create(run, survey(**EVERY_ANSWER, type="ct"))
    assert_has_every_answer(sim, "rootfs")


def test_every_answer_reaches_a_vm_through_awx(server, tmp_path):
    add_vm(server, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
    server.add_pool("on")
    keys = f"{SSH_KEY}\n{SSH_KEY.replace('ops@', 'it is {{ me }}@')}\n"
    # The survey asks for the VLAN as a number, but a workflow or a schedule can pass it as text.
    answers = {**survey(**EVERY_ANSWER, pool="on", ssh_keys=keys), "new_guest_vlan": "010"}

    created = Jobs(server, tmp_path).launch(TEMPLATE, answers).artifacts["guest_new"]
    assert_has_every_answer(server, "scsi0")
    assert server.guest(130).pool == "on"
    assert "%7B%7B%20me%20%7D%7D%40example.com" in server.config(130)["sshkeys"]
    assert created["name"] == "010"
    assert int(created["vmid"]) == 130


def test_a_guest_is_created_only_as_asked_and_updated_only_if_asked(ansible, server, tmp_path):
    add_vm(server, 9000, "tpl", template=True)
    add_vm(server, 102, "db", running=True)
    server.clear_requests()

    inventory = tmp_path / "hosts.yml"
    inventory.write_text("proxmox_guests: {hosts: {web: {}}, vars: {guest_owner: shop}}")

    def play(more, ok=False, flags=()):
        args = ["-e", "new_guest_name=db new_guest_template=tpl new_guest_cores=2", "-e", more, *flags]
        return ansible.play("steady.proxmox.new_guest", inventory, args=args, ok=ok)

    assert "takes no --limit" in play("{}", flags=["--limit", "web"]).errors["web"]
    assert "exists already (vmid 102)" in play("{}").errors["db"]
    assert "Remove guest_config, guest_owner from" in play("{guest_config: {cores: 1}, guest_owner: a}").errors["db"]
    assert server.writes == []
    play("new_guest_existing=update", ok=True)
    assert server.pending(102) == {"cores": 2}
    assert "tags" not in server.config(102)


@pytest.mark.parametrize(
    "value",
    [
        "010",
        "130",
        "on",
        "",
        " ",
        "1.10",
        "1e3",
        "1:30",
        "0x10",
        "null",
        "2026-12-01",
        "it's\né\n",
        10,
        True,
        None,
        {"010": ["no", 1]},
    ],
    ids=repr,
)
def test_an_extra_var_is_read_as_awx_was_given_it(value, tmp_path):
    file = tmp_path / "env/extravars"
    file.parent.mkdir()
    # The template's own variables are not marked, and may be templates.
    file.write_text(extra_vars_file({"guest_name": value, "users_own": "on"}) + "guest_node: '{{ node }}'\n")
    assert as_given([f"@{file}"]) == {"guest_name": value}
    assert as_given([f"@{file}", "guest_name=later"]) == {}
