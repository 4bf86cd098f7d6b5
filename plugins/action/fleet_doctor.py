# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook doctor: checks each cluster's addresses, and its login against the declarations."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils._ansible.arguments import masked, secrets_in, validated, without_blanks
from ..module_utils._ansible.doctor_job import DOCTOR
from ..module_utils._ansible.jobs import JOBS
from ..module_utils._api.connection import Connection, read_connection
from ..module_utils._engine.fleet import read_serial
from ..module_utils._engine.handle import STEP
from ..module_utils._model.errors import Refusal, some
from ..plugin_utils.doctor import NOTE, PROBLEM, Checkup, check_addresses, check_node, check_privileges
from ..plugin_utils.fleet_action import FleetAction
from ..plugin_utils.fleet_hosts import Host, read_identity
from ..plugin_utils.fleet_planner import Fleet


class ActionModule(FleetAction):
    def work(self) -> dict[str, Any]:
        self._evacuated = str(self.setting("guest_from") or "").strip()
        self._is_rolling = bool(read_serial(self.setting("guest_serial")))
        try:
            fleet = self.read_selected("no privilege was checked")
        except Refusal as refusal:  # the address can be checked before the first guest is declared
            host = read_identity(self, self.variables["inventory_hostname"], self.variables)
            checkups = [self._checkup(self._login(host), host, [])]
            checkups[0].add(NOTE, str(refusal))
        else:
            logins: dict[Connection | str, list[Host]] = {}
            for host in fleet.hosts:
                logins.setdefault(self._login(host), []).append(host)
            checkups = [self._checkup(login, hosts[0], hosts) for login, hosts in logins.items()]
        problems = sum(checkup.count(PROBLEM) for checkup in checkups)
        summary = f"Doctor: {problems} problem(s), {sum(checkup.count(NOTE) for checkup in checkups)} note(s)."
        self.say("\n\n".join([*("\n".join(checkup.lines()) for checkup in checkups), summary]))
        report = {"problems": problems, "commands": {each.title: each.commands for each in checkups if each.commands}}
        return {"ansible_stats": {"data": {"guest_doctor": report}, "per_host": False, "aggregate": False}}

    def _login(self, host: Host) -> Connection | str:
        """Or what is wrong with it."""
        job = JOBS["guest_info"]
        given = without_blanks(host.connection, job.spec)
        try:
            return read_connection(validated("guest_info", job, given), os.environ)
        except Refusal as refusal:
            return str(masked(str(refusal), secrets_in(given, job.spec)))

    def _checkup(self, login: Connection | str, first: Host, hosts: Sequence[Host]) -> Checkup:
        if isinstance(login, str):
            errors = [(PROBLEM, f"{host.name} was not checked: {host.error}") for host in hosts if host.error]
            return Checkup(
                f"The connection of {some(host.name for host in (first, *hosts))}", [(PROBLEM, login), *errors]
            )
        checkup = Checkup(f"{login.identity} at {login.address}")
        nodes = check_addresses(checkup, login, first.connection, self.call_for_fleet)
        check_node(checkup, self._evacuated, nodes)
        if nodes and hosts:
            Fleet(hosts, [], self.call_for_fleet, self.workers).plan(self._examine, self.say)
            check_privileges(checkup, login.identity, hosts)
        return checkup

    def _examine(self, host: Host, asked: Mapping[str, Any]) -> dict[str, Any]:
        rolling = self._is_rolling and "wait_for_ip" not in host.options
        private = {STEP: DOCTOR, "source": asked["source"], "evacuated": self._evacuated, "rolling": rolling}
        return self.call_for_fleet("guest_plan", {**host.options, "guest": private})
