"""The pveum commands that give a login the privileges that it lacks."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Mapping

Privileges = Mapping[str, set[str]]  # by path
Granted = Mapping[str, Mapping[str, int]]  # by path, each privilege with whether it propagates
_ROOT_PATH = "/"  # what is needed there counts nowhere else, so it is granted without propagation


def without_inherited(lacking: Privileges, granted: Granted) -> dict[str, set[str]]:
    """Return the lacking privileges, except those that a path will inherit once a path above it has them.

    A path inherits nothing if the login has an entry of its own there.
    """
    left = {
        path: names.difference(*(lacking[above] for above in _above(path, lacking) if granted[above] == granted[path]))
        for path, names in lacking.items()
    }
    return {path: names for path, names in sorted(left.items()) if names}


def commands(identity: str, lacking: Privileges, granted: Granted) -> list[str]:
    """Return the shell lines that create a role for each path and give it to the login.

    An entry replaces what its path inherits, so each role also holds what the login already has or will get there.
    """
    user, is_token = identity.partition("!")[0], "!" in identity
    lines, roles = [], {}
    for path, names in lacking.items():
        kept = {name for name, propagates in granted[path].items() if propagates or path == _ROOT_PATH}
        privileges = " ".join(sorted(names.union(kept, *(lacking[above] for above in _above(path, lacking)))))
        roles[path] = _role_name(identity, path, privileges)
        lines.append(shlex.join(["pveum", "role", "add", roles[path], "--privs", privileges]))
    if is_token:
        lines += [_entry(path, "--tokens", identity, role) for path, role in roles.items()]
    if is_token and roles and user != "root@pam":
        lines += [
            "# A token has no more than its user. Leave out the rest if that user has these privileges already,",
            "# as an administrator does: an entry replaces what the user inherits on its path.",
        ]
    if user != "root@pam":
        lines += [_entry(path, "--users", user, role) for path, role in roles.items()]
    return lines


def _above(path: str, paths: Privileges) -> list[str]:
    return [each for each in paths if path.startswith(f"{each}/")]


def _entry(path: str, option: str, who: str, role: str) -> str:
    alone = ["--propagate", "0"] if path == _ROOT_PATH else []
    return shlex.join(["pveum", "acl", "modify", path, option, who, "--roles", role, *alone])


def _role_name(identity: str, path: str, privileges: str) -> str:
    """Return a role name that depends on the privileges, so that no role that other logins use is changed."""
    digest = hashlib.sha256(f"{identity} {path} {privileges}".encode()).hexdigest()[:6]
    return "-".join(["Steady", *re.findall(r"[A-Za-z0-9._-]+", path)[-2:], digest])
