"""Who may do what: roles, access control lists, tokens and tickets."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Callable

from .errors import ApiError
from .switches import Switches
from .totp import Totp

ROOT = "root@pam"
PASSWORD = "labpassword"
SECRET = "00000000-0000-4000-8000-000000000000"
VM_CONFIG = [
    f"VM.Config.{part}" for part in ("Disk", "CDROM", "CPU", "Memory", "Network", "HWType", "Options", "Cloudinit")
]


def _group(prefix: str, names: str) -> set[str]:
    return {f"{prefix}.{name}" for name in names.split()}


def roles(major: int) -> dict[str, set[str]]:
    vm = {*VM_CONFIG, *_group("VM", "Allocate Audit Backup Clone Console Migrate PowerMgmt Snapshot Snapshot.Rollback")}
    audit = {f"{area}.Audit" for area in ("VM", "Datastore", "Sys", "Pool", "SDN", "Mapping")}
    if major >= 9:
        vm |= {"VM.Replicate", *_group("VM.GuestAgent", "Audit FileRead FileWrite FileSystemMgmt Unrestricted")}
        audit.add("VM.GuestAgent.Audit")
    else:
        vm.add("VM.Monitor")
    table = {
        "PVEVMAdmin": vm,
        "PVEAuditor": audit,
        "PVETemplateUser": _group("VM", "Audit Clone"),
        "PVEDatastoreUser": _group("Datastore", "AllocateSpace Audit"),
        "PVEDatastoreAdmin": _group("Datastore", "Allocate AllocateSpace AllocateTemplate Audit"),
        "PVESDNUser": _group("SDN", "Audit Use"),
        "PVESDNAdmin": _group("SDN", "Allocate Audit Use"),
        "PVEPoolUser": {"Pool.Audit"},
        "PVEPoolAdmin": _group("Pool", "Allocate Audit"),
        "PVEMappingUser": _group("Mapping", "Audit Use"),
        "PVEMappingAdmin": _group("Mapping", "Audit Modify Use"),
        "PVEVMUser": _group("VM", "Audit Backup Config.CDROM Config.Cloudinit Console PowerMgmt")
        | {name for name in vm if "GuestAgent" in name and "Unrestricted" not in name},
        "PVESysAdmin": _group("Sys", "Audit Console Syslog"),
        "NoAccess": set(),
    }
    others = {"Permissions.Modify", "Mapping.Modify", "User.Modify", "Group.Allocate", "Realm.Allocate"}
    table["Administrator"] = others.union(_group("Sys", "Modify PowerMgmt Incoming AccessNetwork"), *table.values())
    return table


@dataclass(frozen=True)
class Grant:
    privileges: frozenset[str]
    propagate: bool = True
    roles: tuple[str, ...] = ()


@dataclass
class Identity:
    name: str  # the short one that tests and the request log use
    userid: str
    secret: str
    acl: dict[str, Grant] = field(default_factory=dict)
    totp: Totp | None = None

    @property
    def is_root(self) -> bool:
        """Root's token is not root."""
        return self.userid == ROOT

    def roles_on(self, path: str) -> tuple[str, ...]:
        return grant.roles if (grant := self.acl.get(path)) else ()

    def privileges(self, path: str) -> frozenset[str]:
        """The nearest entry decides alone: a deeper one replaces what was inherited."""
        if grant := self.acl.get(path):
            return grant.privileges
        while path != "/":
            path = path.rpartition("/")[0] or "/"
            if (grant := self.acl.get(path)) and grant.propagate:
                return grant.privileges
        return frozenset()


@dataclass
class Ticket:
    identity: Identity
    csrf: str
    issued: float
    complete: bool  # false while the second factor is outstanding


class Access:
    def __init__(self, major: int, switches: Switches) -> None:
        self.roles = roles(major)
        self.identities: dict[str, Identity] = {}
        self.tickets: dict[str, Ticket] = {}
        self.clock: Callable[[], float] = time.time  # the server's, for the stamps of tickets and for TOTP
        self._switches = switches

    def add(
        self, name: str, userid: str, secret: str, acl: Mapping[str, Iterable[str]], propagate: bool = True
    ) -> Identity:
        grants = {path: self.grant(words, propagate) for path, words in acl.items()}
        self.identities[name] = Identity(name, userid, secret, grants)
        return self.identities[name]

    def grant(self, words: Iterable[str], propagate: bool = True) -> Grant:
        """Return the entry that gives these roles or privileges."""
        names = tuple(words)
        privileges = frozenset(privilege for word in names for privilege in self.roles.get(word, [word]))
        if unknown := privileges - self.roles["Administrator"]:
            raise ValueError(f"this release has no such role or privilege: {', '.join(sorted(unknown))}")
        return Grant(privileges, propagate, names or ("NoAccess",))

    def _by_userid(self, userid: str) -> Identity | None:
        return next((identity for identity in self.identities.values() if identity.userid == userid), None)

    def _live(self, text: str) -> Ticket | None:
        ticket = self.tickets.get(text)
        return ticket if ticket and time.monotonic() - ticket.issued < self._switches.ticket_seconds else None

    def by_token(self, value: str) -> Identity:
        userid, _, secret = value.rpartition("=")
        identity = self._by_userid(userid)
        if "!" not in userid or identity is None or identity.secret != secret:
            raise ApiError("Authentication failed!", 401)
        return identity

    def by_ticket(self, text: str, csrf: str | None, is_write: bool) -> Identity:
        if not (ticket := self._live(text)):
            raise ApiError("Authentication failed!", 401)
        if not ticket.complete:
            raise ApiError("No ticket", 401)
        if is_write and csrf not in [
            other.csrf for other in self.tickets.values() if other.identity is ticket.identity
        ]:
            raise ApiError("Permission denied - invalid csrf token", 401)
        return ticket.identity

    def login(self, params: Mapping[str, str]) -> dict[str, object]:
        userid, password = params["username"], params["password"]
        if "realm" in params and "@" not in userid:
            userid += f"@{params['realm']}"
        failure = ApiError("authentication failure", 401)
        if "!" in userid or not (identity := self._by_userid(userid)):
            raise failure
        totp, now = identity.totp, self.clock()
        renewed, challenge = self._live(password), self._live(params.get("tfa-challenge", ""))
        complete = True
        if "tfa-challenge" in params:
            accepted = bool(challenge and challenge.identity is identity and totp and totp.accepts(password, now))
        elif renewed:
            accepted = renewed.identity is identity and renewed.complete
        else:
            accepted = password == identity.secret
            if accepted and "otp" in params:
                accepted = totp is not None and totp.accepts(params["otp"], now)
            complete = totp is None or "otp" in params
        if not accepted:
            raise failure
        stamp = f"{int(now):08X}"
        text, csrf = f"PVE:{userid}:{stamp}::{secrets.token_hex(24)}", f"{stamp}:{secrets.token_hex(16)}"
        self.tickets[text] = Ticket(identity, csrf, time.monotonic(), complete)
        answer = {"username": userid, "ticket": text, "CSRFPreventionToken": csrf}
        return {**answer, "cap": {}} if complete else {**answer, "NeedTFA": 1}
