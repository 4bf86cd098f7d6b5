#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ct_create
short_description: Create a container from an OS template, unless it exists
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Creates a container by unpacking an OS template onto a new root volume. The container has no NIC and is not started.
  - An existing container is left alone, including its password and keys.
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.new
  - steady.proxmox.restore.start_empty
  - steady.proxmox.guest.create
options:
  ostemplate:
    description:
      - The OS template, such as V(local:vztmpl/debian-12.tar.zst). A new container needs either this or O(reference).
    type: str
  reference:
    description:
      - An OCI image with its tag, such as V(docker.io/library/nginx:1.29). Proxmox pulls it as O(ostemplate) if the
        storage does not have that file. Requires Proxmox VE 9.1.
      - O(ostemplate) must then end in C(.tar). By default, it is named after the image and stored on V(local).
    type: str
    version_added: 2.0.0
  url:
    description:
      - The URL from which Proxmox downloads O(ostemplate) if the storage does not have it. Requires O(checksum).
    type: str
  checksum:
    description:
      - The checksum of the download, as C(sha256:HEX). MD5, SHA-1, SHA-224, SHA-384 and SHA-512 work too. V(none) skips
        the check.
    type: str
  storage:
    description: The storage for the root volume. Needed for a new container.
    type: str
  size:
    description: The size of the root volume. The default is 4G. A size without a unit is GiB.
    type: str
  unprivileged:
    description: Whether the container is unprivileged. The default is V(true). This cannot be changed later.
    type: bool
  password:
    description: The container's root password, of at least 5 characters.
    type: str
  ssh_public_keys:
    description: SSH public keys for the container's root user, as text or a list.
    type: raw
seealso:
  - module: steady.proxmox.ct_clone
  - module: steady.proxmox.vm_create
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Create a container
  steady.proxmox.ct_create:
    name: proxy1
    vmid: 210
    node: pve1
    ostemplate: local:vztmpl/debian-12.tar.gz
    storage: local-lvm
    size: 8G
  register: step

- name: Give it a NIC
  steady.proxmox.ct_config:
    guest: "{{ step.guest }}"
    config:
      net0: {bridge: vmbr0, ip: dhcp}
"""

RETURN = r"""
guest:
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 201, name: dns1, type: ct, node: pve1, handle: "..."}
changes:
  description:
    - The changes. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if the change
      takes effect at the next restart.
  returned: success
  type: list
  elements: dict
  sample: [{key: node, before: null, after: pve1, effect: now}]
pending:
  description:
    - The keys whose changes are waiting for a restart. Every run lists them until the guest restarts, but they do not
      count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("ct_create")


if __name__ == "__main__":
    main()
