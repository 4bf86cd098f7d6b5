# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: guests
short_description: Use the VMs and containers of a Proxmox VE cluster as hosts
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Adds a host for each guest that the login can see, except templates and guests that are still being created. It
    sends only read requests.
  - The name of the configuration file must end in C(.steady.yml) or C(.steady.yaml).
  - B(Groups.) The groups are C(type_vm), C(type_ct), C(node_NAME), C(pool_NAME), C(tag_NAME) and C(running). In NAME,
    every character other than a letter or digit becomes an underscore.
  - B(Host variables.) Each host has C(guest_facts), with C(vmid), C(name), C(type), C(node), C(pool), C(tags),
    C(running), C(addresses) and C(address), which is the first address. C(running) is null if the guest's node does not
    answer.
  - C(guest_facts.groups) lists the groups that this plugin put the host in. C(guest_facts.discovered) is true if no
    earlier inventory source has the host.
  - The addresses are those that a running container or a VM's guest agent reports, or else the static ones in the
    config. C(ansible_host) is set to the first, unless your inventory already sets it.
  - B(Host names.) A host from an earlier inventory source is matched to a guest by its C(guest_name), or else by its
    own name. If it sets C(guest_vmid), C(guest_api_host) or C(guest_api_port), those must match too.
  - Any other host is named after its guest. Where that name is shared, taken, missing or not a valid host name, the
    vmid is added, as in C(web-101) or C(vm-120).
notes:
  - B(Privileges.) The login needs C(VM.Audit), C(Pool.Audit) for the pools, and C(VM.GuestAgent.Audit) for the
    addresses of VMs (C(VM.Monitor) on Proxmox VE 8).
  - B(Templates.) The connection options can be Jinja templates or vault-encrypted text. A relative O(ca_path) is
    relative to the file's directory.
  - Text from the cluster is never templated.
  - B(Use with declared guests.) Declarations do not see the hosts, groups and variables that this plugin adds. They are
    still visible to a play's C(module_defaults), as host names in C(hostvars), and in another host's C(group_names).
  - In a copy made by C(ansible-inventory), which is how AWX imports an inventory, the plugin's variables and groups
    count as declared.
  - B(Caching.) The result is not cached if a node did not answer.
extends_documentation_fragment:
  - steady.proxmox.connection
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: The name of this plugin, which identifies the file as its configuration.
    type: str
    required: true
    choices: [steady.proxmox.guests]
  read_addresses:
    description: Whether to read IP addresses. This takes up to two requests for each guest.
    type: bool
    default: true
  filters:
    description:
      - Jinja conditions on C(guest_facts) and C(inventory_hostname), written without braces. A guest is added only if
        all of them are true. Filters do not affect how hosts are named.
      - If a condition cannot be evaluated for some guest, the inventory source fails regardless of O(strict), so that
        no guest is skipped silently. C(pool) and C(address) can be null, so write C(guest_facts.pool or '')
        in parentheses where you need text.
    type: list
    elements: str
    default: []
    version_added: 2.0.0
"""

EXAMPLES = r"""
# inventory/proxmox.steady.yml; the connection is in the PROXMOX_* variables
plugin: steady.proxmox.guests
filters:
  - "'unmanaged' not in guest_facts.tags"
compose:
  ansible_user: "'root' if guest_facts.type == 'ct' else 'debian'"
groups:
  stopped: guest_facts.running == false
