"""The findings of the playbook doctor, for one login to one cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._api.connection import Address, Connection
from ...module_utils._guest.advice import ROOT_LOGIN
from ...module_utils._guest.privilege_check import MissingPrivilege
from ...module_utils._model.errors import listed, some, suggestion
from ..fleet.inputs.hosts import Host
from ..masking import is_masked
from . import grants

OK, NOTE, PROBLEM = "ok", "note", "problem"
_RELEASES = (8, 9)


@dataclass
class Checkup:
    """The doctor's findings for one login, and the commands that grant what it lacks."""

    title: str
    findings: list[tuple[str, str]] = field(default_factory=list)  # a verdict and its text
    commands: list[str] = field(default_factory=list)

    def add(self, verdict: str, text: str) -> None:
        """Add a finding, unless it is there already."""
        if (verdict, text) not in self.findings:
            self.findings.append((verdict, text))

    def count(self, verdict: str) -> int:
        """Return how many findings have that verdict."""
        return sum(each == verdict for each, _ in self.findings)

    def lines(self) -> Iterator[str]:
        """Yield the lines to print."""
        yield self.title
        yield from (f"  {verdict:<8} {text}" for verdict, text in self.findings)
        if self.commands:
            yield from ("", "To grant what is lacking, run as root on a node of this cluster:", "", *self.commands)


def check_addresses(checkup: Checkup, connection: Connection, ask: Callable[..., Mapping[str, Any]]) -> list[str]:
    """Check each address alone, then all together. Return the cluster's nodes, or none if a run could not start."""
    answers = {each: ask(api_host=each.url, api_fingerprint=each.fingerprint) for each in connection.addresses}
    for address, answer in answers.items():
        if answer.get("failed"):
            checkup.add(PROBLEM, answer["msg"])
        else:
            _check_answer(checkup, connection, address, answer)
    nodes = sorted({node for answer in answers.values() for node in answer.get("nodes", ())})
    if nodes and connection.fails_over and (together := ask()).get("failed"):
        checkup.add(PROBLEM, together["msg"])
        return []
    return nodes


def _check_answer(checkup: Checkup, connection: Connection, address: Address, answer: Mapping[str, Any]) -> None:
    checkup.add(OK, f"{address} answers, and accepts the login.")
    if address.fingerprint:
        checkup.add(OK, f"The certificate of {address} matches api_fingerprint.")
    elif connection.verify:
        checkup.add(OK, f"The certificate of {address} is trusted.")
    else:
        checkup.add(NOTE, f"The certificate of {address} is not checked. Set ca_path or api_fingerprint instead.")
    if answer["release"] in _RELEASES:
        checkup.add(OK, f"Proxmox VE {answer['version']} is supported.")
    else:
        checkup.add(PROBLEM, f"Proxmox VE {answer['version']} is not supported, only {listed(_RELEASES)}.")
    if answer["lacks_quorum"]:
        checkup.add(PROBLEM, f"{address} has no quorum, so it takes no write.")
    elif answer["offline"]:
        checkup.add(NOTE, f"Offline: {listed(answer['offline'])}. The guests there can be neither read nor changed.")


def check_node(checkup: Checkup, evacuated: str, nodes: Sequence[str]) -> None:
    """Add a note if the cluster lacks the node to evacuate. It is no problem, as another cluster may have it."""
    if evacuated and nodes and evacuated not in nodes:
        unknown = f"guest_from: this cluster has no node {evacuated!r}, only {listed(nodes)}"
        checkup.add(NOTE, f"{unknown}, so no evacuation was checked.{suggestion(evacuated, nodes)}")


def check_privileges(checkup: Checkup, identity: str, hosts: Sequence[Host]) -> None:
    """Add a finding for each privilege that the login lacks, and the commands that grant them.

    Each host's `plan.result` must hold the result of its privilege check.
    """
    examined = [host for host in hosts if not host.plan.result.get("failed")]
    for host in hosts:
        if host.plan.result.get("failed"):
            checkup.add(PROBLEM, f"{host.name} was not checked: {host.plan.result['msg']}")
        for text in host.plan.result.get("notes", ()):
            checkup.add(NOTE, f"{host.name}: {text}")
        for text in host.plan.result.get("refusal", "").splitlines():
            checkup.add(PROBLEM, text)
    lacks = [(MissingPrivilege(*each), host.name) for host in examined for each in host.plan.result["lacks"]]
    granted = {path: held for host in examined for path, held in host.plan.result["granted"]}
    needed = [(lack, name) for lack, name in lacks if not lack.benefit]
    by_path: dict[str, set[str]] = {}
    for lack, _ in needed:
        by_path.setdefault(lack.path, set()).add(lack.privilege)
    lacking = grants.without_inherited(by_path, granted)
    for path, privileges in lacking.items():
        for privilege in sorted(privileges):
            users = [(lack.option, name) for lack, name in needed if lack[:2] == (path, privilege)]
            options, names = (some(column) for column in zip(*users))
            checkup.add(PROBLEM, f"Lacks {privilege} on {path}, for {options} of {names}.")
    if examined and not lacking:
        checkup.add(OK, f"The login has every privilege that {len(examined)} declaration(s) need.")
    _check_root_only(checkup, examined)
    for lack, _ in lacks:
        if lack.benefit and lack.privilege not in by_path.get(lack.path, ()):
            checkup.add(NOTE, f"With {lack.privilege} on {lack.path}, {lack.benefit}.")
    if lacking and (unseen := [host.name for host in examined if not host.plan.result["is_known"]]):
        checkup.add(
            NOTE,
            f"The login cannot see {some(unseen)}, or what they are created from, so any storage and bridge counts, "
            "and no mapped device. Run this again after the grant.",
        )
    checkup.commands = grants.commands(identity, lacking, granted)
    if is_masked([list(granted), [lack.privilege for lack, _ in lacks]]):
        checkup.commands = []
        checkup.add(NOTE, "No command is shown, as one would contain a password. Choose one that is no plain word.")


def _check_root_only(checkup: Checkup, hosts: Sequence[Host]) -> None:
    users: dict[str, list[str]] = {}
    for host in hosts:
        for what in host.plan.result["root_only"]:
            users.setdefault(what, []).append(host.name)
    for what, names in users.items():
        checkup.add(PROBLEM, f"Only root@pam may set {what}, for {some(names)}. No privilege allows it.")
    if users:
        checkup.add(NOTE, ROOT_LOGIN)
