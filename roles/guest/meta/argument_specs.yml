---
# Blank text means "not given", and Ansible's own check would refuse it for a number, a boolean, a mapping or a choice,
# and quote a secret that it cannot convert. So those are raw here, and guest_plan checks them.
argument_specs:
  main:
    short_description: Bring a VM or container to its declared state
    author: steady.proxmox maintainers (!UNKNOWN)
    description:
      - Each inventory host is one guest. The role runs on the controller and never connects to the guest.
      - The role plans the whole declaration with M(steady.proxmox.guest_plan), and then runs the modules that have work to do. Its variables are that module's
        options with the prefix C(guest_). M(steady.proxmox.guest) describes each in detail.
      - The role sets C(guest_result), which has the same keys as the result of M(steady.proxmox.guest_plan).
      - B(Blank and unknown variables.) A variable that is null or empty counts as not given. In the playbooks, a blank extra var leaves the inventory's value
        in effect.
      - An unknown variable that begins with C(guest_) is refused, unless it is a registered result, a declaration uses it in a template, or
        O(guest_own_variables) lists it.
      - B(Labelled variables.) Variables named like C(guest_config__LABEL) are deep-merged in name order, and the variable without a label is applied last. A
        list replaces an earlier one, unless its key is written as C(KEY+), which appends.
      - >-
        For merging, a short form such as C(cpu: host) counts as its sub-options, and a list of jobs, nodes or snapshots counts as a mapping. A disk replaces an
        earlier entry that removes its slot.
      - Under the keyword C(roles), put labelled variables in C(vars), because Ansible refuses role parameters that it does not know.
      - B(Conflicts between hosts.) Two hosts that name the same guest are refused, even if one of them is only about to rename it. So are two hosts that would
        get the same static IP address or MAC address.
      - The playbooks tell clusters apart by their certificates. They also check hosts outside C(--limit), by the vmid and name that those declare.
      - In your own play, the role compares hosts after it has planned them, so with the strategy C(free) or C(host_pinned), only the second host may fail.
        Hosts with different API addresses count as one cluster if their guest, or its source, has the same node, vmid and UUID or MAC address. The role cannot
        detect this for O(guest_create), or for a later batch of C(serial).
      - B(Order of hosts.) The playbooks change a source before its clones, and do not clone a source that has failed in the same run. In your own play, the
        role does not order hosts, so put the source in an earlier play.
    options:
      guest_own_variables:
        type: raw
        version_added: 2.0.0
        description: The names of your own variables that begin with C(guest_), as a list.
      guest_own_variables__LABEL:
        type: raw
        version_added: 2.0.0
        description: More names for O(guest_own_variables).
      guest_cluster:
        type: raw
        version_added: 2.0.0
        description:
          - The cluster's objects that the guest needs, with the options of M(steady.proxmox.cluster). Variables named C(guest_cluster__LABEL) are merged into
            it.
          - The playbooks create, change and delete these objects. The role only checks them, and refuses the guest if they differ from the declaration.
      guest_after:
        type: raw
        version_added: 2.0.0
        description:
          - The hosts or groups that must succeed before this host, and are destroyed after it. The playbooks follow this order. The role refuses to break it.
      guest_type:
        type: str
        description: V(vm), the default, or V(ct) for a container.
      guest_name:
        type: str
        description: The guest's name, or a container's hostname. The default is the inventory host's name.
      guest_vmid:
        type: raw
        description: The guest's id. Without it, the guest is found by name, and a new one gets a free id.
      guest_vmid_range:
        type: raw
        description: The range from which a new guest gets a free id, such as V(200-299).
      guest_node:
        type: raw
        description: The node for a new guest, a list of nodes to choose from, or V(auto). An existing guest is moved only with O(guest_migrate).
      guest_migrate:
        type: raw
        description: Whether to migrate the guest to O(guest_node) if it is on another node. The default is V(false).
      guest_pool:
        type: str
        description: The pool that the guest must be in, or V(absent) for none.
      guest_clone:
        type: raw
        description: How to clone the guest if it does not exist. A mapping with C(source), and optionally C(full), C(storage), C(format) and C(snapshot).
      guest_create:
        type: raw
        description: How to create the guest if it does not exist. An empty mapping for a VM, or the options of M(steady.proxmox.ct_create) for a container.
      guest_restore:
        type: raw
        version_added: 1.0.0
        description:
          - How to restore the guest if it does not exist, with the options of M(steady.proxmox.guest_restore).
          - Without C(backup), it only holds settings for the playbook C(restore).
      guest_restore_before:
        type: raw
        version_added: 2.0.0
        description: A date or time. A restore uses the newest backup before it.
      guest_start_empty:
        type: raw
        version_added: 2.0.0
        description: Whether to clone or create a missing guest even though backups of it exist. By default that is refused.
      guest_owner:
        type: raw
        version_added: 2.0.0
        description:
          - A name, in one word, for this inventory. The guest gets the tag C(owner.NAME), and a guest with another owner's tag is refused. V(absent) removes
            the tag.
      guest_build:
        type: raw
        version_added: 1.0.0
        description: A label for the guest's system image, such as a date. A guest with a different label is outdated.
      guest_rebuild:
        type: raw
        version_added: 1.0.0
        description: V(if_outdated) replaces an outdated guest's system disks with its source's. See M(steady.proxmox.guest_rebuild). The default is V(never).
      guest_rebuild_unknown:
        type: raw
        version_added: 2.0.0
        description: Whether V(if_outdated) also rebuilds a guest that has no build label. By default that is refused.
      guest_rebuild_disks:
        type: raw
        version_added: 2.0.0
        description: The slots that a rebuild replaces besides the boot disk, for a source with several disks.
      guest_rebuild_discard:
        type: raw
        version_added: 1.0.0
        description: Whether a rebuild destroys the old system disks. By default they are kept as C(unusedN).
      guest_config:
        type: raw
        description: The guest's settings, as a mapping with Proxmox's own keys. A key that you do not name is left alone.
      guest_config__LABEL:
        type: raw
        description: More settings, merged into O(guest_config). C(LABEL) can be any word.
      guest_extra_config:
        type: raw
        description: Settings that this collection does not know yet, as a mapping.
      guest_extra_config__LABEL:
        type: raw
        description: More settings, merged into O(guest_extra_config).
      guest_cipassword:
        type: raw
        description: The password of a VM's cloud-init user, plain or as a crypt hash.
      guest_user_data:
        type: raw
        description: A VM's cloud-init user-data, as a cloud-config mapping or as text. V(absent) removes it.
      guest_user_data__LABEL:
        type: raw
        description: More cloud-config, merged into O(guest_user_data). Only mappings are merged.
      guest_user_data_storage:
        type: raw
        description: The storage to upload the disk image with O(guest_user_data) to. It must allow the content type C(import).
      guest_disks:
        type: raw
        description: The guest's volumes, as a mapping by slot or a list of entries with C(slot). A slot that you do not name is left alone.
      guest_disks__LABEL:
        type: raw
        description: More volumes, merged by slot into O(guest_disks).
      guest_exclusive:
        type: raw
        description: Whether to detach the disks that are not declared. The default is V(false).
      guest_snapshots:
        type: raw
        version_added: 1.0.0
        description: The guest's snapshots, by name. Each is V(true), V(absent) or a mapping with C(description). An existing snapshot is never retaken.
      guest_snapshots__LABEL:
        type: raw
        version_added: 1.0.0
        description: More snapshots, merged into O(guest_snapshots).
      guest_safeguard:
        type: raw
        version_added: 1.0.0
        description: V(true) takes a snapshot before the run's changes and deletes it after success. V(rollback) also rolls back to it after a failure.
      guest_firewall:
        type: raw
        version_added: 1.0.0
        description: The guest's firewall options, C(rules), C(ipsets) and C(aliases), as for M(steady.proxmox.guest_firewall).
      guest_firewall__LABEL:
        type: raw
        version_added: 1.0.0
        description: More firewall settings, merged into O(guest_firewall). A later list replaces an earlier one.
      guest_allow_inactive_firewall:
        type: raw
        version_added: 2.0.0
        description: Whether to accept a firewall that has no effect because it is switched off for the guest, a NIC or the cluster. By default that is refused.
      guest_backup_jobs:
        type: raw
        version_added: 1.0.0
        description: The backup jobs to join (V(true)) or leave (V(absent)), as a mapping by id or comment. A list names the jobs to join.
      guest_backup_jobs__LABEL:
        type: raw
        version_added: 1.0.0
        description: More jobs, merged into O(guest_backup_jobs).
      guest_replication:
        type: raw
        version_added: 1.0.0
        description: The nodes that hold a replica, as a list or as a mapping to each job's settings. V(absent) destroys one node's replica, or all of them.
      guest_replication__LABEL:
        type: raw
        version_added: 1.0.0
        description: More nodes, merged into O(guest_replication).
      guest_ha:
        type: raw
        version_added: 1.0.0
        description: The guest's high availability. V(true), V(absent), or a mapping with the HA resource's options, C(nodes) and C(rules).
      guest_ha__LABEL:
        type: raw
        version_added: 1.0.0
        description: More HA settings, merged into O(guest_ha).
      guest_state:
        type: str
        description:
          - One of V(present), V(started), V(stopped), V(paused), V(hibernated), V(template) and V(absent). The default, V(present), leaves the power state
            alone.
      guest_restart:
        type: str
        description: When to restart a running guest. One of V(never) (the default), V(if_pending) (when a change needs it) and V(always).
      guest_shutdown_timeout:
        type: raw
        description: The time that the guest has to shut down, in seconds. The default is 180, or C(down) in its C(startup) setting if that is longer.
      guest_force_stop:
        type: raw
        description: Whether to power off a guest that does not shut down in time. The default is V(false).
      guest_purge:
        type: raw
        description: Whether to also remove a destroyed guest from HA, replication and backup jobs. The default is V(false).
      guest_final_backup:
        type: raw
        description: The storage to back the guest up to before it is destroyed, pruned or rebuilt. The guest is shut down first. V(false) takes no backup.
      guest_wait_for_ip:
        type: raw
        description:
          - Whether to wait for IP addresses and return them in C(guest_result.addresses). V(ipv4) or V(ipv6) waits for that family. The default is V(false).
      guest_wait_for_cloud_init:
        type: raw
        description: Whether to wait until cloud-init has finished in a VM, and fail if it reports an error. The default is V(false).
      guest_allow_template:
        type: raw
        description: Whether to allow changes to a template. By default they are allowed only with O(guest_state=template).
      guest_api_host:
        type: raw
        description: A cluster node, as a name, C(name:port), an IPv6 address or a URL, or a list of nodes for failover. Falls back to E(PROXMOX_HOST).
      guest_api_port:
        type: raw
        description: The API's port. Falls back to E(PROXMOX_PORT), then to 8006.
      guest_api_user:
        type: str
        description: The user with its realm. Falls back to E(PROXMOX_USER).
      guest_api_password:
        type: raw
        description: The user's password. Falls back to E(PROXMOX_PASSWORD).
      guest_api_totp_secret:
        type: raw
        description: The user's TOTP secret. Falls back to E(PROXMOX_TOTP_SECRET).
      guest_api_token_id:
        type: str
        description: The name of an API token, alone or as C(user@realm!name). Falls back to E(PROXMOX_TOKEN_ID).
      guest_api_token_secret:
        type: raw
        description: The token's secret. Falls back to E(PROXMOX_TOKEN_SECRET).
      guest_validate_certs:
        type: raw
        description: Whether to validate the server's certificate. Falls back to E(PROXMOX_VALIDATE_CERTS), then to V(true).
      guest_ca_path:
        type: str
        description: The file of the CA certificate to trust. Falls back to E(PROXMOX_CA_PATH).
      guest_api_fingerprint:
        type: raw
        description: The SHA-256 fingerprint of the certificate to trust, one for each address. Falls back to E(PROXMOX_FINGERPRINT).
      guest_api_headers:
        type: raw
        description: Secret HTTP headers for a proxy in front of the API, as a mapping. Falls back to E(PROXMOX_HEADERS).
      guest_api_timeout:
        type: raw
        description: The time to wait for one response, in seconds. Falls back to E(PROXMOX_API_TIMEOUT), then to 60.
      guest_wait_timeout:
        type: raw
        description: The longest time to wait for a Proxmox task, a lock or an IP address, in seconds. The default is 1800.
