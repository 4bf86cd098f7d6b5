"""Roles and access control lists (pools.txt, mappings.txt; API2/Role.pm and ACL.pm). Groups are not modelled."""

from __future__ import annotations

from typing import Any

from .. import sections
from ..call import Call
from ..errors import ApiError
from ..router import route
from ..schema.fields import BOOL, TEXT, each, needed, split_list

ENTRY = {**each("path roles", needed(TEXT)), **each("users tokens", TEXT), **each("propagate delete", BOOL)}


def _may_edit_roles(call: Call) -> None:
    call.require("/access", "Sys.Modify")


@route("GET", "/access/acl")
def entries(call: Call) -> Any:
    """A test may grant a bare privilege, which then stands in place of a role."""
    return [
        {"path": path, "ugid": identity.userid, "type": "token" if "!" in identity.userid else "user", "roleid": role}
        for identity in call.cluster.access.identities.values()
        for path in identity.acl
        for role in identity.roles_on(path)
        if call.may("/access", "Sys.Audit")
        or call.may(path, "Permissions.Modify")
        or (path.startswith("/vms") and call.may(path, "VM.Allocate"))
    ]


@route("PUT", "/access/acl", ENTRY, lambda call: call.require(call.params.get("path", ""), "Permissions.Modify"))
def update(call: Call) -> None:
    """Both directions can be repeated. The path's object need not exist."""
    access, path, roles = call.cluster.access, call.params["path"], set(split_list(call.params["roles"]))
    known = {identity.userid: identity for identity in access.identities.values()}
    holders = split_list(f"{call.params.get('users', '')},{call.params.get('tokens', '')}")
    with sections.under_lock("ACL update failed: "):
        for role in sorted(roles - set(access.roles)):
            raise ApiError(f"role '{role}' does not exist")
        for userid in (userid for userid in holders if userid not in known):
            raise ApiError(f"user '{userid}' does not exist")
    for identity in (known[userid] for userid in holders):
        held = set(identity.roles_on(path))
        if kept := held - roles if call.flag("delete") else held | roles:
            identity.acl[path] = access.grant(sorted(kept), call.params.get("propagate") != "0")
        else:
            identity.acl.pop(path, None)


@route("POST", "/access/roles", {"roleid": needed(TEXT), "privs": TEXT}, _may_edit_roles)
def create_role(call: Call) -> None:
    roles, name = call.cluster.access.roles, call.params["roleid"]
    if name in roles:
        raise ApiError(f"create role failed: role '{name}' already exists")
    roles[name] = set(split_list(call.params.get("privs", "")))


@route("DELETE", "/access/roles/{roleid}", guard=_may_edit_roles)
def delete_role(call: Call) -> None:
    """The entries that grant it vanish."""
    access, name = call.cluster.access, call.where["roleid"]
    if access.roles.pop(name, None) is None:
        raise ApiError(f"delete role failed: role '{name}' does not exist")
    for identity in access.identities.values():
        for path in [path for path in identity.acl if name in identity.roles_on(path)]:
            grant = identity.acl.pop(path)
            if rest := [role for role in grant.roles if role != name]:
                identity.acl[path] = access.grant(rest, grant.propagate)
