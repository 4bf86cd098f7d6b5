"""The examples of docs/integrate/connecting.md, through nginx, in each kind of process that Ansible runs."""

import json

import yaml

from tests.connection.test_secrets_in_ansible import interpreter
from tests.docs.pages import example
from tests.pvesim import PASSWORD
from tests.pvesim.totp import Totp
from tests.support.guests import add_vm
from tests.support.nginx import nginx

PAGE = "docs/integrate/connecting.md"
VAULT = {
    "vault_access_id": "Qa4-client-id",
    "vault_access_secret": "Hx7-client-secret",
    "vault_root_password": PASSWORD,
    "vault_root_totp": "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ",
}
GATE = 'if ($http_cf_access_client_secret != "Hx7-client-secret") { return 403; }'


def test_the_inventory_plugin_the_forks_and_a_module_pass_the_proxy_on_one_code(ansible, server, tmp_path, monkeypatch):
    server.cluster.access.identities["root"].totp = Totp(VAULT["vault_root_totp"])
    add_vm(server, 9000, "tpl", template=True)
    add_vm(server, 101, "found")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with nginx(server, tmp_path, GATE) as proxy:
        text = example(PAGE, "guest_api_headers") + example(PAGE, "guest_api_totp_secret")
        for name, value in VAULT.items():
            text = text.replace(f"{{{{ {name} }}}}", value)
        variables = {**yaml.safe_load(text), "guest_api_host": proxy.url, "guest_ca_path": proxy.ca_path}
        options = {name.removeprefix("guest_"): value for name, value in variables.items()}
        source = tmp_path / "cluster.steady.yml"
        source.write_text(json.dumps({"plugin": "steady.proxmox.guests", **options}))
        (tmp_path / "login.yml").write_text(json.dumps(options))
        as_module = {
            "hosts": "found",
            "gather_facts": False,
            "vars": {"ansible_connection": "local", "ansible_python_interpreter": interpreter(tmp_path, True)},
            "vars_files": [str(tmp_path / "login.yml")],
            "tasks": [
                {
                    "steady.proxmox.vm_config": {
                        "vmid": 101,
                        "config": {"cores": 3},
                        **{name: f"{{{{ {name} }}}}" for name in options},
                    }
                }
            ],
        }
        hosts = {f"web{number}": {**variables, "guest_clone": {"source": "tpl"}} for number in range(3)}
        role = {"hosts": "web0", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
        run = ansible.play(
            [{"import_playbook": "steady.proxmox.apply"}, role, as_module],
            hosts,
            args=["-i", str(source), "-vvvv", "--diff"],
        )

    assert len(server.guests()) == 5
    assert server.config(101)["cores"] == 3
    assert "AnsiballZ_vm_config" in run.output
    assert [request.status for request in server.requests if "tfa-challenge" in request.params] == [200]
    assert [text for text in (*VAULT.values(), *server.cluster.access.tickets) if text in run.output] == []
