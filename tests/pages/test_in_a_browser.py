"""The pages that the playbooks plan and drift write for 1,000 guests, as Chromium shows them."""

import pytest

from tests.pages.browser import PROGRAM, chromium
from tests.pages.fleet import RULES, SSH, mixed_fleet
from tests.pvesim import Simulator
from tests.support.ansible import Ansible
from tests.support.guests import add_vm

MARKUP = "</td></script><script>window.ran=1</script><img src=x onerror=window.ran=1>&amp;"
HOSTILE_HOST = "<b>bold"
PORTS = [{"type": "in", "action": "ACCEPT", "proto": "tcp", "dport": str(port)} for port in range(8000, 8012)]
BOTH = pytest.mark.parametrize("page", ["plan", "drift"], indirect=True)

pytestmark = pytest.mark.skipif(not PROGRAM, reason="Install Chromium, or name its program in CHROMIUM.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with Simulator(task_seconds=0) as sim:
        hosts = mixed_fleet(sim, as_declared=993)
        add_vm(sim, 140, "odd", description=f"{MARKUP}\n{{{{ 6 * 7 }}}}\n\u202egnp.exe\n{'W' * 400}")
        add_vm(sim, 150, "gateway", net0="virtio,bridge=vmbr0,firewall=1")
        sim.set_firewall(150, enable=1, rules=[*PORTS, SSH])
        hosts[HOSTILE_HOST] = {"guest_name": "odd", "guest_config": {"description": "Plain"}}
        hosts["gateway"] = {"guest_firewall": {"rules": [*PORTS, RULES[0]]}}
        hosts["app1"] = {"guest_config": {"cores": "<i>two</i>"}}
        hosts["app2"] = {"guest_cipassword": "correct horse"}
        hosts["gone"] = {"guest_state": "absent"}
        # To drift, most are undeclared: its page is as long, and the run much shorter.
        few = {
            name: own for name, own in hosts.items() if not name.startswith("app") or name in ("app1", "app2", "app993")
        }
        for playbook, declared in (("plan", hosts), ("drift", few)):
            args = ["-e", f"guest_{playbook}_html={playbook}.html"]
            Ansible(sim, folder).play(f"steady.proxmox.{playbook}", declared, who="auditor", args=args, ok=False)
    return folder


@pytest.fixture(scope="module")
def browser(folder):
    """After the runs: the simulator cannot start beside Playwright's event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(request, browser, folder):
    """It must load nothing but itself, and raise no error."""
    page, address, seen = browser.new_page(), (folder / f"{request.param}.html").as_uri(), []
    page.on("request", lambda sent: seen.append(sent.url))
    page.on("pageerror", seen.append)
    page.goto(address)
    yield page
    page.close()
    assert seen == [address]


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def row_of(page, name):
    return page.locator("#change, #drifted").locator(".guest", has_text=name)


@BOTH
def test_every_tile_counts_the_guests_of_the_section_that_it_leads_to(page):
    tiles = page.locator("nav a[href]").all()
    assert len(tiles) >= 6
    for tile in tiles:
        section = page.locator(tile.get_attribute("href"))
        assert section.locator(".guest").count() == int(tile.locator("b").inner_text())
    assert page.locator(".guest").count() > 1000


@BOTH
def test_hostile_text_stays_text(page):
    assert texts(row_of(page, HOSTILE_HOST), ".found") == [MARKUP, "{{ 6 * 7 }}", r"\u202egnp.exe", "W" * 400]
    assert "<i>two</i>" in page.locator("#refused").inner_text()
    assert (page.evaluate("window.ran"), page.locator("img, i, script").count()) == (None, 1)
    assert ("cipassword" in row_of(page, "app2").inner_text(), "correct horse" in page.content()) == (True, False)


@BOTH
@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_cut_off(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    too_big = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.tagName)"
    assert page.locator("html, td, th, .value").evaluate_all(too_big) == []


@BOTH
def test_the_one_rule_that_differs_stands_out_of_a_long_list(page):
    row = row_of(page, "gateway")
    assert texts(row, ".found, .declared") in (
        ["in ACCEPT macro=SSH", "in ACCEPT macro=SSH source=192.0.2.0/24"][::order] for order in (1, -1)
    )
    tops = row.locator("td:last-child .value").evaluate_all("all => all.map(each => each.offsetTop)")
    assert (len(tops), tops) == (13, sorted(set(tops)))


@BOTH
def test_the_filter_finds_a_guest_among_a_thousand_even_in_a_closed_section(page):
    page.locator("#none summary, #in_sync summary").click()
    page.get_by_label("Filter").fill("APP993 pve1")
    assert texts(page, ".guest:visible") == ["app993 vm 1993 on pve1"]
    assert texts(page, "h2:visible") in (["As declared (1 of 992)"], ["In sync (1 of 2)"])

    page.get_by_label("Filter").fill("no such guest")
    assert page.get_by_text("No guest matches").is_visible()
    page.get_by_label("Filter").fill("")
    assert page.locator(".guest:visible").count() == page.locator(".guest").count()


@pytest.mark.parametrize("page", ["plan"], indirect=True)
def test_harm_comes_first_and_lost_data_before_restarts(page):
    assert texts(page, "h2")[:2] == ["Harm to data (2)", "Harm to service (1)"]
    assert texts(page, "#harm td div") == [
        "destroy the volume local-lvm:vm-110-disk-1 (scsi1, 40G)",
        "destroy the guest",
        "destroy the volume local-lvm:vm-130-disk-0 (rootfs, 4G)",
    ]
    assert texts(page, "#interruption .guest") == ["db1 vm 110 on pve1 restart the guest"]


@pytest.mark.parametrize("page", ["drift"], indirect=True)
def test_guests_without_a_backup_come_before_those_in_sync(page):
    assert texts(page, "#not_backed_up li") == ["web1 (120)", "old-wiki (130)", "odd (140)", "gateway (150)"]
    assert texts(page, "h2")[-2:] == ["In no backup job (4)", "In sync (2)"]
