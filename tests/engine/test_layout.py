"""The code keeps to docs/architecture.md."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._guest.order import STAGES
from tests.support.ansible import ROOT

PLUGINS = ROOT / "plugins"
GUEST = PLUGINS / "module_utils/_guest"
COLLECTION = "ansible_collections.steady.proxmox"
LAYERS = ["_model", "_api", "_engine", "_guest", "_cluster", "_ansible"]
TASKS = ROOT / "roles/guest/tasks"


def imports(path, root=ROOT):
    """Yield each imported name as a tuple, wherever in the file it is. The collection's own start at `plugins`."""
    package = path.relative_to(root).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = (node.module or "").removeprefix(f"{COLLECTION}.").split(".") if node.module else ()
            yield from ((*base, *module, alias.name) for alias in node.names)


def cycle_in(folder, root=ROOT):
    """Return the names of the folder's files and subfolders that import each other in a cycle, if any do."""
    prefix = folder.relative_to(root).parts
    graph = defaultdict(set)
    for path in folder.rglob("*.py"):
        own = path.relative_to(folder).with_suffix("").parts[0]
        graph[own] |= {name[len(prefix)] for name in imports(path, root) if name[:-1][: len(prefix)] == prefix} - {own}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    allowed = [("plugins", "module_utils", each) for each in LAYERS[: LAYERS.index(layer) + 1]]
    found = [(path, name) for path in (PLUGINS / "module_utils" / layer).rglob("*.py") for name in imports(path)]
    assert any(name[:3] in allowed for _, name in found)
    assert [(path, name) for path, name in found if name[0] == "plugins" and name[:3] not in allowed] == []
    assert layer == "_ansible" or [path for path, name in found if name[0] == "ansible"] == []


def test_the_engine_knows_no_guest():
    reached, due = set(), list((PLUGINS / "module_utils/_engine").glob("*.py"))
    while due:
        path = due.pop()
        if path not in reached and path.exists():
            reached.add(path)
            modules = (each for name in imports(path) if name[0] == "plugins" for each in (name, name[:-1]))
            due += [ROOT.joinpath(*module).with_suffix(".py") for module in modules]
    assert PLUGINS / "module_utils/_model/harm.py" in reached
    assert PLUGINS / "module_utils/_model/guest.py" not in reached


def test_no_code_compares_an_operations_sentence():
    def is_sentence(node):
        return isinstance(node, ast.Attribute) and node.attr == "says"

    comparing = [
        path.name
        for path in PLUGINS.rglob("*.py")
        if ".says" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare) and any(map(is_sentence, [node.left, *node.comparators]))
    ]
    assert comparing == []


def test_module_utils_has_only_those_layers():
    assert {
        path.parts[0]
        for path in (each.relative_to(PLUGINS / "module_utils") for each in (PLUGINS / "module_utils").rglob("*.py"))
    } == set(LAYERS)


@pytest.mark.parametrize("part", ["aspects", "shared"])
def test_neither_folders_nor_files_import_each_other_in_a_cycle(part):
    folders = {path.parent for path in (GUEST / part).rglob("*.py")} | {GUEST / part}
    assert len(folders) > 1
    assert {folder.name: cycle for folder in folders if (cycle := cycle_in(folder))} == {}


@pytest.mark.parametrize(
    "back",
    [
        "from ..power.spec import State",
        "from ..power import spec",
        "def plan():\n    from ..power.spec import State",
        "if TYPE_CHECKING:\n    from ..power.spec import State",
        f"from {COLLECTION}.aspects.power.spec import State",
    ],
)
def test_a_cycle_between_folders_is_found_although_no_files_form_one(tmp_path, back):
    for name, text in {"power/planner.py": "from ..ha.lists import read", "ha/planner.py": back}.items():
        (tmp_path / "aspects" / name).parent.mkdir(parents=True)
        (tmp_path / "aspects" / name).write_text(text)
    assert cycle_in(tmp_path / "aspects", tmp_path) == {"ha", "power"}


def test_only_the_order_of_work_imports_aspects_and_no_aspect_imports_it():
    aspects, order = ((*GUEST.relative_to(ROOT).parts, name) for name in ("aspects", "order"))
    found = [(path.relative_to(GUEST).parts[0], name[:4]) for path in GUEST.rglob("*.py") for name in imports(path)]
    assert {part for part, name in found if name == aspects} == {"aspects", "order.py"}
    assert not {part for part, name in found if name == order} & {"aspects", "shared"}


def test_one_file_touches_ansibles_underscored_attributes():
    private = re.compile(r"\._(task|templar|connection|loader|play_context|execute_module|uuid|supports_\w+)\b")
    outside = [path for path in PLUGINS.rglob("*.py") if "module_utils" not in path.parts]
    assert [path.name for path in outside if private.search(path.read_text())] == ["ansible_internals.py"]


@pytest.mark.parametrize("file", ["vm.yml", "container.yml", "destroy.yml"])
def test_the_roles_tasks_follow_the_order_of_work_and_call_modules_by_name(file):
    aspects = {stage.name: stage.aspect for stage in STAGES if stage.aspect}
    (chain,) = yaml.safe_load((TASKS / file).read_text())
    steps = {task["vars"]["guest_step"]: task for task in chain["block"]}
    assert list(steps) == [name for name in (*aspects, "finish") if name in steps]
    for step, task in steps.items():
        (module,) = (key.removeprefix("steady.proxmox.") for key in task if key.startswith("steady.proxmox."))
        assert module in (aspects[step].modules if step in aspects else ["guest"])
        assert task["register"] == f"guest_step_{step}"
        assert task.get("when") == (None if task is chain["block"][-1] else f"guest_result.work.steps.{step}")
        assert "tags" not in task


def test_every_module_has_its_action_and_its_place_in_the_group():
    runtime = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())
    assert set(runtime["action_groups"]["all"]) == set(MODULES), "Update action_groups in meta/runtime.yml."
    assert set(runtime["plugin_routing"]["modules"]) == set(MODULES), "Update plugin_routing in meta/runtime.yml."
    for name in MODULES:
        action, line = PLUGINS / f"action/{name}.py", f'module = "{name}"'
        assert action.is_file(), f"Write plugins/action/{name}.py."
        assert line in action.read_text()
