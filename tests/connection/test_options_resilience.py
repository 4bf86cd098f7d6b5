"""Connection options, their environment variables, and which of them wins."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import without_blanks
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import CONNECTION
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context, execute
from tests.pvesim import PASSWORD, SECRET
from tests.support.guests import add_vm
from tests.support.logins import login

HOST = {"PROXMOX_HOST": "127.0.0.1"}
TOKEN = {"api_token_id": "ansible@pve!auditor", "api_token_secret": SECRET}
ROOT = {"api_user": "root@pam", "api_password": PASSWORD}


@pytest.fixture(autouse=True)
def guest(sim):
    add_vm(sim)


def first_request(sim, environ, **options):
    """The URL and time-out that the transport is given. The simulator's adapter opens no socket."""
    adapter, seen = sim.adapter(), []
    send = adapter.send
    adapter.send = lambda request, **how: seen.append((request.url, how["timeout"])) or send(request, **how)
    execute("guest_info", {"wait_timeout": 5, "vmid": 101, **options}, Context(False, environ, adapter=adapter))
    url, timeout = seen[0]
    return url.partition("/api2/json/")[0], timeout


@pytest.mark.parametrize(
    ("host", "port", "url"),
    [
        ("localhost", None, "https://localhost:8006"),
        (" localhost\n", 443, "https://localhost:443"),
        ("localhost:8007", 443, "https://localhost:8007"),
        ("127.0.0.1", None, "https://127.0.0.1:8006"),
        ("::1", 443, "https://[::1]:443"),
        ("[::1]", None, "https://[::1]:8006"),
        ("[::1]:8007", None, "https://[::1]:8007"),
        ("https://localhost", None, "https://localhost:8006"),
        ("https://localhost:8007/", None, "https://localhost:8007"),
        ("https://[::1]:8007/api2/json", None, "https://[::1]:8007"),
        ("https://localhost:8006/#v1:0:18:4", None, "https://localhost:8006"),
        ("https://localhost:443/pve/", None, "https://localhost:443/pve"),
    ],
)
def test_every_form_of_api_host_as_option_and_as_variable(sim, host, port, url):
    assert first_request(sim, {}, api_host=host, api_port=port, **TOKEN)[0] == url
    assert first_request(sim, {"PROXMOX_HOST": host, "PROXMOX_PORT": str(port or "")}, **TOKEN)[0] == url


def test_options_beat_the_environment(sim):
    environ = {**login("admin", "localhost"), "PROXMOX_PORT": "1", "PROXMOX_API_TIMEOUT": "7"}
    assert first_request(sim, environ) == ("https://localhost:1", 7)
    assert first_request(sim, environ, api_host="127.0.0.1", api_port=2, api_timeout=9) == ("https://127.0.0.1:2", 9)


def test_api_port_as_an_option_beats_a_port_in_the_environments_host(sim):
    assert first_request(sim, login("admin", "localhost:8007"), api_port=443)[0] == "https://localhost:443"


def test_a_request_may_take_longer_than_proxmoxs_own_proxy(sim):
    assert first_request(sim, login("admin"))[1] > 30


@pytest.mark.parametrize(
    ("environ", "options", "who"),
    [
        (login("admin"), {}, "admin"),
        (login("root"), {}, "root"),
        ({**login("root"), **login("operator")}, {}, "operator"),
        ({**login("root"), "PROXMOX_TOKEN_ID": "", "PROXMOX_TOKEN_SECRET": ""}, {}, "root"),
        ({**login("admin"), "PROXMOX_USER": "root@pam", "PROXMOX_TOKEN_ID": "admin"}, {}, "admin"),
        ({**login("admin"), "PROXMOX_TOKEN_SECRET": f"{SECRET}\n", "PROXMOX_PASSWORD": ""}, {}, "admin"),
        (login("admin"), ROOT, "root"),
        (login("admin"), TOKEN, "auditor"),
        (login("admin"), {"api_token_id": "ansible@pve!auditor"}, "auditor"),
        (login("root"), TOKEN, "auditor"),
        (HOST, {**ROOT, **TOKEN}, "auditor"),
        (HOST, {**TOKEN, "api_user": "ansible@pve", "api_token_id": "operator"}, "operator"),
        (login("admin"), dict.fromkeys(CONNECTION, ""), "admin"),
        (login("admin"), dict.fromkeys(CONNECTION), "admin"),
    ],
)
def test_who_logs_in(sim, run, environ, options, who):
    run("guest_info", vmid=101, environ=environ, **options)
    assert {request.identity for request in sim.requests if request.method == "GET"} == {who}


def test_blank_variables_are_not_given(sim):
    blank = ("PORT", "USER", "PASSWORD", "VALIDATE_CERTS", "CA_PATH", "API_TIMEOUT", "FINGERPRINT")
    environ = {**login("admin", "localhost"), **{f"PROXMOX_{name}": "" for name in blank}}
    assert first_request(sim, environ, **without_blanks({"api_host": ""}, CONNECTION)) == ("https://localhost:8006", 60)
    assert sim.requests[0].status == 200


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        ({"PROXMOX_HOST": ""}, "Set api_host (or PROXMOX_HOST)"),
        ({"PROXMOX_HOST": "http://localhost"}, "only HTTPS"),
        ({"PROXMOX_HOST": "https://root:hunter2@localhost"}, "URL without a login"),
        ({"PROXMOX_HOST": "localhost:port"}, "is not a name"),
        ({"PROXMOX_HOST": "local host"}, "is not a name"),
        ({"PROXMOX_PORT": "70000", "PROXMOX_HOST": "localhost"}, "PROXMOX_PORT"),
        ({"PROXMOX_API_TIMEOUT": "soon"}, "PROXMOX_API_TIMEOUT"),
        ({"PROXMOX_VALIDATE_CERTS": "maybe"}, "PROXMOX_VALIDATE_CERTS"),
        ({"PROXMOX_CA_PATH": "missing.pem"}, "there is no file"),
        ({"PROXMOX_FINGERPRINT": "AB:CD"}, "not a SHA-256 fingerprint"),
        ({"PROXMOX_TOKEN_SECRET": ""}, "no login is given"),
        ({"PROXMOX_TOKEN_ID": ""}, "a token needs api_token_id"),
        ({"PROXMOX_TOKEN_ID": "admin"}, "user with a realm"),
        ({"PROXMOX_TOKEN_ID": "root@pam!admin=hunter2"}, "its secret alone"),
        ({"PROXMOX_TOKEN_SECRET": "hunter2\nmore"}, "its secret alone"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_sent(sim, run, changed, complaint):
    message = run.error("guest_info", environ={**login("admin"), **changed})
    assert complaint in message
    assert "hunter2" not in message
    assert sim.requests == []


def test_a_netrc_file_does_not_replace_the_token(sim, run, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    run("guest_info", vmid=101)
    assert {request.identity for request in sim.requests} == {"admin"}


def test_the_proxy_variables_are_used(sim, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:3128")
    adapter, proxies = sim.adapter(), []
    send = adapter.send
    adapter.send = lambda request, **how: proxies.append(how["proxies"].get("https")) or send(request, **how)
    for exempt in ("", "localhost"):
        monkeypatch.setenv("no_proxy", exempt)
        execute("guest_info", {"wait_timeout": 5}, Context(False, login("admin", "localhost"), adapter=adapter))
    assert (proxies[0], proxies[-1]) == ("http://127.0.0.1:3128", None)
