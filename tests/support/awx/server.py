"""As much of AWX's API as the playbook awx meets, on loopback. Its refusals are those of awx/api/serializers.py."""

import copy
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jsonschema

from tests.support.awx.rules import check_credential_type, check_survey

TOKEN = "awx-token-of-the-tests"
HIDDEN = "$encrypted$"
# What AWX fills in, where the modules or the playbook look at it.
DEFAULTS = {
    "credentials": {"organization": None, "inputs": {}},
    "projects": {"scm_revision": "", "playbooks": []},
    "inventories": {"kind": "", "host_filter": None},
    "inventory_sources": {"status": "never updated", "credential": None},
    "job_templates": {"credentials": [], "survey_spec": {}, "job_slice_count": 1},
    "workflow_job_templates": {"survey_spec": {}, "extra_vars": ""},
    "workflow_job_template_nodes": {"success_nodes": [], "unified_job_template": None},
    "roles": {"users": [], "teams": []},
}
ROLES = {"job_templates": ["read", "execute"], "workflow_job_templates": ["read", "execute", "approval"]}
UPDATES = {"projects": "project_updates", "inventory_sources": "inventory_updates"}
UNIFIED = ("job_templates", "projects", "inventory_sources", "workflow_job_templates", "workflow_approval_templates")


class Refused(Exception):
    pass


