from tests.support.guests import add_ct, add_vm, edit
from tests.support.reports import metrics_in


def drift(ansible, hosts, *args, who="auditor", **options):
    run = ansible.play("steady.proxmox.drift", hosts, who=who, args=args, **options)
    assert ansible.sim.writes == []
    assert run.output.count("\nTotal: ") == 1
    return run, run.stats["guest_drift"]


def statuses(report):
    return {host: entry["status"] for host, entry in report["guests"].items()}


def test_one_summary_tells_every_kind_apart(ansible, server, tmp_path):
    for vmid, name in enumerate(["good", "edited", "waits", "grown", "stray"], 101):
        add_vm(server, vmid, name, running=name == "waits")
    add_vm(server, 110, "far", node="pve2")
    add_vm(server, 9000, "tpl", template=True)
    edit(server, 102, cores=8, description="<b>{{ mine }}</b>")
    edit(server, 103, cores=2)
    server.set_offline("pve2")
    hosts = {
        "good": {"guest_vmid": 101, "guest_config": {"cores": 1}},
        "edited": {"guest_vmid": 102, "guest_config": {"cores": 2, "description": "absent"}},
        "waits": {"guest_vmid": 103, "guest_config": {"cores": 2}, "guest_restart": "if_pending"},
        "grown": {"guest_vmid": 104, "guest_disks": {"scsi0": {"size": 4}}},
        "far": {"guest_vmid": 110},
        "gone": {"guest_vmid": 120},
        "new": {"guest_vmid": 121, "guest_clone": {"source": 9000}},
        "orphan": {"guest_vmid": 123, "guest_clone": {"source": 9999}},
        "retired": {"guest_vmid": 122, "guest_state": "absent"},
    }
    run, report = drift(ansible, hosts, "-e", "guest_drift_html=report/drift.html", who="admin", ok=False)

    assert statuses(report) == {
        "good": "in_sync",
        "retired": "in_sync",
        "edited": "drifted",
        "waits": "waiting",
        "grown": "refused",
        "far": "unreadable",
        "gone": "missing",
        "new": "missing",
        "orphan": "missing",
    }
    assert {host for host, counts in run.recap.items() if not counts["failures"]} <= {"good", "retired", "far"}
    assert set(run.errors) == set(hosts) - {"good", "retired", "far"}
    assert set(run.unreachable) == {"far"}
    assert run.code == 4
    assert list(report["undeclared"]) == ["stray (105)", "tpl (9000)"]
    assert "  edited: cores: declared 2, found 8\n" in run.output
    assert "&lt;b&gt;{{ mine }}&lt;/b&gt;" in (tmp_path / "report/drift.html").read_text()


def test_hosts_outside_the_limit_are_declared(ansible, server):
    add_vm(server, running=True)
    edit(server, 101, cores=2)
    add_vm(server, 102, "db")
    add_ct(server)
    add_vm(server, 103, "stray")
    hosts = {"web": {}, "DB": {"guest_config": {"cores": 9}}, "alias": {"guest_vmid": "201"}}
    options = ["--limit", "web", "-e", "guest_drift_allow_pending=true"]
    _, report = drift(ansible, hosts, *options)
    assert (statuses(report), list(report["undeclared"])) == ({"web": "waiting"}, ["stray (103)"])

    run, _ = drift(ansible, hosts, *options, "-e", "guest_drift_undeclared=fail", ok=False)
    assert run.errors == {"web": "1 guest(s) are not declared."}
    assert run.code == 2


def test_the_summary_comes_when_every_host_fails(ansible, server):
    add_vm(server)
    hosts = {
        "web": {},
        "typo": {"guest_user_data": "{{ shared }}", "shared": {"password": "correct-horse", "a": "{{ nowhere }}"}},
        "syntax": {"guest_user_data": "{{ shared }}", "shared": "password: correct-horse {{ a | }}"},
        "type": {"guest_user_data": "password: correct-horse {{ 1 + 'a' }}"},
        "loop": {"guest_user_data": "password: correct-horse {{ guest_user_data }}"},
    }
    run, report = drift(ansible, hosts, "-e", "guest_drift_markdown=drift.md", who="nobody", ok=False)
    assert "correct-horse" not in (ansible.folder / "drift.md").read_text()
    assert run.code == 4
    assert statuses(report) == dict.fromkeys(hosts, "unreadable")
    assert "nowhere" in report["guests"]["typo"]["reason"]
    assert report["errors"][0].startswith("Could not look for undeclared guests")


def test_a_running_container_on_the_wrong_node_is_judged_as_apply_would(ansible, server):
    add_ct(server, 201, "may", running=True)
    add_ct(server, 202, "may-not", running=True)
    moved = {"guest_type": "ct", "guest_node": "pve2", "guest_migrate": True}
    _, report = drift(ansible, {"may": {**moved, "guest_restart": "if_pending"}, "may-not": moved}, ok=False)
    assert statuses(report) == {"may": "drifted", "may-not": "refused"}
    assert {"key": "node", "declared": "pve2", "found": "pve1"} in report["guests"]["may"]["differences"]


def test_an_audit_of_no_host_fails(ansible, server):
    files = "guest_drift_markdown=drift.md guest_drift_metrics=drift.prom"
    run = ansible.play("steady.proxmox.drift", {"web": {}}, args=["-e", f"guest_hosts=wbe {files}"], ok=False)
    assert run.code == 4
    assert "selects no host" in (ansible.folder / "drift.md").read_text()
    assert metrics_in(ansible.folder / "drift.prom")["success"] == 0
    assert ("selects no host" in run.output, server.requests) == (True, [])


def test_drift_sees_hosts_as_apply_does(ansible, server):
    add_vm(server, description="web")
    add_vm(server, 102, "db")
    hosts = {"web": {"guest_config": {"description": "{{ ansible_host }}"}}, "db": {}, "alias": {"guest_name": "db"}}
    run, report = drift(ansible, hosts, ok=False)
    assert run.code == 2
    assert statuses(report) == {"web": "in_sync", "db": "refused", "alias": "refused"}
