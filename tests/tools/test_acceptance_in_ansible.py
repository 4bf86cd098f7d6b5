"""`make acceptance` against the simulator: a selection of its cases, and its guards."""

import json
import os
import re
import shlex
import signal
import subprocess
import threading

import pytest

from tests.docs.pages import example
from tests.pvesim import SECRET
from tests.support.ansible import PYTHON, ROOT, environment
from tests.support.guests import add_vm
from tests.support.logins import login
from tools.acceptance import __main__ as command
from tools.acceptance.verdicts import expect

PAGE = "docs/start/acceptance.md"
LENT = ["--storage=local-lvm", "--bridge=vmbr0", "--ids=9900-9909"]
POOL = "steady-acceptance-9900"
IMAGE_URL = "https://images.example.com/debian.qcow2"
OCI_IMAGE = "registry.example.com/app:1"


@pytest.fixture
def server(server):
    """A cluster that is in use."""
    server.set(task_seconds=0, ha_seconds=0, replication_seconds=0)
    add_vm(server, 101, "payroll", running=True, pool="team")
    server.add_backup_job("nightly", 101)
    server.add_backup(101)
    server.clear_requests()
    return server


@pytest.fixture
def accept(server, tmp_path, capsys, monkeypatch):
    """Return a function that runs the command in this process, with the given functions as its only cases."""

    def run(*arguments, who="admin", **cases):
        if cases:
            monkeypatch.setattr(command, "CASES", cases)
        variables = environment(tmp_path, **login(who, server.url, server.ca_path))
        status = command.main([*LENT, f"--log={tmp_path / 'log'}", *arguments], variables)
        return status, *capsys.readouterr()

    return run


def everything(server):
    return {
        "guests": {vmid: (server.config(vmid), guest.running, guest.pool) for vmid, guest in server.guests().items()},
        "volumes": sorted((each.volid, str(each.node)) for each in server.cluster.storages.all_volumes()),
        "pools": set(server.cluster.pools),
        "jobs": server.backup_jobs(),
        "replication": set(server.cluster.replication),
        "rules": server.ha_rules(),
    }


def rows(table):
    """Return each case's result and note."""
    cells = [[cell.strip() for cell in line.split("|")] for line in table.splitlines() if line.startswith("|")]
    return {name: (result, note) for _, name, result, _, note, _ in cells[2:]}


def strays(server):
    """Return the writes that name neither an id of the range nor the pool, or that name the user's guest."""
    texts = [f"{write.method} {write.path} {write.params}" for write in server.writes]
    return [text for text in texts if not re.search(r"\b990\d\b", text) or re.search(r"/101\b|payroll", text)]


