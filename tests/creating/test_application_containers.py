"""Containers that are made of an OCI image."""

import json

import pytest

from tests.cloud_init.test_former_seeds import interrupt
from tests.docs.pages import declared
from tests.support.doctor import Advice
from tests.support.guests import add_ct, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.pveum import Account
from tests.support.saved_plans import Playbooks

ONE = {"command": ["/start", "--old way"], "env": {"PATH": "/bin", "VERSION": "1", "GONE": "x", "MODE": "dev"}}
TWO = {"command": ["/run", "--new"], "env": {"PATH": "/bin:/opt", "VERSION": "2", "MODE": "dev"}, "ostype": "alpine"}
NIC = {"bridge": "vmbr0", "ip": "dhcp"}
SECRET = "production-secret"


@pytest.fixture(autouse=True)
def registry(sim):
    sim.add_oci_image("registry.example.com/app:1", **ONE)
    sim.add_oci_image("registry.example.com/app:2", **TWO)


def app(tag="1", ostemplate=None, **config):
    create = {"reference": f"registry.example.com/app:{tag}", "ostemplate": ostemplate, "storage": "local-lvm"}
    return {
        "type": "ct",
        "vmid": 201,
        "name": "app",
        "node": "pve1",
        "create": create,
        "config": {"net0": NIC, "env": {"MODE": SECRET}, **config},
        "disks": {"mp0": {"storage": "local-lvm", "size": 1, "mp": "/data"}},
        "build": f"v{tag}",
        "rebuild": "if_outdated",
        "state": "started",
    }


def variables(config):
    return dict(entry.split("=", 1) for entry in config["env"].split("\0"))


def pulls(sim):
    return [write.params for write in sim.writes if write.path.endswith("oci-registry-pull")]


def test_it_is_pulled_once_and_starts_with_network_and_variables(run, sim):
    options = app(ostemplate="local:vztmpl/app-1.tar")
    result = converges(run, "guest", **options)
    assert result["sent"][0] == ("oci-registry-pull", {"reference": "registry.example.com/app:1", "filename": "app-1"})
    started = sim.guest(201).started_with
    assert "host-managed=1" in started["net0"]
    assert started["entrypoint"] == "/start '--old way'"
    assert variables(started) == {**ONE["env"], "MODE": SECRET}
    assert SECRET not in json.dumps({**result, "sent": None})
    assert not result.get("warnings")
    run("guest", **{**options, "vmid": 202, "name": "second"})
    assert pulls(sim) == []


def test_a_file_whose_name_lacks_the_tag_is_not_taken_for_the_declared_image(run, sim):
    run("guest", **app("1", "local:vztmpl/app.tar"))
    converges(run, "guest", **{**app("2", "local:vztmpl/app.tar"), "vmid": 202, "name": "second"})
    assert variables(sim.config(202))["VERSION"] == "2"


def test_what_is_declared_wins_over_the_image(run, sim):
    config = {
        "entrypoint": "/mine -v",
        "cmode": "tty",
        "env": {"GONE": "absent"},
        "net1": {**NIC, "host-managed": False},
    }
    converges(run, "guest", **app(**config))
    found = sim.config(201)
    assert found["entrypoint"] == "/mine -v"
    assert found["cmode"] == "tty"
    assert set(variables(found)) == {"PATH", "VERSION", "MODE"}
    assert "host-managed=1" not in found["net1"]


@pytest.mark.parametrize("nic", [NIC, "name=eth0,bridge=vmbr0,ip=dhcp"])
def test_a_nic_that_another_task_adds_is_set_up_by_the_node(run, sim, nic):
    sim.add_oci_image("local:vztmpl/app.tar", **ONE)
    run("ct_create", name="app", vmid=201, node="pve1", ostemplate="local:vztmpl/app.tar", storage="local-lvm")
    converges(run, "ct_config", name="app", config={"net0": nic})
    assert "host-managed=1" in sim.config(201)["net0"]


def test_an_image_with_an_init_system_sets_its_network_up_itself(run, sim):
    sim.add_oci_image("registry.example.com/app:3", command=["/sbin/init"])
    run("guest", **app("3"))
    assert "host-managed" not in sim.config(201)["net0"]


