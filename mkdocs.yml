---
# Read by Zensical. `make site` copies this file and the pages into .cache/site, and builds there.
site_name: steady.proxmox
docs_dir: pages
site_dir: html
theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
nav:
  - Overview: README.md
  - Get started:
      - docs/start/installing.md
      - docs/start/tutorial.md
      - docs/start/declaring.md
      - docs/start/sharing-values.md
      - docs/start/permissions.md
      - docs/start/doctor.md
      - docs/start/shop.md
      - docs/start/acceptance.md
  - Create guests:
      - docs/create/cloud-init.md
      - docs/create/cloud-images.md
      - docs/create/windows.md
      - docs/create/containers.md
      - docs/create/nodes.md
      - docs/create/addresses.md
  - Change guests:
      - docs/change/plans.md
      - docs/change/disks.md
      - docs/change/restarts.md
      - docs/change/order.md
      - docs/change/rebuilding.md
      - docs/change/node-maintenance.md
      - docs/change/drift.md
      - docs/change/destroying.md
      - docs/change/scaling-in.md
  - Protect guests:
      - docs/protect/snapshots.md
      - docs/protect/backups.md
      - docs/protect/restoring.md
      - docs/protect/replication.md
      - docs/protect/ha.md
      - docs/protect/firewall.md
      - docs/protect/cluster-objects.md
  - Integrate:
      - docs/integrate/playbooks.md
      - docs/integrate/modules.md
      - docs/integrate/adopting.md
      - docs/integrate/other-tools.md
      - docs/integrate/inventory-plugin.md
      - docs/integrate/pipelines.md
      - docs/integrate/awx.md
      - docs/integrate/connecting.md
  - Get help:
      - docs/help/errors.md
      - docs/help/limits.md
  - Reference:
      - Modules: docs/reference/README.md
      - Playbook variables: docs/reference/playbooks.md
      - Role variables: docs/reference/role-guest.md
      - docs/reference/vm-keys.md
      - docs/reference/ct-keys.md
      - docs/reference/connection.md
      - CHANGELOG.md
  - Develop:
      - docs/architecture.md
      - docs/develop/testing.md
      - docs/develop/simulator.md
      - docs/develop/performance.md
      - docs/develop/plan-file.md
