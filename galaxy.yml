---
namespace: steady
name: proxmox
version: 0.1.0
readme: README.md
authors:
  - steady.proxmox maintainers
description: Clone Proxmox VE templates into VMs and containers, with a true plan first and every change read back.
license:
  - GPL-3.0-or-later
tags: [infrastructure, cloud, proxmox, virtualization]
dependencies: {}
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*__pycache__*"
  - Makefile
  - extensions
  - mkdocs.yml
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
