"""What the playbook awx makes, as plain data."""

import yaml

from tests.support.ansible import ROOT

PROJECT = ROOT / "awx/project"
DEFINED = yaml.safe_load((ROOT / "playbooks/vars/awx.yml").read_text().replace("!unsafe ", ""))