def test_a_nic_that_exists_is_left_alone(run, sim):
    add_ct(sim, entrypoint="/start", net0="name=eth0,bridge=vmbr0,ip=dhcp")
    assert is_settled(run, "ct_config", vmid=201, config={"net0": NIC})


def test_a_mapping_of_variables_is_a_patch_and_a_list_is_whole(run, sim):
    add_ct(sim, env="PATH=/bin\0A=1\0B=2")
    converges(run, "ct_config", checker="admin", vmid=201, config={"env": {"A": "x", "B": "absent", "C": "3"}})
    assert sim.config(201)["env"] == "PATH=/bin\0A=x\0C=3"
    assert is_settled(run, "ct_config", vmid=201, config={"env": {}})
    converges(run, "ct_config", checker="admin", vmid=201, config={"env": ["A=absent"]})
    assert sim.config(201)["env"] == "A=absent"


def assert_upgraded(sim, data):
    started = sim.guest(201).started_with
    assert sim.guest(201).running
    assert started["entrypoint"] == "/run --new"
    assert variables(started) == {**TWO["env"], "MODE": SECRET}
    assert started["ostype"] == "alpine"
    assert "host-managed=1" in started["net0"]
    assert sim.volume(201, "mp0").content == data
    assert list(sim.cluster.guests) == [201]


@pytest.mark.parametrize("ostemplate", [None, "local:vztmpl/app.tar", "local:vztmpl/app-{}.tar"])
def test_another_tag_and_build_is_an_upgrade_that_keeps_the_data(run, sim, ostemplate):
    run("guest", **app("1", ostemplate and ostemplate.format(1)))
    data = sim.write_volume(201, "mp0")
    upgraded = app("2", ostemplate and ostemplate.format(2))
    result = converges(run, "guest", **upgraded)
    assert_upgraded(sim, data)
    assert changes(result)["entrypoint"] == ("as it is", "the image's")
    assert SECRET not in json.dumps({**result, "sent": None})
    assert not result.get("warnings")
    run("guest", **{**upgraded, "vmid": 202, "name": "second"})
    assert variables(sim.config(202))["VERSION"] == "2"
    assert pulls(sim) == []


def test_a_plan_that_was_saved_before_the_image_was_known_applies(run, sim, tmp_path):
    playbooks = Playbooks(run, tmp_path / "plan.json")
    for tag in "12":
        hosts = {"app": app(tag, "local:vztmpl/app.tar", cmode="tty")}
        assert SECRET not in json.dumps(playbooks.plan(hosts))
        assert playbooks.apply(hosts) == {}
        assert variables(sim.guest(201).started_with)["VERSION"] == tag


def test_the_doctors_grants_are_enough_to_pull_and_to_upgrade(run, sim):
    account = Account(sim, "separated")
    account.grant("/", "PVEAuditor")
    account.run(Advice(run, {"app": app()}, **account.options).commands)
    for tag in "12":
        run("guest", api_host="pve1", **account.options, **app(tag))
    assert variables(sim.config(201))["VERSION"] == "2"


def test_a_strict_audit_does_not_count_what_the_image_has_set(run, tmp_path):
    run("guest", **app())
    edit(run.sim, 201, tty=4)
    report = json.dumps(Playbooks(run, tmp_path).drift({"app": app()}, who="admin", guest_drift_strict=True))
    assert "tty" in report
    assert [key for key in ("entrypoint", "cmode", "host-managed") if key in report] == []


def test_a_new_build_pulls_a_moving_tag_again(run, sim):
    sim.add_oci_image("registry.example.com/app:latest", **ONE)
    run("guest", **app("latest"))
    sim.add_oci_image("registry.example.com/app:latest", **TWO)
    converges(run, "guest", **{**app("latest"), "build": "next"})
    assert variables(sim.config(201))["VERSION"] == "2"


