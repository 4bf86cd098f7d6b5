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
  - Start:
      - docs/tutorial.md
      - docs/shop.md
      - docs/declaration.md
      - docs/permissions.md
      - docs/doctor.md
      - docs/acceptance.md
      - docs/sharing.md
  - Make guests:
      - docs/windows.md
      - docs/flatcar.md
      - docs/containers.md
      - docs/applications.md
      - docs/cloud-init.md
      - docs/from-nothing.md
      - docs/nodes.md
      - docs/addresses.md
      - docs/loop.md
      - docs/ssh.md
  - Change them:
      - docs/plans.md
      - docs/selecting.md
      - docs/order.md
      - docs/disks.md
      - docs/volumes.md
      - docs/day-two.md
      - docs/new-image.md
      - docs/maintenance.md
      - docs/drift.md
      - docs/destroying.md
      - docs/scaling-in.md
  - Keep them safe:
      - docs/protecting.md
      - docs/cluster-objects.md
      - docs/snapshots.md
      - docs/backups.md
      - docs/restoring.md
      - docs/replication.md
      - docs/ha.md
      - docs/firewall.md
  - Fit it in:
      - docs/adopting.md
      - docs/migrating.md
      - docs/inventory.md
      - docs/awx.md
      - docs/pipelines.md
      - docs/failover.md
      - docs/proxy.md
  - Look up:
      - Modules: docs/reference/README.md
      - Role variables: docs/reference/role-guest.md
      - docs/reference/vm-keys.md
      - docs/reference/ct-keys.md
      - docs/reference/connection.md
      - docs/failures.md
      - docs/limits.md
      - CHANGELOG.md
  - Contribute:
      - docs/architecture.md
      - docs/testing.md
      - docs/simulator.md
      - docs/performance.md
      - docs/plan-file.md
