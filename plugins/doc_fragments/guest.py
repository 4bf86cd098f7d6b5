# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Options that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  vmid:
    description:
      - The id of the guest to manage, not of a clone's source. Give O(vmid), O(name) or both, or else O(guest).
      - The task fails if the guest with this id has a different name from O(name).
    type: int
  name:
    description:
      - The name of the guest to manage. For a container, this is its hostname.
      - Without O(vmid), the name is looked up among the guests that the login can see. More than one match is an error.
    type: str
  guest:
    description:
      - The C(guest) value from an earlier task's result, in place of O(vmid) and O(name).
      - This saves a lookup. In check mode it carries the predicted guest, so the task can plan for a guest that does
        not exist yet.
    type: dict
  allow_template:
    description: Whether to allow changes to a template. By default they are refused.
    type: bool
    default: false
attributes:
  diff_mode:
    description: Shows each value that changes, down to the sub-option.
    support: full
"""

    FOUND = r"""
options:
  node:
    description:
      - The node on which to look for the guest first. With O(vmid), the right node saves listing the cluster. The guest
        is not moved.
    type: raw
"""

    NEW = r"""
options:
  pool:
    description:
      - The pool for a new guest. Use M(steady.proxmox.guest_placement) to change it later.
      - Without O(vmid), an existing guest with this name in another pool is refused, because it may belong to someone
        else.
    type: str
  vmid_range:
    description:
      - The range from which a new guest without O(vmid) gets a free id. Write V(200-299), or a list of the first and
        last id.
      - By default, a new guest gets the cluster's next free id.
      - Without O(vmid), an existing guest with this name outside the range is refused, because it may belong to someone
        else.
    type: raw
"""

    CLONE = r"""
options:
  source:
    description:
      - The name or id of the template or guest to clone.
      - If several have that name, a template is preferred to a guest, and then the one on O(node).
    type: str
    required: true
  node:
    description:
      - The node for the clone. The default is the source's node.
      - If Proxmox cannot clone across nodes, the clone is created on the source's node and then migrated.
      - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
    type: raw
  full:
    description:
      - V(true) copies the volumes. V(false) creates a linked clone, and fails if that is not possible.
      - By default, a clone of a template is linked if possible, unless you give a storage or a format.
    type: bool
  storage:
    description: The storage for a full clone's volumes. By default, each is on the same storage as in the source.
    type: str
  snapshot:
    description: The snapshot of the source to clone, instead of its current state.
    type: str
"""

    CREATE = r"""
options:
  node:
    description:
      - The node for a new guest. Required unless the cluster has only one node.
      - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
    type: raw
"""

    CONFIG = r"""
options:
  config:
    description:
      - The guest's settings, with the keys that C(qm config) and C(pct config) print. A key that you do not name is
        left alone. V(absent) removes a key.
      - A mapping changes only the sub-options in it. Text such as V(virtio,bridge=vmbr1) replaces the whole value,
        except that a generated MAC address or UUID is kept.
      - Values are compared by meaning, not by spelling. You can write a list for a value such as C(tags), and C(memory)
        takes MiB or a size with a unit.
      - An unknown key is an error. Renaming a guest needs O(vmid).
    type: dict
  extra_config:
    description: Like O(config), for keys and values that this collection does not know yet. They are compared as text.
    type: dict
"""

    CIPASSWORD = r"""