def test_a_template_that_is_an_application_brings_its_settings_too(run, sim):
    add_ct(sim, 9000, "tpl", template=True, entrypoint="/run --new", env="VERSION=2")
    add_ct(sim, description="[steady.proxmox build: old]", net0="name=eth0,bridge=vmbr0,ip=dhcp")
    converges(run, "guest", type="ct", vmid=201, clone={"source": "tpl"}, build="new", rebuild="if_outdated")
    assert sim.config(201)["entrypoint"] == "/run --new"
    assert sim.config(201)["env"] == "VERSION=2"
    assert "host-managed=1" in sim.config(201)["net0"]


def test_the_module_for_rebuilds_keeps_the_variables_of_other_tasks(run, sim):
    run("guest", **app())
    edit(sim, 201, env="VERSION=1\0TOKEN=mine")
    run("guest_rebuild", **{key: app("2")[key] for key in ("type", "vmid", "create", "build", "rebuild")})
    assert variables(sim.config(201)) == {**TWO["env"], "TOKEN": "mine"}


@pytest.mark.parametrize("failing", ["*/move_volume", "*/status/shutdown", "*/status/start"])
def test_the_run_after_a_failure_finishes_the_upgrade(run, sim, failing):
    run("guest", **app())
    data = sim.write_volume(201, "mp0")
    sim.intercept("POST", failing, status=500, reason="planted")
    assert "planted" in run.error("guest", **app("2"))
    run("guest", **app("2"))
    assert_upgraded(sim, data)


@pytest.mark.parametrize("write", range(1, 12))
def test_the_run_after_an_interruption_finishes_the_upgrade(run, sim, write):
    run("guest", **app())
    data = sim.write_volume(201, "mp0")
    interrupt(run, sim, write, **app("2"))
    run("guest", **app("2"))
    assert_upgraded(sim, data)


def test_an_image_that_starts_as_another_user_stops_the_upgrade_while_the_guest_runs(run, sim):
    run("guest", **app())
    sim.add_oci_image("registry.example.com/app:2", **TWO, user=101, workdir="/app")
    message = run.error("guest", **app("2"))
    assert "'lxc.init.cwd: /app', 'lxc.init.uid: 101' into /etc/pve/lxc/201.conf" in message
    assert sim.guest(201).running
    assert sim.guest(201).starts == 1
    sim.guest(201).config.raw_lxc = (("lxc.init.uid", "101"), ("lxc.init.cwd", "/app"))
    run("guest", **app("2"))
    assert_upgraded(sim, sim.volume(201, "mp0").content)


@pytest.mark.parametrize(
    ("create", "config", "words"),
    [
        ({"reference": "nginx"}, {}, "needs the image's tag"),
        ({"reference": "registry.example.com:5000/app"}, {}, "needs the image's tag"),
        ({"reference": f"me:{SECRET}@registry.example.com/app:1"}, {}, "no digest or login"),
        ({"ostemplate": "local:vztmpl/app.tar.gz"}, {}, "ends in .tar"),
        ({"url": "https://example.com/a.tar", "checksum": "none"}, {}, "Keep one"),
        ({}, {"net0": {**NIC, "ip6": "auto"}}, "no ip6: auto"),
    ],
)
def test_refusals(run, create, config, words):
    options = app(**config)
    message = refusal(run, "guest", **{**options, "create": {**options["create"], **create}})
    assert words in message
    assert SECRET not in message


@pytest.mark.parametrize("sim", ["8.4"], indirect=True)
def test_release_8_cannot_pull(run):
    assert "needs Proxmox VE 9.1" in refusal(run, "guest", **app())


def test_the_manuals_example_and_its_upgrade(run, sim):
    options = {**declared("docs/create/containers.md", "APP_MODE"), "name": "app", "vmid": 201}
    upgrade = declared("docs/create/containers.md", "guest_rebuild:")
    sim.add_oci_image(options["create"]["reference"], **ONE)
    sim.add_oci_image(upgrade["create"]["reference"], **TWO)
    converges(run, "guest", **options)
    data = sim.write_volume(201, "mp0")
    converges(run, "guest", **{**options, **upgrade})
    assert variables(sim.guest(201).started_with) == {**TWO["env"], **options["config"]["env"]}
    assert sim.volume(201, "mp0").content == data
