"""Writes and reads the plan that `guest_plan_file` and `guest_approved` store."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ....module_utils._ansible.arguments import masked, plain
from ....module_utils._ansible.definitions import CONNECTION
from ....module_utils._guest.comparing import ReviewedPlan
from ....module_utils._guest.shared.snapshots.listing import SAFEGUARD
from ....module_utils._model.approval import last_use
from ....module_utils._model.changes import Change
from ....module_utils._model.errors import Refusal, some
from ....module_utils._model.harm import INTERRUPTIONS, Harm
from ....module_utils._model.values import NEW
from ...reports.plan import TITLES
from ...reports.text import one_line
from ..inputs.hosts import Host
from ..inputs.settings import Settings
from ..planning.planner import Fleet
from . import saved_objects

FORMAT = 2  # adds work on the cluster's objects. A plan without any is saved as format 1, which release 1.0.0 reads
Data = Mapping[str, Any]

_RESTORE, _EVACUATE = "restore", "evacuate"  # the playbooks whose plans no other may apply
_PLAN_AGAIN = "Nothing was changed. Run the playbook plan again."
_CHECK_AGAIN = "Nothing was changed. For a new plan, run the playbook restore with --check"


def saved_plan(fleet: Fleet, settings: Settings) -> dict[str, Any]:
    """Return the fleet's plan as it is stored. A host that is as declared, and has no secret, needs no entry."""
    hosts = [
        host for host in fleet.with_pruned if host.plan.action != "none" or host.secrets or masked_plan(host).unknown
    ]
    planned = {cluster_name(host): host for host in fleet.hosts if host.is_planned}
    objects = [
        saved_objects.saved_entry(each, cluster_name(each.lead)) for each in fleet.objects if each.lead.is_planned
    ]
    return {
        "format": FORMAT if any(each.has_changes for each in fleet.objects) else 1,
        **({"objects": objects} if objects else {}),
        **({"playbook": playbook} if (playbook := _playbook(settings)) else {}),
        "clusters": {name: sorted(fleet.certificates_of(host)) for name, host in planned.items()},
        "guests": {host.name: _entry(fleet, host) for host in hosts},
    }


def as_json(plan: Data, indent: int | None = None) -> str:
    """Return a saved plan as text, with sorted keys."""
    return json.dumps(plan, indent=indent, sort_keys=True) + ("\n" if indent else "")


def read_approved(settings: Settings) -> Data | None:
    """Return the plan that the run is held to, if any. Refuse one that is missing, damaged or cannot be applied."""
    file, advice = settings.plan_file, _advice(settings)
    if file:  # it is named on purpose, while a workflow passes its artifacts to every later job
        try:
            parts = [_checked(f"guest_plan_file: {file}", file.read_bytes(), advice)]
        except OSError as error:
            raise Refusal(f"guest_plan_file: cannot read {file}: {error.strerror}. {advice}") from None
    else:
        parts = [_checked(name, plain(value), advice) for name, value in settings.approved]
    if settings.approved_only and not parts:
        raise Refusal(
            "guest_approved_only is set, but neither guest_approved nor guest_plan_file holds a plan. Nothing was "
            "changed. In a workflow, an earlier job must run the playbook "
            + ("restore in check mode." if settings.restores else "plan.")
        )
    for playbook in (part.get("playbook") for part in parts):
        if settings.restores and playbook != _RESTORE:
            raise Refusal(f"The approved plan is not a plan of the playbook restore. {advice}")
        if playbook not in (None, _playbook(settings)):
            raise Refusal(
                f"The approved plan is a plan of the playbook {playbook}, and only that can apply it. {advice}"
            )
    merged = {key: {name: each for part in parts for name, each in part[key].items()} for key in ("clusters", "guests")}
    if refused := [one_line(name) for name, entry in merged["guests"].items() if entry["action"] == "refused"]:
        raise Refusal(f"The approved plan cannot be applied. It refuses {some(refused)}; fix that first. {advice}")
    objects = [entry for part in parts for entry in part.get("objects", ())]
    return {**merged, "objects": objects, "advice": advice} if parts else None


def _playbook(settings: Settings) -> str | None:
    """Return the only playbook that can apply a plan of a run with these settings, or None if it needs no such one."""
    return _RESTORE if settings.restores else _EVACUATE if settings.source_node else None


