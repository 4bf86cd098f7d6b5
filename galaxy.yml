---
namespace: steady
name: proxmox
version: 2.0.0
readme: README.md
authors:
  - steady.proxmox maintainers
description: Clone Proxmox VE templates into VMs and containers, with a true plan first and every change read back.
license:
  - GPL-3.0-or-later
tags: [infrastructure, cloud, proxmox, virtualization]
# Galaxy refuses a collection without one. The project has no public address yet: put it here before publishing.
repository: https://git.example.com/steady/proxmox
dependencies: {}
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*__pycache__*"
  - Makefile
  - dist
  - extensions
  - mkdocs.yml
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