def test_the_manuals_command_passes_and_leaves_the_cluster_as_it_was(server, tmp_path):
    """ACCEPTANCE_CASES=all runs every case, on a cluster that has what each needs."""
    cases = os.environ.get("ACCEPTANCE_CASES", "boot-order")
    server.add_storage("tank", "zfspool", ["images", "rootdir"])
    server.add_download(IMAGE_URL, size=2**30)
    server.add_oci_image(OCI_IMAGE, command=["/start"], env={"PATH": "/bin"})
    booted = json.dumps({"v1": {"datasource": "DataSourceNoCloud", "errors": []}})

    def finish_booting(request):
        server.set_guest_file(int(request.path.split("/")[4]), "/run/cloud-init/result.json", booted)

    server.intercept("GET", "*/agent/file-read", before=finish_booting, times=None, optional=True)
    before = everything(server)
    given = dict(word.split("=") for word in shlex.split(example(PAGE, "make acceptance"))[2:])
    given.update(OCI_IMAGE=OCI_IMAGE, IMAGE_URL=IMAGE_URL)
    given.update(STORAGE="tank", FILES="local", HA="yes", CASES="" if cases == "all" else cases)
    recipe = re.search(r"^acceptance:.*\n\t@((?:.+\n)+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    script = recipe.replace("$$", "$").replace(".venv/bin/python", PYTHON).strip()
    done = subprocess.run(
        ["sh", "-c", f"{script} --log={shlex.quote(str(tmp_path / 'log'))}"],
        cwd=ROOT,
        env=environment(tmp_path, **login("admin", server.url, server.ca_path), **given),
        capture_output=True,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert {result for result, _ in rows(done.stdout).values()} == {"passed"}
    assert everything(server) == before
    assert strays(server) == []


def test_a_case_fails_if_the_cluster_drops_a_write_of_the_playbook(server, accept):
    server.intercept(path="*/config", where=lambda each: each.is_write, status=200, body='{"data": null}', times=None)
    status, table, _ = accept("--cases=module-in-a-loop")
    assert status == 1
    assert rows(table)["module-in-a-loop"] == ("FAILED", "expected: tasks.yml succeeds")


@pytest.mark.parametrize("use", ["guest", "hidden guest", "volume", "backup", "job"])
def test_it_does_not_start_if_an_id_is_in_use(server, accept, use):
    if use in ("guest", "hidden guest", "backup", "job"):
        add_vm(server, 9909, "precious")
    if use == "backup":
        server.add_backup(9909)
    if use == "job":
        server.add_backup_job("weekly", 9909)
    if use in ("backup", "job"):
        server.call("root", "DELETE", server.path(9909))
    if use == "volume":
        server.add_volume("local-lvm:vm-9909-disk-0", 2**30, "pve2")
    status, table, said = accept(who="pooled" if use == "hidden guest" else "admin")
    assert status == 2
    assert "not unused: 9909 has" in said
    assert table == ""
    assert server.writes == []


def test_a_run_that_loses_the_race_for_the_pool_leaves_it_alone(server, accept):
    def other_run(_):
        server.add_pool(POOL)
        add_vm(server, 9900, "theirs", pool=POOL)

    server.intercept("POST", "/pools", before=other_run)
    status, _, said = accept()
    assert status == 2
    assert "already exists" in said
    assert len(server.writes) == 1


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--storage=", "name a storage, a bridge and a range"),
        ("--ids=9900", "IDS must be a range"),
        ("--ids=9909-9900", "IDS must be a range"),
        ("--storage=lcoal", "no online node with the bridge vmbr0 and the storage lcoal"),
        ("--bridge=vmbr9", "no online node with the bridge vmbr9"),
        ("--files=lcoal", "FILES: this login sees no active storage lcoal on pve1"),
        ("--node=pve9", "pve9 is no online node"),
        ("--cases=core,drfit", "there is no case drfit"),
        ("--ha=maybe", "HA: "),
    ],
)
def test_bad_input_is_named_before_any_write(server, accept, argument, complaint):
    status, _, said = accept(argument)
    assert status == 2
    assert complaint in said
    assert server.writes == []


def litter(trial):
    """Leave one of each thing that a case can leave."""
    template = trial.vm(template=True)
    template.post("clone", newid=trial.unused().vmid, pool=POOL)
    vm = trial.vm(running=True, protection=1)
    trial.container(running=True)
    trial.upload_image()
    trial.back_up(vm)
    trial.api.write("POST", "cluster/backup", id=POOL, vmid=vm.vmid, storage="local", schedule="02:00")
    trial.api.write("POST", "cluster/replication", id=f"{vm.vmid}-0", type="local", target="pve2")
    trial.api.write("POST", "cluster/ha/resources", sid=f"vm:{vm.vmid}")
    trial.api.write(
        "POST", "cluster/ha/rules", rule="own", type="node-affinity", resources=f"vm:{vm.vmid}", nodes="pve1"
    )


def test_it_cleans_up_after_a_failure_and_goes_on(server, accept):
    def failing(trial):
        litter(trial)
        expect(False, "the moon is cheese")

    server.add_storage("tank", "zfspool", ["images", "rootdir"])
    before = everything(server)
    status, table, _ = accept("--storage=tank", "--files=local", first=failing, second=lambda trial: trial.vm())
    assert status == 1
    assert rows(table) == {
        "first": ("FAILED", "expected: the moon is cheese"),
        "second": ("passed", ""),
        "clean-up": ("passed", ""),
    }
    assert everything(server) == before


def test_what_it_cannot_remove_is_reported_and_a_later_clean_up_removes_it(server, accept):
    before = everything(server)
    server.intercept("DELETE", "*/qemu/9900", status=500, reason="storage is busy", times=None)
    status, table, said = accept(first=lambda trial: trial.vm(), second=lambda trial: trial.vm())
    assert status == 1
    assert rows(table)["second"] == ("not run", "")
    assert rows(table)["clean-up"] == ("FAILED", "1 thing(s) left behind")
    assert "9900: storage is busy" in said
    server.heal()
    assert "CLEAN=yes" in accept()[2]
    assert accept("--clean=yes")[0] == 0
    assert everything(server) == before