class Awx:
    """`repository` lists the playbooks that have been pushed. `failing_syncs` has a sync's output by endpoint."""

    def __init__(self, repository, token=TOKEN):
        self.token = token
        self.repository, self.objects, self.writes, self.superuser = repository, {}, [], True
        self.failing_syncs = {}
        self._ids = itertools.count(1)
        self.add("organizations", name="Default")

    def __enter__(self):
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.awx = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.1]).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, endpoint, **fields):
        key = next(self._ids)
        self.objects[key] = {**copy.deepcopy(DEFAULTS.get(endpoint, {})), **fields, "id": key, "endpoint": endpoint}
        for role in ROLES.get(endpoint, []):
            self.add("roles", name=f"{role}_role", of=key)
        return self.objects[key]

    def roles_of(self, member):
        """Return the roles that a user or team was given, as (the object's name, the role)."""
        roles = [each for each in self.objects.values() if each["endpoint"] == "roles"]
        held = [each for each in roles if member["id"] in each[member["endpoint"]]]
        return {(self.objects[each["of"]]["name"], each["name"]) for each in held}

    def all(self, endpoint):
        return {
            each.get("identifier", each.get("name")): each
            for each in self.objects.values()
            if each["endpoint"] == endpoint
        }

    def get(self, path, filters):
        endpoint, key, part = _parts(path)
        if endpoint == "me":
            return _listing([{"is_superuser": self.superuser}])
        if key is None:
            endpoints = UNIFIED if endpoint == "unified_job_templates" else [endpoint]
            found = [each for each in self.objects.values() if each["endpoint"] in endpoints]
            return _listing([self._shown(each) for each in found if self._matches(each, filters)])
        if part == "events":
            lines = self.objects[key]["output"].splitlines()
            return _listing(
                [{"stdout": line} for line in (lines[::-1] if filters["order_by"] == "-counter" else lines)]
            )
        if part in ("credentials", "success_nodes", "users", "teams"):
            return _listing([self._shown(self.objects[each]) for each in self.objects[key][part]])
        return self.objects[key][part] if part else self._shown(self.objects[key])

    def write(self, method, path, body):
        self.writes.append((method, path))
        endpoint, key, part = _parts(path)
        if part:
            return getattr(self, f"_post_{part}")(self.objects[key], body)
        old = self.objects.get(key, {})
        self._check(endpoint, old, {**old, **body})
        if endpoint == "credentials":
            body["inputs"] = {k: old["inputs"][k] if v == HIDDEN else v for k, v in body["inputs"].items()}
        moved = any(body.get(name, old.get(name)) != old.get(name) for name in ("scm_url", "scm_branch"))
        new = old or self.add(endpoint)
        new.update(body)
        if endpoint == "inventory_sources":
            new["organization"] = self.objects[new["inventory"]]["organization"]
        if moved:
            self._post_update(new, {})
        shown = self._shown(new)
        if moved and self.failing_syncs:  # left out otherwise, as the module would then sleep for a second
            shown["summary_fields"]["current_update"] = new["last_job"]
        return 200 if old else 201, shown

    def _check(self, endpoint, old, new):
        if endpoint == "credential_types":
            check_credential_type(new)
            in_use = old and any(each.get("credential_type") == old["id"] for each in self.objects.values())
            if in_use and old["inputs"] != new["inputs"]:
                raise Refused(403, "the inputs of a type that is in use cannot change")
        if endpoint == "credentials":
            fields = self.objects[new["credential_type"]]["inputs"]["fields"]
            assert set(new["inputs"]) <= {field["id"] for field in fields}
        if endpoint == "job_templates" and new["playbook"] not in self.objects[new["project"]]["playbooks"]:
            raise Refused(400, "the project has no such playbook")

    def _post_update(self, item, _):
        output = self.failing_syncs.get(item["endpoint"], "")
        item["status"] = "failed" if output else "successful"
        if item["endpoint"] == "projects" and not output:
            item.update(playbooks=list(self.repository), scm_revision=str(hash(tuple(self.repository))))
        outcome = {"status": item["status"], "finished": True, "failed": bool(output), "job_explanation": ""}
        job = self.add(UPDATES[item["endpoint"]], **outcome, output=output, scm_revision=item.get("scm_revision"))
        job["job_env"] = {f"VARIABLE_{number}": "x" * 80 for number in range(100)}
        item["last_job"] = {"id": job["id"], "status": job["status"]}
        return 202, self._shown(job)

    def _post_survey_spec(self, template, survey):
        check_survey(survey)
        template["survey_spec"] = survey
        return 200, {}

    def _post_credentials(self, template, body):
        kinds = [self.objects[each]["credential_type"] for each in template["credentials"]]
        if "disassociate" not in body and self.objects[body["id"]]["credential_type"] in kinds:
            raise Refused(400, "a template takes one credential of each type")
        return _associate(template["credentials"], body)

    def _post_users(self, role, body):
        return _associate(role["users"], body)

    def _post_teams(self, role, body):
        return _associate(role["teams"], body)

    def _post_success_nodes(self, node, body):
        return _associate(node["success_nodes"], body)

    def _post_create_approval_template(self, node, body):
        approval = self.add("workflow_approval_templates", **body)
        node["unified_job_template"] = approval["id"]
        return 201, self._shown(approval)

    def _matches(self, item, filters):
        kind = self.objects.get(item.get("credential_type"), {}).get("kind")
        item = {**item, "credential_type__kind": kind}
        met = {name: str(item.get(name.removeprefix("or__"))) == value for name, value in filters.items()}
        either = [met.pop(name) for name in filters if name.startswith("or__")]
        return all(met.values()) and any(either or [True])

    def _shown(self, item):
        shown = {name: value for name, value in item.items() if name not in ("credentials", "survey_spec", "playbooks")}
        related = {part: _url(item) + f"{part}/" for part in ("update", "survey_spec")}
        if item.get("unified_job_template"):
            related["unified_job_template"] = _url(self.objects[item["unified_job_template"]])
        if item["endpoint"] == "credentials":
            fields = self.objects[item["credential_type"]].get("inputs", {}).get("fields", [])
            secret = [field["id"] for field in fields if field.get("secret")]
            shown["inputs"] = {name: HIDDEN if name in secret else value for name, value in item["inputs"].items()}
        kind = item["endpoint"].replace("ies", "ys")[:-1]
        roles = {each["name"]: {"id": each["id"]} for each in self.objects.values() if each.get("of") == item["id"]}
        summary = {"object_roles": roles, **({"last_job": item["last_job"]} if "last_job" in item else {})}
        return {**shown, "type": kind, "url": _url(item), "related": related, "summary_fields": summary}


def _parts(path):
    endpoint, key, part = [*path.strip("/").split("/"), None, None][:3]
    return endpoint, key and int(key), part


def _url(item):
    return f"/api/v2/{item['endpoint']}/{item['id']}/"


def _listing(results):
    return {"count": len(results), "next": None, "results": results}


def _associate(ids, body):
    (ids.remove if "disassociate" in body else ids.append)(body["id"])
    return 204, None


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        url, awx = urlsplit(self.path), self.server.awx
        path, body = url.path.removeprefix("/api/v2/"), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if self.headers["Authorization"] != f"Bearer {awx.token}":
                raise Refused(401, "no such token")
            if self.command == "GET":
                status, answer = 200, awx.get(path, dict(parse_qsl(url.query)))
            else:
                status, answer = awx.write(self.command, path, json.loads(body))
        except Refused as refusal:
            status, answer = refusal.args[0], {"error": refusal.args[1]}
        except KeyError:
            status, answer = 404, {}
        except (AssertionError, jsonschema.ValidationError) as error:
            status, answer = 400, {"error": repr(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = _answer

    def log_message(self, *_):
        pass
