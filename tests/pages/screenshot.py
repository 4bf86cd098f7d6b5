"""Makes docs/images/plan.png again, from a run of the playbook plan on the simulator."""

import tempfile
from pathlib import Path

from tests.pages.browser import chromium
from tests.pages.fleet import mixed_fleet
from tests.pvesim import Simulator
from tests.support.ansible import ROOT, Ansible


def main():
    with Simulator() as sim, tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder, hosts = Path(name), mixed_fleet(sim, as_declared=38)
        Ansible(sim, folder).play("steady.proxmox.plan", hosts, who="auditor", args=["-e", "guest_plan_html=plan.html"])
        page = browser.new_page(viewport={"width": 1000, "height": 600})
        page.goto((folder / "plan.html").as_uri())
        area = {"x": 0, "y": 0, "width": 1000, "height": page.locator("#create").bounding_box()["y"]}
        page.screenshot(path=ROOT / "docs/images/plan.png", full_page=True, clip=area)


if __name__ == "__main__":
    main()
