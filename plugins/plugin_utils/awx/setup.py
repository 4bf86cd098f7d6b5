"""The arguments that the playbook awx gives the modules of awx.awx: the site's values, merged with what AWX has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ...module_utils._model.errors import Refusal, listed
from ...module_utils._model.values import ABSENT
from .api import Object, Query
from .site import LOGINS, PREFIX, Site, checksum

_KINDS = {"repository": "scm", "registry": "registry", "vault": "vault"}


class Setup:
    """A reader of what AWX already has. `missing` collects the objects that a run would create."""

    def __init__(self, site: Site, names: Mapping[str, str], query: Query) -> None:
        self.missing: list[str] = []
        self._site, self._names, self._query = site, names, query
        organizations = query("organizations", {"name": site["organization"]})
        if not organizations:
            raise Refusal(
                f"{PREFIX}organization: AWX shows this login no organization {site['organization']}. "
                f"It shows {listed(each['name'] for each in query('organizations', {}))}."
            )
        self._organization = organizations[0]["id"]

    def values(self, type_name: str, templates: Sequence[Object], workflows: Sequence[Object]) -> dict[str, Any]:
        """Return the values for the playbook's tasks. Raise a Refusal for anything that would fail halfway."""
        site, names = self._site, self._names
        kind = self._find("credential_types", type_name)
        environment = self._find("execution_environments", names["environment"])
        if self.missing and not self._query("me", {})[0]["is_superuser"]:
            raise Refusal(f"Only a system administrator of AWX can create {listed(self.missing)}. Log in as one.")
        logins = self._query("credentials", {"credential_type": kind["id"]}) if kind else []
        named = {f"{use}_credential": self._credential_id(use) for use in _KINDS if f"{use}_credential" in site}
        project = self._find_in_organization("projects", names["project"])
        offered = self._query(f"projects/{project['id']}/playbooks", {})[0] if project else []
        inventory = self._find_in_organization("inventories", names["inventory"])
        source = self._find("inventory_sources", names["source"], inventory=inventory.get("id", 0))
        if source.get("credential"):
            named["source_credential"] = str(source["credential"])
        return {
            **{name: site[name] for name in ("image", "repository", "branch") if name in site},
            **named,
            "host": site["awx_host"],
            "organization": site["organization"],
            "organization_id": self._organization,
            "approvers": self._ids("approvers", "users", "username"),
            "approver_teams": self._ids("approver_teams", "teams", "name", organization=self._organization),
            "pull": environment.get("pull") or "missing",
            "inventory": site.get("inventory") or source.get("source_path", "inventory/hosts.yml"),
            "type_in_use": bool(logins),
            "sync_project": bool(project) and any(each["playbook"] not in offered for each in templates),
            "sync_inventory": source.get("status") != "successful",
            "credentials": [self._login_credential(login, kind.get("id", 0)) for login in LOGINS],
            "templates": [self._template(each, logins, named.get("vault_credential")) for each in templates],
            "workflows": list(map(self._workflow, workflows)),
        }

    def _workflow(self, workflow: Object) -> Object:
        """Return the workflow with the variables that people have added to it."""
        existing = self._find_in_organization("workflow_job_templates", workflow["name"])
        variables = yaml.safe_load(existing.get("extra_vars", ""))
        return {**workflow, "extra_vars": {**(variables or {}), **workflow["extra_vars"]}}

    def _find(self, endpoint: str, name: str, **filters: Any) -> Object:
        """Return the object of that name. If there is none, add it to `missing` and return an empty one."""
        found = self._query(endpoint, {"name": name, **filters})
        if not found:
            noun = endpoint.replace("ies", "ys").removesuffix("s").replace("_", " ")
            self.missing.append(f"the {noun} {name}")
        return found[0] if found else {}

    def _find_in_organization(self, endpoint: str, name: str, **filters: Any) -> Object:
        return self._find(endpoint, name, organization=self._organization, **filters)

    def _credential_id(self, use: str) -> str:
        """Return the id of a credential that the site names. It may belong to a user, not the organization."""
        name = self._site[f"{use}_credential"]
        usable = self._query("credentials", {"credential_type__kind": _KINDS[use]})
        found = [each for each in usable if each["name"] == name]
        found = [each for each in found if each["organization"] == self._organization] or found
        if len(found) != 1:
            raise Refusal(
                f"{PREFIX}{use}_credential: AWX has {len(found) or 'no'} credentials of that kind named {name}. "
                f"Create one first, or name one of: {listed(each['name'] for each in usable)}."
            )
        return str(found[0]["id"])

    def _ids(self, value: str, endpoint: str, field: str, **filters: Any) -> list[str]:
        """Return the ids of the users or teams that a site value lists. Refuse one that AWX lacks."""
        names = self._site.get(value, "").splitlines()
        found = {name: self._query(endpoint, {field: name, **filters}) for name in names}
        unknown = [name for name in names if not found[name]]
        if unknown:
            where = f"the organization {self._site['organization']}" if filters else "AWX"
            raise Refusal(f"{PREFIX}{value}: {where} has no {endpoint[:-1]} {listed(unknown)}. Create it first.")
        return [str(found[name][0]["id"]) for name in names]

    def _login_credential(self, login: str, kind: int) -> Object:
        """Return the credential for a Proxmox login. It only names its secret, since a result can be printed."""
        site, name, secret = self._site, self._names[login], self._site[f"{login}_token_secret"]
        given = {
            "host": site["proxmox_host"],
            "token_id": site[f"{login}_token_id"],
            "ca_certificate": site.get("proxmox_ca"),
            "fingerprint": site.get("proxmox_fingerprint"),
        }
        inputs = self._find_in_organization("credentials", name, credential_type=kind).get("inputs", {})
        inputs.update({key: value for key, value in given.items() if value})
        return {
            "name": name,
            "description": f"Kept by steady.proxmox.awx. The secret's checksum: {checksum(secret)}",
            "inputs": {key: value for key, value in inputs.items() if value != ABSENT},
            "secret": f"{PREFIX}{login}_token_secret",
        }

    def _template(self, template: Object, logins: Sequence[Object], vault: str | None) -> Object:
        """Return a job template with the credentials that people have attached, as the module replaces the list."""
        found = self._find_in_organization("job_templates", template["name"])
        attached = self._query(f"job_templates/{found['id']}/credentials", {}) if found else []
        others = {str(each["id"]) for each in attached} - {str(each["id"]) for each in logins}
        slices = self._site.get("job_slices") if template.get("sliced") else None
        return {
            **template,
            **({"job_slice_count": int(slices)} if slices else {}),
            "credential": LOGINS.index(template["login"]),
            "other_credentials": sorted(others | {vault} if vault else others),
        }
