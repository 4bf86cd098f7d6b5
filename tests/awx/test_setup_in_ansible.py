"""The playbook awx, with the real modules of awx.awx, against a stand-in for AWX's API."""

import json
import os
from pathlib import Path

import pytest
import trustme
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.awx.setup import Setup
from ansible_collections.steady.proxmox.plugins.plugin_utils.awx.site import read_site
from tests.docs.pages import command, example
from tests.support import bundled
from tests.support.ansible import COLLECTIONS, ROOT, Ansible
from tests.support.awx import rules
from tests.support.awx.definitions import DEFINED, PROJECT
from tests.support.awx.server import TOKEN, Awx

READ, WRITE, NEW = (f"{digit * 8}-1234-4000-8000-{digit * 12}" for digit in "abc")
CA = trustme.CA().cert_pem.bytes().decode()
PIN = ":".join(["AB"] * 32)
PAGE = "docs/integrate/awx.md"
EXAMPLE = yaml.safe_load((ROOT / "awx/site.yml").read_text())
SITE = {**EXAMPLE, "steady_read_token_secret": READ, "steady_write_token_secret": WRITE}
# Each request of the modules would read the system's certificates, even without TLS.
NO_CERTIFICATES = {"SSL_CERT_FILE": os.devnull}
ENCRYPTED_FILE = "Using a default file\n[ERROR]: Attempting to decrypt but no vault secrets found."
LOGIN = {"CONTROLLER_OAUTH_TOKEN": TOKEN}
# AWX_MODULES=apart runs each module in a process of its own, as it is for users.
QUICKLY = {} if os.environ.get("AWX_MODULES") else {"ANSIBLE_ACTION_PLUGINS": str(ROOT / "tests/support/awx/actions")}


@pytest.fixture
def awx():
    with Awx(rules.playbooks_in(PROJECT)) as stand_in:
        yield stand_in


@pytest.fixture
def set_up(awx, tmp_path):
    bundled.unpack("awx.awx")

    def set_up(site, env=(), playbook=None, **options):
        """The command of the page, with all that Ansible can be made to print."""
        shown = command(PAGE, "steady.proxmox.awx")
        (tmp_path / "site.yml").write_text(yaml.safe_dump({**site, "steady_awx_host": awx.url}))
        env = {
            "READ_TOKEN_SECRET": READ,
            "WRITE_TOKEN_SECRET": f"{WRITE}\n",
            "HOME": str(tmp_path),
            "ANSIBLE_COLLECTIONS_PATH": f"{COLLECTIONS}{os.pathsep}{bundled.place('awx.awx')}",
            **LOGIN,
            **QUICKLY,
            **dict(env),
        }
        env.update(NO_CERTIFICATES)
        awx.writes.clear()
        args = ["-vvv"] if playbook else [*shown["args"], "-vvv"]
        run = Ansible(None, tmp_path).play(playbook or shown["playbook"], who=None, args=args, env=env, **options)
        assert [secret for secret in (READ, WRITE, NEW, TOKEN) if secret in run.output + json.dumps(run.events)] == []
        return run

    return set_up


APPROVED = {
    "read the declarations": ("Proxmox declarations", ["plan"]),
    "plan": ("Proxmox plan", ["approve"]),
    "approve": ("Apply this plan?", ["apply"]),
    "apply": ("Proxmox apply", []),
    "read what to restore": ("Proxmox declarations", ["plan the restore"]),
    "plan the restore": ("Proxmox restore plan", ["approve the restore"]),
    "approve the restore": ("Restore these backups?", ["restore"]),
    "restore": ("Proxmox restore", []),
}


def steps(awx):
    """Each step of the workflow: what it runs, and the steps that its success leads to."""
    return {
        name: (
            awx.objects[node["unified_job_template"]]["name"],
            [awx.objects[each]["identifier"] for each in node["success_nodes"]],
        )
        for name, node in awx.all("workflow_job_template_nodes").items()
    }


def attached(awx, template):
    return sorted(awx.objects[each]["name"] for each in awx.all("job_templates")[template]["credentials"])


def add_credential(awx, name, kind, **fields):
    return awx.add("credentials", name=name, credential_type=awx.add("credential_types", kind=kind)["id"], **fields)


