"""Comments about more guests than is quick to plan."""

import hashlib
from collections import Counter
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model.harm import Damage, Harm
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.settings import Settings
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.playbooks.plan import publish_plan
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.run import Run
from ansible_collections.steady.proxmox.plugins.plugin_utils.reports import drift, drift_views, plan_views
from ansible_collections.steady.proxmox.plugins.plugin_utils.reports.names import as_ranges
from ansible_collections.steady.proxmox.plugins.plugin_utils.reports.plan import Entry, Report
from tests.support.reports import GITHUB_LIMIT, Comment

NOW = datetime(2030, 1, 1, tzinfo=timezone.utc)
VMIDS = range(1000, 2000)


def noise(seed, length):
    return (
        hashlib.shake_128(str(seed).encode())
        .hexdigest(length // 2)
        .translate(str.maketrans("0123456789", "ghijklmnop"))
    )


def entry(host, vmid, *harms):
    change = {"key": "description", "before": None, "after": f"{noise(vmid, 80)} für"}
    guest = {"type": "vm", "vmid": vmid, "node": "pve1"}
    return Entry(host, "change", guest, [change], "", harms, tuple(map(str, harms)), (f"{host}: {noise(vmid, 60)}",))


def disk(vmid, size=8):
    return Harm(Damage.DESTROY_VOLUME, f"local-lvm:vm-{vmid}-disk-1", "scsi1", size << 30)


def comment_on(entries):
    text, is_whole = plan_views.as_markdown(Report(entries, []), NOW)
    assert is_whole
    assert len(text.encode()) <= GITHUB_LIMIT - 500
    return Comment(text)


def test_volumes_that_differ_only_in_the_vmid_share_a_line():
    comment = comment_on([entry(f"web{vmid}", vmid, disk(vmid), Harm(Damage.RESTART)) for vmid in VMIDS])
    lines = ["destroy the volume local-lvm:vm-VMID-disk-1 (scsi1, 8G)", "restart the guest"]
    assert comment.under("Harm to data") == {f"web{vmid}": lines for vmid in VMIDS}
    assert "Shortened" in comment.folded


def test_each_guest_keeps_its_own_slot_and_size():
    comment = comment_on([entry(f"web{vmid}", vmid, disk(vmid, size=2 * vmid + 1)) for vmid in VMIDS])
    expected = {f"web{vmid}": [f"destroy the volume scsi1 ({2 * vmid + 1}G)"] for vmid in VMIDS}
    assert comment.under("Harm to data") == expected


def test_harm_that_shares_nothing_is_counted_for_each_guest():
    def snapshots(vmid):
        return [Harm(Damage.DESTROY_SNAPSHOT, noise((vmid, each), 40)) for each in range(2 + vmid % 3)]

    objects = replace(entry("objects", None, Harm(Damage.DELETE_OBJECT, "pool shop")), objects=Counter(delete=1))
    comment = comment_on([objects, *(entry(f"web{vmid}", vmid, *snapshots(vmid)) for vmid in VMIDS)])
    assert comment.under("Harm to service") == {"objects": list(objects.harm_lines)}
    expected = {f"web{vmid}": [f"destroy the snapshot ... ({2 + vmid % 3} times)"] for vmid in VMIDS}
    assert comment.under("Harm to data") == expected


def test_long_numbered_names_become_ranges():
    names = {vmid: f"{'front-' * 9}{vmid}.dc1.example.com" for vmid in VMIDS if vmid % 97}
    comment = comment_on([entry(name, vmid, disk(vmid)) for vmid, name in names.items()])
    assert set(comment.under("Harm to data")) == set(names.values())


def test_long_names_that_share_nothing_give_way_to_vmids():
    comment = comment_on([entry(noise(vmid, 200), vmid, disk(vmid)) for vmid in VMIDS])
    assert set(comment.under("Harm to data")) == {f"pve1/{vmid}" for vmid in VMIDS}


def test_one_guests_harm_stays_in_full_among_a_thousand_diffs():
    comment = comment_on([entry(f"web{vmid}", vmid, *[disk(vmid)] * (vmid == 1999)) for vmid in VMIDS])
    assert comment.under("Harm to data") == {"web1999": [str(disk(1999))]}
    assert all(f"web{vmid}" in comment.folded for vmid in VMIDS)


def test_harm_that_cannot_fit_fails_the_run(tmp_path):
    entries = [entry(noise(each, 200), None, Harm(Damage.STOP)) for each in range(400)]
    run = publish_plan(Settings(plan_markdown=tmp_path / "plan.md"), Report(entries, []), Run(["first"]))
    assert "The harm does not fit" in run.complaints["first"]
    assert "The harm does not fit" in Comment((tmp_path / "plan.md").read_text()).unfolded
    assert (tmp_path / "plan.md").stat().st_size <= GITHUB_LIMIT


@pytest.mark.parametrize("length", [20, 200])
def test_a_large_drift_report_fits(length):
    plans = [{"missing": True}, {"msg": "no answer " * 500}]
    hosts = [drift.AuditedHost(noise(vmid, length), "", plan=plans[vmid % 2]) for vmid in VMIDS]
    text, _ = drift_views.as_markdown(drift.drift_report(hosts), [], NOW)
    assert len(text.encode()) <= GITHUB_LIMIT - 500
    assert "500 missing, 0 refused, 500 unreadable" in Comment(text).unfolded
    assert all(host.host in text for host in hosts) == (length == 20)


def test_a_clusters_address_stays_out_of_the_heading():
    objects = {f"the objects at www.{name}.example.com": {"status": "drifted"} for name in "ab"}
    comment = Comment(drift_views.as_markdown({**drift.drift_report([]), "objects": objects}, [], NOW)[0])
    assert "the clusters' objects: drifted" in comment.prose
    assert "a" not in comment.tags


def test_ranges_keep_widths_gaps_and_repeats():
    names = ["db", *(f"web{number}.dc1" for number in ("08", "09", "10", "12", "12", "7", "100"))]
    assert as_ranges(names) == ["web[7,08:10,12,12,100].dc1", "db"]
