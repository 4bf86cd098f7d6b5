"""HA rules on 9 (ha-rules.txt; API2/HA/Rules.pm) and the groups that 8 has instead (API2/HA/Groups.pm)."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .. import ha_manager, sections
from ..call import Call
from ..digests import check_digest, digest_of
from ..errors import ApiError, bad_parameters
from ..ha_placement import members, priorities, rule_errors
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, UNKNOWN, checked, each, needed, one_of, split_list, validate
from .ha import COMMENT, EDIT, MAY_READ, MAY_WRITE

RULES, GROUPS = "/cluster/ha/rules", "/cluster/ha/groups"
_node = formats.by_pattern(rf"{formats.DNS_LABEL}(:\d+)?", "value does not look like a valid ha node")
_sid = formats.by_pattern(r"[a-z]+:\S+", "value does not look like a valid ha resource id")
NODES = checked(_node, is_list=True, required=True)
AFFINITY = one_of("positive negative")
COMMON = {"resources": checked(_sid, is_list=True, required=True), "disable": BOOL, "comment": COMMENT}
TYPES = {
    "node-affinity": {**COMMON, "nodes": NODES, "strict": BOOL, "affinity": AFFINITY},
    "resource-affinity": {**COMMON, "affinity": needed(AFFINITY)},
}
RULE_ID = {"rule": needed(formats.CONFIG_ID)}
TYPE = one_of(" ".join(TYPES))
RULE = {**RULE_ID, "type": TYPE, **{key: TEXT for known in TYPES.values() for key in known}}  # judged by its type
GROUP_ID = {"group": needed(formats.CONFIG_ID)}
GROUP = {"nodes": NODES, **each("restricted nofailback", BOOL), "comment": COMMENT}


def _sent(call: Call, is_new: bool) -> dict[str, str]:
    """The parameters depend on `type`. `disable=0` is dropped."""
    own = {key: value for key, value in call.params.items() if key not in ("rule", "type", *EDIT)}
    if (kind := call.params.get("type")) is None:
        raise bad_parameters({**dict.fromkeys(own, UNKNOWN), "type": "property is missing and it is not optional"})
    known = TYPES[kind] if is_new else sections.all_optional(TYPES[kind])
    if foreign := [key for key in own if key not in known]:
        raise bad_parameters(dict.fromkeys(foreign, UNKNOWN))
    if errors := validate(known, own, call.cluster.major, f"oneOf[{kind}]."):
        raise bad_parameters(errors)
    return {key: value for key, value in call.params.items() if (key, value) != ("disable", "0")}


def _store(call: Call, name: str, rule: dict[str, Any], sent: dict[str, str]) -> None:
    cluster, known = call.cluster, TYPES[rule["type"]]
    if sent["type"] != rule["type"]:
        raise ApiError("unexpected property 'type'")
    if "\n" in sent.get("comment", ""):
        raise ApiError("property contains a line feed")
    if "comment" in sent:  # written as Latin-1 if it fits, and read as UTF-8 (ha-rule-edits.txt)
        with suppress(UnicodeEncodeError):
            sent["comment"] = sent["comment"].encode("latin-1").decode(errors="replace")
    if "resources" in sent:
        if not (sids := sorted(members(sent))):
            raise ApiError("no resources were specified")
        if unmanaged := [sid for sid in sids if not cluster.ha_guest(sid)]:
            raise ApiError(f"cannot use unmanaged resource(s) {', '.join(unmanaged)}.")
        sent["resources"] = ",".join(sids)
    if "nodes" in sent:
        if not (ranks := sorted(priorities(sent["nodes"]).items())):
            raise ApiError("no nodes were specified")
        if unknown := [node for node, _ in ranks if node not in cluster.nodes]:
            raise ApiError(f"cannot use non-existent node(s) {', '.join(unknown)}.")
        sent["nodes"] = ",".join(f"{node}:{rank}" if rank else node for node, rank in ranks)
    rules = {**cluster.ha_rules, name: sections.edited(rule, sent, known)}
    for key in (key for key in split_list(sent.get("delete", "")) if key in sent):
        raise ApiError(f"cannot set and delete property '{key}' at the same time!")
    if errors := rule_errors(rules, len(cluster.nodes)).get(name):
        raise ApiError(f"Rule '{name}' is invalid.", 400, {"resources": ", ".join(errors)})
    cluster.ha_rules = rules
    ha_manager.notify(cluster)


@route("GET", RULES, {"type": TYPE, "resource": TEXT}, MAY_READ, only=9)
def rules(call: Call) -> list[dict[str, Any]]:
    stored, rows = call.cluster.ha_rules, []
    errors, digest = rule_errors(stored, len(call.cluster.nodes)), digest_of(stored)
    for order, (name, rule) in enumerate(stored.items(), 1):
        row = {**rule, "rule": name, "order": order, "digest": digest}
        if call.params.get("type", rule["type"]) == rule["type"] and call.params.get("resource") in (
            None,
            *members(rule),
        ):
            rows.append({**row, "errors": {"resources": errors[name]}} if name in errors else row)
    return rows


@route("GET", RULES + "/{rule}", RULE_ID, MAY_READ, only=9)
def read_rule(call: Call) -> Any:
    if not (row := next((row for row in rules(call) if row["rule"] == call.where["rule"]), None)):
        raise ApiError(f"no such ha rule '{call.where['rule']}'")
    return row


@route("POST", RULES, RULE, MAY_WRITE, only=9)
def create_rule(call: Call) -> None:
    name, sent = call.params["rule"], _sent(call, is_new=True)
    with sections.under_lock("create ha rule failed: "):
        if name in call.cluster.ha_rules:
            raise ApiError(f"HA rule '{name}' already defined")
        _store(call, name, {"type": sent["type"]}, sent)


@route("PUT", RULES + "/{rule}", {**RULE, **EDIT}, MAY_WRITE, only=9)
def update_rule(call: Call) -> None:
    name, sent = call.where["rule"], _sent(call, is_new=False)
    with sections.under_lock("update HA rules failed: "):
        check_digest(call.cluster.ha_rules, sent.get("digest"))
        if name not in call.cluster.ha_rules:
            raise ApiError(f"HA rule '{name}' does not exist")
        _store(call, name, call.cluster.ha_rules[name], sent)


@route("DELETE", RULES + "/{rule}", RULE_ID, MAY_WRITE, only=9)
def delete_rule(call: Call) -> None:
    call.cluster.ha_rules.pop(call.where["rule"], None)
    ha_manager.notify(call.cluster)


def _groups(call: Call, action: str) -> dict[str, dict[str, Any]]:
    if call.cluster.major >= 9:
        raise ApiError(f"cannot {action}: ha groups have been migrated to rules")
    return call.cluster.ha_groups


def _group_row(stored: dict[str, dict[str, Any]], name: str) -> dict[str, Any]:
    if name not in stored:
        raise ApiError(f"no such ha group '{name}'")
    nodes = ",".join(sorted(set(split_list(stored[name]["nodes"])), reverse=True))  # really in a hash's order
    return {**stored[name], "nodes": nodes, "group": name, "type": "group", "digest": digest_of(stored)}


@route("GET", GROUPS, guard=MAY_READ)
def groups(call: Call) -> Any:
    stored = _groups(call, "index groups")
    return [_group_row(stored, name) for name in stored]


@route("GET", GROUPS + "/{group}", GROUP_ID, MAY_READ)
def read_group(call: Call) -> Any:
    return _group_row(_groups(call, "read group"), call.where["group"])


@route("POST", GROUPS, {**GROUP_ID, **GROUP, "type": one_of("group")}, MAY_WRITE)
def create_group(call: Call) -> None:
    stored, name = _groups(call, "create group"), call.params["group"]
    if name in stored:
        raise ApiError(f"create ha group failed: ha group ID '{name}' already defined")
    stored[name] = {"nodes": "", **sections.edited({}, call.params, GROUP)}
    ha_manager.notify(call.cluster)


@route("PUT", GROUPS + "/{group}", {**GROUP_ID, **sections.all_optional(GROUP), **EDIT}, MAY_WRITE)
def update_group(call: Call) -> None:
    stored, name = _groups(call, "update group"), call.where["group"]
    with sections.under_lock("update ha group failed: "):
        check_digest(stored, call.params.get("digest"))
        _group_row(stored, name)
        stored[name] = {"nodes": "", **sections.edited(stored[name], call.params, GROUP)}
    ha_manager.notify(call.cluster)


@route("DELETE", GROUPS + "/{group}", GROUP_ID, MAY_WRITE)
def delete_group(call: Call) -> None:
    stored, name = _groups(call, "delete group"), call.where["group"]
    for guest in call.cluster.guests.values():
        if guest.ha and guest.ha.settings.get("group") == name:
            raise ApiError(f"delete ha group failed: ha group is used by service '{guest.sid}'")
    stored.pop(name, None)
