# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Options that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  vmid:
    description:
      - The id of the managed guest, never that of a clone's source. Give this, O(name) or both, or else O(guest).
      - If the guest with this id has another name than O(name), the task fails.
    type: int
  name:
    description:
      - The name of the managed guest, which for a container is its hostname.
      - Without O(vmid), it is looked for among the guests that the login can see. Two matches are an error.
    type: str
  guest:
    description:
      - The C(guest) of an earlier task's result, passed whole, in place of O(vmid) and O(name).
      - It saves the look-up. In check mode it carries the predicted guest, so that this task can plan for one that
        does not exist yet.
    type: dict
  allow_template:
    description: Whether the guest may be a template. Otherwise a change to a template is refused.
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
    description: Where to look first. The right node with O(vmid) saves a cluster listing. The guest is not moved.
    type: raw
"""

    NEW = r"""
options:
  pool:
    description:
      - The pool that a new guest is put in. M(steady.proxmox.guest_placement) changes it later.
      - Without O(vmid), a guest of that name in another pool is refused, as it may be someone else's.
    type: str
  vmid_range:
    description:
      - The ids that a new guest without O(vmid) takes a free one from, as V(200-299) or a list of the first and last.
      - By default it gets the cluster's next free id.
      - Without O(vmid), a guest of that name with an id outside them is refused, as it may be someone else's.
    type: raw
"""

    CLONE = r"""
options:
  source:
    description:
      - The name or id of the template or guest to clone.
      - Of several with that name, a template comes before a guest, and then the one on O(node).
    type: str
    required: true
  node:
    description:
      - The node for the clone; by default that of the source.
      - Where Proxmox cannot clone across nodes, the clone is made beside its source and then migrated.
      - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
    type: raw
  full:
    description:
      - V(true) copies the volumes. V(false) makes a linked clone, or fails where that is not possible.
      - By default a template gets a linked clone where possible, unless a storage or a format is given.
    type: bool
  storage:
    description: The storage for a full clone's volumes. By default each stays on that of the source.
    type: str
  snapshot:
    description: The snapshot of the source to clone, in place of its present state.
    type: str
"""

    CREATE = r"""
options:
  node:
    description:
      - The node for a new guest. Needed unless the cluster has only one.
      - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
    type: raw
"""

    CONFIG = r"""
options:
  config:
    description:
      - Settings by Proxmox's own keys, as C(qm config) and C(pct config) print them. A key that is not named is left
        alone, and V(absent) removes one.
      - A mapping changes only the sub-options in it. Text such as V(virtio,bridge=vmbr1) is the whole value, but for
        a generated MAC address or UUID, which is kept.
      - Values compare by meaning. Lists stand for joined values such as C(tags), and C(memory) takes MiB or a unit.
      - An unknown key is an error. Renaming a guest needs O(vmid).
    type: dict
  extra_config:
    description: As O(config), for keys and values that are newer than this collection. Those are compared as text.
    type: dict
"""

    CIPASSWORD = r"""
options:
  cipassword:
    description:
      - The password of a VM's cloud-init user, plain or as a crypt hash such as C($6$...).
      - It is sent only when it differs, as a new one makes the VM a new cloud-init instance. Comparing a plain password
        needs the Python package passlib.
      - Where Proxmox hides its hash from the login, a password that is set is left alone, with a warning.
    type: str
  user_data:
    description:
      - A VM's user-data, which is never shown. A mapping, or text with the first line C(#cloud-config), is merged with
        the VM's settings. Other text, and a mapping for Ignition or Talos, arrives as written.
      - It becomes a seed on a small disk, which replaces Proxmox's cloud-init drive. The VM's name, user,
        password, keys and addresses still apply. V(absent) removes the seed, and brings that drive back.
      - The seed is sent again only when one of those changes, which makes the VM a new cloud-init instance.
      - Building it needs the Python package pycdlib.
    type: raw
    version_added: 1.0.0
  user_data_storage:
    description:
      - The storage that the seed is uploaded to, and deleted from once it is imported. It needs the content C(import).
      - By default V(local), or else the first that has that content.
    type: str
    version_added: 1.0.0
"""

    DISKS = r"""
options:
  disks:
    description:
      - Volumes, as a mapping by slot or a list of entries with C(slot). A slot that is not named is left alone.
      - C(size) and C(storage) allocate an empty slot, and grow or move a full one. A bare size is GiB. Nothing is
        shrunk. For a container, V(0) means no limit.
      - Proxmox's own options, such as C(backup), C(discard) or C(mp), are merged into those that the slot has.
      - C(volume) attaches a volume that the guest owns. C(path) is a host device, or a container's bind mount.
      - C(borrow) attaches a volume that the guest does not own, such as a LUN. It is never grown, moved or destroyed.
      - C(state) is V(present), V(detached), which keeps the volume as C(unusedN), or V(absent), which destroys it.
      - For a VM, C(format) chooses or converts the image format, C(import_from) fills an empty slot from an image, and
        C(iso) makes it a CD-ROM. With C(url) and C(checksum), Proxmox downloads a file that is missing.
      - A VM's entry C(cloudinit) stands for its cloud-init drive wherever that is, and takes C(storage), C(slot) and
        C(state).
    type: raw
  exclusive:
    description:
      - Whether disks that O(disks) does not name are detached. None is destroyed.
      - Boot devices, C(rootfs), the cloud-init drive, EFI and TPM state, CD-ROMs, host devices and bind mounts stay.
    type: bool
    default: false
