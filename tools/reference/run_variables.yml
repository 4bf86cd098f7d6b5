---
# The source of docs/reference/playbooks.md. tests/docs/test_reference.py compares the names with those that the code reads.
description: >-
  Run a playbook by its full name, as in `ansible-playbook steady.proxmox.plan -i inventory`. This page lists the variables
  that control a run. Those that declare a guest or the connection, such as `guest_config`, `guest_owner` and
  `guest_api_host`, are on [the role's page](role-guest.md).

playbooks:
  plan: Shows what `apply` would change, and can save that plan for approval. It only reads
  apply: Creates, changes and destroys guests until they match their declarations
  drift: Fails if a guest differs from its declaration. It only reads
  destroy: Destroys the guests that you name, with their volumes
  restore: Restores each missing guest from its newest usable backup
  evacuate: Migrates the declared guests off one node
  export: Writes an inventory of the guests that exist
  doctor: Checks the connection, and lists the privileges that the login lacks. It only reads
  new_guest: Clones one guest that the inventory does not declare, from the answers to an AWX survey
  awx: Sets up AWX's project, credentials, job templates and workflows

topics:
  - title: Select hosts
    description: Set this as an extra var or on the import, because Ansible selects hosts before it reads their variables.
    variables:
      guest_hosts: >-
        A host pattern, or a list of hosts and groups. The default is the group `proxmox_guests`, but `destroy` has no default.
        An empty list selects no host, and blank text is refused.

  - title: Destroy a guest that has no host
    description: Give `destroy` both of these as extra vars, in place of `guest_hosts`. The guest is destroyed only if both match.
    variables:
      guest_vmid: The guest's vmid.
      guest_name: The guest's name.

  - title: Order and pace a run
    description: >-
      See [restarts](../change/restarts.md) and [order](../change/order.md). All hosts of a run must have the same `guest_serial`.
    variables:
      guest_serial: How many guests are changed in one batch, as a number, a percentage or a list of those. The first failure stops the run.
      guest_after: The hosts or groups that must succeed before this host is changed. They are destroyed after it.
      guest_pre_tasks: A file of tasks to run before each guest's change, for example to drain it.
      guest_post_tasks: A file of tasks to run after each guest's change, for example a health check.

  - title: Save and approve a plan
    description: See [plans](../change/plans.md). All hosts of a run must have the same values.
    variables:
      guest_plan_file: >-
        The file in which `plan` and `restore --check` save the plan. Given that file, `apply`, `destroy`, `evacuate`, `restore`
        and the role refuse any work that is not in it. If the file already holds a plan, `restore --check` compares with that
        plan and does not replace it.
      guest_approved: A saved plan as a variable, which an AWX workflow passes from one job to the next. `guest_plan_file` takes precedence.
      guest_approved_only: If `true`, a run that changes guests is refused unless it is given a saved plan. The default is `false`.
      guest_plan_html: A file in which `plan` and `restore --check` write the plan as a web page.
      guest_plan_markdown: A file in which they write the plan as Markdown, for a comment on a pull request.
      guest_plan_fail_on: One of `changes`, `harm` and `data_loss`. If the plan contains any, the run writes its files and then fails.

  - title: Declare the cluster's objects
    description: See [the cluster's objects](../protect/cluster-objects.md).
    variables:
      guest_cluster: >-
        The pools, cluster firewall, backup jobs, HA rules and resource mappings, with the options of M(steady.proxmox.cluster).
        Variables named `guest_cluster__LABEL` are merged into it.

  - title: Prune guests
    description: See [scaling in](../change/scaling-in.md). Pruning needs `guest_owner`.
    variables:
      guest_prune: If `true`, `apply` destroys the owner's guests that no host declares. By default, `plan` and `drift` only list them.
      guest_inventory_source: >-
        In AWX, the inventory's path in the repository. A job prunes only if it has all of that inventory's hosts. The default
        is `inventory/hosts.yml`. Write `awx` if only AWX has the inventory.

  - title: Find drift
    description: >-
      See [drift](../change/drift.md). The first three can be set for a host or group. For the others, all hosts of a run must
      have the same values.
    variables:
      guest_drift_strict: If `true`, anything that was added by hand counts as drift too, such as a NIC, a disk or a firewall rule.
      guest_drift_ignore: The keys that strict drift ignores, such as `[description, net0.rate]`.
      guest_drift_allow_pending: If `true`, a guest does not fail because a change is waiting for a restart.
      guest_drift_undeclared: What to do about guests that no host declares. One of `report` (the default), `fail` and `ignore`.
      guest_drift_html: A file for the report as a web page.
      guest_drift_markdown: A file for the report as Markdown.
      guest_drift_metrics: A file for the counts, in Prometheus's text format.

  - title: Restore guests
    description: See [restoring](../protect/restoring.md).
    variables:
      guest_restore: Where to look for backups and where to restore them, with the options of M(steady.proxmox.guest_restore).
      guest_restore_before: A date or time, such as `2026-01-31T14:30Z`. The newest backup before it is restored.

  - title: Evacuate a node
    description: See [node maintenance](../change/node-maintenance.md). All hosts of a run must have the same values.
    variables:
      guest_from: The node to empty. `evacuate` requires it. Given this variable, `plan` and `doctor` plan or check that evacuation.
      guest_evacuate_strict: >-
        Which undeclared guests on the node fail the run. By default, running ones do. With `true`, stopped guests and templates
        do too. With `false`, none does.

  - title: Export an inventory
    description: See [adopting existing guests](../integrate/adopting.md).
    variables:
      guest_export_dir: The folder for the inventory. Required.
      guest_export_overwrite: If `true`, a guest's file with different content is replaced, and new hosts are added to `hosts.yml`.
      guest_export_node: Export only the guests on this node.
      guest_export_pool: Export only the guests in this pool.
      guest_export_tags: Export only the guests that have all of these tags.
      guest_export_type: Export only VMs (`vm`) or only containers (`ct`).

  - title: Create a guest from a survey
    description: The playbook `new_guest` reads these. A setting that you leave blank keeps the template's value.
    variables:
      new_guest_name: The guest's name. Required.
      new_guest_template: The name or vmid of the template. Required.
      new_guest_type: The template's type, `vm` (the default) or `ct`.
      new_guest_vmid: The guest's vmid. The default is the next free one.
      new_guest_node: The node for the guest.
      new_guest_storage: The storage for its disks.
      new_guest_pool: The pool to put it in.
      new_guest_cores: The number of CPU cores.
      new_guest_memory: The memory, such as `4G`. A bare number is MiB.
      new_guest_disk_size: The size to grow a disk to, such as `32G`.
      new_guest_disk: The disk to grow. The default is `scsi0`, or `rootfs` for a container.
      new_guest_bridge: The bridge of `net0`.
      new_guest_vlan: The VLAN tag of `net0`.
      new_guest_ip: The IPv4 address, such as `192.0.2.20/24`, or `dhcp`.
      new_guest_gateway: The IPv4 gateway.
      new_guest_ssh_keys: SSH public keys, one on each line, for a VM with cloud-init.
      new_guest_state: Either `started` (the default) or `stopped`.
      new_guest_existing: What to do if a guest has that name. `refuse` is the default. Use `update` to finish the guest of a failed job.

  - title: Set up AWX
    description: >-
      The playbook `awx` reads these, and AWX's token from `CONTROLLER_OAUTH_TOKEN`. See [AWX](../integrate/awx.md). An optional
      variable that you leave blank keeps the value that AWX has.
    variables:
      steady_awx_host: The address of AWX. Required, unless `CONTROLLER_HOST` is set.
      steady_organization: The organization in AWX. Required.
      steady_image: The image of the execution environment. Required.
      steady_repository: The git URL of the repository with your inventory. Required.
      steady_proxmox_host: A Proxmox node, or a list of nodes for failover. Required.
      steady_read_token_id: The id of the read-only Proxmox token. Required.
      steady_read_token_secret: That token's secret. Required.
      steady_write_token_id: The id of the Proxmox token that makes changes. Required.
      steady_write_token_secret: That token's secret. Required.
      steady_proxmox_ca: The text of `/etc/pve/pve-root-ca.pem`. `absent` removes it.
      steady_proxmox_fingerprint: The SHA-256 fingerprint of each node's certificate, in place of the CA. `absent` removes them.
      steady_branch: The branch, tag or commit. Initially the repository's default branch.
      steady_inventory: The inventory's file or folder in the repository. Initially `inventory/hosts.yml`.
      steady_job_slices: The number of slices of the plan and apply jobs. Initially 1.
      steady_approvers: The AWX users who may approve plans.
      steady_approver_teams: The teams that may approve plans.
      steady_repository_credential: The name of an existing Source Control credential, for a private repository.
      steady_registry_credential: The name of an existing Container Registry credential, for a private image.
      steady_vault_credential: The name of an existing Vault credential, if the inventory has encrypted values.

  - title: Results
    description: >-
      `guest_result` is a variable of each planned host. The others are artifacts, which an AWX workflow passes to its later
      jobs. So is `guest_approved`, which `plan` sets.
    variables:
      guest_result: The host's outcome, with `changed`, `failed`, `guest`, `changes` and `pending`.
      guest_drift: The summary of `drift`.
      guest_doctor: The number of `problems` that `doctor` found, and the `commands` that fix them.
      guest_evacuation: The `node` that `evacuate` emptied, and the guests that are `left` on it.
      guest_new: The `name`, `vmid`, `node` and `addresses` of the guest that `new_guest` created.
