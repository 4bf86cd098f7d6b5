"""Carries out pveum commands on the simulator, by the rules of pve-access-control 9.1.1.

CLI/pveum.pm, API2/Role.pm and API2/ACL.pm give the syntax; AccessControl.pm (roles, check_path) and RPCEnvironment.pm
(permissions) what a user and its token then have.
"""

import argparse
import re
import shlex

from tests.pvesim import PASSWORD, SECRET
from tests.pvesim.access import Identity

_NAME = r"[\w.-]+"
_PATH = re.compile(
    rf"/|/sdn|/(nodes|storage)(/{_NAME})?|/pool(/{_NAME}){{0,3}}|/vms(/[1-9]\d\d+)?|/mapping(/{_NAME}){{0,2}}"
    rf"|/sdn/zones(/{_NAME}(/{_NAME}(/[1-9]\d{{0,3}})?)?)?"
)
_PARSER = argparse.ArgumentParser(allow_abbrev=False)
for _argument in ("program", "noun", "verb", "subject", "--privs", "--roles", "--users", "--tokens"):
    _PARSER.add_argument(_argument)
_PARSER.add_argument("--propagate", choices=["0", "1"], default="1")


class Account(Identity):
    """`kind` is password, separated or unseparated. It has no privilege at first."""

    def __init__(self, sim, kind="separated", user="ops@pve"):
        by_password = kind == "password"
        super().__init__("ops", user if by_password else f"{user}!ansible", PASSWORD if by_password else SECRET)
        self.kind, self.user = kind, user
        self.roles = dict(sim.cluster.access.roles)
        self.entries = {}  # by holder and path, each role with whether it propagates
        sim.cluster.access.identities[self.name] = self

    @property
    def options(self):
        if self.kind == "password":
            return {"api_user": self.user, "api_password": PASSWORD}
        return {"api_token_id": self.userid, "api_token_secret": SECRET}

    def grant(self, path, *words):
        """Roles or privileges, to the user and its token."""
        self.roles.update({word: {word} for word in words if "." in word})
        for holder in (self.user, self.userid):
            self._enter(holder, path, words, True)

    def run(self, lines):
        for words in filter(None, (shlex.split(line, comments=True) for line in lines)):
            given = _PARSER.parse_args(words)
            if words[:3] == ["pveum", "role", "add"]:
                assert re.fullmatch(_NAME, given.subject)
                assert not given.subject.upper().startswith("PVE")
                assert given.subject not in self.roles
                assert set(given.privs.split()) <= self.roles["Administrator"]
                self.roles[given.subject] = set(given.privs.split())
            else:
                assert words[:3] == ["pveum", "acl", "modify"]
                assert _PATH.fullmatch(given.subject)
                assert given.roles in self.roles
                assert (given.users, given.tokens) in ((self.user, None), (None, f"{self.user}!ansible"))
                self._enter(given.users or given.tokens, given.subject, [given.roles], given.propagate == "1")

    def privileges(self, path):
        of_user = frozenset(self.roles["Administrator"]) if self.user == "root@pam" else self._held(self.user, path)
        return of_user & self._held(self.userid, path) if self.kind == "separated" else of_user

    def roles_on(self, path):
        return tuple(self.entries.get((self.userid, path), ()))

    def _enter(self, holder, path, roles, propagates):
        self.entries.setdefault((holder, path), {}).update(dict.fromkeys(roles, propagates))
        self.acl[path] = None  # the simulator lists the paths that have an entry

    def _held(self, holder, path):
        steps, roles = path.rstrip("/").split("/"), []
        for depth in range(1, len(steps) + 1):
            entry = self.entries.get((holder, "/".join(steps[:depth]) or "/"), {})
            roles = [role for role, propagates in entry.items() if propagates or depth == len(steps)] or roles
        return frozenset(privilege for role in roles for privilege in self.roles[role])