def _advice(settings: Settings) -> str:
    """Return how a refusal of the approved plan ends: with the way to a new one."""
    if not settings.restores:
        return _PLAN_AGAIN
    return f"{_CHECK_AGAIN}, after you have deleted {settings.plan_file}." if settings.plan_file else f"{_CHECK_AGAIN}."


def may_replace(file: Path) -> bool:
    """Return whether the file holds nothing to approve: it is missing, empty, or a restore's plan with a refusal."""
    try:
        text = file.read_bytes()
        if not text.strip():
            return True
        saved = _checked(str(file), text, "")
    except (OSError, Refusal) as error:
        return isinstance(error, FileNotFoundError)
    return saved.get("playbook") == _RESTORE and any(each["action"] == "refused" for each in saved["guests"].values())


def new_hosts(approved: Data | None) -> set[str]:
    """Return the hosts whose guests the plan creates."""
    return {name for name, action in _by_host(approved, "action").items() if action == "create"}


def pruned_labels(approved: Data | None) -> set[str]:
    """Return the labels of the guests that the plan prunes."""
    return set(_by_host(approved, "pruned"))


def approved_backups(approved: Data | None) -> dict[str, str]:
    """Return the backup that the plan restores, by host."""
    return {name: str(volume) for name, volume in _by_host(approved, "backup").items()}


def chosen_nodes(approved: Data | None) -> dict[str, str]:
    """Return the node that the plan has chosen, by host. A later run keeps it, although free memory has changed."""
    return {name: str(node) for name, node in _by_host(approved, "chosen_node").items()}


def chosen_addresses(approved: Data | None) -> dict[str, dict[str, str]]:
    """Return the addresses that the plan has chosen from ranges, by host and slot."""
    return _by_host(approved, "chosen_addresses")


def _by_host(approved: Data | None, key: str) -> dict[str, Any]:
    """Return one value of each host's entry that has it."""
    return {name: entry[key] for name, entry in approved["guests"].items() if entry.get(key)} if approved else {}


def harms_data(harm: Harm) -> bool:
    """Return whether the harm is to the user's data. The safeguard's snapshot is the run's own."""
    return harm.damage not in INTERRUPTIONS and harm.subject != SAFEGUARD


def risks_data(reviewed: ReviewedPlan) -> bool:
    """Return whether the plan harms the data of a guest that exists."""
    return reviewed.exists and any(map(harms_data, reviewed.harms))


def _entry(fleet: Fleet, host: Host) -> dict[str, Any]:
    """Return the host's entry in a saved plan."""
    action = host.plan.action
    if action == "refused":
        return {"action": action}
    reviewed = masked_plan(host)
    is_pruned = any(host is each for each in fleet.pruned)
    backup = host.plan.recovery.backup if host.plan.recovery else None
    restores = fleet.restores.of(host) if risks_data(reviewed) else None
    return {
        "action": action,
        "cluster": cluster_name(host),
        **reviewed.as_data(),
        "marks": list(reviewed.marks),
        "source": source_digest(host),
        "source_state": dict(reviewed.source_state),
        "chosen_node": host.plan.arrival and host.plan.arrival.chosen,
        **({"chosen_addresses": dict(addresses)} if (addresses := host.plan.handle.intent.addresses) else {}),
        "unknown": list(reviewed.unknown),
        **({"backup": backup.volume} if backup else {}),
        **({"process": reviewed.process} if any(harm.damage in INTERRUPTIONS for harm in reviewed.harms) else {}),
        **({"last_use": last_use(reviewed.notes)} if reviewed.harms and last_use(reviewed.notes) else {}),
        **({"restores": restores.digests} if restores and restores.is_all else {}),
        **({"pruned": {"owner": host.text("owner"), "vmid": host.plan.handle.vmid}} if is_pruned else {}),
        **({"outside_group": True} if host.is_outside_group else {}),
        **declaration_digests(fleet, host),
    }


def read_reviewed(entry: Data) -> ReviewedPlan:
    """Return the plan that a host's saved entry holds."""
    return replace(
        ReviewedPlan.from_data(entry),
        marks=tuple(entry.get("marks", ())),
        is_new=entry["action"] == "create",
        unknown=tuple(entry.get("unknown", ())),
        source_state=dict(entry.get("source_state", {})),
    )


