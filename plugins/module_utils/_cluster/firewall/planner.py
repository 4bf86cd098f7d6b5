"""Plans the writes to the cluster's firewall, in an order that never locks this controller out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._guest.shared.firewall.addresses import ALIAS, IPSET, Reference
from ..._guest.shared.firewall.lists import WriteAlias
from ..._guest.shared.firewall.operations import DeleteSet, FirewallWrite, SetOptions
from ..._guest.shared.firewall.parts import ALIASES, COMMENTS, GROUP, GROUPS, SET, SWITCHES
from ..._guest.shared.firewall.rate_limit import RateLimit
from ..._guest.shared.firewall.spec import Contents, member
from ..._guest.shared.firewall.transition import Transition
from ..._model.errors import Refusal, listed
from ..draft import ClusterDraft
from .checks import checked_lists
from .lockout import Lockout, LockoutCheck, subject_of
from .operations import CreateGroup, DeleteGroup, Deletions, DescribeGroup, Switch
from .parts import BLACKLIST, LOCAL_NETWORK, ClusterParts, Trial
from .spec import CONTROLLER, Specs, contents, under, without_scope
from .users import KEYS, SECURITY_GROUP, refuse_used

_MAY_SHUT_OUT = (f"ipsets.{BLACKLIST}", f"aliases.{LOCAL_NETWORK}")  # although no rule names them


def plan_changes(draft: ClusterDraft, specs: Specs) -> None:
    """Plan all but the deletions. Postpone a write that would lock the controller out until the rest is done."""
    trial = _trial_of(draft, specs)
    lockout = first = _lockout(draft, trial, specs)
    earlier = dict(specs)
    while lockout and not lockout.lasts and (name := _spec_name_of(lockout.write)) in earlier:
        del earlier[name]
        try:
            trial = _trial_of(draft, earlier, specs)
        except Refusal:  # the rest names what is postponed
            break
        lockout = _lockout(draft, trial, specs)
    if first and lockout:
        late = [name for name in _MAY_SHUT_OUT if specs.get(name, True) is None]
        hint = f" Deletions come last, so if {listed(late)} is the cause, delete it in an earlier run." if late else ""
        raise Refusal(f"{_refusal(first)}{hint}")
    trial.commit()


def plan_deletions(draft: ClusterDraft, specs: Specs) -> None:
    """Plan to delete the groups, sets and aliases that are declared absent, unless something uses them."""
    trial = Trial(draft)
    parts = ClusterParts(trial)
    absent = [
        Reference(kind, name) for kind, key in KEYS.items() for name, spec in under(specs, key).items() if spec is None
    ]
    leaving = [
        each for each in absent if (parts.has_group(each.name) if each.kind == SECURITY_GROUP else parts.has(each))
    ]
    if not leaving:
        return
    refuse_used(draft, specs, leaving)
    emptied = {GROUP + each.name: () for each in leaving if each.kind == SECURITY_GROUP}
    Transition(parts, Contents({}, {}, {}, {}), emptied).plan()
    trial.add(Deletions(tuple(_deletion(parts, each) for each in leaving)))
    if lockout := _lockout(draft, trial, specs):
        raise _refusal(lockout)
    trial.commit()


def _deletion(parts: ClusterParts, leaving: Reference) -> FirewallWrite:
    if leaving.kind == ALIAS:
        return WriteAlias(parts.digest(ALIASES), leaving.name, None, parts.aliases[leaving.name])
    return (DeleteSet if leaving.kind == IPSET else DeleteGroup)("", leaving.name)


def _trial_of(draft: ClusterDraft, *rounds: Specs) -> Trial:
    """Return the writes to each of the specs in turn. The firewall is switched off first, or on last."""
    trial, specs = Trial(draft), rounds[-1]
    parts = ClusterParts(trial)
    if specs.get("enable", "1") != "1":
        _set_enable(parts, specs["enable"])
    for each in rounds:
        _write(parts, each)
    if specs.get("enable") == "1":
        _set_enable(parts, "1")
    return trial


def _set_enable(parts: ClusterParts, wanted: str | None) -> None:
    if parts.options.get("enable") != wanted:
        write = Switch if wanted == "1" or parts.is_enabled else SetOptions
        parts.draft.add(write(parts.digest(SWITCHES), {"enable": wanted}))


def _write(parts: ClusterParts, specs: Specs) -> None:
    """Add the writes that create and change the groups, sets, aliases, rules and options of the specs."""
    lists = checked_lists(parts, specs)
    for name, group in under(specs, "groups").items():
        if group and not parts.has_group(name):
            parts.draft.add(CreateGroup("", name))
        if group and group.comment not in (None, parts.held(GROUPS)["items"].get(name, "")):
            parts.draft.add(DescribeGroup("", name, group.comment))
    for start, key in ((SET, "ipsets"), (GROUP, "groups")):
        if under(specs, key):
            parts.names(start)  # the guests are planned against these lists
    Transition(parts, _contents_to_write(parts, contents(specs)), lists).plan()


def _contents_to_write(parts: ClusterParts, declared: Contents) -> Contents:
    """Return the contents without `enable` and the deletions, in the server's spelling where that means the same."""
    options = {key: text for key, text in declared.options.items() if key != "enable"}
    if patch := options.get("log_ratelimit"):
        options["log_ratelimit"] = RateLimit().patched(parts.options.get("log_ratelimit"), patch)
    ipsets = {}
    for name, entries in declared.ipsets.items():
        if entries is not None:
            found = {member(without_scope(entry["cidr"])): entry["cidr"] for entry in parts.ipset(name) or ()}
            wanted = {member(without_scope(entry["cidr"])): entry for entry in entries}
            ipsets[name] = [{**entry, "cidr": found.get(key, entry["cidr"])} for key, entry in wanted.items()]
    aliases = {name: alias for name, alias in declared.aliases.items() if alias}
    return replace(declared, options=options, ipsets=ipsets, aliases=aliases)


def _lockout(draft: ClusterDraft, trial: Trial, specs: Specs) -> Lockout | None:
    """Return the trial's lockout, if any. Raise Refusal if it isolates a node with guests from the others."""
    if not (trial.steps and ClusterParts(trial).is_enabled):
        return None
    check = LockoutCheck(trial, specs.get(CONTROLLER, ()))
    lockout = check.lockout()
    if not lockout:
        _require_reachable_nodes(draft, dict(check.isolated_nodes()))
    return lockout


def _require_reachable_nodes(draft: ClusterDraft, isolated: dict[str, str]) -> None:
    """Refuse to isolate a node that has guests, or may have unseen ones. Only warn about an empty one."""
    if not isolated:
        return
    cluster = draft.cluster
    guests = (*cluster.listings.resources(), *draft.guests.predicted)
    occupied = {guest.node for guest in guests if not guest.template}
    for node, message in isolated.items():
        if node in occupied or not cluster.sees_all_guests():
            raise Refusal(message)
    draft.warnings.append(next(iter(isolated.values())))


def _spec_name_of(write: Any) -> str:
    """Return the name of the spec that a write comes from. Of the options, only one can lock anybody out."""
    part, slash, name = subject_of(write).partition("/")
    key = {SWITCHES: "policy_in", COMMENTS: "ipsets"}.get(part, part)
    return f"{key}.{name}" if slash else key


def _refusal(lockout: Lockout) -> Refusal:
    if lockout.lasts:
        return Refusal(f"firewall: {lockout.message}")
    return Refusal(f"firewall: on the way, to {lockout.write.says} {lockout.message}")