def test_one_command_sets_awx_up_upgrades_it_and_then_changes_nothing(awx, set_up, tmp_path):
    """One story, as each run takes seconds."""
    other = awx.add("organizations", name="Other")["id"]
    namesakes = [awx.add(kind, name="Proxmox guests", organization=other) for kind in ("inventories", "projects")]
    namesakes.append(add_credential(awx, "Proxmox read", "cloud", organization=other))
    before = json.dumps(namesakes)
    deploy_key = add_credential(awx, "Deploy key", "scm")
    page = yaml.safe_load(example(PAGE, "steady_organization"))
    (tmp_path / "pve-root-ca.pem").write_text(CA)
    site = {**EXAMPLE, **page, "steady_repository_credential": "Deploy key", "steady_job_slices": 3}
    approvers = [awx.add("users", username="ann"), awx.add("teams", name="Ops, nights", organization=1)]
    namesake = awx.add("teams", name="Ops, nights", organization=other)
    site.update(steady_approvers=["ann"], steady_approver_teams="Ops, nights")

    awx.repository.remove("playbooks/doctor.yml")
    assert_stops_early(awx, set_up, site)
    awx.repository.append("playbooks/doctor.yml")
    awx.failing_syncs["inventory_sources"] = ENCRYPTED_FILE
    run = set_up(site, ok=False)
    assert "no vault secrets found" in run.errors["localhost"]
    assert "ansible-vault encrypt_string" in run.errors["localhost"]
    assert_fails_briefly(run)
    assert_is_set_up(awx, deploy_key, tmp_path)
    for approver in approvers:
        assert awx.roles_of(approver) == {
            (DEFINED["awx_workflow"]["name"], "approval_role"),
            ("Proxmox plan", "read_role"),
            (DEFINED["awx_restore_workflow"]["name"], "approval_role"),
            ("Proxmox restore plan", "read_role"),
        }
    assert awx.roles_of(namesake) == set()

    awx.failing_syncs.clear()
    turn_back_to_0_1_0(awx)
    required = {name: value for name, value in EXAMPLE.items() if value}
    set_up(required, {"READ_TOKEN_SECRET": NEW})
    assert_is_upgraded(awx, deploy_key)

    # The read token's secret is the old one again, and nothing else differs.
    run = set_up(required, check=True)
    results = run.result("Create the credentials")["results"]
    assert (run.changed, [each["changed"] for each in results], awx.writes) == (1, [True, False], [])
    assert json.dumps(namesakes) == before


def assert_fails_briefly(run):
    (failure,) = (event["result"] for event in run.events if event["status"] == "failed")
    assert len(json.dumps(failure)) < 1000


def test_a_repository_that_cannot_be_read_is_named_briefly(awx, set_up):
    denied = 'fatal: [localhost]: FAILED! => {"msg": "Permission denied (publickey).", "more": "%s"}' % ("x" * 5000)
    awx.failing_syncs["projects"] = f"TASK [Update project using git]\n\x1b[0;31m{denied}\x1b[0m\nPLAY RECAP"
    run = set_up(EXAMPLE, ok=False)
    (job,) = awx.all("project_updates").values()
    assert f"could not sync the project. Its job {job['id']} " in run.errors["localhost"]
    assert "Permission denied (publickey)" in run.errors["localhost"]
    assert_fails_briefly(run)
    assert awx.all("credentials") == {}


