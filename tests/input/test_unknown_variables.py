"""Every variable that begins with guest_ is ours, the user's, or refused."""

import re

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.unknown_variables import refuse_unknown
from tests.docs.pages import MANUAL
from tests.support.ansible import ROOT


def refused(variables):
    """The line for each refused variable, by its name."""
    try:
        refuse_unknown({"inventory_hostname": "web", **variables})
    except Refusal as refusal:
        return {line.partition(":")[0]: line for line in str(refusal).splitlines()}
    return {}


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("guest_firewal", "Did you mean guest_firewall?"),
        ("guest_status", "Did you mean guest_state?"),
        ("guest_confg__base", "Did you mean guest_config__base?"),
        ("guest_config_base", "Did you mean guest_config__base?"),
        ("guest_state__base", "guest_state takes no label."),
        ("guest_cores", "Write it as cores in guest_config."),
        ("guest_scsi1", "Write it as scsi1 in guest_disks."),
        ("guest_host", "write guest_hosts, or use --limit"),
        ("guest_contact", "variable. If it is your own, list it in guest_own_variables."),
    ],
)
def test_an_unknown_variable_is_refused_whatever_its_value(name, advice):
    assert advice in refused({name: None})[name]


def test_all_are_named_at_once_and_other_prefixes_are_not_ours():
    assert list(refused({"guest_b": 1, "guest_a": {}, "guests_config": {}, "guest": 1})) == ["guest_a", "guest_b"]


@pytest.mark.parametrize(
    "others",
    [
        {"guest_own_variables": ["guest_size"]},
        {"guest_own_variables": "guest_x, guest_size"},
        {"guest_own_variables__site": ["guest_size"]},
        {"guest_config": {"cores": "{{ guest_size }}"}},
        {"guest_config__base": "{{ {'a': {'b': 1}} | combine(guest_size) }}"},
        {"guest_config": "{{ base }}", "base": {"tags": ["{% if guest_size %}big{% endif %}"]}},
        {"guest_node": "{{ lookup('vars', 'guest_size') }}"},
        {"guest_size": {"changed": False, "skipped": True}},
    ],
)
def test_a_variable_of_the_users_passes(others):
    assert refused({"guest_size": 2, **others}) == {}


@pytest.mark.parametrize(
    "others",
    [
        {"guest_config": {"description": "guest_size {{ guest_sizes }}"}},
        {"motd": "{{ guest_size }}"},
        {"guest_config": "{{ one }}", "one": "{{ two }}", "two": "{{ one }} {{ broken"},
    ],
)
def test_a_mention_outside_a_declarations_templates_does_not_count(others):
    assert list(refused({"guest_size": 2, **others})) == ["guest_size"]


def test_every_variable_of_the_role_and_of_the_manuals_commands_is_known():
    specs = yaml.safe_load((ROOT / "roles/guest/meta/argument_specs.yml").read_text())
    pages = " ".join(page.read_text() for page in MANUAL)
    names = {*specs["argument_specs"]["main"]["options"], *re.findall(r"-e '?(guest_\w+)=", pages)}
    assert {"guest_config__LABEL", "guest_serial", "guest_own_variables"} <= names
    assert refused(dict.fromkeys(names)) == {}


@pytest.mark.parametrize("path", ["'seed.j2'", "playbook_dir ~ '/templates/seed.j2'"])
def test_a_variable_in_a_template_file_of_a_declaration_is_the_users(tmp_path, path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/seed.j2").write_text("timezone: {{ guest_zone }}\n{% include 'more.j2' %}")
    (tmp_path / "templates/more.j2").write_text("locale: {{ guest_locale }}\n{% include 'seed.j2' %}")
    variables = {"playbook_dir": str(tmp_path), "guest_user_data": f"{{{{ lookup('template', {path}) }}}}"}
    assert list(refused({**variables, "guest_zone": "UTC", "guest_locale": "C", "guest_size": 2})) == ["guest_size"]
