"""Firewall options, rules and security groups (firewall.txt, cluster-firewall.txt; API2/Firewall/*.pm)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from ..call import Call
from ..digests import check_digest, digest_of
from ..errors import ApiError, bad_parameters
from ..firewall import Firewall, Row, RuleCheck, Scope, as_read_back, commented
from ..router import GUEST, Guard, Handler, on_cluster, on_guest, route
from ..schema import firewall as schema
from ..schema import formats
from ..schema.fields import TEXT, Field, integer, needed, split_list

GROUPS = "/cluster/firewall/groups"
GROUP = GROUPS + "/{group}"
NODE = "/nodes/{node}/firewall"
DIGEST = {"digest": formats.DIGEST}
EDIT = {**DIGEST, "delete": formats.KEY_LIST}
POSITION = {"pos": integer(0)}
NEW_RULE = {**schema.RULE, **POSITION, **DIGEST, **{key: needed(schema.RULE[key]) for key in ("type", "action")}}
RULE_EDIT = {**schema.RULE, **POSITION, **EDIT, "moveto": integer(0)}


def on_both(method: str, tail: str, parameters: Mapping[str, Field] | None = None) -> Callable[[Handler], Handler]:
    """For the cluster and for a guest, whose node, type and existence are never looked at."""
    reads = method == "GET"
    of_cluster = on_cluster("Sys.Audit" if reads else "Sys.Modify")
    of_guest = on_guest("VM.Audit" if reads else "VM.Config.Network")

    def register(handler: Handler) -> Handler:
        route(method, f"/cluster/firewall/{tail}", parameters, of_cluster)(handler)
        return route(method, f"{GUEST}/firewall/{tail}", parameters, of_guest, proxied=False)(handler)

    return register


def on_node(privilege: str) -> Guard:
    return lambda call: call.require(f"/nodes/{call.node}", privilege)


def scope_of(call: Call) -> Scope:
    cluster = call.cluster
    if "vmid" in call.where:
        own = cluster.firewalls.setdefault(call.vmid, Firewall())
    else:
        own = cluster.nodes[call.node].firewall if "node" in call.where else cluster.firewall
    return Scope(own, cluster.firewall)


def with_digest(rows: list[Row]) -> list[Row]:
    digest = digest_of(rows)
    return [{**row, "digest": digest} for row in rows]


@route("GET", f"{GUEST}/firewall/options", guard=on_guest("VM.Audit"))
@route("GET", "/cluster/firewall/options", guard=on_cluster("Sys.Audit"))
@route("GET", f"{NODE}/options", guard=on_node("Sys.Audit"))
def options(call: Call) -> Any:
    return with_digest([scope_of(call).own.options])[0]


@route("PUT", f"{GUEST}/firewall/options", {**schema.GUEST_OPTIONS, **EDIT}, on_guest("VM.Config.Network"))
@route("PUT", "/cluster/firewall/options", {**schema.CLUSTER_OPTIONS, **EDIT}, on_cluster("Sys.Modify"))
@route("PUT", f"{NODE}/options", {**schema.NODE_OPTIONS, **EDIT}, on_node("Sys.Modify"))
def set_options(call: Call) -> None:
    file, known = scope_of(call).own, schema.CLUSTER_OPTIONS
    if "node" in call.where:
        known = schema.GUEST_OPTIONS if "vmid" in call.where else schema.NODE_OPTIONS
    check_digest([file.options], call.params.get("digest"))
    deletes = split_list(call.params.get("delete", ""))
    for key in (key for key in deletes if key not in known):
        raise bad_parameters({"delete": f"no such option '{key}'"})
    sent = {
        key: text if known[key].type == "string" else int(text) for key, text in call.params.items() if key in known
    }
    file.options = {**{key: value for key, value in file.options.items() if key not in deletes}, **sent}


def _rules(call: Call) -> list[Row]:
    if (group := call.where.get("group")) is None:
        return scope_of(call).own.rules
    if group not in call.cluster.firewall.groups:
        raise ApiError(f"no such security group '{group}'")
    return call.cluster.firewall.groups[group]


def _check(call: Call, rule: Row) -> RuleCheck:
    place = "group" if "group" in call.where else {"qemu": "vm", "lxc": "ct"}.get(call.where.get("kind", ""), "cluster")
    return RuleCheck(rule, scope_of(call), place)


def _rows(call: Call) -> list[Row]:
    """Each read checks again, so a rule whose alias is gone carries `errors`."""
    return [_check(call, rule).row() for rule in _rules(call)]


def _position(call: Call) -> int:
    check_digest(_rows(call), call.params.get("digest"))
    if (position := int(call.where["pos"])) >= len(_rules(call)):
        raise ApiError(f"no rule at position {position}")
    return position


def _merged(call: Call, rule: Row) -> Row:
    sent = {key: value for key, value in call.params.items() if key in schema.RULE}
    merged = {key: value for key, value in {**rule, **sent}.items() if value not in ("", "-")}
    for key in split_list(call.params.get("delete", "")):
        if key not in (*schema.RULE, "pos", "digest"):
            raise bad_parameters({"delete": f"no such property ('{key}')"})
        if key in ("type", "action"):
            raise bad_parameters({"delete": f"unable to delete required property '{key}'"})
        merged.pop(key, None)
    for key, text in _check(call, merged).errors.items():
        raise bad_parameters({key: text})
    return as_read_back(merged)


@on_both("GET", "rules")
@route("GET", GROUP, guard=on_cluster("Sys.Audit"))
@route("GET", f"{NODE}/rules", guard=on_node("Sys.Audit"))
def rules(call: Call) -> Any:
    return [{**row, "pos": position} for position, row in enumerate(with_digest(_rows(call)))]


@on_both("GET", "rules/{pos}", POSITION)
@route("GET", GROUP + "/{pos}", POSITION, on_cluster("Sys.Audit"))
@route("GET", NODE + "/rules/{pos}", POSITION, on_node("Sys.Audit"))
def read_rule(call: Call) -> Any:
    return {**rules(call)[_position(call)], "pos": call.where["pos"]}


@on_both("POST", "rules", NEW_RULE)
@route("POST", GROUP, NEW_RULE, on_cluster("Sys.Modify"))
@route("POST", f"{NODE}/rules", NEW_RULE, on_node("Sys.Modify"))
def create_rule(call: Call) -> None:
    """Always at the top, whatever `pos` and `digest` say."""
    _rules(call).insert(0, _merged(call, {"enable": 0}))


@on_both("PUT", "rules/{pos}", RULE_EDIT)
@route("PUT", GROUP + "/{pos}", RULE_EDIT, on_cluster("Sys.Modify"))
@route("PUT", NODE + "/rules/{pos}", RULE_EDIT, on_node("Sys.Modify"))
def update_rule(call: Call) -> None:
    stored, position = _rules(call), _position(call)
    target = int(call.params.get("moveto", position))
    if target == position:
        stored[position] = _merged(call, stored[position])
    else:
        stored.insert(target - (target > position), stored.pop(position))


@on_both("DELETE", "rules/{pos}", {**POSITION, **DIGEST})
@route("DELETE", GROUP + "/{pos}", {**POSITION, **DIGEST}, on_cluster("Sys.Modify"))
@route("DELETE", NODE + "/rules/{pos}", {**POSITION, **DIGEST}, on_node("Sys.Modify"))
def delete_rule(call: Call) -> None:
    del _rules(call)[_position(call)]


@route("GET", "/cluster/firewall/macros")
def macros(call: Call) -> Any:
    return [{"macro": name, "descr": name} for name in schema.MACROS]


def _groups(file: Firewall) -> list[Row]:
    return [commented({"group": name}, file.comments["group"].get(name)) for name in sorted(file.groups)]


@route("GET", GROUPS)
def groups(call: Call) -> Any:
    return with_digest(_groups(call.cluster.firewall))


NEW_GROUP = {"group": needed(schema.GROUP_NAME), "rename": schema.GROUP_NAME, "comment": TEXT, **DIGEST}


@route("POST", GROUPS, NEW_GROUP, on_cluster("Sys.Modify"))
def create_group(call: Call) -> None:
    file, name, former = call.cluster.firewall, call.params["group"], call.params.get("rename")
    comments = file.comments["group"]
    if former:
        check_digest(_groups(file), call.params.get("digest"))
        if former not in file.groups:
            raise bad_parameters({"group": f"Security group '{former}' does not exist"})
    if name in file.groups and name != former:
        raise bad_parameters(
            {"group": f"Security group '{name}' {'does already exist' if former else 'already exists'}"}
        )
    file.groups.setdefault(name.lower(), file.groups.pop(former or "", []))
    comments.setdefault(name.lower(), call.params.get("comment", comments.pop(former or "", "")))
    for other in (file, *(node.firewall for node in call.cluster.nodes.values()), *call.cluster.firewalls.values()):
        for rule in (rule for rule in other.rules if (rule["type"], rule["action"]) == ("group", former)):
            rule["action"] = name


@route("DELETE", GROUP, guard=on_cluster("Sys.Modify"))
def delete_group(call: Call) -> None:
    """Nothing asks whether a rule names it."""
    file, name = call.cluster.firewall, call.where["group"]
    if _rules(call):
        raise ApiError(f"Security group '{name}' is not empty")
    del file.groups[name], file.comments["group"][name]
