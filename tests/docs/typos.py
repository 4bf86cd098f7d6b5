"""Makes typos in the docs' examples, and says what becomes of each."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import plain, validated, without_blanks
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import CONNECTION, MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._guest.declaration import read_declaration
from ansible_collections.steady.proxmox.plugins.module_utils._guest.order import STAGES
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal, collecting_input_warnings
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_variables
from tests.docs.pages import PAGES, blocks
from tests.support.ansible import ROOT
from tools.reference.sources import module_names, module_source

CLEAN, REFUSED, WARNED, OTHER_VALUE, SWALLOWED = "clean", "refused", "warned", "another value", "swallowed"
ROLE = "role"
_JINJA = re.compile(r"""(["'])[^"'\n]*\{\{.*?\}\}[^"'\n]*\1""")
_SLIPS = (
    (r"(?<=[:,-]) ", ""),
    (r"""[:"',{}\[\]]""", ""),
    (r""""([^"\n]*)"|'([^'\n]*)'|\[([^]\n]*)\]""", r"\1\2\3"),
    (r"\[[^]\n]*\]", r'"\g<0>"'),
    (r"\[([^]\n]*)\]", r'["\1"]'),
    (r": ", "="),
    (r"(?=(\w)(\w))", None),  # two letters swapped
    (r"(?m)^  ", ""),
    (r"(?m)^(?=.)", "  "),
)


@dataclass(frozen=True)
class Example:
    source: str
    module: str  # or ROLE, for variables
    text: str


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node, deep=False):
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError("Ansible warns of a key that is there twice")
        return mapping


_Loader.add_multi_constructor("!", lambda loader, tag, node: str(node.value))


@cache
def examples():
    """The role's variables and the modules' options, wherever a page, a module or examples/ has them."""
    texts = [(str(page.relative_to(ROOT)), text) for page in PAGES for text in blocks(page, "yaml")]
    texts += [(name, module_source(name).EXAMPLES) for name in module_names()]
    texts += [(str(path.relative_to(ROOT)), path.read_text()) for path in sorted((ROOT / "examples").rglob("*.yml"))]
    found = (each for source, text in texts for each in _within(source, text, yaml.compose(text)))
    return list({each.text.strip(): each for each in found}.values())  # the reference repeats the modules' examples


def _within(source, text, node):
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _within(source, text, item)
    elif isinstance(node, yaml.MappingNode):
        if any(_is_variable(key.value) for key, _ in node.value):
            yield Example(source, ROLE, _text_of(text, node))
            return
        for key, value in node.value:
            definition = MODULES.get(key.value.removeprefix("steady.proxmox.")) if "." in key.value else None
            if definition and (definition.module or definition.whole):
                yield Example(source, key.value.rpartition(".")[2], _text_of(text, value))
            else:
                yield from _within(source, text, value)


def _text_of(text, node):
    """At the left margin, and without what only Ansible could fill in."""
    indent = " " * node.start_mark.column
    own = text[node.start_mark.index : node.end_mark.index].replace(f"\n{indent}", "\n")
    return _JINJA.sub('""', re.sub(r"(?m)(^| +)#.*", "", own))


def _is_variable(name):
    return str(name).startswith("guest_") and name.removeprefix("guest_").partition("__")[0] in MODULES["guest"].spec


def typos_in(example):
    text = example.text
    for pattern, replacement in _SLIPS:
        for match in re.finditer(pattern, text):
            if replacement is None:
                mistyped = text[: match.start()] + match[2] + match[1] + text[match.start() + 2 :]
            else:
                mistyped = text[: match.start()] + match.expand(replacement) + text[match.end() :]
            if mistyped != text:
                yield replace(example, text=mistyped)


def data_of(example):
    return plain(yaml.load(example.text, _Loader))


def call_of(example, data):
    """The module and its arguments."""
    if example.module != ROLE:
        return example.module, data
    return "guest", read_variables({**data, "inventory_hostname": "example"}, lambda value, _: value)


def understood(example, data, doubts=None):
    """All that the engine takes from the example."""
    with collecting_input_warnings([] if doubts is None else doubts):
        module, arguments = call_of(example, data)
        definition = MODULES[module]
        options = validated(module, definition, without_blanks(arguments, definition.spec))
        declaration = read_declaration(
            STAGES, definition.guest_type(options), definition.as_whole(options), definition.whole
        )
    return declaration, {name: options[name] for name in (*CONNECTION, "vmid", "name", "node")}


def standing_alone(example):
    """A container's type may be declared elsewhere. None if the example needs more, such as a value from Jinja."""
    for each in (example, replace(example, text=f"guest_type: ct\n{example.text}")):
        with suppress(Refusal, yaml.YAMLError):
            understood(each, data_of(each))
            return each
    return None


def verdict(example, mistyped):
    """None for a typo that never reaches the options: YAML's own errors, and those in the name of a variable."""
    clean = data_of(example)
    try:
        data = data_of(mistyped)
    except yaml.YAMLError:
        return None
    if not isinstance(data, dict) or (example.module == ROLE and not all(map(_is_variable, data.keys() - clean))):
        return None
    doubts, usual = [], []
    meant = understood(example, clean, usual)
    try:
        got = understood(example, data, doubts)
    except Refusal:
        return REFUSED
    if got == meant:
        return CLEAN
    if doubts != usual:
        return WARNED
    try:
        return SWALLOWED if got == understood(example, _common(clean, data)) else OTHER_VALUE
    except Refusal:
        return OTHER_VALUE


def _common(clean, mistyped):
    """The example without whatever the typo has touched."""
    return {
        key: value if value == mistyped[key] else _common(value, mistyped[key])
        for key, value in clean.items()
        if key in mistyped and (value == mistyped[key] or (isinstance(value, dict) and isinstance(mistyped[key], dict)))
    }