def masked_plan(host: Host) -> ReviewedPlan:
    """Return the host's plan with the declaration's secrets masked, wherever its text happens to hold one."""
    reviewed = host.plan.reviewed
    if not host.secrets:
        return reviewed

    def mask(changes: tuple[Change, ...]) -> tuple[Change, ...]:
        return tuple(
            replace(each, before=masked(each.before, host.secrets), after=masked(each.after, host.secrets))
            for each in changes
        )

    harms = tuple(replace(harm, subject=masked(harm.subject, host.secrets)) for harm in reviewed.harms)
    return replace(
        reviewed,
        changes=mask(reviewed.changes),
        effects=mask(reviewed.effects),
        passing=mask(reviewed.passing),
        harms=harms,
    )


def _checked(name: str, given: Any, advice: str) -> Data:
    """Return the saved plan in `given`, which is JSON or a mapping. Raise a Refusal if it is damaged or too new."""
    try:
        plan = json.loads(given) if isinstance(given, (str, bytes)) else given
        if int(plan["format"]) > FORMAT:
            raise Refusal(
                f"{name} has the format {plan['format']}, and this release reads up to {FORMAT}. Upgrade the "
                f"collection, or plan with this release. Nothing was changed."
            )
        if int(plan["format"]) < 1 or not all(isinstance(nodes, list) for nodes in plan["clusters"].values()):
            raise ValueError
        for entry in plan.get("objects", ()):
            saved_objects.check_entry(entry)
        for entry in plan["guests"].values():
            reviewed = read_reviewed(entry)
            reviewed.differences(reviewed)  # touches every value
            set(entry.get("restores", ()))
            set(map(ipaddress.ip_address, map(str, entry.get("chosen_addresses", {}).values())))
            if "pruned" in entry:
                hash((entry["pruned"]["owner"], entry["pruned"]["vmid"], entry["cluster"]))
            if entry["action"] not in TITLES or not isinstance(entry.get("cluster", ""), str):
                raise ValueError
    except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise Refusal(f"{name} is truncated, damaged or no saved plan. {advice}") from None
    return dict(plan)


def source_digest(host: Host) -> str | None:
    """Return a digest of the guest to clone from, or None unless the host's guest is new and that source exists."""
    handle = host.plan.handle
    is_known = handle.reviewed and handle.reviewed.is_new and handle.fingerprint and NEW not in handle.fingerprint
    return hashlib.sha256(handle.fingerprint.encode()).hexdigest()[:16] if is_known else None


def cluster_name(host: Host) -> str:
    """Return the address under which a saved plan lists the host's cluster."""
    return host.plan.handle.cluster


def declaration_digests(fleet: Fleet, host: Host, keyed_by: object = None) -> dict[str, str | None]:
    """Return digests of the host's secrets and declaration, and the node whose certificate is their key.

    With secrets, the digests are keyed by a node's certificate, which the saved plan lacks, and are slow to compute
    even with it. So a saved plan does not help to guess a secret.
    """
    nodes = list(zip(fleet.certificates_of(host), fleet.census_of(host).get("certificates", ())))
    if host.secrets and not nodes:
        why = fleet.census_of(host).get("msg") or "Proxmox lists none."
        raise Refusal(f"A plan with secrets needs the nodes' certificates: {why} Nothing was changed.")
    node, certificate = next((each for each in nodes if each[0] == keyed_by), nodes[0]) if host.secrets else (None, "")
    key = _stretched(json.dumps(sorted(host.secrets)), certificate)
    declared = {name: value for name, value in host.options.items() if name not in CONNECTION}
    texts = {"secrets": host.name if host.secrets else None, "declaration": _canonical(declared)}
    digests = {name: text and hmac.new(key, text.encode(), "sha256").hexdigest()[:32] for name, text in texts.items()}
    return {**digests, "keyed_by": node}


def _canonical(value: Any) -> str:
    """Return text that is the same for equal values. Plain JSON would fail on YAML's dates and numeric keys."""
    if isinstance(value, Mapping):
        return json.dumps({str(key): _canonical(each) for key, each in value.items()}, sort_keys=True)
    return json.dumps([_canonical(each) for each in value]) if isinstance(value, (list, tuple)) else str(value)


@cache
def _stretched(secrets: str, salt: str) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", secrets.encode(), salt.encode(), 20_000)
