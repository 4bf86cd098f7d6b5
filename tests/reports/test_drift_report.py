from datetime import datetime, timezone

from ansible_collections.steady.proxmox.plugins.plugin_utils.reports.drift import AuditedHost, drift_report
from ansible_collections.steady.proxmox.plugins.plugin_utils.reports.drift_views import as_html, as_text


def plan(vmid, **changes):
    rows = [{"key": key, "before": found, "after": declared} for key, (declared, found) in changes.items()]
    guest = {"vmid": vmid, "type": "vm", "node": "pve1"}
    return {
        "changed": bool(rows),
        "guest": guest,
        "changes": rows,
        "pending": [],
        "work": {"steps": {"config": bool(rows)}},
    }


def census(**guests):
    rows = [
        {"vmid": vmid, "name": name, "type": "vm", "node": "pve1", "readable": True} for name, vmid in guests.items()
    ]
    return {"guests": rows, "certificates": [], "uncovered": None}


def test_a_vmid_declares_a_guest_in_its_own_cluster_only():
    report = drift_report(
        [
            AuditedHost("a", "a", address="east", plan=plan(101), census=census(a=101)),
            AuditedHost("b", "b", address="west", plan=plan(102), census=census(stray=101, b=102)),
        ]
    )
    assert list(report["undeclared"]) == ["stray (101) at west"]


def test_two_nodes_of_one_cluster_are_one_cluster():
    listing = census(a=101, b=102, c=103, stray=104)
    report = drift_report(
        [
            AuditedHost("a", "a", address="pve1", plan=plan(101), census=listing),
            AuditedHost("b", "b", address="pve2", plan=plan(102), census=listing),
            AuditedHost("c", "C", address="pve3"),
        ]
    )
    assert list(report["undeclared"]) == ["stray (104)"]


def test_a_masked_name_outside_the_limit_is_declared():
    listing = census(**{"a": 101, "********-backup": 102, "********-mail": 103})
    report = drift_report([AuditedHost("a", "a", plan=plan(101), census=listing), AuditedHost("pbs", "proxmox-backup")])
    assert list(report["undeclared"]) == ["********-mail (103)"]


def test_a_half_made_guest_is_unreadable():
    half_made = {**plan(101, cores=("2", None)), "work": {"steps": {"config": False}}}
    assert drift_report([AuditedHost("a", "a", plan=half_made)])["guests"]["a"]["status"] == "unreadable"


def test_values_cannot_pass_for_markup_or_another_line():
    text = "<img src=x>\nIn sync (9)"
    report = drift_report(
        [AuditedHost("<i>", "a", plan=plan(101, description=(None, text))), AuditedHost("b", "b", plan={"msg": text})]
    )
    page = as_html(report, datetime(2030, 1, 1, tzinfo=timezone.utc))
    assert page.count("&lt;img src=x&gt;") == 2
    assert [part for part in ("<img", "<i>", "http", "<link") if part in page] == []
    assert as_text(report).splitlines()[:3] == [
        "Drifted (1)",
        r"  <i>: description: declared (not set), found <img src=x>\nIn sync (9)",
        "Unreadable (1)",
    ]


def test_an_outdated_build_is_not_left_to_a_restart():
    waiting = {"a": ["build", "cores"], "b": ["cores"]}
    report = drift_report(
        [AuditedHost(name, name, plan={**plan(101), "pending": keys}) for name, keys in waiting.items()]
    )
    for view in (as_text(report), as_html(report, datetime.now(timezone.utc))):
        assert ("build, cores" in view, view.count("it waits for guest_rebuild")) == (True, 1)