"""

    RESTART = r"""
options:
  restart:
    description:
      - V(if_pending) allows a running guest to be shut down and started where a change needs that, which is for
        pending changes and for a container's migration.
      - V(always) also restarts a running guest that has nothing pending, on every run. A guest that the run has started
        is not restarted.
    type: str
    choices: [never, if_pending, always]
    default: never
  shutdown_timeout:
    description:
      - Seconds that the guest gets to shut down.
      - By default 180, or C(down) of its C(startup) setting if that is more, but no more than O(wait_timeout).
    type: int
"""

    STATE = r"""
options:
  state:
    description:
      - V(present) leaves the power alone. V(started) also resumes a VM that is paused, hibernated, asleep or halted
        by its storage.
      - V(paused) halts a VM's CPUs, and V(hibernated) saves its memory to disk and ends it. A stopped VM is started
        for either.
      - V(stopped) shuts the guest down. A hibernated VM is woken for that.
      - V(template) shuts the guest down and makes it a template, which cannot be undone.
      - V(absent) shuts it down and destroys it with its volumes. A protected guest is refused before it is stopped.
    type: str
    choices: [present, started, stopped, paused, hibernated, template, absent]
    default: present
  force_stop:
    description:
      - Whether a guest that has not shut down in time is powered off. Otherwise the task fails.
      - This holds under HA too; see M(steady.proxmox.guest_ha).
    type: bool
    default: false
  purge:
    description:
      - With O(state=absent), whether the guest is also taken out of HA, replication and backup jobs.
      - Without it, a guest that is in HA or is replicated is refused.
    type: bool
    default: false
  wait_for_ip:
    description:
      - Whether to wait until the running guest reports an address, and return RV(addresses).
      - V(true) waits for each family that the guest is set to get. Once it has one, it waits another 60 seconds for
        IPv4 or 10 for IPv6, and then warns.
      - V(ipv4) or V(ipv6) waits for an address of that family, which is then listed first, and fails without one.
      - A VM needs C(agent) in its settings and the QEMU guest agent inside. Check mode does not wait.
    type: raw
    default: false
  wait_for_cloud_init:
    description:
      - Whether to wait until cloud-init has finished in the running VM, and to fail with its error if it has one.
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
      - The node for a new guest, and where to look first. An existing guest moves only with O(migrate).
      - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
    type: raw
  migrate:
    description: Whether a guest that is not on O(node) is migrated there.
    type: bool
    default: false
  pool:
    description:
      - The pool that the guest must be in. V(absent) takes it out of its pool.
      - Without O(vmid), a guest of that name in another pool is refused, as it may be someone else's.
    type: str
  vmid_range:
    description:
      - The ids that a new guest without O(vmid) takes a free one from, as V(200-299) or a list of the two.
      - Without O(vmid), a guest of that name with an id outside them is refused, as it may be someone else's.
    type: raw
  backup_jobs:
    description: The backup jobs that the guest is in or not, as C(jobs) of M(steady.proxmox.guest_backup_jobs).
    type: raw
    version_added: 1.0.0
  replication:
    description: The nodes that hold a copy of the guest, as C(nodes) of M(steady.proxmox.guest_replication).
    type: raw
    version_added: 1.0.0
  ha:
    description: The guest's high availability, as C(ha) of M(steady.proxmox.guest_ha).
    type: raw
    version_added: 1.0.0
"""

    ORIGIN = r"""
options:
  clone:
    description:
      - How the guest is cloned while it does not exist, as by M(steady.proxmox.vm_clone) or M(steady.proxmox.ct_clone).
      - Excludes O(create).
    type: dict
    suboptions:
      source:
        description: The name or id of the template or guest to clone.
        type: str
        required: true
      full:
        description: Whether the volumes are copied. By default a template gets a linked clone where possible.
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
          - The node for the clone, in place of O(node).
          - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
        type: raw
      pool:
        description: The pool that the clone starts in, in place of C(pool).
        type: str
      vmid_range:
        description: In place of O(vmid_range).
        type: raw
  create:
    description:
      - How the guest is created while it does not exist, as by M(steady.proxmox.vm_create) or
        M(steady.proxmox.ct_create).
      - A VM takes only C(node), C(pool) and C(vmid_range), so an empty mapping will do. Excludes O(clone).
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
        description: Where Proxmox downloads the OS template from if the storage lacks it.
        type: str
      checksum:
        description: The checksum of that download, as C(sha256:HEX), or V(none) to do without.
        type: str
      storage:
        description: The storage for a container's root volume, unless C(rootfs) in O(disks) has one.
        type: str
      size:
        description: The size of that volume, unless C(rootfs) in O(disks) has one; by default 4G.
        type: str
      unprivileged:
        description: Whether the container is unprivileged, which it is unless this or C(config) says otherwise.
        type: bool
      password:
        description: The password of the container's root.
        type: str
      ssh_public_keys:
        description: Public keys for the container's root, as text or a list.
        type: raw
      node:
        description:
          - The node for the new guest, in place of O(node).
          - With a list, or V(auto) for all nodes, it is the one that can take the guest and has the most free memory.
        type: raw
      pool:
        description: The pool that the new guest starts in, in place of C(pool).
        type: str
      vmid_range:
        description: In place of O(vmid_range).
        type: raw
"""
