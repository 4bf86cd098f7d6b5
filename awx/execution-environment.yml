---
# Expects the collection's tarball beside it, as steady-proxmox.tar.gz. The collection names its Python packages itself.
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core~=2.21.0  # `make matrix` tests this range
  ansible_runner:
    package_pip: ansible-runner~=2.4.3
  system:
    - openssh-clients [platform:rpm]
  galaxy:
    collections:
      - name: collection/steady-proxmox.tar.gz
        type: file

additional_build_files:
  - src: steady-proxmox.tar.gz
    dest: collection