def test_its_guests_go_even_if_the_storage_of_its_files_fails(server, accept):
    def failing(trial):
        trial.vm(running=True)
        server.intercept("GET", "*/storage/local/content", status=500, reason="mount error", times=None)

    status, _, said = accept("--files=local", failing=failing)
    assert status == 1
    assert "mount error" in said
    assert list(server.guests()) == [101]


def test_it_cleans_up_when_its_log_cannot_be_written(server, accept, monkeypatch):
    def failing(trial):
        trial.vm()
        monkeypatch.setattr(trial.ansible._log, "write", lambda _: os.write(-1, b""))
        trial.inventory({})

    before = everything(server)
    assert accept(failing=failing)[0] == 1
    assert everything(server) == before


def test_a_strangers_guest_is_left_alone_in_the_range_and_in_the_pool(server, accept):
    def intruded(trial):
        taken = trial.unused()
        add_vm(server, taken.vmid, "stranger")
        add_vm(server, 102, "visitor", pool=POOL)
        taken.edit(cores=2)

    _, table, _ = accept(intruded=intruded)
    assert rows(table)["intruded"] == ("FAILED", "expected: the guest exists, in the suite's pool")
    assert list(server.guests()) == [101, 102, 9900]
    assert {write.path for write in server.writes} == {"/pools", f"/pools/{POOL}"}


def test_it_cleans_up_after_an_interrupt_during_a_clone(server, tmp_path):
    before, cloning, cleaning = everything(server), threading.Event(), threading.Event()
    server.slow_task("qmclone", 600)
    server.intercept("GET", "*/tasks/*qmclone*/status", before=lambda _: cloning.set())
    server.intercept("GET", "/nodes/*/tasks", where=lambda _: cloning.is_set(), before=lambda _: cleaning.set())
    with subprocess.Popen(
        [PYTHON, "-m", "tools.acceptance", *LENT, "--cases=core", f"--log={tmp_path / 'log'}"],
        cwd=ROOT,
        env=environment(tmp_path, **login("admin", server.url, server.ca_path)),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            for moment, number in ((cloning, signal.SIGTERM), (cleaning, signal.SIGINT)):  # the second must not end it
                assert moment.wait(300)
                process.send_signal(number)
            server.finish_tasks()
            table, _ = process.communicate(timeout=300)
        finally:
            process.kill()
    assert process.returncode == 130
    assert rows(table)["boot-order"] == ("not run", "")
    assert rows(table)["clean-up"] == ("passed", "")
    assert everything(server) == before


def test_it_skips_what_the_login_or_the_cluster_lacks(server, accept):
    server.set_offline("pve2")
    status, table, _ = accept("--cases=live-migration,backup-job,user-data,download-and-first-boot", who="operator")
    shown = rows(example(PAGE, "| Case"))
    assert rows(table)["live-migration"] == shown["live-migration"]
    assert rows(table)["backup-job"] == shown["backup-job"]
    assert rows(table)["user-data"] == ("skipped", "needs FILES, a storage with the content import")
    assert rows(table)["download-and-first-boot"] == ("skipped", "needs IMAGE_URL")
    assert status == 1  # nothing was shown to work


def test_a_read_only_login_skips_everything_without_a_write(server, accept):
    status, table, _ = accept(who="auditor")
    assert set(rows(table).values()) == {("skipped", "the login lacks Pool.Allocate on the pool")}
    assert status == 1
    assert server.writes == []


def test_the_table_has_no_name_address_or_secret(server, accept, tmp_path):
    names = ["pve1", "local-lvm", "vmbr0", "127.0.0.1", str(server.port), "root@pam", "payroll", "9900", SECRET]
    server.intercept("POST", "*/qemu", status=500, reason=" ".join(names))
    _, table, said = accept(leaking=lambda trial: trial.vm())
    assert rows(table)["leaking"] == ("FAILED", "the suite's own step met ApiError")
    assert "Proxmox VE 9.2" in table
    assert [name for name in names if name in table] == []
    log = (tmp_path / "log").read_text()
    assert "payroll" in log
    assert SECRET not in log + said