def assert_stops_early(awx, set_up, site):
    """The first task alone refuses three times and is checked once; then the whole playbook misses doctor.yml."""
    (play,) = yaml.safe_load((ROOT / "playbooks/awx.yml").read_text())
    first, site = play["tasks"][0], {**site, "steady_awx_host": awx.url}
    with Awx([], token="other") as stranger:
        refusals = {
            "steady_write_token_secret: is missing or blank. If it comes from": {
                "steady_write_token_secret": "{{ lookup('env', 'UNSET_SECRET') }}"
            },
            "steady_proxmox_ca: ": {"steady_proxmox_ca": "{{ lookup('file', 'nowhere.pem') }}"},
            "Invalid authentication credentials": {"steady_awx_host": stranger.url},
        }
        tasks = [{**first, "vars": values, "ignore_errors": True} for values in refusals.values()]
        tasks.append({**first, "name": "Check", "check_mode": True})
        play.update(vars_files=[str(ROOT / "playbooks/vars/awx.yml")], vars=site, tasks=tasks)
        run = set_up({}, playbook=[play, {"import_playbook": "steady.proxmox.awx", "vars": site}], ok=False)

    errors = [event["result"].get("msg") for event in run.events if event["task"] == first["name"]]
    assert len(errors) == len(refusals) + 1
    for error, message in zip(errors, refusals):
        assert (error.startswith("Nothing was changed."), message in error) == (True, True), error
    assert "the inventory Proxmox guests, the inventory source" in run.output
    assert (run.result("Check")["changed"], run.result("Check")["can_continue"]) == (True, False)
    assert "lacks playbooks/doctor.yml. Copy" in run.errors["localhost"]
    assert ([path for _, path in awx.writes], stranger.writes) == (["execution_environments/", "projects/"], [])


def assert_is_set_up(awx, deploy_key, tmp_path):
    kind, templates = awx.all("credential_types")["Proxmox VE"], awx.all("job_templates")
    for name, user, secret in [("Proxmox read", "steady-read", READ), ("Proxmox write", "steady", WRITE)]:
        env = rules.injected(kind, awx.all("credentials")[name]["inputs"], tmp_path / "ca")
        assert (env["PROXMOX_TOKEN_ID"], env["PROXMOX_TOKEN_SECRET"]) == (f"{user}@pve!ansible", secret)
        assert (env["PROXMOX_HOST"], env["PROXMOX_VALIDATE_CERTS"]) == ("pve1.example.com,pve2.example.com", "True")
        assert Path(env["PROXMOX_CA_PATH"]).read_text().split() == CA.split()
    assert {
        name.removeprefix("Proxmox "): (*attached(awx, name), each["job_type"], each["job_slice_count"])
        for name, each in templates.items()
    } == {
        "plan": ("Proxmox read", "check", 3),
        "apply": ("Proxmox write", "run", 3),
        "restore plan": ("Proxmox write", "check", 1),
        "restore": ("Proxmox write", "run", 1),
        "drift": ("Proxmox read", "run", 1),
        "doctor": ("Proxmox write", "check", 1),
        "evacuate": ("Proxmox write", "check", 1),
        "destroy": ("Proxmox write", "check", 1),
        "destroy by id": ("Proxmox write", "check", 1),
        "new guest": ("Proxmox write", "run", 1),
    }
    for defined in DEFINED["awx_templates"]:
        made = templates[defined["name"]]
        assert {name for name in defined if made.get(name) != defined[name]} <= {"login", "sliced"}
        assert (made["diff_mode"], made.get("survey_enabled", False)) == (True, "survey_spec" in defined)
        assert [awx.objects[made[part]]["organization"] for part in ("inventory", "project")] == [1, 1]
    project, source = awx.all("projects")["Proxmox guests"], awx.all("inventory_sources")["Proxmox declarations"]
    assert (project["credential"], project["scm_update_on_launch"]) == (deploy_key["id"], False)
    assert awx.objects[source["credential"]]["name"] == "Proxmox read"
    for defined in DEFINED["awx_workflows"]:
        workflow = awx.all("workflow_job_templates")[defined["name"]]
        assert json.loads(workflow["extra_vars"]) == {"guest_approved_only": True}
        assert workflow["survey_enabled"]
    assert steps(awx) == APPROVED


def turn_back_to_0_1_0(awx):
    """With what people have added since."""
    kind, templates = awx.all("credential_types")["Proxmox VE"], awx.all("job_templates")
    project = awx.all("projects")["Proxmox guests"]
    workflow = awx.all("workflow_job_templates")[DEFINED["awx_workflow"]["name"]]
    kind["inputs"]["fields"][0]["help_text"] = "A name, name:port or URL."
    for name in ("doctor", "evacuate", "plan"):
        project["playbooks"].remove(f"playbooks/{name}.yml")
    for name in ("Proxmox doctor", "Proxmox evacuate"):
        del awx.objects[templates[name]["id"]]
    templates["Proxmox plan"]["playbook"] = "playbooks/apply.yml"
    templates["Proxmox apply"]["credentials"].append(add_credential(awx, "Vault", "vault")["id"])
    workflow["extra_vars"] = "---\nguest_plan_html: /plans/{{ awx_job_id }}.html"
    write = awx.all("credentials")["Proxmox write"]
    write.update(description="", inputs={**write["inputs"], "password": "kept"})


