"""Certificates, and addresses at which there is no Proxmox. Every server here is the test's own, on loopback."""

import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import urllib3

from tests.pvesim import Simulator
from tests.support.guests import add_vm
from tests.support.logins import login
from tests.support.modules import Modules

both_logins = pytest.mark.parametrize("who", ["admin", "root"])


@pytest.fixture(scope="module")
def stranger():
    """An older cluster, whose CA has no key usage extension."""
    with Simulator(ca_key_usage=False) as other:
        yield other


def attempt(server, who="admin", variables=None, **options):
    environ = {**login(who, server.url), **(variables or {})}
    return Modules(server, https=True, wait_timeout=1800).attempt("guest_info", environ=environ, **options)


def attempt_at(address, who="admin"):
    return attempt(SimpleNamespace(url=address, ca_path=None), who)


def one_line(result):
    assert result["failed"]
    assert "\n" not in result["msg"]
    assert len(result["msg"]) < 500
    return result["msg"]


@contextmanager
def listening(answer):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(answer)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.server_address[1]}"
        finally:
            listener.shutdown()


@both_logins
def test_an_unknown_certificate_is_refused_by_default_with_its_fingerprint(server, who):
    message = one_line(attempt(server, who))
    assert "is not trusted" in message
    assert server.fingerprint in message
    assert server.requests == []


@both_logins
@pytest.mark.parametrize("option", ["ca_path", "api_fingerprint"])
def test_the_ca_or_fingerprint_of_another_cluster_is_refused_before_any_credential(server, stranger, who, option):
    value = stranger.ca_path if option == "ca_path" else stranger.fingerprint
    assert server.fingerprint in one_line(attempt(server, who, **{option: value}))
    assert server.requests == []


def test_a_fingerprint_is_checked_whatever_else_is_set(server, stranger):
    for other in ({"validate_certs": False}, {"ca_path": server.ca_path}):
        assert "does not match api_fingerprint" in one_line(
            attempt(server, api_fingerprint=stranger.fingerprint, **other)
        )
    assert server.requests == []


@both_logins
def test_every_way_of_trusting_works(server, who, monkeypatch):
    add_vm(server)
    ways = [
        {"ca_path": server.ca_path},
        {"api_fingerprint": server.fingerprint},
        {"api_fingerprint": server.fingerprint.replace(":", "").lower()},
        {"api_fingerprint": f"sha256 Fingerprint={server.fingerprint}\n"},
        {"validate_certs": False},
        {"variables": {"PROXMOX_CA_PATH": server.ca_path}},
        {"variables": {"PROXMOX_FINGERPRINT": server.fingerprint}},
        {"variables": {"PROXMOX_VALIDATE_CERTS": "false"}},
    ]
    for way in ways:
        assert [guest["vmid"] for guest in attempt(server, who, **way)["guests"]] == [101], way
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", server.ca_path)
    assert not attempt(server, who).get("failed")
    assert {request.status for request in server.requests} == {200}


def test_the_option_turns_checking_back_on(server):
    assert "is not trusted" in one_line(attempt(server, variables={"PROXMOX_VALIDATE_CERTS": "0"}, validate_certs=True))
    assert server.requests == []


def test_an_older_clusters_ca_under_strict_checking_points_to_the_fingerprint(stranger, monkeypatch):
    usual = urllib3.connection.create_urllib3_context

    def as_on_python_3_13(*args, **kwargs):
        context = usual(*args, **kwargs)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(urllib3.connection, "create_urllib3_context", as_on_python_3_13)
    message = one_line(attempt(stranger, ca_path=stranger.ca_path))
    assert "Python 3.13" in message
    assert "Use api_fingerprint" in message
    assert stranger.fingerprint in message
    assert stranger.requests == []
    assert attempt(stranger, api_fingerprint=stranger.fingerprint)["guests"] == []


def test_a_ca_file_without_a_certificate_is_named(server, tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate\n")
    assert "holds no certificate" in one_line(attempt(server, ca_path=str(tmp_path / "ca.pem")))
    assert server.requests == []


@both_logins
def test_a_closed_port(clock, who):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        message = one_line(attempt_at(address, who))
    assert message == f"cannot connect to {address}: Connection refused. Check api_host and api_port (usually 8006)."
    assert clock.pauses == []


@pytest.mark.parametrize("greeting", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"SSH-2.0-OpenSSH_9.2\r\n"])
def test_a_port_without_tls(greeting):
    with listening(greeting) as address:
        assert one_line(attempt_at(address)).startswith(f"{address} does not speak HTTPS. Check api_port")


@both_logins
def test_a_port_that_only_hangs_up_is_not_tried_for_the_whole_wait_timeout(clock, who):
    with listening(b"") as address, clock.hurried():
        assert "api_port" in one_line(attempt_at(address, who))
    assert sum(clock.pauses) <= 20


@both_logins
@pytest.mark.parametrize(
    ("status", "body"),
    [
        *((status, "<html>\n<h1>Welcome</h1>\n</html>") for status in (200, 302, 401, 403, 404, 500)),
        (200, "pong"),
        (200, '{"version": 3}'),
        (404, '{"errors": ["no handler"]}'),
    ],
)
def test_another_web_server(sim, run, who, status, body):
    sim.intercept(times=None, status=status, body=body)
    message = one_line(run.attempt("vm_config", vmid=101, config={"cores": 2}, who=who))
    assert "not as Proxmox's API does" in message
    assert "Welcome" not in message
    assert len(sim.requests) == 1


def test_a_reverse_proxy_without_its_cluster(sim, run, clock):
    sim.intercept(times=None, status=502, body="<html>Bad Gateway</html>")
    with clock.hurried():
        assert "502 Bad Gateway" in one_line(run.attempt("guest_info", wait_timeout=1800))
    assert sum(clock.pauses) <= 20


def test_a_stray_path_in_api_host(sim, run):
    assert "Leave the path out of api_host" in one_line(run.attempt("guest_info", api_host="https://localhost/pve"))
    assert len(sim.requests) == 1


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('{"data": null}', "Parameter verification failed."),
        ('{"data": null, "message": "two\\nlines\\n"}', "two lines"),
        ('{"data": null, "errors": {"cores": "too many"}}', "Parameter verification failed. cores: too many"),
        ('{"message": 7, "errors": ["odd"]}', "7"),
    ],
)
def test_the_servers_words_are_found_wherever_they_are(sim, run, body, said):
    add_vm(sim)
    sim.intercept("POST", status=400, reason="Parameter verification failed.", body=body)
    assert f"could not change cores. Proxmox said: {said}" in one_line(
        run.attempt("vm_config", vmid=101, config={"cores": 2})
    )
    assert len(sim.writes) == 1
