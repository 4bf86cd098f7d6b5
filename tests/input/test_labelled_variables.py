"""How guest_user_data and its labelled variables merge."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_variables

SCRIPT, PACKAGES = "#!/bin/sh\necho hunter2\n", {"packages": ["nginx"]}


def user_data(under, over):
    variables = {"inventory_hostname": "web", "guest_user_data__site": under, "guest_user_data": over}
    return read_variables(variables, lambda values, _: values)["user_data"]


@pytest.mark.parametrize(
    ("under", "over", "merged"),
    [
        (PACKAGES, {"timezone": "UTC"}, {**PACKAGES, "timezone": "UTC"}),
        (PACKAGES, '{"timezone": "UTC"}', {**PACKAGES, "timezone": "UTC"}),
        (SCRIPT, "", SCRIPT),
        (SCRIPT, "absent", "absent"),
        ("absent", SCRIPT, SCRIPT),
    ],
)
def test_mappings_merge_and_absent_overrules(under, over, merged):
    assert user_data(under, over) == merged


@pytest.mark.parametrize(("under", "over"), [(SCRIPT, PACKAGES), (PACKAGES, SCRIPT), (SCRIPT, "#!/bin/sh\ntrue\n")])
def test_text_is_not_dropped_for_another_variable(under, over):
    with pytest.raises(Refusal, match="Write both as mappings") as refusal:
        user_data(under, over)
    assert "hunter2" not in str(refusal.value)


def test_a_typo_in_it_is_not_quoted():
    with pytest.raises(Refusal, match="space after the colon") as refusal:
        user_data(None, {"write_files": [{"content:hunter2": None}]})
    assert "hunter2" not in str(refusal.value)
