"""A reverse proxy in front of the API: its headers, its limits and its errors."""

import json

import pytest

from tests.pvesim import Simulator
from tests.support.guests import add_ct, add_vm
from tests.support.logins import login
from tests.support.modules import Modules
from tests.support.nginx import nginx

KEY = "Hx7-proxy-key"
GATE = f'if ($http_x_gate != "{KEY}") {{ return 403; }}'
CORES = {"vmid": 101, "config": {"cores": 2}}


def through(proxy, server, who="admin"):
    return Modules(server, who, https=True, api_host=proxy.url, ca_path=proxy.ca_path)


def headers_sent(sim, monkeypatch):
    """Return a list that gets the headers of each request."""
    adapter, seen = sim.adapter(), []
    send = adapter.send
    adapter.send = lambda request, **how: seen.append(request.headers) or send(request, **how)
    monkeypatch.setattr(Simulator, "adapter", lambda _: adapter)
    return seen


@pytest.mark.parametrize("who", ["admin", "root"])
def test_nginx_lets_a_login_through_only_with_its_header(server, tmp_path, who):
    add_vm(server)
    with nginx(server, tmp_path, GATE) as proxy:
        run = through(proxy, server, who)
        assert "give it in api_headers" in run.error("vm_config", **CORES)
        assert server.requests == []
        run("vm_config", **CORES, api_headers={"X-Gate": KEY})
    assert server.config(101)["cores"] == 2


def test_user_data_is_uploaded_through_nginx_with_its_defaults(server, tmp_path):
    add_vm(server, ide2="local-lvm:cloudinit")
    with nginx(server, tmp_path) as proxy:
        through(proxy, server)("vm_config", vmid=101, user_data={"packages": ["htop"]})
    (slot,) = (key for key, text in server.config(101).items() if "serial=ud-" in str(text))
    assert b"htop" in server.volume(101, slot).origin.data


def test_a_request_beyond_the_proxys_limit_is_named_as_such(server, tmp_path):
    add_vm(server, ide2="local-lvm:cloudinit")
    before = server.config(101)
    with nginx(server, tmp_path, "client_max_body_size 1k;") as proxy:
        message = through(proxy, server).error("vm_config", vmid=101, user_data={"packages": ["htop"]})
    assert "bytes as too large (413)" in message
    assert "client_max_body_size" in message
    assert "Proxmox said" not in message
    assert server.config(101) == before


@pytest.mark.parametrize(
    "given",
    [
        {"X-Gate": f" {KEY}\n", "X-Unset": "", "X-Dropped": "absent"},
        json.dumps({"X-Gate": KEY}),
        f"X-Gate: {KEY}",
        f"\r\nX-Unset:\r\n  X-Gate:{KEY}\r\n",
    ],
)
def test_every_form_of_the_headers_goes_with_every_request(sim, run, monkeypatch, given):
    seen = headers_sent(sim, monkeypatch)
    run("guest_info", api_headers=given, environ={**login("root"), "PROXMOX_HEADERS": "X-Gate: overruled"})
    as_text = given if isinstance(given, str) else json.dumps(given)
    run("guest_info", environ={**login("admin"), "PROXMOX_HEADERS": as_text})
    assert {headers["X-Gate"] for headers in seen} == {KEY}
    assert not any("X-Unset" in headers or "X-Dropped" in headers for headers in seen)


def test_the_proxys_cookie_and_authorization_go_along_with_a_ticket(sim, run, monkeypatch):
    add_vm(sim)
    seen = headers_sent(sim, monkeypatch)
    run("vm_config", **CORES, who="root", api_headers={"cookie": f"gate={KEY}", "Authorization": f"Basic {KEY}"})
    assert all(f"gate={KEY}" in headers["Cookie"] for headers in seen)
    assert {headers["Authorization"] for headers in seen} == {f"Basic {KEY}"}
    assert sim.config(101)["cores"] == 2


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        (KEY, "a line NAME: VALUE"),
        (f"X-Gate={KEY}", "a line NAME: VALUE"),
        ([f"X-Gate: {KEY}"], "takes a mapping"),
        ({"X-Gate": "start", KEY: None}, "in quotes"),
        (f"{{X-Gate: {KEY}}}", "not valid JSON"),
        ({"X-Gate": 123}, "X-Gate is not text"),
        ({"X-Gate": f"{KEY}\nX-More: 1"}, "one line of ASCII"),
        ({"X-Gate": f"{KEY}é"}, "one line of ASCII"),
        ({"X-Gate": KEY, "x-gate": KEY}, "given twice"),
        ({"Content-Length": KEY}, "set by the collection"),
        ({"authorization": KEY}, "carries the API token"),
    ],
)
def test_bad_headers_are_refused_without_their_values(sim, run, given, complaint):
    message = run.error("guest_info", api_headers=given)
    assert message.startswith("api_headers (or PROXMOX_HEADERS): ")
    assert complaint in message
    assert KEY not in message
    assert sim.requests == []


def test_a_header_that_the_proxy_quotes_is_masked(sim, run):
    sim.intercept(status=400, reason=f"unknown key {KEY}")
    message = run.error("guest_info", environ={**login("admin"), "PROXMOX_HEADERS": f"X-Gate: Bearer {KEY}"})
    assert "unknown key ********" in message


@pytest.mark.parametrize("status", [408, 429, 502, 520, 522, 524, 530])
def test_a_read_that_the_proxy_fails_is_repeated(sim, run, status):
    add_vm(sim)
    sim.intercept("GET", status=status, body="<html>A timeout occurred</html>")
    run("vm_config", **CORES)
    assert sim.config(101)["cores"] == 2


@pytest.mark.parametrize("status", [500, 524])
@pytest.mark.parametrize("has_landed", [False, True])
def test_a_write_that_the_proxy_fails_takes_effect_once(sim, run, status, has_landed):
    add_vm(sim)
    sim.intercept("POST", "*/config", status=status, body="<html>Error</html>", act=has_landed)
    result = run("vm_disks", vmid=101, disks={"scsi1": {"storage": "local-lvm", "size": "1G"}})
    assert result["changed"]
    assert len(sim.volumes(101)) == 2


@pytest.mark.parametrize(("api", "folder", "name"), [("qemu", "qemu-server", "web"), ("lxc", "lxc", "box")])
def test_a_nodes_list_is_read_again_when_another_guest_vanishes_under_it(sim, run, api, folder, name):
    module, vmid = (
        ("vm_clone", add_vm(sim, template=True)) if api == "qemu" else ("ct_clone", add_ct(sim, template=True))
    )
    gone = f"Configuration file 'nodes/pve1/{folder}/702.conf' does not exist"
    # Every other one, so that it also strikes after the clone.
    lists = []
    sim.intercept(
        "GET", f"/nodes/*/{api}", status=500, reason=gone, times=None, where=lambda _: lists.append(1) or len(lists) % 2
    )
    run(module, name="copy", source=name)
    assert [guest.name for each, guest in sim.guests().items() if each != vmid] == ["copy"]
