"""The manual is whole: each example has a test, and each page can be found. `make site` also checks the anchors."""

import ast
import re

import pytest
import yaml

from tests.docs.pages import MANUAL, PAGES, WRITTEN, blocks, every_block, example
from tests.support.ansible import ROOT

# What no test can run, by page and words in the block.
NOT_RUN = {
    ("docs/integrate/awx.md", "podman push"): "it needs a container runtime and a registry",
    ("docs/integrate/awx.md", "install awx.awx"): "it needs Galaxy; the tests take that collection from PyPI",
    ("docs/develop/performance.md", "make bench"): "it takes minutes, and its result is that page",
}


def named(page):
    return str(page.relative_to(ROOT))


def taken_by(source):
    """The pages' lines that a test file takes, each as its page, its block and itself."""
    tree = ast.parse(source)
    constants = {each.targets[0].id: each.value for each in tree.body if _is_constant(each)}
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for call in ast.walk(tree):
        function = getattr(getattr(call, "func", None), "id", None)
        if function not in ("every_block", "blocks", "example", "declared", "command"):
            continue
        given = [getattr(constants.get(getattr(each, "id", None), each), "value", None) for each in call.args]
        if given and all(isinstance(each, str) for each in given) and given[0].endswith(".md"):
            for text in _texts(function, given, parents[call]):
                lines = [line for line in text.splitlines() if function != "command" or given[1] in line]
                yield from ((given[0], text, line) for line in lines)


def _is_constant(node):
    return isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)


def _texts(function, given, parent):
    if function == "every_block":
        return [block.text for block in every_block(*given)]
    if function != "blocks":
        return [example(*given)]
    if isinstance(parent, ast.Subscript):
        return [blocks(*given)[ast.literal_eval(parent.slice)]]
    return [] if getattr(parent, "ifs", None) else blocks(*given)


def left_out(page, taken):
    lines = [(page, block.text, line) for block in every_block(page) for line in block.text.splitlines()]
    return sorted({text for _, text, _ in set(lines) - set(taken)})


def test_every_example_is_run_by_a_test():
    sources = [path.read_text() for path in (ROOT / "tests").rglob("test_*.py")]
    taken = [line for source in sources if "from tests.docs." in source for line in taken_by(source)]
    left = [(page, text) for page in map(named, WRITTEN) for text in left_out(page, taken)]
    left = [(page, text) for page, text in left if not any(on == page and words in text for on, words in NOT_RUN)]
    assert left == [], "Take each with a function of tests/docs/pages.py, and run it."


@pytest.mark.parametrize(
    ("source", "page", "left"),
    [
        ('declared("docs/protect/ha.md", "max_restart")', "docs/protect/ha.md", "db-apart"),
        ('PAGE = "docs/protect/ha.md"\nblocks(PAGE, "yaml")[1]', "docs/protect/ha.md", "max_restart"),
        ('command("docs/integrate/adopting.md", "proxmox.export")', "docs/integrate/adopting.md", "proxmox.apply"),
    ],
)
def test_an_example_that_nothing_takes_is_noticed(source, page, left):
    assert left_out(page, taken_by(source)) == [example(page, left)]


def test_the_readme_and_the_sites_menu_have_every_page():
    pages = {named(page) for page in MANUAL}
    for index in ((ROOT / "README.md").read_text(), str(yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"])):
        assert set(re.findall(r"docs/(?!reference/)[\w/-]+\.md", index)) == pages


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