options:
  cipassword:
    description:
      - The password of a VM's cloud-init user, plain or as a crypt hash such as C($6$...).
      - The password is sent only if it differs, because a new one makes cloud-init treat the VM as a new instance.
        Comparing a plain password requires the Python package passlib.
      - If Proxmox hides the hash from the login, an existing password is left alone, with a warning.
    type: str
  user_data:
    description:
      - The VM's cloud-init user-data, which never appears in output. A mapping, or text that begins with
        C(#cloud-config), is merged with the VM's settings. Other text, and a mapping for Ignition or Talos, is
        delivered unchanged.
      - The data is written to a small disk, called the seed, which replaces Proxmox's cloud-init drive. The VM's name,
        user, password, keys and addresses still apply. V(absent) removes the seed and restores the cloud-init drive.
      - The seed is replaced only when the data or one of those settings changes. Cloud-init then treats the VM as a new
        instance.
      - Building the seed requires the Python package pycdlib.
    type: raw
    version_added: 1.0.0
  user_data_storage:
    description:
      - The storage to upload the seed to, which must allow the content type C(import). The upload is deleted after the
        import.
      - The default is V(local), or else the first storage that allows that content type.
    type: str
    version_added: 1.0.0
"""

    DISKS = r"""
options:
  disks:
    description:
      - The guest's volumes, as a mapping by slot or a list of entries with C(slot). A slot that you do not name is left
        alone.
      - C(size) and C(storage) create a volume in an empty slot, or grow and move an existing one. A size without a unit
        is GiB. Volumes are never shrunk. For a container, V(0) means no limit.
      - Proxmox's own options, such as C(backup), C(discard) and C(mp), are merged into the slot's current options.
      - C(volume) attaches a volume that the guest owns. C(path) is a host device, or a container's bind mount.
      - C(borrow) attaches a volume that the guest does not own, such as a LUN. It is never grown, moved or destroyed.
      - C(state) is V(present), V(detached), which keeps the volume as C(unusedN), or V(absent), which destroys it.
      - For a VM, C(format) chooses or converts the image format, C(import_from) fills an empty slot from an image, and
        C(iso) makes the slot a CD-ROM. With C(url) and C(checksum), Proxmox downloads the file if it is missing.
      - The entry C(cloudinit) means a VM's cloud-init drive, whichever slot it is in. It takes C(storage), C(slot) and
        C(state).
    type: raw
  exclusive:
    description:
      - Whether to detach the disks that O(disks) does not name. They are not destroyed.
      - Boot devices, C(rootfs), the cloud-init drive, EFI and TPM state, CD-ROMs, host devices and bind mounts stay
        attached.
    type: bool
    default: false
"""

    RESTART = r"""
options:
  restart:
    description:
      - When a running guest may be shut down and started again.
      - V(if_pending) restarts it to apply pending changes, or to migrate a container.
      - V(always) restarts it on every run, even if nothing is pending, unless the same run started it.
    type: str
    choices: [never, if_pending, always]
    default: never
  shutdown_timeout:
    description:
      - The time that the guest has to shut down, in seconds.
      - The default is 180, or C(down) in its C(startup) setting if that is longer, up to O(wait_timeout).
    type: int
"""

    STATE = r"""
options:
  state:
    description:
      - Whether the guest exists, and its power state.
      - V(present) leaves the power state alone. V(started) starts the guest, and also resumes a VM that is paused,
        hibernated, asleep or halted by a storage error.
      - V(paused) halts a VM's CPUs. V(hibernated) saves its memory to disk and stops it. For either, a stopped VM is
        started first.
      - V(stopped) shuts the guest down. A hibernated VM is resumed first.
      - V(template) shuts the guest down and converts it to a template. This cannot be undone.
      - V(absent) shuts the guest down and destroys it with its volumes. A protected guest is refused before it is
        stopped.
    type: str
    choices: [present, started, stopped, paused, hibernated, template, absent]
    default: present
  force_stop:
    description:
      - Whether to power off a guest that does not shut down in time. Otherwise the task fails.
      - This also applies under HA. See M(steady.proxmox.guest_ha).
    type: bool
    default: false
  purge:
    description:
      - With O(state=absent), whether to also remove the guest from HA, replication and backup jobs.
      - Otherwise, destroying a guest that is under HA or replicated is refused.
    type: bool
    default: false
  wait_for_ip:
    description:
      - Whether to wait until the running guest reports an address, and return RV(addresses).
      - V(true) waits for each address family that the guest is configured for. After the first address, it waits up to
        60 more seconds for IPv4 or 10 for IPv6, and then warns.
      - V(ipv4) or V(ipv6) waits for an address of that family and lists it first. The task fails if none appears.
      - A VM needs C(agent) in its settings and the QEMU guest agent inside. Check mode does not wait.
    type: raw
    default: false
  wait_for_cloud_init:
    description:
      - Whether to wait until cloud-init has finished in the running VM. If cloud-init reports an error, the task fails.
      - The VM needs C(agent) in its settings and the QEMU guest agent inside. Check mode does not wait.
    type: bool
    default: false
    version_added: 1.0.0
"""

    WHOLE = r"""
options:
  type:
    description: Whether the guest is a VM or a container.
    type: str
    choices: [vm, ct]
    default: vm
  node:
    description:
      - The node for a new guest, and the first place to look for an existing one. An existing guest is moved only with
        O(migrate).
      - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
    type: raw
  migrate:
    description: Whether to migrate the guest to O(node) if it is on another node.
    type: bool
    default: false
  pool:
    description:
      - The pool that the guest must be in. V(absent) removes the guest from its pool.
      - Without O(vmid), an existing guest with this name in another pool is refused, because it may belong to someone
        else.
    type: str
  vmid_range:
    description:
      - The range from which a new guest without O(vmid) gets a free id. Write V(200-299), or a list of the first and
        last id.
      - Without O(vmid), an existing guest with this name outside the range is refused, because it may belong to someone
        else.
    type: raw
  backup_jobs:
    description: The backup jobs to join or leave. See C(jobs) of M(steady.proxmox.guest_backup_jobs).
    type: raw
    version_added: 1.0.0
  replication:
    description: The nodes that hold a replica of the guest. See C(nodes) of M(steady.proxmox.guest_replication).
    type: raw
    version_added: 1.0.0
  ha:
    description: The guest's high availability settings. See C(ha) of M(steady.proxmox.guest_ha).
    type: raw
    version_added: 1.0.0
"""

    ORIGIN = r"""
options:
  clone:
    description:
      - How to clone the guest if it does not exist. See M(steady.proxmox.vm_clone) and M(steady.proxmox.ct_clone).
      - Mutually exclusive with O(create).
    type: dict
    suboptions:
      source:
        description: The name or id of the template or guest to clone.
        type: str
        required: true
      full:
        description: Whether to copy the volumes. By default, a clone of a template is linked if possible.
        type: bool
      storage:
        description: The storage for a full clone's volumes.
        type: str
      format:
        description: The image format of a fully cloned VM's disks.
        type: str
        choices: [raw, qcow2, vmdk]
      snapshot:
        description: The snapshot of the source to clone.
        type: str
      node:
        description:
          - The node for the clone. It overrides O(node).
          - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
        type: raw
      pool:
        description: The pool to create the clone in. It overrides C(pool) for that step.
        type: str
      vmid_range:
        description: The range of ids for the new guest. It overrides O(vmid_range).
        type: raw
  create:
    description:
      - How to create the guest if it does not exist. See M(steady.proxmox.vm_create) and M(steady.proxmox.ct_create).
      - A VM takes only C(node), C(pool) and C(vmid_range), so an empty mapping is enough. Mutually exclusive with
        O(clone).
    type: dict
    suboptions:
      ostemplate:
        description: A container's OS template, such as V(local:vztmpl/debian-12.tar.zst).
        type: str
      reference:
        description: An OCI image with its tag, which Proxmox pulls as the OS template if the storage lacks that.
        type: str
        version_added: 2.0.0
      url:
        description: The URL from which Proxmox downloads the OS template if the storage does not have it.
        type: str
      checksum:
        description: The checksum of the download, as C(sha256:HEX), or V(none) to skip the check.
        type: str
      storage:
        description: The storage for a container's root volume, unless C(rootfs) in O(disks) has one.
        type: str
      size:
        description: The size of a container's root volume, unless C(rootfs) in O(disks) has one. The default is 4G.
        type: str
      unprivileged:
        description: Whether the container is unprivileged. It is by default, unless C(config) says otherwise.
        type: bool
      password:
        description: The container's root password.
        type: str
      ssh_public_keys:
        description: SSH public keys for the container's root user, as text or a list.
        type: raw
      node:
        description:
          - The node for the new guest. It overrides O(node).
          - Give a list of nodes, or V(auto) for all, to choose the suitable node with the most free memory.
        type: raw
      pool:
        description: The pool to create the guest in. It overrides C(pool) for that step.
        type: str
      vmid_range:
        description: The range of ids for the new guest. It overrides O(vmid_range).
        type: raw
"""
