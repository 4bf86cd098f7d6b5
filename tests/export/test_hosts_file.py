import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.export.hosts_file import HostsFile

VAULT = "g:\n  hosts:\n    a:\n      pw: !vault |\n        $ANSIBLE_VAULT;1.1\n        3132\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "g:\n  hosts:\n    b:\n"),
        ("# mine\n", "# mine\ng:\n  hosts:\n    b:\n"),
        ("g:\n  hosts:\n    a:\n    # see\n    c:", "g:\n  hosts:\n    a:\n    b:\n    # see\n    c:\n"),
        ("g:\r\n    hosts:\r\n        a:\r\n", "g:\r\n    hosts:\r\n        a:\r\n        b:\r\n"),
        ("\ufeff---\ng:\n  hosts:\n    c:\n", "\ufeff---\ng:\n  hosts:\n    b:\n    c:\n"),
        ("g:\n  hosts: ~ # none\n  vars: {x: 1}\n", "g:\n  hosts:  # none\n    b:\n  vars: {x: 1}\n"),
        ("g:\n  vars: {x: 1}\n\n# h\nh:\n", "g:\n  vars: {x: 1}\n  hosts:\n    b:\n\n# h\nh:\n"),
        ("all:\n  children:\n    g:\n", "all:\n  children:\n    g:\n      hosts:\n        b:\n"),
        ("h:\n  hosts:\n    b:\n", "h:\n  hosts:\n    b:\ng:\n  hosts:\n    b:\n"),
        ('{"g": {"hosts": {"a": null}}}\n', '{"g": {"hosts": {"b": null, "a": null}}}\n'),
        ("g: {hosts: }\n", 'g: {hosts: {"b": null} }\n'),
        (VAULT, f"{VAULT}    b:\n"),
        ("g:\n  children:\n    h:\nh:\n  hosts:\n    b:", "g:\n  children:\n    h:\nh:\n  hosts:\n    b:"),
    ],
)
def test_a_host_is_added_and_the_rest_stays(before, after):
    assert HostsFile(before).with_members("g", ["b"]) == after


def test_a_name_stays_text():
    assert HostsFile("").with_members("g", ["no", "010", "1e3"]) == "g:\n  hosts:\n    '010':\n    '1e3':\n    'no':\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("g:\n\thosts:", "not valid YAML at line 2"),
        ("$ANSIBLE_VAULT;1.1;AES256\n3132\n", "decrypt"),
        ("g:\n  hosts: [a]\n", "Add b to g by hand"),
    ],
)
def test_what_cannot_be_merged_is_refused(text, said):
    with pytest.raises(Refusal, match=said):
        HostsFile(text).with_members("g", ["b"])