keyed_groups:
  - key: (guest_facts.vmid // 100) | string
    prefix: block
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError

from ..module_utils._ansible.arguments import masked, plain
from ..module_utils._ansible.definitions import CONNECTION
from ..module_utils._api.connection import Connection, entries, read_connection, read_host
from ..module_utils._api.libraries import MISSING
from ..module_utils._model.errors import Failure, Refusal, about, some, suggestion
from ..module_utils._model.values import FLAG, excerpt, is_blank
from ..plugin_utils.ansible_internals import Inventory
from ..plugin_utils.export.inventory_files import by_host_name
from ..plugin_utils.inventory.observed import Facts, Observation, Observer
from ..plugin_utils.inventory.observed_hosts import FACTS, observing

_IDENTIFYING = ("guest_vmid", "guest_name", "guest_api_host", "guest_api_port")
_FLAGS = ("read_addresses", "cache", "strict", "leading_separator", "use_extra_vars")
_TAKEN = 0  # stands in for the vmid of a name that no guest may take


class InventoryModule(Inventory):
    """The inventory plugin, which adds a cluster's guests as hosts."""

    NAME = "steady.proxmox.guests"

    def verify_file(self, path: str) -> bool:
        """Tell whether the file's name marks it as this plugin's."""
        return bool(super().verify_file(path)) and path.endswith((".steady.yml", ".steady.yaml"))

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        """Set the options, except those of the connection, and refuse a flag or filter that is not valid.

        Ansible alone would refuse Jinja for a port, and take a mistyped boolean for false.
        """
        given = {name: value for name, value in (direct or {}).items() if not (name in CONNECTION or is_blank(value))}
        for name in (name for name in _FLAGS if name in given):
            with about(name):
                given[name] = FLAG.plain(FLAG.read(given[name]))
        if "filters" in given:
            given["filters"] = _read_filters(given["filters"])
        super().set_options(task_keys, var_options, given)

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        """Add the guests to the inventory. Raise an AnsibleParserError if the file or cluster cannot be read."""
        super().parse(inventory, loader, path, cache)
        self._sources = [*inventory.processed_sources, path]
        try:
            connection = self._read_connection(self.read_file(path), os.path.dirname(path))
        except Refusal as refusal:
            raise AnsibleParserError(str(refusal)) from None
        observation = self._observation(connection, self.get_cache_key(path), cache)
        for warning in observation.warnings:
            self.display.warning(f"{os.path.basename(path)}: {warning}")
        guests = observation.guests
        groups = {name for facts in guests for name in _groups(facts)}
        self._warn_of_own_groups(groups, path)
        taken = dict.fromkeys([*inventory.groups, *groups], _TAKEN)
        taken.update(self._vmids_of_existing_hosts(guests, connection))
        for host, facts in self._filtered(by_host_name(guests, taken)).items():
            self._add(host, facts)

    def _filtered(self, hosts: Mapping[str, Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
        """Return the hosts for which every filter is true. Raise if a filter cannot be evaluated for one."""
        kept = {}
        failures: dict[str, list[tuple[str, str]]] = {}  # by filter: each host with its error
        for host, facts in hosts.items():
            variables = {"inventory_hostname": host, FACTS: {**facts, "discovered": host not in self.inventory.hosts}}
            for condition in self.get_option("filters"):
                try:
                    if not self.holds(condition, variables):
                        break
                except (AnsibleError, TypeError) as error:
                    failures.setdefault(condition, []).append((host, str(error)))
                    break
            else:
                kept[host] = facts
        if failures:
            condition, errors = next(iter(failures.items()))
            raise AnsibleParserError(
                f"filters: the filter '{condition}' cannot be evaluated for {some(host for host, _ in errors)}: "
                f"{errors[0][1]}. Make it true or false for every guest, as with (guest_facts.pool or '')."
            )
        return kept

    def _warn_of_own_groups(self, groups: set[str], path: str) -> None:
        """Warn if the user's inventory already has a group with the name of one of the plugin's."""
        known = self.inventory.groups
        own = [
            name for name in sorted(groups & set(known)) if any(FACTS not in host.vars for host in known[name].hosts)
        ]
        if own:
            self.display.warning(
                f"{os.path.basename(path)}: your inventory has its own {some(own)}. The guests that are added there "
                "get its variables, which can change their plan. Rename your group."
            )

    def _read_connection(self, given: Mapping[str, Any], folder: str) -> Connection:
        known = list(self.option_definitions)
        for name in map(str, given):
            if name not in known:
                raise Refusal(f"{name} is not an option of this plugin.{suggestion(name, known)}")
        if MISSING:
            raise Refusal(f"Ansible's Python lacks the library {MISSING}. Install it: pip install proxmoxer requests")
        options = plain(self.templar.template({name: given[name] for name in CONNECTION if name in given}))
        if not is_blank(options.get("ca_path")):
            options["ca_path"] = os.path.join(folder, os.path.expanduser(str(options["ca_path"]).strip()))
        return read_connection(options, os.environ)

    def _observation(self, connection: Connection, key: str, may_be_cached: bool) -> Observation:
        """Return the cluster's guests, from the cache if it has a complete answer for the same cluster and login."""
        uses_cache, with_addresses = self.get_option("cache"), self.get_option("read_addresses")
        question = f"{connection.url} {connection.identity} {with_addresses}"  # the environment can change these
        cached = plain(self.cache.get(key)) if uses_cache and may_be_cached else None
        if cached and cached["question"] == question:
            return Observation(*cached["answer"])
        try:
            with TemporaryDirectory() as folder:
                observation = Observer(connection, folder).observe(with_addresses)
        except Failure as error:
            raise AnsibleParserError(masked(str(error), connection.secrets)) from None
        if uses_cache:
            self.cache[key] = {"question": question if observation.is_whole else None, "answer": list(observation)}
        return observation

    def _vmids_of_existing_hosts(self, guests: list[Facts], connection: Connection) -> dict[str, int]:
        """Return the vmid of each host that the inventory already has, or _TAKEN if no guest matches it."""
        by_key: dict[str, list[Facts]] = {}
        for facts in guests:
            for key in (f"#{facts['vmid']}", (facts["name"] or "").lower()):
                by_key.setdefault(key, []).append(facts)
        vmids = dict.fromkeys(self.inventory.hosts, _TAKEN)
        for host in vmids:
            variables = self.variables_of(host, self._sources)
            self.templar.available_variables = variables
            with suppress(AnsibleError, Refusal):  # such as a value that only a play can work out
                vmid, name, *where = (plain(self.templar.template(variables.get(each))) for each in _IDENTIFYING)
                name, vmid = str(name or host).strip().lower(), str(vmid or "").strip()
                found = by_key.get(f"#{vmid}" if vmid else name, [])
                fits = len(found) == 1 and (found[0]["name"] or name).lower() == name
                if fits and FACTS not in variables and _may_be_on_cluster(connection, *where):
                    vmids[host] = found[0]["vmid"]
        return vmids

    def _add(self, name: str, facts: Mapping[str, Any]) -> None:
        """Add a guest's facts, groups and address to its host, and add the host if it is new."""
        discovered = name not in self.inventory.hosts
        self.inventory.add_host(name)
        host = self.inventory.get_host(name)
        earlier = {group.name for group in host.get_groups()}
        for group in _groups(facts):
            self.inventory.add_child(self.inventory.add_group(group), name)
        self.set_untemplated(name, FACTS, {**facts, "discovered": discovered})
        with observing(host, set(_groups(facts)) - earlier):
            if facts["address"] and "ansible_host" not in self.variables_of(name, self._sources):
                host.set_variable("ansible_host", host.vars[FACTS]["address"])
            self.construct(name)
        host.vars[FACTS]["groups"] = sorted({group.name for group in host.get_groups()} - earlier)


def _read_filters(given: Any) -> list[str]:
    """Return the conditions as a list. Ansible would split a single one at its commas."""
    conditions = [each for each in (given if isinstance(given, list) else [given]) if not is_blank(each)]
    for each in conditions:
        if not isinstance(each, str) or each.lstrip().startswith("{{"):
            raise Refusal(
                f"filters: {excerpt(plain(each))} is not a condition. Write one such as \"'web' in guest_facts.tags\", "
                "in quotes and without braces."
            )
    return conditions


def _groups(facts: Mapping[str, Any]) -> Iterator[str]:
    members = [*((kind, facts[kind]) for kind in ("type", "node", "pool")), *(("tag", tag) for tag in facts["tags"])]
    yield from (f"{kind}_{re.sub('[^A-Za-z0-9]', '_', name)}" for kind, name in members if name)
    if facts["running"]:
        yield "running"


def _may_be_on_cluster(connection: Connection, hosts: object, port: object) -> bool:
    """Tell whether a host's guest_api_host and guest_api_port fit the connection. Blank ones fit any.

    Two clusters can differ in the port alone, as behind a tunnel.
    """
    declared = [read_host(entry)[:2] for entry in entries(hosts)] or [("", None)]
    return any(
        host in ("", address.host) and str(own_port or port or "").strip() in ("", str(address.port))
        for host, own_port in declared
        for address in connection.addresses
    )
