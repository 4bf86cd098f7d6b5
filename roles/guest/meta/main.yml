---
galaxy_info:
  author: steady.proxmox maintainers
  description: Bring a Proxmox VE guest to its declared state.
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  galaxy_tags: [proxmox, virtualization]
dependencies: []