def assert_is_upgraded(awx, deploy_key):
    templates, write = awx.all("job_templates"), awx.all("credentials")["Proxmox write"]
    project = awx.all("projects")["Proxmox guests"]
    workflow = awx.all("workflow_job_templates")[DEFINED["awx_workflow"]["name"]]
    assert (len(awx.all("job_templates")), templates["Proxmox plan"]["playbook"]) == (10, "playbooks/plan.yml")
    assert awx.all("inventory_sources")["Proxmox declarations"]["status"] == "successful"
    assert json.loads(workflow["extra_vars"]) == {
        "guest_plan_html": "/plans/{{ awx_job_id }}.html",
        "guest_approved_only": True,
    }
    assert (steps(awx), attached(awx, "Proxmox apply")) == (APPROVED, ["Proxmox write", "Vault"])
    assert (templates["Proxmox apply"]["job_slice_count"], project["credential"]) == (3, deploy_key["id"])
    assert (write["inputs"]["password"], write["inputs"]["ca_certificate"]) == ("kept", CA.strip())
    assert awx.all("credentials")["Proxmox read"]["inputs"]["token_secret"] == NEW


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        *((name, " ", "is missing or blank") for name, value in EXAMPLE.items() if value),
        ("steady_imgae", "x", "is not a site value. Did you mean steady_image?"),
        ("steady_awx_host", f"https://admin:{NEW}@awx.example.com", "URL without a login"),
        ("steady_image", "https://registry.example.com/ee", "is not an image"),
        ("steady_organization", ["Default"], "takes a single value"),
        ("steady_repository", f"https://ops:{NEW}@git.example.com/guests.git", "without a password"),
        ("steady_repository", "../guests", "is not a git URL"),
        ("steady_proxmox_host", "http://pve1.example.com", "speaks only HTTPS"),
        ("steady_proxmox_ca", "/etc/pve/pve-root-ca.pem", "not its path"),
        ("steady_proxmox_ca", CA + trustme.CA().private_key_pem.bytes().decode(), "holds a private key"),
        ("steady_proxmox_fingerprint", "AB:CD", "is not a SHA-256 fingerprint"),
        ("steady_proxmox_fingerprint", [PIN, PIN], "has 2 entries, and steady_proxmox_host has 1"),
        ("steady_read_token_id", NEW, "is not a token's id"),
        ("steady_write_token_secret", f"steady@pve!ansible={NEW}", "is not a token's secret"),
        ("steady_branch", 1.10, "put it in quotes"),
        ("steady_inventory", "../guests/inventory", "is not a path inside the repository"),
        ("steady_approvers", [{"name": "ann"}], "takes a single value"),
        ("steady_job_slices", 0, "1"),
    ],
    ids=lambda value: str(value)[:26],
)
def test_a_bad_site_value_is_named_and_no_secret_is_quoted(name, value, message):
    with pytest.raises(Refusal) as refusal:
        read_site({**SITE, name: value}, LOGIN)
    (line,) = str(refusal.value).splitlines()
    assert (line.startswith(name), message in line, NEW in line) == (True, True, False)


def test_everything_that_is_wrong_is_named_at_once():
    with pytest.raises(Refusal, match=r"(?s)steady_image: .*steady_repository: .*CONTROLLER_OAUTH_TOKEN must"):
        read_site({**SITE, "steady_image": None, "steady_repository": None}, {})
    with pytest.raises(Refusal, match=r"add -e @site\.yml"):
        read_site({}, LOGIN)


