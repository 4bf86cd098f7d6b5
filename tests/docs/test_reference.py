"""The documentation says what the code takes, and docs/reference says what the documentation does."""

import json
import re
import subprocess

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.plugin_utils.awx import site
from ansible_collections.steady.proxmox.plugins.plugin_utils.role import unknown_variables
from tests.support.ansible import BIN, ROOT, environment
from tools.reference import FOLDER, pages
from tools.reference.markdown import described_table, sections
from tools.reference.sources import module_doc, module_names, module_source, playbooks_doc, role_doc

MERGED = ("config", "extra_config", "disks", "firewall", "ha", "backup_jobs", "replication", "snapshots")
LABELLED = {f"guest_{name}__LABEL" for name in (*MERGED, "user_data")}
LONGEST_CELL = 300  # characters that a reader sees
RUNNING = {"state": "started", "wait_for_ip": True, "wait_for_cloud_init": True}


def shape(options):
    """What an argument spec and its documentation have in common."""
    return {
        name: {
            **{key: option[key] for key in ("type", "elements", "required", "default", "choices") if key in option},
            "nested": shape(option.get("options") or option.get("suboptions") or {}),
        }
        for name, option in options.items()
    }


def ansible_doc(folder, *args):
    done = subprocess.run(
        [BIN / "ansible-doc", *args], env=environment(folder), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "[WARNING]" not in done.stderr
    return done.stdout


def test_ansible_documents_the_options_that_each_module_takes(tmp_path):
    assert set(module_names()) == set(MODULES), "Each module needs its file in plugins/modules."
    docs = json.loads(ansible_doc(tmp_path, "--json", *(f"steady.proxmox.{name}" for name in MODULES)))
    for name, definition in MODULES.items():
        doc = docs[f"steady.proxmox.{name}"]["doc"]
        assert shape(doc["options"]) == shape(definition.spec), f"Update the DOCUMENTATION of {name}, or its fragments."
        assert {"check_mode", "diff_mode"} <= set(doc["attributes"]), name
        assert shape(module_doc(name)["options"]) == shape(definition.spec), name


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("module", list(MODULES)),
        ("role", ["guest"]),
        ("inventory", ["guests"]),
        ("lookup", [path.stem for path in (ROOT / "plugins" / "lookup").glob("[a-z]*.py")]),
    ],
)
def test_ansible_doc_renders(kind, names, tmp_path):
    text = ansible_doc(tmp_path, "--type", kind, *(f"steady.proxmox.{name}" for name in names))
    headings = [line.lower() for line in text.splitlines() if line.startswith("> ")]
    assert names
    assert [name for name in names if not any(f"steady.proxmox.{name}" in line for line in headings)] == []


def test_the_role_documents_the_options_of_guest_plan():
    variables = {f"guest_{name}" for name in MODULES["guest_plan"].spec if name != "guest"}
    beyond = {"guest_own_variables", "guest_own_variables__LABEL", "guest_after", "guest_cluster"}
    assert set(role_doc()["options"]) == variables | LABELLED | beyond, "Update roles/guest/meta/argument_specs.yml."


def test_results_have_the_documented_keys(run):
    made = run("vm_create", name="new", node="pve1")
    run("vm_config", name="new", config={"agent": True, "ipconfig0": {"ip": "192.0.2.5/24"}})
    run.sim.set_guest_file(100, "/run/cloud-init/result.json", '{"v1": {"errors": []}}')
    started = run("guest_state", name="new", **RUNNING)
    from_plan = run("guest_plan", name="new", config={"ipconfig0": {"ip": "192.0.2.1-192.0.2.9/24"}}, **RUNNING)
    info = run("guest_info", name="new")
    missing = run.attempt("guest_plan", name="other")
    destroyed = run("guest_state", name="new", state="absent", final_backup="local")

    results = {
        "guest_plan": {**from_plan, **missing},
        "vm_create": made,
        "guest_state": {**started, **destroyed},
        "guest_info": info,
    }
    documented = {name: yaml.safe_load(module_source(name).RETURN) for name in results}
    for name, result in results.items():
        assert set(result) - {"changed", "diff", "warnings", "failed", "msg"} == set(documented[name]), name
    described = documented["guest_info"]["guests"]["contains"]
    always_returned = {key for key, entry in described.items() if "returned" not in entry}
    assert set(info["guests"][0]) == always_returned, "Update RETURN in plugins/modules/guest_info.py."


def test_the_reference_is_current():
    assert {path.name: path.read_text() for path in FOLDER.glob("*.md")} == pages(), "Run make docs."


def playbook_variables(prefix):
    return {name for topic in playbooks_doc()["topics"] for name in topic["variables"] if name.startswith(prefix)}


def test_every_playbook_is_documented():
    assert set(playbooks_doc()["playbooks"]) == {path.stem for path in (ROOT / "playbooks").glob("*.yml")}


def test_the_reference_has_exactly_the_guest_variables_that_the_code_knows():
    documented = playbook_variables("guest_") | {name for name in role_doc()["options"] if "__" not in name}
    assert unknown_variables._INPUTS - documented == set()
    assert documented - unknown_variables._KNOWN == set()


def test_the_reference_has_the_variables_of_the_awx_playbooks():
    surveys = (ROOT / "playbooks/vars/awx.yml").read_text()
    assert playbook_variables("new_guest_") == set(re.findall(r"variable: (new_guest_\w+)", surveys))
    assert playbook_variables("steady_") == {site.PREFIX + name for name in site._READERS}


def test_a_long_description_moves_under_a_heading():
    rest = "More words. " * 20
    table, *details = described_table(
        ("Option", "Meaning"), [("clone.full", ["Copy C(scsi0).", rest]), ("a", "Short.")]
    )
    assert "| `clone.full` | Copy `scsi0`. [Details](#clonefull) |" in table
    assert "| `a` | Short. |" in table
    assert details == ["### `clone.full`", "Copy `scsi0`.", rest]


def test_bold_opening_words_become_a_heading():
    introduction, topics = sections(["First.", "B(Sizes.) Use V(4G).", "Last."])
    assert introduction == ["First."]
    assert topics == ["### Sizes\n\nUse `4G`.", "Last."]


@pytest.mark.parametrize("name", module_names())
def test_a_modules_notes_are_grouped_under_headings(name):
    introduction, topics = sections(module_doc(name).get("notes", []))
    groups = ["\n\n".join(introduction), *"\n\n".join(topics).split("### ")]
    assert [group for group in groups if len(group) > 1200] == []


def test_no_table_cell_in_the_docs_is_long():
    long_cells = []
    for page in (ROOT / "CHANGELOG.md", ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        visible = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", page.read_text()).replace("`", "")
        cells = [cell.strip() for row in re.findall(r"(?m)^ *\|.*", visible) for cell in re.split(r"(?<!\\)\|", row)]
        long_cells += [f"{page.relative_to(ROOT)}: {cell[:60]}" for cell in cells if len(cell) > LONGEST_CELL]
    assert long_cells == [], "Move the text under a heading."
