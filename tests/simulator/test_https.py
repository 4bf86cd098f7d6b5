"""The wire: TLS, logins, decoding, dropped connections and the request log."""

from __future__ import annotations

import hashlib
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import requests
from cryptography import x509

from tests.pvesim import PASSWORD, SECRET, Simulator
from tests.pvesim.totp import Totp

from .support import in_parallel, make_vm

TOKEN = {"Authorization": f"PVEAPIToken=ansible@pve!operator={SECRET}"}
FORM = {**TOKEN, "Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def server() -> Iterator[Simulator]:
    with Simulator(task_seconds=0) as simulator:
        yield simulator


@pytest.fixture
def sim(server: Simulator) -> Simulator:
    server.reset()
    return server


def send(sim: Simulator, method: str, path: str, headers: dict[str, str] = TOKEN, **more: Any) -> requests.Response:
    with requests.Session() as session:
        session.trust_env = False
        url = sim.url + (path if path.startswith("/_sim") else f"/api2/json{path}")
        request = session.prepare_request(requests.Request(method, url, headers, **more))
        return session.send(request, verify=sim.ca_path, timeout=60)


def test_fingerprint_is_that_of_the_served_certificate(sim: Simulator) -> None:
    served = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", sim.port)))
    assert hashlib.sha256(served).digest().hex(":").upper() == sim.fingerprint


def test_old_authority_lacks_key_usage() -> None:
    with Simulator(ca_key_usage=False) as old:
        extensions = x509.load_pem_x509_certificate(Path(old.ca_path).read_bytes()).extensions
    assert not any(isinstance(extension.value, x509.KeyUsage) for extension in extensions)


def test_bad_credentials_get_an_empty_401(sim: Simulator) -> None:
    for headers, reason in (({}, "No ticket"), ({"Authorization": "PVEAPIToken=a@pve!b=c"}, "Authentication failed!")):
        reply = send(sim, "GET", "/version", headers)
        assert (reply.status_code, reply.reason, reply.text) == (401, reason, "")
        assert reply.headers["Connection"] == "close"


def test_ticket_needs_csrf_renews_and_expires(sim: Simulator) -> None:
    path = f"{make_vm(sim)}/config"
    login = send(sim, "POST", "/access/ticket", {}, data={"username": "root@pam", "password": PASSWORD}).json()["data"]
    cookie = {"Cookie": f"PVEAuthCookie={login['ticket']}"}
    assert send(sim, "PUT", path, cookie, data={"cores": 2}).status_code == 401
    assert send(sim, "PUT", path, {**cookie, "CSRFPreventionToken": login["CSRFPreventionToken"]}, data={"cores": 2}).ok
    assert send(sim, "POST", "/access/ticket", {}, data={"username": "root@pam", "password": login["ticket"]}).ok
    sim.expire_tickets()
    assert send(sim, "GET", path, cookie).status_code == 401


def test_second_factor(sim: Simulator) -> None:
    sim.cluster.access.clock = lambda: 59  # the seed, the time and the code are RFC 6238's first example
    totp = Totp("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", digits=8)
    login = {"username": sim.add_user("careful", {"/": ["PVEAuditor"]}, totp=totp), "password": PASSWORD}
    half = send(sim, "POST", "/access/ticket", {}, data=login).json()["data"]
    assert half["NeedTFA"] == 1
    assert send(sim, "GET", "/version", {"Cookie": f"PVEAuthCookie={half['ticket']}"}).reason == "No ticket"
    answer = {**login, "password": "totp:94287082", "tfa-challenge": half["ticket"]}
    assert "NeedTFA" not in send(sim, "POST", "/access/ticket", {}, data=answer).json()["data"]
    assert [send(sim, "POST", "/access/ticket", {}, data=answer).status_code for _ in range(8)] == [401] * 8
    assert (
        send(sim, "POST", "/access/ticket", {}, data={**answer, "password": f"totp:{totp.code(2)}"}).status_code == 401
    )


def test_bodies_are_decoded_as_proxmox_does(sim: Simulator) -> None:
    path = f"{make_vm(sim)}/config"
    assert "b" in send(sim, "PUT", path, FORM, data="tags=a;b").json()["errors"]
    assert send(sim, "PUT", path, FORM, data="description=a=b").ok
    assert send(sim, "PUT", path, json={"onboot": True, "cores": 2}).ok
    assert {"description": "a", "onboot": 1, "cores": 2}.items() <= sim.config(100).items()
    assert send(sim, "DELETE", sim.path(100), data={"purge": 1}).status_code == 501
    assert send(sim, "PUT", path, data={"args": "x" * 600_000}).reason == "for data too large"
    assert send(sim, "PUT", path, {**TOKEN, "Content-Type": "text/plain"}, data="cores=1").status_code == 506


def test_reason_phrase_survives_any_text(sim: Simulator) -> None:
    assert send(sim, "GET", "/größe%0D%0Ax").status_code == 501


@pytest.mark.parametrize(("drop", "cores"), [("before", None), ("after", 2)])
def test_dropped_connection(sim: Simulator, drop: str, cores: int | None) -> None:
    path = f"{make_vm(sim)}/config"
    sim.intercept("PUT", drop=drop)
    with pytest.raises(requests.ConnectionError):
        send(sim, "PUT", path, data={"cores": 2})
    assert sim.config(100).get("cores") == cores


def test_request_log(sim: Simulator) -> None:
    path = f"{make_vm(sim)}/config"
    send(sim, "GET", path)
    send(sim, "PUT", path, data={"cores": 2})
    assert [(w.identity, w.path, w.params, w.status) for w in sim.writes] == [("operator", path, {"cores": "2"}, 200)]
    assert [row["method"] for row in send(sim, "GET", "/_sim/requests", {}).json()["data"]] == ["GET", "PUT"]
    send(sim, "DELETE", "/_sim/requests", {})
    assert sim.requests == []


def test_many_parallel_clients(sim: Simulator) -> None:
    template = make_vm(sim, 9000, template=True)
    sim.set(task_seconds=0.05)
    assert all(in_parallel(lambda n: send(sim, "POST", f"{template}/clone", data={"newid": n}).ok, range(100, 150)))
    sim.settle()
    assert len(send(sim, "GET", "/cluster/resources?type=vm").json()["data"]) == 51
    assert len({volume.content for volume in sim.volumes()}) == 51