@pytest.mark.parametrize(
    "repository", ["git@git.example.com:ops/guests.git", "ssh://git@git.example.com:2222/guests", "https://ops@git/g"]
)
def test_values_as_people_write_them(repository):
    given = {"steady_repository": f" {repository}\n", "steady_proxmox_host": "pve1, pve2:8007", "steady_awx_host": None}
    site = read_site({**SITE, **given}, {**LOGIN, "CONTROLLER_HOST": "https://awx.example.com/"})
    assert (site["repository"], site["proxmox_host"]) == (repository, "pve1,pve2:8007")
    assert site["awx_host"] == "https://awx.example.com/"


def planned(awx, **values):
    def query(endpoint, filters):
        answer = awx.get(endpoint, {name: str(value) for name, value in filters.items()})
        return answer["results"] if isinstance(answer, dict) else [answer]

    site = read_site({**SITE, **{f"steady_{name}": value for name, value in values.items()}}, LOGIN)
    setup = Setup(site, DEFINED["awx_names"], query)
    return setup.values("Proxmox VE", DEFINED["awx_templates"], DEFINED["awx_workflows"])


def test_what_awx_lacks_is_refused_beforehand():
    awx = Awx([])
    add_credential(awx, "Deploy key", "scm")
    with pytest.raises(Refusal, match=r"no organization Ops\. It shows Default"):
        planned(awx, organization="Ops")
    with pytest.raises(Refusal, match=r"steady_repository_credential: AWX has no .* named Key\. .* Deploy key"):
        planned(awx, repository_credential="Key")
    with pytest.raises(Refusal, match="steady_registry_credential: AWX has no credentials of that kind"):
        planned(awx, registry_credential="Deploy key")
    awx.add("users", username="ann")
    with pytest.raises(Refusal, match=r"steady_approvers: AWX has no user bob\."):
        planned(awx, approvers=["ann", "bob"])
    with pytest.raises(Refusal, match=r"steady_approver_teams: the organization Default has no team Ops\."):
        planned(awx, approver_teams=["Ops"])
    awx.superuser = False
    with pytest.raises(Refusal, match=r"Only a system administrator .* credential type Proxmox VE"):
        planned(awx)


def test_a_vault_credential_joins_every_template_and_absent_removes_a_certificate():
    awx = Awx([])
    vault, kind = add_credential(awx, "Vault", "vault"), awx.add("credential_types", name="Proxmox VE")
    awx.add(
        "credentials", name="Proxmox read", organization=1, credential_type=kind["id"], inputs={"ca_certificate": CA}
    )
    values = planned(awx, vault_credential="Vault", proxmox_ca="absent", proxmox_fingerprint=PIN)
    assert {tuple(each["other_credentials"]) for each in values["templates"]} == {(str(vault["id"]),)}
    assert values["credentials"][0]["inputs"] == {
        "host": "pve1.example.com",
        "token_id": "steady-read@pve!ansible",
        "fingerprint": PIN,
    }


def test_what_people_have_added_is_named_again():
    awx = Awx([])
    kind, machine = awx.add("credential_types", name="Proxmox VE"), add_credential(awx, "SSH", "ssh")
    ours = awx.add("credentials", name="Old", organization=1, credential_type=kind["id"])
    awx.add("projects", name="Proxmox guests", organization=1, playbooks=["playbooks/apply.yml"])
    awx.add("job_templates", name="Proxmox plan", organization=1, credentials=[ours["id"], machine["id"]])
    awx.add("workflow_job_templates", name=DEFINED["awx_workflow"]["name"], organization=1, extra_vars="own: 1")
    values = planned(awx)
    assert (values["type_in_use"], values["sync_project"]) == (True, True)
    assert values["templates"][0]["other_credentials"] == [str(machine["id"])]
    assert values["workflows"][0]["extra_vars"] == {"own": 1, "guest_approved_only": True}


def test_each_playbook_of_the_project_imports_one_of_the_collections():
    imported = {
        path: yaml.safe_load((PROJECT / path).read_text())[0]["ansible.builtin.import_playbook"]
        for path in rules.playbooks_in(PROJECT)
    }
    assert set(imported) == {each["playbook"] for each in DEFINED["awx_templates"]}
    assert [path for path, name in imported.items() if name != f"steady.proxmox.{Path(path).stem}"] == []
    assert [path for path in imported if not (ROOT / path).is_file()] == []
