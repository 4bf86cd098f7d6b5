---
# Blank text means "not given", and Ansible's own check would refuse it for a number, a boolean, a mapping or a choice,
# and quote a secret that it cannot convert. So those are raw here, and guest_plan checks them.
argument_specs:
  main:
    short_description: Bring a VM or container to its declared state
    author: steady.proxmox maintainers (!UNKNOWN)
    description:
      - Each inventory host is one guest. The role runs on the controller and never connects to the guest.
      - It plans the whole declaration with M(steady.proxmox.guest_plan), whose options these variables are, and then runs the modules that have work.
      - Null and empty text mean that a variable is not given. The role leaves C(guest_result), shaped like the result of that module.
      - The page of M(steady.proxmox.guest) has the details of each variable. In the playbooks, a blank extra var leaves the inventory's value in
        force.
      - Any other variable that begins with C(guest_) is refused, unless a playbook of the collection reads it or it is your own. Yours are registered results,
        those that a declaration uses in a template, and those in O(guest_own_variables).
      - >-
        When labelled variables merge, a short form such as C(cpu: host) counts as its sub-options, and a list of jobs, nodes or snapshots as a mapping. A disk
        replaces an entry below it that removes its slot. Under C(roles), put them in C(vars), since Ansible refuses role parameters that it does not know.
      - Two hosts that name one guest are refused, also when one of them is about to give it that name. The playbooks tell clusters apart by their certificates,
        and count a host outside the limit by the id and name that it declares. Two hosts that are to get one static address or MAC are refused too.
      - In a play of your own, the role compares the hosts after their plans, so with the strategies C(free) and C(host_pinned) only the second may fail. Hosts
        with no address in common count as one cluster if their guest, or its source, has the same node, id and UUID or MAC. That cannot be seen for
        O(guest_create), nor for a later batch of C(serial).
      - A playbook changes a source before its clones, and clones nothing from one that has failed in it. The role in a play of your own does not order
        its hosts, so give a source a play before theirs.
    options:
      guest_own_variables:
        type: raw
        version_added: 2.0.0
        description: A list of the names of your own variables that begin with C(guest_).
      guest_own_variables__LABEL:
        type: raw
        version_added: 2.0.0
        description: More of those names.
      guest_cluster:
        type: raw
        version_added: 2.0.0
        description:
          - The cluster's objects that the guest needs, with the options of M(steady.proxmox.cluster). Labelled variables merge.
          - The playbooks create, change and delete them. The role refuses the guest unless they are as declared.
      guest_after:
        type: raw
        version_added: 2.0.0
        description: The hosts or groups that must have succeeded first, and are destroyed last. The playbooks keep that order; the role refuses to break it.
      guest_type:
        type: str
        description: V(vm), the default, or V(ct) for a container.
      guest_name:
        type: str
        description: The guest's name or hostname; by default the inventory host's name.
      guest_vmid:
        type: raw
        description: The guest's id. Without it, the guest is found by name, and a new one gets a free id.
      guest_vmid_range:
        type: raw
        description: The ids that a new guest takes a free one from, such as V(200-299).
      guest_node:
        type: raw
        description: The node for a new guest, a list to choose from, or V(auto). An existing one moves only with O(guest_migrate).
      guest_migrate:
        type: raw
        description: Whether a guest that is not on O(guest_node) is migrated there; by default V(false).
      guest_pool:
        type: str
        description: The pool that the guest must be in, or V(absent) for none.
      guest_clone:
        type: raw
        description: How a missing guest is cloned; a mapping of C(source), and optionally C(full), C(storage), C(format) and C(snapshot).
      guest_create:
        type: raw
        description: How a missing guest is created; an empty mapping for a VM, and the options of M(steady.proxmox.ct_create) for a container.
      guest_restore:
        type: raw
        version_added: 1.0.0
        description: How a missing guest is restored; a mapping of C(backup), a volume or V(latest), and the other options of M(steady.proxmox.guest_restore). Without C(backup), it only holds settings for the playbook C(restore).
      guest_restore_before:
        type: raw
        version_added: 2.0.0
        description: A date or a time. A restore takes the newest backup before it.
      guest_start_empty:
        type: raw
        version_added: 2.0.0
        description: Whether a missing guest is cloned or created although backups of it exist, which is otherwise refused; by default V(false).
      guest_owner:
        type: raw
        version_added: 2.0.0
        description: A word for this inventory. The guest gets the tag C(owner.WORD), and one with another owner's tag is refused. V(absent) removes the tag.
      guest_build:
        type: raw
        version_added: 1.0.0
        description: Any line of text that stands for the guest's system image. A guest that carries another is outdated.
      guest_rebuild:
        type: raw
        version_added: 1.0.0
        description: V(if_outdated) gives an outdated guest the system disks of its source anew, as M(steady.proxmox.guest_rebuild) does; by default V(never).
      guest_rebuild_unknown:
        type: raw
        version_added: 2.0.0
        description: Whether V(if_outdated) also rebuilds a guest that carries no build label, which is otherwise refused; by default V(false).
      guest_rebuild_disks:
        type: raw
        version_added: 2.0.0
        description: The slots that a rebuild replaces besides the boot disk, for a source with several disks.
      guest_rebuild_discard:
        type: raw
        version_added: 1.0.0
        description: Whether a rebuild destroys the former system disks, which otherwise stay as C(unusedN); by default V(false).
      guest_config:
        type: raw
        description: A mapping of settings by Proxmox's own keys. A key that is not named is left alone.
      guest_config__LABEL:
        type: raw
        description: More settings, with any word for C(LABEL). They are deep-merged in name order, with O(guest_config) on top. A list replaces, and C(KEY+) appends.
      guest_extra_config:
        type: raw
        description: A mapping of settings that are newer than this collection.
      guest_extra_config__LABEL:
        type: raw
        description: More of those, merged likewise under O(guest_extra_config).
      guest_cipassword:
        type: raw
        description: The password of a VM's cloud-init user, plain or as a crypt hash.
      guest_user_data:
        type: raw
        description: A VM's cloud-init user-data, as a mapping of cloud-config or as text; or V(absent).
      guest_user_data__LABEL:
        type: raw
        description: More cloud-config, merged in name order under O(guest_user_data). Only mappings merge.
      guest_user_data_storage:
        type: raw
        description: The storage with the content C(import) that the seed of O(guest_user_data) is uploaded to.
      guest_disks:
        type: raw
        description: Volumes, as a mapping by slot or a list of entries with C(slot). A slot that is not named is left alone.
      guest_disks__LABEL:
        type: raw
        description: More volumes, merged likewise by slot under O(guest_disks).
      guest_exclusive:
        type: raw
        description: Whether disks that are not declared are detached; by default V(false).
      guest_snapshots:
        type: raw
        version_added: 1.0.0
        description: Snapshots by name, each V(true), V(absent) or a mapping with C(description). None is ever retaken.
      guest_snapshots__LABEL:
        type: raw
        version_added: 1.0.0
        description: More snapshots, merged in name order under O(guest_snapshots).
      guest_safeguard:
        type: raw
        version_added: 1.0.0
        description: V(true) for a snapshot around the run's changes; V(rollback) also goes back to it after a failure.
      guest_firewall:
        type: raw
        version_added: 1.0.0
        description: The guest's firewall options, C(rules), C(ipsets) and C(aliases), as for M(steady.proxmox.guest_firewall).
      guest_firewall__LABEL:
        type: raw
        version_added: 1.0.0
        description: More of the firewall, merged in name order under O(guest_firewall). A later list replaces an earlier one.
      guest_allow_inactive_firewall:
        type: raw
        version_added: 2.0.0
        description: V(true) accepts a declared firewall that the guest's, a NIC's or the cluster's switch leaves without effect.
      guest_backup_jobs:
        type: raw
        version_added: 1.0.0
        description: Backup jobs by id or comment, as a mapping to V(true) or V(absent), or a list of those to join.
      guest_backup_jobs__LABEL:
        type: raw
        version_added: 1.0.0
        description: More jobs, merged in name order under O(guest_backup_jobs).
      guest_replication:
        type: raw
        version_added: 1.0.0
        description: The nodes that hold a copy, as a list or a mapping to their jobs' settings. V(absent) destroys one node's copy, or all.
      guest_replication__LABEL:
        type: raw
        version_added: 1.0.0
        description: More nodes, merged in name order under O(guest_replication).
      guest_ha:
        type: raw
        version_added: 1.0.0
        description: V(true), V(absent), or a mapping of the HA resource's options, its C(nodes) and its C(rules).
      guest_ha__LABEL:
        type: raw
        version_added: 1.0.0
        description: More of HA, merged in name order under O(guest_ha).
      guest_state:
        type: str
        description: V(present), the default, which leaves the power alone, or V(started), V(stopped), V(paused), V(hibernated), V(template) or V(absent).
      guest_restart:
        type: str
        description: V(never), the default, V(if_pending) to restart a guest when a change needs that, or V(always).
      guest_shutdown_timeout:
        type: raw
        description: Seconds that the guest gets to shut down; by default 180, or more if its C(startup) says so.
      guest_force_stop:
        type: raw
        description: Whether a guest that has not shut down in time is powered off; by default V(false).
      guest_purge:
        type: raw
        description: Whether a destroyed guest is also taken out of HA, replication and backup jobs; by default V(false).
      guest_final_backup:
        type: raw
        description: A storage. The guest is shut down and backed up there before it is destroyed, pruned or rebuilt. V(false) takes no backup.
      guest_wait_for_ip:
        type: raw
        description: Whether to wait for addresses, and leave them in C(guest_result.addresses); by default V(false). V(ipv4) or V(ipv6) waits for that family.
      guest_wait_for_cloud_init:
        type: raw
        description: Whether to wait until cloud-init has finished in a VM, and to fail with its error; by default V(false).
      guest_allow_template:
        type: raw
        description: Whether a template may be changed; by default only with O(guest_state=template).
      guest_api_host:
        type: raw
        description: A node of the cluster, as a name, C(name:port), an IPv6 address or a URL, or a list of them to fail over; or E(PROXMOX_HOST).
      guest_api_port:
        type: raw
        description: The port; or E(PROXMOX_PORT), or 8006.
      guest_api_user:
        type: str
        description: The user with its realm; or E(PROXMOX_USER).
      guest_api_password:
        type: raw
        description: The user's password; or E(PROXMOX_PASSWORD).
      guest_api_totp_secret:
        type: raw
        description: The seed of the user's TOTP factor; or E(PROXMOX_TOTP_SECRET).
      guest_api_token_id:
        type: str
        description: An API token's name, alone or as C(user@realm!name); or E(PROXMOX_TOKEN_ID).
      guest_api_token_secret:
        type: raw
        description: The token's secret; or E(PROXMOX_TOKEN_SECRET).
      guest_validate_certs:
        type: raw
        description: Whether the server's certificate is checked; or E(PROXMOX_VALIDATE_CERTS), or V(true).
      guest_ca_path:
        type: str
        description: The file of the CA to trust; or E(PROXMOX_CA_PATH).
      guest_api_fingerprint:
        type: raw
        description: The SHA-256 fingerprint of the certificate to trust, one for each address; or E(PROXMOX_FINGERPRINT).
      guest_api_headers:
        type: raw
        description: Secret HTTP headers for a proxy in front of the API, as a mapping; or E(PROXMOX_HEADERS).
      guest_api_timeout:
        type: raw
        description: Seconds to wait for one answer; or E(PROXMOX_API_TIMEOUT), or 60.
      guest_wait_timeout:
        type: raw
        description: The longest wait for a task, a lock or an address, in seconds; by default 1800.
