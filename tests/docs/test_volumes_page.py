"""The declaration in docs/volumes.md, through the role."""

import yaml

from tests.docs.test_pages import blocks
from tools.lab import add_templates

VOLUME = "local-lvm:vm-9999-data"


def test_the_declaration_borrows_as_its_plan_shows(ansible, server):
    add_templates(server)
    server.add_volume(VOLUME, 2**30)
    hosts = {"db1": yaml.safe_load(blocks("docs/volumes.md", "yaml")[0])}
    plan = ansible.apply(hosts, who="auditor", check=True)
    assert ansible.apply(hosts).diff == plan.diff
    assert server.config(100)["scsi1"] == f"{VOLUME},backup=0,size=1G"
