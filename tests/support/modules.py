"""Calls the modules' code in this process, without Ansible's executor: milliseconds instead of seconds."""

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import plain, validated, without_blanks
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context, execute
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.jobs import EARLY_PARTS, JOBS, module_for
from ansible_collections.steady.proxmox.plugins.module_utils._engine.planner import STAGES
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from tests.support.logins import login

WHICH = ("vmid", "name")


class Modules:
    def __init__(self, sim, who="admin", https=False, **defaults):
        self.sim, self.who, self.https = sim, who, https
        self.defaults = {"wait_timeout": 20, **defaults}
        self.progress = []

    def attempt(self, module, check=False, who=None, environ=None, **arguments):
        """The result, failed or not."""
        job = JOBS[module]
        try:
            options = validated(module, job, without_blanks(plain({**self.defaults, **arguments}), job.spec))
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": str(refusal)}
        where = (self.sim.url, self.sim.ca_path) if self.https else ()
        environ = login(who or self.who, *where) if environ is None else environ
        adapter = None if self.https else self.sim.adapter()
        return execute(module, options, Context(check, environ, self.progress.append, adapter=adapter))

    def __call__(self, module, **arguments):
        result = self.attempt(module, **arguments)
        assert not result.get("failed"), result["msg"]
        return result

    def error(self, module, **arguments):
        result = self.attempt(module, **arguments)
        assert result.get("failed"), result
        return result["msg"]

    def attempt_role(self, check=False, who=None, **declaration):
        """guest_plan and then the modules that have work, as the role chains them. Takes guest_plan's options."""
        plan = self.attempt("guest_plan", check, who, **declaration)
        if check or plan.get("failed") or not plan["changed"]:
            return plan
        result = plan
        for stage, module, options in _stages(declaration):
            if plan["work"][stage]:
                step = self.attempt(module, who=who, guest=result["guest"], **options)
                if step.get("failed"):
                    return step
                result = {**result, **{key: step[key] for key in ("guest", "pending", "addresses") if key in step}}
        return result

    def role(self, **declaration):
        result = self.attempt_role(**declaration)
        assert not result.get("failed"), result["msg"]
        return result


def _stages(declaration):
    given = {"allow_template": declaration.get("state") == "template", **declaration}
    own = {
        "make": declaration.get("create") or declaration.get("clone") or {},
        "placement": {"node": given.get("node") if given.get("migrate") else None},
        **EARLY_PARTS,
    }
    for stage in STAGES:
        module = module_for(stage, declaration)
        shared = {name: value for name, value in given.items() if name in JOBS[module].spec and name not in WHICH}
        yield stage, module, {**shared, **own.get(stage, {})}


def changes(result):
    """A result's changes as {key: (before, after)}."""
    return {change["key"]: (change["before"], change["after"]) for change in result["changes"]}
